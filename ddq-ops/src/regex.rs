//! `std/regex`: regular expressions, in the syntax of the crate [`regex`](https://docs.rs/regex).
//!
//! A pattern matches anywhere in a text unless it has `^` or `$`. A search takes linear time.

use std::cell::RefCell;

use ::regex::{CaptureLocations, Regex};
use ddq_core::raw::{Effects, Fill, Kernel, Outcome, Signature};
use ddq_core::typed::Rest;
use ddq_core::{Context, ddq_op};

use crate::by_hand::{borrowed, by_hand, is};
use crate::parse::quoted;

/// Whether the regular expression `pattern` matches somewhere in `x`.
#[ddq_op(path = "std/regex/matches", outputs(c), pure)]
pub fn matches(x: &str, pattern: &str) -> Result<bool, String> {
    with_compiled(pattern, |regex, _| Ok(regex.is_match(x)))
}

/// `x` with `new` for each match of `pattern`. In `new`, `${1}` or `${name}` is a group and `$$` is `$`.
#[ddq_op(path = "std/regex/replace", outputs(y), pure)]
pub fn replace(x: &str, pattern: &str, new: &str) -> Result<String, String> {
    with_compiled(pattern, |regex, _| {
        Ok(regex.replace_all(x, new).into_owned())
    })
}

// SAFETY: `Captures` borrows two strings, and writes a string to every output or to none.
by_hand! {
    /// The groups of the first match of `pattern` in `x`, one for each output. Without a match it
    /// writes nothing.
    ///
    /// A group that took no part in the match is empty. `(?:…)` groups without capturing.
    unsafe captures: [Rest<String> = is::<String>()] < [String = is::<String>(), String = is::<String>()],
    signature: Signature {
        name: "std/regex/captures",
        inputs: &[borrowed("x"), borrowed("pattern")],
        more_outputs: Some(Fill::Fresh),
        effects: Effects::PURE,
        can_skip: true,
        can_fail: true,
        ..Signature::PLAIN
    },
    composite: false,
    body: Captures,
}

#[derive(Clone, Copy)]
struct Captures;

// SAFETY: it keeps to the signature of `captures`.
unsafe impl Kernel for Captures {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: both inputs are borrowed strings.
        let [x, pattern] = [0, 1].map(|input| unsafe { &*ports[input].cast::<String>() });
        let outputs = &ports[2..];
        let outcome = with_compiled(pattern, |regex, groups| {
            let (found, wanted) = (groups.len() - 1, outputs.len());
            if found != wanted {
                let pattern = quoted(pattern);
                return Err(format!("{pattern} has {found} groups for {wanted} outputs"));
            }
            if regex.captures_read(groups, x).is_none() {
                return Ok(Outcome::SKIP_ALL);
            }
            for (group, output) in (1..).zip(outputs) {
                let text = groups.get(group).map_or("", |(start, end)| &x[start..end]);
                // SAFETY: the output is empty room for a string, apart from the borrowed inputs.
                unsafe { output.cast::<String>().write(text.to_owned()) };
            }
            Ok(Outcome::OK)
        });
        outcome.unwrap_or_else(|cause| context.fail(cause))
    }
}

/// Compiling costs a thousand searches, so each thread keeps the patterns that it compiled last.
/// The operators then need no state, and spread over the workers with no lock.
fn with_compiled<T>(
    pattern: &str,
    search: impl FnOnce(&Regex, &mut CaptureLocations) -> Result<T, String>,
) -> Result<T, String> {
    const KEPT: usize = 64;
    thread_local!(static RECENT: RefCell<Vec<(Regex, CaptureLocations)>> = const { RefCell::new(Vec::new()) });

    RECENT.with_borrow_mut(|recent| {
        let known = (recent.iter()).position(|(regex, _)| regex.as_str() == pattern);
        if known.is_none() {
            let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
            let groups = regex.capture_locations();
            recent.truncate(KEPT - 1);
            recent.insert(0, (regex, groups));
        }
        let (regex, groups) = &mut recent[known.unwrap_or(0)];
        search(regex, groups)
    })
}
