//! A decoder can panic on a damaged file, and a release build cannot catch that. This makes it an error.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Once;

use crate::diagnostic::printable;

thread_local! {
    /// The input that this thread is decoding.
    static DECODING: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `decode`. If that panics, the program ends as it does for any file that cannot be read. No output
/// file has a name yet, so none is left behind.
pub fn guarded<T>(source: &str, decode: impl FnOnce() -> T) -> T {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let other_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let Some(source) = DECODING.take() else { return other_hook(panic) };
            let _ = writeln!(
                std::io::stderr(),
                "error: cannot read {}: it is damaged\nhelp: save or copy it again",
                printable(&source)
            );
            std::process::exit(1);
        }));
    });
    DECODING.set(Some(source.to_owned()));
    let decoded = decode();
    DECODING.set(None);
    decoded
}
