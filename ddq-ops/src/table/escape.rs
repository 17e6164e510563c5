//! Text that would be taken for something else, by a spreadsheet or by our own reader.
//!
//! A spreadsheet runs a cell that starts as a formula does, even in quotes. Such a text is written in
//! quotes after an apostrophe, which the reader takes off again.

/// Appends `text` as a cell.
pub(super) fn write(text: &str, line: &mut String) {
    let is_formula = is_formula(text);
    let is_special = |c| matches!(c, ',' | ';' | '\t' | '"' | '\r' | '\n');
    if is_formula || is_total(text) || text.contains(is_special) || text.trim() != text {
        let mark = if is_formula { "'" } else { "" };
        line.extend(["\"", mark, &text.replace('"', "\"\""), "\""]);
    } else {
        line.push_str(text);
    }
}

/// The text of a cell that was in quotes.
pub(super) fn read(cell: &str) -> &str {
    (cell.strip_prefix('\'').filter(|text| is_formula(text))).unwrap_or(cell)
}

/// Apostrophes before it do not count, so that a text which looks escaped is escaped once more.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_number = || text.parse().is_ok_and(f64::is_finite);
    text.starts_with(['\t', '\r'])
        || (text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number())
}

/// Whether a row that starts with `text`, not in quotes, is likely to add up the others.
pub(super) fn is_total(text: &str) -> bool {
    let text = text.trim_end_matches(':');
    (["total", "totals", "grand total"].iter()).any(|word| text.eq_ignore_ascii_case(word))
}
