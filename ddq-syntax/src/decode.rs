//! Bytes as editors save them, to text.

pub(crate) struct Decoded {
    /// The text, without a byte order mark, and with `\n` for every line ending.
    pub text: String,
    /// Whether some bytes were not valid and became U+FFFD. That is harmless in a comment.
    pub lossy: bool,
}

pub(crate) fn decode(bytes: &[u8]) -> Decoded {
    let (text, lossy) = match utf16_order(bytes) {
        Some(unit) => {
            let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
            String::from_utf16(&units).map_or_else(
                |_| (String::from_utf16_lossy(&units), true),
                |text| (text, false),
            )
        }
        None => (
            String::from_utf8_lossy(bytes).into_owned(),
            str::from_utf8(bytes).is_err(),
        ),
    };
    let mut text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    };
    if text.starts_with('\u{FEFF}') {
        text.remove(0);
    }
    Decoded { text, lossy }
}

/// How to read a code unit, if this is UTF-16. Without a mark, the zero halves of ASCII tell.
fn utf16_order(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    let pairs = bytes.as_chunks::<2>().0;
    let mostly_zero =
        |half: usize| pairs.iter().filter(|pair| pair[half] == 0).count() * 4 > pairs.len();
    match bytes {
        [0xFF, 0xFE, ..] => Some(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => Some(u16::from_be_bytes),
        _ if !bytes.contains(&0) => None,
        _ if mostly_zero(1) => Some(u16::from_le_bytes),
        _ if mostly_zero(0) => Some(u16::from_be_bytes),
        _ => None,
    }
}
