//! `lag()`, `lead()` and `diff()`. A shift of an expression is that expression of shifted columns, so only
//! columns are ever shifted.

use super::{Argument, Function, Node, Operator, Syntax};
use crate::diagnostic::{Error, Result};

/// No table is long enough for more, and sums of so many cannot overflow.
const MOST_STEPS: f64 = 1e6;

impl Node {
    /// For a name, or a lag or lead of one: the name, and how many steps back it is taken.
    pub fn as_shifted_column(&self) -> Option<(&Self, i32)> {
        match self.as_shift().ok()? {
            None => matches!(self.syntax, Syntax::Name(_)).then_some((self, 0)),
            Some((Function::Diff, ..)) => None,
            Some((_, inner, steps)) => matches!(inner.syntax, Syntax::Name(_)).then_some((inner, steps)),
        }
    }

    /// For any other call to one of the three functions: the same in terms of shifted columns.
    pub fn without_shift(&self) -> Result<Option<Self>> {
        Ok(self.as_shift()?.map(|(function, inner, steps)| {
            let earlier = inner.shifted(steps);
            if function != Function::Diff {
                return earlier;
            }
            let group = |node: Self| self.with(Syntax::Group(Box::new(node)));
            self.with(Syntax::Chain(Box::new(group(inner.clone())), vec![(Operator::Minus, group(earlier))]))
        }))
    }

    /// For a call such as `lag(x, 0:6)`, a call for each step; otherwise just this.
    pub(super) fn each_step(&self) -> Vec<Self> {
        if let Syntax::Call(function @ (Function::Lag | Function::Lead | Function::Diff), arguments) = &self.syntax
            && let [inner, range] = &arguments[..]
            && let Some(steps) = range.value.as_range()
        {
            return steps.map(|step| self.call_with(*function, &inner.value, step)).collect();
        }
        vec![self.clone()]
    }

    /// The whole numbers of `first:last`, up to one more than a model can have columns.
    pub(super) fn as_range(&self) -> Option<impl Iterator<Item = i32>> {
        let [first, last] = self.operands(&[Operator::Colon])[..] else { return None };
        let [first, last] = [first.as_whole_number()?, last.as_whole_number()?];
        Some((first.min(last)..=first.max(last)).take(super::MOST_COLUMNS + 1))
    }

    /// The function, its expression, and the steps back.
    fn as_shift(&self) -> Result<Option<(Function, &Self, i32)>> {
        let Syntax::Call(function @ (Function::Lag | Function::Lead | Function::Diff), arguments) = &self.syntax else {
            return Ok(None);
        };
        let steps = match &arguments[..] {
            [_] => Some(1),
            [_, steps] if matches!(steps.keyword.as_deref(), None | Some("k" | "n" | "lag")) => {
                steps.value.as_whole_number()
            }
            _ => None,
        };
        let name = function.name();
        let steps = steps.ok_or_else(|| {
            self.point(Error::usage(format!("{self} cannot be understood")))
                .help(format!("write {name}(x) or {name}(x, 2) with a whole number of steps; as a term of its own, {name}(x, 1:6) gives six"))
        })?;
        Ok(Some((*function, &arguments[0].value, if *function == Function::Lead { -steps } else { steps })))
    }

    /// The same with each column taken so many `steps` further back.
    fn shifted(&self, steps: i32) -> Self {
        if let Some((name, earlier)) = self.as_shifted_column() {
            return self.call_with(Function::Lag, name, earlier + steps);
        }
        self.map_children(|child| child.shifted(steps))
    }

    fn call_with(&self, function: Function, inner: &Self, steps: i32) -> Self {
        let steps = Self::whole(steps);
        self.with(Syntax::Call(function, [inner.clone(), steps].map(|value| Argument { keyword: None, value }).into()))
    }

    /// Its value, if it is a whole number that is not huge.
    pub fn as_whole_number(&self) -> Option<i32> {
        match &self.bare().syntax {
            Syntax::Number(number) if number.fract() == 0.0 && number.abs() <= MOST_STEPS => Some(*number as i32),
            Syntax::Prefix(Operator::Minus, inner) => Some(-inner.as_whole_number()?),
            _ => None,
        }
    }
}
