//! Turns bytes into UTF-8 whose lines end in LF.

use std::io;

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memchr2};

const REMEDY: &str = "name its encoding, as in `encoding:\"latin1\"`, \"gbk\" or \"utf-16le\"";

/// Takes its bytes in pieces of any size.
pub(crate) struct Decoder {
    decoder: encoding_rs::Decoder,
    keeps_endings: bool,
    after_cr: bool,
}

impl Decoder {
    /// A byte order mark decides, or else `encoding`, or UTF-8 if that is empty.
    pub(crate) fn new(encoding: &str) -> io::Result<Self> {
        let known = match encoding {
            "" => Some(UTF_8),
            label => Encoding::for_label_no_replacement(label.as_bytes()),
        };
        let unknown = || {
            let message = format!("{encoding:?} is not a known encoding; {REMEDY}");
            io::Error::new(io::ErrorKind::InvalidInput, message)
        };
        Ok(Self {
            decoder: known.ok_or_else(unknown)?.new_decoder(),
            keeps_endings: false,
            after_cr: false,
        })
    }

    pub(crate) fn keep_line_endings(&mut self) {
        self.keeps_endings = true;
    }

    /// Appends to `text`, up to the first fault if there is one. No bytes mean the end.
    pub(crate) fn feed(&mut self, bytes: &[u8], text: &mut String) -> Result<(), String> {
        let room = (self.decoder).max_utf8_buffer_length_without_replacement(bytes.len());
        let start = text.len();
        text.reserve(room.unwrap_or_default());
        let (outcome, _) =
            (self.decoder).decode_to_string_without_replacement(bytes, text, bytes.is_empty());
        let mut zero = None;
        // Most text needs no second copy.
        if self.after_cr || memchr2(0, b'\r', &text.as_bytes()[start..]).is_some() {
            let piece = text.split_off(start);
            zero = memchr(0, piece.as_bytes());
            self.append(&piece[..zero.unwrap_or(piece.len())], text);
        }
        match outcome {
            _ if zero.is_some() => Err(format!("has a zero byte; if it is text, {REMEDY}")),
            DecoderResult::InputEmpty => Ok(()),
            _ => Err(format!(
                "is not text in {}; {REMEDY}",
                self.decoder.encoding().name()
            )),
        }
    }

    /// All of a text, with U+FFFD for each fault.
    pub(crate) fn lossy(mut self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.append(&self.decoder.encoding().decode(bytes).0, &mut text);
        text
    }

    /// A CR ends its line at once, and an LF right after it is dropped.
    fn append(&mut self, piece: &str, text: &mut String) {
        if piece.is_empty() || self.keeps_endings {
            return text.push_str(piece);
        }
        let past_lf = |at: usize| at + usize::from(piece[at..].starts_with('\n'));
        let mut start = if self.after_cr { past_lf(0) } else { 0 };
        text.reserve(piece.len());
        for cr in memchr_iter(b'\r', piece.as_bytes()) {
            text.push_str(&piece[start..cr]);
            text.push('\n');
            start = past_lf(cr + 1);
        }
        text.push_str(&piece[start..]);
        self.after_cr = piece.ends_with('\r');
    }
}

#[cfg(test)]
mod tests {
    use super::Decoder;

    /// The same however the bytes are cut. A fault is given without its remedy.
    fn decode(bytes: &[u8], encoding: &str) -> (String, Option<String>) {
        let in_pieces = |size| {
            let (mut decoder, mut text) = (Decoder::new(encoding).unwrap(), String::new());
            let mut pieces = bytes.chunks(size).chain([&[][..]]);
            let fault = (pieces.try_for_each(|piece| decoder.feed(piece, &mut text))).err();
            (text, fault.map(|it| it.split(';').take(1).collect()))
        };
        (1..8).for_each(|size| assert_eq!(in_pieces(size), in_pieces(1000), "{size}"));
        in_pieces(1000)
    }

    #[test]
    fn every_way_to_save_a_text_gives_that_text() {
        for clean in ["", "a", "one\n\n中文 😀\n\n\nlast"] {
            for ending in ["\n", "\r\n", "\r"] {
                let bare = clean.replace('\n', ending);
                let marked = format!("\u{feff}{bare}");
                let wide = |text: &str, order: fn(u16) -> [u8; 2]| {
                    text.encode_utf16().flat_map(order).collect()
                };
                let forms: [(Vec<u8>, &str); 6] = [
                    (bare.bytes().collect(), ""),
                    (marked.bytes().collect(), ""),
                    (marked.bytes().collect(), "latin1"),
                    (wide(&marked, u16::to_le_bytes), ""),
                    (wide(&marked, u16::to_be_bytes), ""),
                    (wide(&bare, u16::to_le_bytes), "UTF-16LE"),
                ];
                for (bytes, encoding) in forms {
                    assert_eq!(decode(&bytes, encoding), (clean.into(), None), "{bytes:?}");
                }
            }
        }
        assert_eq!(decode(b"\xd6\xd0\r\n", "gbk"), ("中\n".into(), None));
    }

    #[test]
    fn a_fault_comes_after_the_text_before_it() {
        let cases: [(&[u8], &str, &str); 5] = [
            (b"ok\n\xd6\xd0\n", "ok\n", "is not text in UTF-8"),
            (b"o\0k\0", "o", "has a zero byte"),
            (b"ok\xe4\xb8", "ok", "is not text in UTF-8"),
            (b"\xff\xfea\0\0\xdcb\0", "a", "is not text in UTF-16LE"),
            (b"\xff\xfea\0b", "a", "is not text in UTF-16LE"),
        ];
        for (bytes, text, fault) in cases {
            assert_eq!(decode(bytes, ""), (text.into(), Some(fault.into())));
        }
    }
}
