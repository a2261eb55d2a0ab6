//! The blocks that a document is made of.

use super::table::TextTable;
use crate::diagnostic::Note;

/// One block. Its text is not yet escaped for any markup.
pub enum Item {
    Heading(String),
    Text(String),
    /// A paragraph that starts with its topic.
    Topic(String, String),
    Table(TextTable),
    Notes(Vec<Note>),
}
