//! Numbers for people, and the user's text made safe for where it goes.

use std::fmt::{self, Display, Formatter, Write};

/// Text that cannot move a terminal's cursor.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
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

/// A JSON string. It has no `<`, so it is safe inside a page's `<script>` too.
pub(crate) struct Json<'a>(pub(crate) &'a str);

impl Display for Json<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                _ if c == '<' || c.is_control() => write!(f, "\\u{:04x}", c as u32)?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

/// A JSON array.
pub(crate) fn json_list<I: IntoIterator + Clone>(
    items: I,
    write: impl Fn(&mut Formatter<'_>, I::Item) -> fmt::Result,
) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('[')?;
        for (index, item) in items.clone().into_iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            write(f, item)?;
        }
        f.write_char(']')
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_have_three_digits() {
        let shown = [0.0, 999.0, 999.7, 12_345.0, 99_999.0, 1.5e9, 4e12].map(super::duration);
        let expected = [
            "0 ns", "999 ns", "1.00 µs", "12.3 µs", "100 µs", "1.50 s", "4000 s",
        ];
        assert_eq!(shown, expected);
    }
}
