//! Names, and lists of them, as options spell them.

use crate::diagnostic::{Error, Result};
use crate::formula::{Function, Node, Syntax, parse_expression};

/// For each way of clustering that `text` names, the parts that it combines.
pub fn clusters(text: &str) -> Result<Vec<Vec<Node>>> {
    let is_date_part = |node: &Node| matches!(node.syntax, Syntax::Call(Function::Date(_), _));
    let part = |text: &str| {
        parse_expression(text).ok().filter(is_date_part).unwrap_or_else(|| Node::column(&column_name(text)))
    };
    let ways: Vec<_> =
        split_outside_quotes(text, ',').map(|way| split_outside_quotes(way, ':').map(part).collect()).collect();
    if ways.len() > 2 {
        return Err(
            Error::usage("--cluster takes one or two ways of clustering").help("a:b combines two columns into one way")
        );
    }
    Ok(ways)
}

/// At each comma or plus that is not within brackets, backticks or double quotes.
pub fn split_terms(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    split_where(list, move |c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth == 0 && ",+".contains(c)
    })
}

/// At each `separator` that is not within backticks or double quotes.
pub fn split_outside_quotes(list: &str, separator: char) -> impl Iterator<Item = &str> {
    split_where(list, move |c| c == separator)
}

/// `separates` is only shown what is outside quotes.
fn split_where(list: &str, mut separates: impl FnMut(char) -> bool) -> impl Iterator<Item = &str> {
    let mut open = None;
    list.split(move |c| {
        if matches!(c, '`' | '"') && open.is_none_or(|open| open == c) {
            open = open.xor(Some(c));
        }
        open.is_none() && separates(c)
    })
}

/// Where only a name can stand, its backticks are optional.
pub fn column_name(text: &str) -> String {
    let text = text.trim();
    text.strip_prefix('`').and_then(|inner| inner.strip_suffix('`')).unwrap_or(text).to_owned()
}
