//! Splits a formula or expression into tokens that remember their place.

use std::ops::Range;

use super::Operator;
use crate::diagnostic::{Error, Result, quoted};
use crate::name::{continues_word, leading_number, starts_word};

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Number(f64),
    Text(String),
    /// A name as it stands, which may also be a function, a keyword or `.`.
    Word(String),
    /// A name in backticks.
    Name(String),
    Operator(Operator),
    Assign,
    Tilde,
    Open,
    Close,
    Comma,
    End,
}

/// Longer spellings come before their prefixes.
const SYMBOLS: [(&str, Token); 26] = [
    ("%%", Token::Operator(Operator::Modulo)),
    ("%in%", Token::Operator(Operator::In)),
    ("**", Token::Operator(Operator::Power)),
    ("==", Token::Operator(Operator::Equal)),
    ("!=", Token::Operator(Operator::NotEqual)),
    ("<=", Token::Operator(Operator::LessOrEqual)),
    (">=", Token::Operator(Operator::GreaterOrEqual)),
    ("&&", Token::Operator(Operator::And)),
    ("||", Token::Operator(Operator::Or)),
    ("&", Token::Operator(Operator::And)),
    ("|", Token::Operator(Operator::Or)),
    ("!", Token::Operator(Operator::Not)),
    ("<", Token::Operator(Operator::Less)),
    (">", Token::Operator(Operator::Greater)),
    ("+", Token::Operator(Operator::Plus)),
    ("-", Token::Operator(Operator::Minus)),
    ("−", Token::Operator(Operator::Minus)),
    ("*", Token::Operator(Operator::Times)),
    ("/", Token::Operator(Operator::Divide)),
    (":", Token::Operator(Operator::Colon)),
    ("^", Token::Operator(Operator::Power)),
    ("=", Token::Assign),
    ("~", Token::Tilde),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

pub const BACKTICK_HELP: &str = "a column name with spaces or signs in it goes in backticks: `unit price`";

/// Each token with its bytes in `source`. The last is always [`Token::End`].
pub fn tokenize(source: &str) -> Result<Vec<(Token, Range<usize>)>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    loop {
        at = source.len() - source[at..].trim_start().len();
        let Some(first) = source[at..].chars().next() else {
            tokens.push((Token::End, at..at));
            return Ok(tokens);
        };
        let (token, length) = token_at(source, at, first)?;
        tokens.push((token, at..at + length));
        at += length;
    }
}

/// The token that starts at `at` with the character `first`, and its length in bytes.
fn token_at(source: &str, at: usize, first: char) -> Result<(Token, usize)> {
    let (before, rest) = source.split_at(at);
    let fail = |message: String, length: usize| Error::usage(message).under(source, at..at + length);
    if let Some((number, length)) = leading_number(rest) {
        return Ok((Token::Number(number), length));
    }
    if starts_word(first) {
        let length = rest.find(|c| !continues_word(c)).unwrap_or(rest.len());
        return Ok((Token::Word(rest[..length].to_owned()), length));
    }
    if let Some(closer) = closing_quote(first) {
        let (text, length) =
            until(closer, rest).ok_or_else(|| fail(format!("this {first} is never closed"), rest.len()))?;
        let token = if first == '`' { Token::Name(text) } else { Token::Text(text) };
        return Ok((token, length));
    }
    if let Some((symbol, token)) = SYMBOLS.iter().find(|(symbol, _)| rest.starts_with(symbol)) {
        return Ok((token.clone(), symbol.len()));
    }
    let error = fail(format!("{} has no meaning here", quoted(&first.to_string())), first.len_utf8());
    Err(error.help(stray_help(before, rest)))
}

/// What the user may have meant by the character that `rest` starts with.
fn stray_help(before: &str, rest: &str) -> &'static str {
    let follows_word = before.ends_with(continues_word);
    if rest.starts_with("% ") && !follows_word {
        "the remainder is a %% b"
    } else if rest.starts_with("##") || (rest.starts_with('#') && follows_word) {
        "a * b is two terms and their interaction, and a:b the interaction alone; a name with # in it goes in backticks"
    } else if rest.starts_with('$') && follows_word {
        "name a column by itself, without data$ before it; a name with $ in it goes in backticks"
    } else {
        BACKTICK_HELP
    }
}

fn closing_quote(opener: char) -> Option<char> {
    match opener {
        '"' | '\'' | '`' => Some(opener),
        '“' => Some('”'),
        '‘' => Some('’'),
        _ => None,
    }
}

/// The text between the first character and `closer`, and the length including both.
fn until(closer: char, source: &str) -> Option<(String, usize)> {
    let mut text = String::new();
    let mut chars = source.char_indices().skip(1).peekable();
    loop {
        match chars.next()? {
            (at, c) if c == closer => return Some((text, at + c.len_utf8())),
            (_, '\\') => text.push(chars.next_if(|&(_, c)| c == closer || c == '\\').map_or('\\', |escaped| escaped.1)),
            (_, c) => text.push(c),
        }
    }
}
