//! The operators on Rust strings.

use std::io;

use ddq_core::{Many, ddq_op};

use crate::parse::quoted;

/// Writes `x` and a line ending.
#[ddq_op(path = "std/str/print", write("stdout"))]
pub fn print(x: &str) -> io::Result<()> {
    crate::output::line(x)
}

/// The `parts`, with `separator` between them.
#[ddq_op(path = "std/str/join", outputs(y), pure)]
pub fn join(separator: &str, parts: Many<String>) -> String {
    let parts: Vec<_> = parts.iter().map(String::as_str).collect();
    parts.join(separator)
}

/// `template`, with one of the `parts` for each `{}`. Other braces are text.
#[ddq_op(path = "std/str/format", outputs(y), pure)]
pub fn format(template: &str, parts: Many<String>) -> Result<String, String> {
    let (places, given) = (template.matches("{}").count(), parts.len());
    if places != given {
        let template = quoted(template);
        return Err(format!(
            "{template} has {places} of `{{}}`, but the parts number {given}"
        ));
    }
    let parts = parts.iter().map(String::as_str).chain([""]);
    Ok((template.split("{}").zip(parts))
        .flat_map(<[&str; 2]>::from)
        .collect())
}

/// The number of Unicode code points in `x`.
#[ddq_op(path = "std/str/len", outputs(n), pure)]
pub fn len(x: &str) -> i64 {
    x.chars().count() as i64
}

/// Whether `a` and `b` are the same.
#[ddq_op(path = "std/str/eq", outputs(c), pure)]
pub fn eq(a: &str, b: &str) -> bool {
    a == b
}

/// Whether `a` comes before `b`, by code point.
#[ddq_op(path = "std/str/lt", outputs(c), pure)]
pub fn lt(a: &str, b: &str) -> bool {
    a < b
}

/// Whether `a` comes before `b` or is the same.
#[ddq_op(path = "std/str/le", outputs(c), pure)]
pub fn le(a: &str, b: &str) -> bool {
    a <= b
}

/// Whether `part` is in `x`.
#[ddq_op(path = "std/str/contains", outputs(c), pure)]
pub fn contains(x: &str, part: &str) -> bool {
    x.contains(part)
}

/// Whether `x` starts with `part`.
#[ddq_op(path = "std/str/starts_with", outputs(c), pure)]
pub fn starts_with(x: &str, part: &str) -> bool {
    x.starts_with(part)
}

/// Whether `x` ends with `part`.
#[ddq_op(path = "std/str/ends_with", outputs(c), pure)]
pub fn ends_with(x: &str, part: &str) -> bool {
    x.ends_with(part)
}

/// `x` without the white space around it.
#[ddq_op(path = "std/str/trim", outputs(y), pure)]
pub fn trim(x: &str) -> String {
    x.trim().to_owned()
}

/// `x` in lower case.
#[ddq_op(path = "std/str/lower", outputs(y), pure)]
pub fn lower(x: &str) -> String {
    x.to_lowercase()
}

/// `x` in upper case.
#[ddq_op(path = "std/str/upper", outputs(y), pure)]
pub fn upper(x: &str) -> String {
    x.to_uppercase()
}

/// `x` with `new` for each `old`.
#[ddq_op(path = "std/str/replace", outputs(y), pure)]
pub fn replace(x: &str, old: &str, new: &str) -> String {
    x.replace(old, new)
}

/// Generates the fields of `x`. An empty `separator` stands for any run of white space.
///
/// Quotes mean nothing to it; `std/table/rows` reads a table.
#[ddq_op(path = "std/str/split", outputs(y), pure)]
pub fn split(x: &str, separator: &str) -> impl Iterator<Item = String> + use<> {
    let fields: Vec<_> = fields(x, separator).map(str::to_owned).collect();
    fields.into_iter()
}

/// The nth field of `x`, as `split` gives them, from 1, or from -1 for the last. It fails if there is none.
#[ddq_op(path = "std/str/field", outputs(y), pure)]
pub fn field(x: &str, separator: &str, n: i64) -> Result<String, String> {
    let count = || fields(x, separator).count();
    let index = usize::try_from(n.unsigned_abs()).unwrap_or(usize::MAX);
    let found = match (index.checked_sub(1), separator.as_bytes()) {
        (None, _) => None,
        (Some(index), []) => nth(x.split_whitespace(), index, n < 0),
        // A search for one character needs no preparing, and is the same from either end.
        (Some(index), &[byte]) => nth(x.split(char::from(byte)), index, n < 0),
        (Some(index), _) if n > 0 => x.split(separator).nth(index),
        _ => (count().checked_sub(index)).and_then(|index| x.split(separator).nth(index)),
    };
    found.map(str::to_owned).ok_or_else(|| {
        let (x, count) = (quoted(x), count());
        format!("{x} has no field {n}: they start at 1, and it has {count}")
    })
}

fn nth<I: DoubleEndedIterator>(mut items: I, index: usize, from_end: bool) -> Option<I::Item> {
    match from_end {
        true => items.nth_back(index),
        false => items.nth(index),
    }
}

fn fields<'a>(x: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let words = separator.is_empty().then(|| x.split_whitespace());
    let pieces = words.is_none().then(|| x.split(separator));
    words
        .into_iter()
        .flatten()
        .chain(pieces.into_iter().flatten())
}
