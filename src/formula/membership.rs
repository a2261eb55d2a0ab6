//! `x %in% c(...)`, which is short for some equalities.

use super::{Function, MOST_COLUMNS, Node, Operator, Syntax};
use crate::diagnostic::{Error, Result};

impl Node {
    /// If this is such a test: the same, as `x == a | x == b`.
    pub fn without_membership(&self) -> Result<Option<Self>> {
        let Syntax::Chain(tested, links) = &self.syntax else { return Ok(None) };
        let [(Operator::In, list)] = &links[..] else { return Ok(None) };
        let items = list
            .call_to(Function::List)
            .map_or_else(|| vec![list], |items| items.iter().map(|item| &item.value).collect());
        let mut members = Vec::new();
        for item in items {
            match item.as_range() {
                Some(range) => members.extend(range.map(Self::whole)),
                None => members.push(item.clone()),
            }
        }
        if members.is_empty()
            || members.len() > MOST_COLUMNS
            || members.iter().any(|member| member.names().next().is_some())
        {
            let error = list.point(Error::usage("%in% takes a list of up to 10,000 values"));
            return Err(error.help("write x %in% c(1, 2), x %in% 1:5 or g %in% c(\"a\", \"b\")"));
        }
        let mut tests =
            members.into_iter().map(|member| self.with(Syntax::Chain(tested.clone(), vec![(Operator::Equal, member)])));
        let first = tests.next().expect("there is a member");
        let others: Vec<_> = tests.map(|test| (Operator::Or, test)).collect();
        Ok(Some(if others.is_empty() { first } else { self.with(Syntax::Chain(Box::new(first), others)) }))
    }
}
