//! Near misses.

/// The candidate that `word` is most likely a misspelling of, if any is close and none is equal.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    let length = word.chars().count();
    if length > LONGEST {
        return None;
    }
    let tolerance = (length / 3).min(3);
    let lower = word.to_lowercase();
    let close = candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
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

/// `1 input`, `2 inputs`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
