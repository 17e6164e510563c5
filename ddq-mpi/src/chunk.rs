//! Small values that are ready together travel in one message, each as its length and then its bytes.

/// The most bytes in a chunk. Open MPI sends as many through shared memory without a handshake.
const CAPACITY: usize = 4000;

type Length = u16;

/// A chunk that is being filled.
#[derive(Default)]
pub(crate) struct Packed(Vec<u8>);

impl Packed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a value, unless there is no room for it.
    #[inline]
    pub fn push(&mut self, value: &[u8]) -> bool {
        let fits = self.0.len() + size_of::<Length>() + value.len() <= CAPACITY;
        if fits {
            self.0.reserve(CAPACITY - self.0.len());
            (self.0).extend_from_slice(&(value.len() as Length).to_ne_bytes());
            self.0.extend_from_slice(value);
        }
        fits
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// A chunk that has come.
pub(crate) struct Unpacked {
    bytes: Vec<u8>,
    next: usize,
}

impl Unpacked {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, next: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.next == self.bytes.len()
    }

    /// The next value, which there must be.
    #[inline]
    pub fn pop(&mut self) -> &[u8] {
        let rest = self.bytes[self.next..].split_first_chunk();
        let (length, rest) = rest.expect("a chunk has whole values");
        let length = Length::from_ne_bytes(*length).into();
        self.next += size_of::<Length>() + length;
        &rest[..length]
    }
}
