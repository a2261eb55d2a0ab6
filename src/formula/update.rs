//! A formula in which `.` stands for the same part of another, as in R's `update`.

use super::{Formula, Intercept, Node, Operator, Syntax, Terms, parse_formula};
use crate::diagnostic::Result;

impl Formula {
    /// This with each `.` written out. `dot` is what `.` stands for in `earlier`.
    ///
    /// Terms with a `.` among them keep the earlier intercept, offsets, effects and instruments, unless they have their own.
    pub fn after(&self, earlier: &Self, dot: &Terms) -> Result<Self> {
        let mut text = format!("{} ~ ", self.response.with_dot_as(&earlier.response));
        let has_dot = self.terms.descendants().iter().any(|node| matches!(node.syntax, Syntax::Dot));
        if has_dot {
            let before = Terms::expand(&earlier.terms, dot)?;
            let mut terms = Terms::expand_after(&self.terms, &before)?;
            terms
                .variables
                .extend(before.variables.into_iter().filter(|node| node.is_offset() && !self.terms.mentions(node)));
            text += &terms.spell_whole();
        } else {
            text += &self.terms.to_string();
        }
        let effects = match (&self.absorbed, &earlier.absorbed) {
            (Some(own), Some(earlier)) => Some(
                own.operands(&[Operator::Plus])
                    .into_iter()
                    .map(|effect| match effect.syntax {
                        Syntax::Dot => earlier.to_string(),
                        _ => effect.to_string(),
                    })
                    .collect::<Vec<_>>()
                    .join(" + "),
            ),
            (own, earlier) => own.as_ref().or(earlier.as_ref().filter(|_| has_dot)).map(Node::to_string),
        };
        text.extend(effects.map(|effects| format!(" | {effects}")));
        let instrumented = self.instrumented.as_ref().or(earlier.instrumented.as_ref().filter(|_| has_dot));
        text.extend(instrumented.map(|[endogenous, instruments]| format!(" | {endogenous} ~ {instruments}")));
        parse_formula(&text)
    }
}

impl Node {
    fn with_dot_as(&self, other: &Self) -> Self {
        match (&self.syntax, &other.syntax) {
            (Syntax::Dot, _) => other.clone(),
            // Within arithmetic, other arithmetic needs brackets.
            (Syntax::Chain(..) | Syntax::Prefix(..), Syntax::Chain(..) | Syntax::Prefix(..)) => {
                self.with_dot_as(&other.with(Syntax::Group(Box::new(other.clone()))))
            }
            _ => self.map_children(|child| child.with_dot_as(other)),
        }
    }

    fn mentions(&self, other: &Self) -> bool {
        self.descendants().iter().any(|node| node.is_offset() && node.to_string() == other.to_string())
    }
}

impl Terms {
    /// As a right-hand side, with its offsets and the lack of an intercept.
    fn spell_whole(&self) -> String {
        let lack = (self.intercept == Intercept::Absent).then(|| "0".to_owned());
        let offsets = self.variables.iter().filter(|node| node.is_offset()).map(Node::to_string);
        let parts: Vec<_> = lack.into_iter().chain(self.spell_each()).chain(offsets).collect();
        if parts.is_empty() { "1".to_owned() } else { parts.join(" + ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_stands_for_the_same_part() {
        for (earlier, later, whole) in [
            ("y ~ a * b", ". ~ . - a:b + c", "y ~ a + b + c"),
            ("y - z ~ 0 + a + offset(t)", "log(. * 2) ~ . * b", "log((y - z) * 2) ~ 0 + a + b + a:b + offset(t)"),
            ("y ~ 0 + a + offset(t)", ". ~ . + 1 - offset(t)", "y ~ a"),
            ("y ~ a | firm | x ~ z", ". ~ . + b", "y ~ a + b | firm | x ~ z"),
            ("y ~ a | firm", ". ~ . | . + year", "y ~ a | firm + year"),
            ("y ~ a | firm", ". ~ b", "y ~ b"),
        ] {
            let [earlier, later] = [earlier, later].map(|text| parse_formula(text).unwrap());
            assert_eq!(later.after(&earlier, &Terms::default()).unwrap().text, whole);
        }
    }
}
