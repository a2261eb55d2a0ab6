//! The one loop over an input of any format, for loading a table and for streaming alike: cut a piece, parse it on any
//! thread, and review its odd rows in file order.

use super::{Cutter, Dialect, Parser, Plan, Review};
use crate::diagnostic::Result;
use crate::runtime::Runtime;
use crate::source::{Input, InputFormat, ReadOptions};

/// Whether rows are wanted as soon as they arrive.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Whole,
    /// Each row of the input gets a row of output, so a row of empty cells is one too.
    Streaming,
}

/// Inputs that make one table, of which the first has been read up to its rows.
pub struct Inputs<'a> {
    pub(in crate::source) all: &'a [Input],
    pub(in crate::source) options: &'a ReadOptions,
    pub(in crate::source) names: Vec<String>,
    pace: Pace,
    first: (Cutter<'a>, Dialect),
}

impl<'a> Inputs<'a> {
    /// For [`Self::load`]. `names` are columns that the header should have; they tell it from a title.
    ///
    /// # Panics
    /// If there are no inputs.
    pub fn open(all: &'a [Input], options: &'a ReadOptions, names: &[&str]) -> Result<Self> {
        // A mistyped name is reported before the slow work on the files ahead of it.
        all.iter().try_for_each(Input::check_exists)?;
        Self::at_pace(all, options, names, Pace::Whole)
    }

    /// The same, for [`Self::stream`].
    pub fn open_stream(all: &'a [Input], options: &'a ReadOptions, names: &[&str]) -> Result<Self> {
        Self::at_pace(all, options, names, Pace::Streaming)
    }

    fn at_pace(all: &'a [Input], options: &'a ReadOptions, names: &[&str], pace: Pace) -> Result<Self> {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        let first = Cutter::open(&all[0], options, &names, pace)?;
        Ok(Self { all, options, names, pace, first })
    }

    /// That of the first input.
    pub fn dialect(&self) -> &Dialect {
        &self.first.1
    }

    /// The first input's, and those of the later ones that can be opened twice.
    pub fn dialects(&self) -> Result<Vec<Dialect>> {
        let later = self.all[1..].iter().filter(|input| input.can_be_reopened());
        let of_later = later.map(|input| Ok(Cutter::open(input, self.options, &self.names, Pace::Whole)?.1));
        [Ok(self.dialect().clone())].into_iter().chain(of_later).collect()
    }

    /// Opens each input in turn, and shows `visit` its place, its rows and its dialect.
    pub(in crate::source) fn each(
        self,
        mut visit: impl FnMut(usize, Cutter<'a>, &Dialect) -> Result<()>,
    ) -> Result<()> {
        let (cutter, dialect) = self.first;
        visit(0, cutter, &dialect)?;
        for (source, input) in self.all.iter().enumerate().skip(1) {
            let (cutter, dialect) = Cutter::open(input, self.options, &self.names, self.pace)?;
            visit(source, cutter, &dialect)?;
        }
        Ok(())
    }
}

impl<'a> Plan<'a> {
    /// Parses every piece that `cutter` has left.
    ///
    /// `work` runs on the thread that parsed a piece, which has a `State` of its own. `merge` then gets its
    /// outcome in file order, once `review` has seen the piece's odd rows. Returns each thread's parser.
    pub fn drive<State: Default + Send, Outcome: Send>(
        &'a self,
        mut cutter: Cutter,
        review: &mut Review,
        runtime: &Runtime,
        work: impl Fn(&mut Parser<'a>, &mut State) -> Result<Outcome> + Sync,
        mut merge: impl FnMut(Outcome, &Review) -> Result<()> + Send,
    ) -> Result<Vec<Parser<'a>>> {
        let stage = if self.pace == Pace::Streaming { "predicting" } else { "reading" };
        runtime.progress.stage(stage, cutter.size());
        let most_threads = if cutter.has_read_all() { 1 } else { usize::MAX };
        let new = || (Parser::new(self), State::default());
        let next = |(parser, _): &mut (Parser, State)| Ok(cutter.next(&mut parser.piece, self.dialect)?.then_some(()));
        let parse = |(parser, state): &mut (Parser<'a>, State), ()| {
            let size = if self.dialect.format == InputFormat::Parquet {
                parser.piece.lines as usize
            } else {
                parser.piece.text().len()
            };
            parser.decode()?;
            let mut parts = Vec::new();
            while parts.is_empty() || parser.next_part() {
                let findings = parser.parse();
                parts.push((findings, work(parser, state)?));
            }
            runtime.progress.advance(size);
            Ok(parts)
        };
        let threads = runtime.pipeline(most_threads, new, next, parse, |parts| {
            parts.into_iter().try_for_each(|(findings, outcome)| {
                review.add(findings)?;
                merge(outcome, review)
            })
        })?;
        review.finish()?;
        Ok(threads.into_iter().map(|(parser, _)| parser).collect())
    }
}
