//! Numbers for people, and the user's text made safe for where it goes.

/// Text that cannot move a terminal's cursor, start a line or reverse what follows it.
pub(crate) fn printable(text: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.replace(is_command, "\u{FFFD}")
}

/// Nanoseconds to three digits, with a unit.
pub(crate) fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = (units.into_iter()).find(|(size, _)| nanoseconds >= size * 0.9995)
    else {
        return format!("{nanoseconds:.0} ns");
    };
    let number = nanoseconds / size;
    let decimals = usize::from(number < 99.95) + usize::from(number < 9.995);
    format!("{number:.decimals$} {unit}")
}

/// Such as `1 run` or `2 runs`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn printable_text_commands_nothing() {
        let shown = super::printable("é\u{1B}[2J\u{9B}\n\u{202E}甲");
        assert_eq!(shown, "é\u{FFFD}[2J\u{FFFD}\u{FFFD}\u{FFFD}甲");
    }

    #[test]
    fn durations_have_three_digits() {
        let shown = [0.0, 999.0, 999.7, 12_345.0, 99_999.0, 1.5e9, 4e12].map(super::duration);
        let expected = [
            "0 ns", "999 ns", "1.00 µs", "12.3 µs", "100 µs", "1.50 s", "4000 s",
        ];
        assert_eq!(shown, expected);
    }
}
