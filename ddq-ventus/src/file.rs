//! Reads input files within the size limit.

use std::io::{self, Read};
use std::path::Path;

use crate::{Error, limits};

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        let file = std::fs::File::open(path)?;
        let limit = limits::FILE as u64;
        let mut bytes = Vec::new();
        // A pipe or device has no length, hence the second test.
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? > limits::FILE
        {
            return Err(io::Error::other(format!(
                "larger than the limit of {} MiB",
                limit >> 20
            )));
        }
        Ok(bytes)
    };
    read().map_err(|error| Error::Io(error).in_file(path))
}

/// Decodes text as editors save it. Bytes of other encodings survive only in comments.
pub fn text(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest
                .as_chunks()
                .0
                .iter()
                .map(|&b| unit(b))
                .collect::<Vec<_>>(),
        )
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

/// The numbered lines of a text, whichever line ending it has.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// A piece of the user's text, made short and printable for a message.
pub fn quote(text: &str) -> String {
    let shown: String = text.chars().take(60).flat_map(char::escape_debug).collect();
    format!(
        "`{shown}{}`",
        if text.chars().nth(60).is_some() {
            "…"
        } else {
            ""
        }
    )
}
