//! The making of one passage.

use crate::diagnostic::figure;
use crate::report::Passage;

pub fn passage(topic: impl Into<String>, text: impl Into<String>) -> Passage {
    Passage { topic: topic.into(), text: text.into() }
}

/// A passage headed "name = value", or `None` if `value` is not finite.
pub fn on(name: &str, value: f64, text: String) -> Option<Passage> {
    value.is_finite().then(|| passage(format!("{name} = {}", figure(value)), text))
}
