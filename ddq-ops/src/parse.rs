//! Reading values from text.

use std::fmt::Display;
use std::str::FromStr;

/// `text` without the spaces around it, as the kind of number that `what` names.
pub(crate) fn number<T: FromStr<Err: Display>>(text: &str, what: &str) -> Result<T, String> {
    (text.trim().parse()).map_err(|error| format!("{} is not {what}: {error}", quoted(text)))
}

/// `text` as a real, written as C or Fortran writes one.
pub(crate) fn real(text: &str) -> Result<f64, String> {
    let text = text.trim();
    (text.parse().or_else(|_| as_in_c(text).parse())).map_err(|_| match has_number_comma(text) {
        true => format!(
            "{} has a comma, which may be a decimal comma or stand between thousands; \
             write numbers with a decimal point and no other mark",
            quoted(text)
        ),
        false => format!("{} is not a number", quoted(text)),
    })
}

/// Fortran marks an exponent with `D` or `Q`, and leaves the letter out before three digits.
fn as_in_c(text: &str) -> String {
    let mut text = text.replace(['D', 'd', 'Q', 'q'], "e").replace('−', "-");
    if let [.., b'0'..=b'9' | b'.', b'+' | b'-', _, _, _] = text.as_bytes()
        && text.contains('.')
    {
        text.insert(text.len() - 4, 'e');
    }
    text
}

/// What stands between thousands where the decimal mark is a comma.
pub(crate) const THOUSANDS: [char; 4] = ['.', ' ', '\u{A0}', '\u{202F}'];

/// Whether `text` is a number with a comma in it, such as `1,5`, `1.234,5` or `1,234`.
pub(crate) fn has_number_comma(text: &str) -> bool {
    let is_between_digits = |(before, after): (&str, &str)| {
        before.ends_with(|c: char| c.is_ascii_digit())
            && after.starts_with(|c: char| c.is_ascii_digit())
    };
    text.split_once(',').is_some_and(is_between_digits)
        && text
            .replace(THOUSANDS, "")
            .replace(',', "")
            .parse::<f64>()
            .is_ok()
}

/// The start of a user's text, for a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
