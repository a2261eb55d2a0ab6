//! The blocks that a document is made of.

use super::table::{Extra, TextTable};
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

impl Extra {
    pub fn into_items(self) -> impl Iterator<Item = Item> {
        [Item::Text(self.title), Item::Table(self.table)].into_iter().chain(self.footer.map(Item::Text))
    }
}
