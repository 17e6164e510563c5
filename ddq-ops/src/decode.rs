//! Turns bytes, as people save text, into UTF-8 whose lines end in LF.

use std::borrow::Cow;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// Takes its bytes in pieces of any size.
#[derive(Default)]
pub(crate) struct Decoder {
    encoding: Option<Encoding>,
    /// The start of a character whose end has not come.
    held: Vec<u8>,
    after_cr: bool,
}

impl Decoder {
    /// Appends to `text`, up to the first fault if there is one. No bytes mean the end.
    pub(crate) fn feed(&mut self, bytes: &[u8], text: &mut String) -> Result<(), String> {
        let is_end = bytes.is_empty();
        self.held.extend_from_slice(bytes);
        if self.encoding.is_none() {
            let Some((encoding, mark)) = detect(&self.held, is_end) else {
                return Ok(());
            };
            self.encoding = Some(encoding);
            self.held.drain(..mark);
        }
        let (decoded, used, fault) = match self.encoding {
            Some(Encoding::Utf16(unit)) => utf16(&self.held, unit),
            _ => utf8(&self.held),
        };
        let zero = decoded.find('\0');
        append(
            &decoded[..zero.unwrap_or(decoded.len())],
            &mut self.after_cr,
            text,
        );
        self.held.drain(..used);
        match fault {
            _ if zero.is_some() => Err("it has a zero byte".into()),
            Some(fault) => Err(fault),
            None if is_end && !self.held.is_empty() => Err("it ends inside a character".into()),
            None => Ok(()),
        }
    }
}

/// The encoding and the length of its mark, unless more bytes are needed to tell.
fn detect(start: &[u8], is_end: bool) -> Option<(Encoding, usize)> {
    Some(match start {
        [0xef, 0xbb, 0xbf, ..] => (Encoding::Utf8, 3),
        [0xff, 0xfe, ..] => (Encoding::Utf16(u16::from_le_bytes), 2),
        [0xfe, 0xff, ..] => (Encoding::Utf16(u16::from_be_bytes), 2),
        [b'\t'..=b'~', 0, ..] => (Encoding::Utf16(u16::from_le_bytes), 0),
        [0, b'\t'..=b'~', ..] => (Encoding::Utf16(u16::from_be_bytes), 0),
        // Someone who presses Enter must not be kept waiting.
        [b'\n'] => (Encoding::Utf8, 0),
        [_] | [0xef, 0xbb] if !is_end => return None,
        _ => (Encoding::Utf8, 0),
    })
}

/// The text at the start of some bytes, how many it took, and what is wrong with the next.
type Decoded<'a> = (Cow<'a, str>, usize, Option<String>);

fn utf8(bytes: &[u8]) -> Decoded<'_> {
    match str::from_utf8(bytes) {
        Ok(text) => (text.into(), bytes.len(), None),
        Err(error) => {
            let used = error.valid_up_to();
            let fault =
                (error.error_len()).map(|_| format!("the byte {:#04x} is not UTF-8", bytes[used]));
            (String::from_utf8_lossy(&bytes[..used]), used, fault)
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded<'_> {
    let mut pairs = bytes.as_chunks().0;
    if let [whole @ .., last] = pairs
        && (0xd800..0xdc00).contains(&unit(*last))
    {
        pairs = whole;
    }
    let mut text = String::with_capacity(pairs.len());
    let fault = char::decode_utf16(pairs.iter().copied().map(unit))
        .try_for_each(|decoded| decoded.map(|character| text.push(character)))
        .map_err(|error| format!("{:#06x} is not UTF-16", error.unpaired_surrogate()));
    (text.into(), 2 * pairs.len(), fault.err())
}

/// A CR ends its line at once, and an LF right after it is dropped.
fn append(piece: &str, after_cr: &mut bool, text: &mut String) {
    for (index, part) in piece.split('\r').enumerate() {
        if index > 0 {
            text.push('\n');
            *after_cr = true;
        }
        if !part.is_empty() {
            let was_cr = std::mem::take(after_cr);
            text.push_str(part.strip_prefix('\n').filter(|_| was_cr).unwrap_or(part));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Decoder;

    /// The same however the bytes are cut.
    fn decode(bytes: &[u8]) -> (String, Result<(), String>) {
        let in_pieces = |size| {
            let (mut decoder, mut text) = (Decoder::default(), String::new());
            let mut pieces = bytes.chunks(size).chain([&[][..]]);
            let outcome = pieces.try_for_each(|piece| decoder.feed(piece, &mut text));
            (text, outcome)
        };
        (1..8).for_each(|size| assert_eq!(in_pieces(size), in_pieces(1000), "{size}"));
        in_pieces(1000)
    }

    #[test]
    fn every_way_to_save_a_text_gives_that_text() {
        for clean in ["", "a", "one\n\n中文 😀\n\n\nlast"] {
            for (mark, ending) in ["", "\u{feff}"]
                .into_iter()
                .flat_map(|mark| ["\n", "\r\n", "\r"].map(|ending| (mark, ending)))
            {
                let saved = format!("{mark}{}", clean.replace('\n', ending));
                let wide = |order: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(order);
                let forms: [Vec<u8>; 3] = [
                    saved.bytes().collect(),
                    wide(u16::to_le_bytes).collect(),
                    wide(u16::to_be_bytes).collect(),
                ];
                for bytes in forms {
                    assert_eq!(decode(&bytes), (clean.to_owned(), Ok(())), "{bytes:?}");
                }
            }
        }
    }

    #[test]
    fn a_fault_comes_after_the_text_before_it() {
        let cases: [(&[u8], &str, &str); 5] = [
            (b"ok\n\xd6\xd0\n", "ok\n", "the byte 0xd6 is not UTF-8"),
            (b"ok\nab\0\xff", "ok\nab", "it has a zero byte"),
            (b"ok\xe4\xb8", "ok", "it ends inside a character"),
            (b"\xff\xfea\0\0\xdcb\0", "a", "0xdc00 is not UTF-16"),
            (b"\xff\xfea\0b", "a", "it ends inside a character"),
        ];
        for (bytes, text, fault) in cases {
            assert_eq!(decode(bytes), (text.into(), Err(fault.into())));
        }
    }
}
