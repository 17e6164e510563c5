//! Bytes as editors save them, to text.

pub(crate) struct Decoded {
    /// The text, without a byte order mark, and with `\n` for every line ending.
    pub text: String,
    /// Whether some bytes were not valid and became U+FFFD. That is harmless in a comment.
    pub lossy: bool,
}

/// A byte order mark gives the encoding, which is otherwise UTF-8.
pub(crate) fn decode(bytes: &[u8]) -> Decoded {
    let (text, _, lossy) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    Decoded { text, lossy }
}
