//! A progress bar on standard error that appears only once the run has lasted a second.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A run that ends sooner shows no bar.
const QUIET_START: Duration = Duration::from_secs(1);

/// Clones share one bar.
#[derive(Clone)]
pub struct Progress(Option<Arc<(Instant, ProgressBar)>>);

impl Progress {
    pub fn hidden() -> Self {
        Self(None)
    }

    /// Hidden unless standard error is a terminal.
    pub fn on_terminal() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self::hidden();
        }
        Self(Some(Arc::new((Instant::now(), ProgressBar::hidden()))))
    }

    /// Starts a stage of `total` steps, or of an unknown number of bytes.
    pub fn stage(&self, name: &'static str, total: Option<u64>) {
        let Some((_, bar)) = self.0.as_deref() else { return };
        let template = if total.is_some() { "{msg:20} [{bar:30}] {percent:>3}%" } else { "{msg:20} {bytes}" };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style.progress_chars("=> "));
        }
        bar.update(|state| {
            state.set_len(total.unwrap_or(u64::MAX));
            state.set_pos(0);
        });
        bar.set_message(name);
    }

    pub fn advance(&self, steps: usize) {
        let Some((start, bar)) = self.0.as_deref() else { return };
        if bar.is_hidden() && !bar.is_finished() && start.elapsed() > QUIET_START {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(steps as u64);
    }

    /// Takes the bar down for good, before anything else is written to the terminal.
    pub fn finish(&self) {
        if let Some((_, bar)) = self.0.as_deref() {
            bar.finish_and_clear();
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
    }
}
