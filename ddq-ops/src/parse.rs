//! Reading values from text.

use std::fmt::Display;
use std::str::FromStr;

/// `text` without the spaces around it, as the kind of number that `what` names.
pub(crate) fn number<T: FromStr<Err: Display>>(text: &str, what: &str) -> Result<T, String> {
    (text.trim().parse()).map_err(|error| format!("{} is not {what}: {error}", quoted(text)))
}

/// The start of a user's text, for a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
