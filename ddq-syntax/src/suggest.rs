//! Near misses, and other wording of messages.

use std::borrow::Cow;

use crate::{Diagnostic, Report, Span};

/// A warning looks through this many names, so that many warnings stay cheap.
pub(crate) const NEARBY: usize = 256;

/// The candidate that `word` is most likely a misspelling of, if any is close and none is equal.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    const CANDIDATES: usize = 10_000;
    let length = word.chars().count();
    if length > LONGEST {
        return None;
    }
    let tolerance = (length / 3).min(3);
    let lower = word.to_lowercase();
    let close = candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .take(CANDIDATES)
        .map(|candidate| {
            (
                candidate != word,
                strsim::osa_distance(&lower, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(_, distance, _)| distance <= tolerance);
    close
        .min()
        .and_then(|(differs, _, candidate)| differs.then_some(candidate))
}

/// Warns of a property that nothing reads, if its name is nearly one that is known.
pub(crate) fn warn_if_misspelt<'a>(
    name: &str,
    span: Span,
    known: impl IntoIterator<Item = &'a str>,
    report: &mut Report,
) {
    if let Some(meant) = near_miss(name, known) {
        let warning = Diagnostic::warning(format!("nothing reads the property `{name}`"));
        report.push(warning.label(span, "").suggest(Some(meant)));
    }
}

/// `1 input`, `2 inputs`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A text, or its start if it is long.
pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
