//! Small items travel in chunks: `pack` stands before a channel, and `unpack` after it.
//!
//! `pack` publishes a chunk with its first item, and goes on adding to it until it is full or has
//! been sent. So no item waits for company, and chunks grow just when the channel is behind.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ddq_core::Context;
use ddq_core::raw::{Access, Cause, Fill, Input, Kernel, Outcome, Output, Signature, ValueType};

use crate::codec::{Codec, Kind};
use crate::wire::SHORT;

/// Each item is its length and then its bytes. It is `None` once it has been sent.
#[derive(Clone, Default)]
struct Chunk(Arc<Mutex<Option<Vec<u8>>>>);

type Length = u64;

impl Chunk {
    fn lock(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What `pack` writes. It arrives as a `Vec<u8>`.
pub(crate) fn packed() -> Kind {
    let (ty, codec) = (ValueType::of::<Chunk>(), Arc::new(Seal));
    Kind { ty, codec }
}

struct Seal;

impl Codec for Seal {
    fn name(&self) -> &'static str {
        "chunk"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `Chunk`.
        let chunk = unsafe { &*value.cast::<Chunk>() };
        Ok(chunk.lock().take().ok_or("it was sent twice")?.into())
    }

    unsafe fn decode(&self, _: &[u8], _: *mut u8) -> Result<(), Cause> {
        unreachable!("a chunk arrives as bytes")
    }
}

const ONE_TO_ONE: Signature = Signature {
    inputs: &[Input {
        name: "from",
        access: Access::Borrow,
    }],
    outputs: &[Output {
        name: "to",
        fill: Fill::Fresh,
    }],
    stateful: true,
    can_fail: true,
    ..Signature::PLAIN
};
pub(crate) static PACK: Signature = Signature {
    name: "pack",
    can_skip: true,
    ..ONE_TO_ONE
};
pub(crate) static UNPACK: Signature = Signature {
    name: "unpack",
    generator: true,
    ..ONE_TO_ONE
};

/// Its state is the latest chunk.
pub(crate) struct Pack(pub Kind);

// SAFETY: it looks at a value of the kind's type, and writes a `Chunk` or skips.
unsafe impl Kernel for Pack {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the state and the input have these types.
        let (latest, item) = unsafe { (&mut *state.cast::<Chunk>(), self.0.encode(ports[0])) };
        let item = match item {
            Ok(item) => item,
            Err(cause) => return context.fail(cause),
        };
        let size = size_of::<Length>() + item.len();
        let append = |bytes: &mut Vec<u8>| {
            bytes.extend_from_slice(&(item.len() as Length).to_ne_bytes());
            bytes.extend_from_slice(&item);
        };
        if let Some(bytes) = latest.lock().as_mut().filter(|it| it.len() + size <= SHORT) {
            append(bytes);
            return Outcome::SKIP_ALL;
        }
        let mut bytes = Vec::with_capacity(size.max(SHORT));
        append(&mut bytes);
        *latest = Chunk(Arc::new(Mutex::new(Some(bytes))));
        // SAFETY: the output is room for one.
        unsafe { ports[1].cast::<Chunk>().write(latest.clone()) };
        Outcome::OK
    }

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<Chunk>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for one.
        unsafe { state.cast::<Chunk>().write(Chunk::default()) }
    }
}

/// Its state is where the next item starts.
pub(crate) struct Unpack(pub Kind);

// SAFETY: it looks at a `Vec<u8>`, and writes a value of the kind's type.
unsafe impl Kernel for Unpack {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the state and the input have these types.
        let (next, bytes) = unsafe { (&mut *state.cast::<usize>(), &*ports[0].cast::<Vec<u8>>()) };
        let (length, rest) = bytes[*next..]
            .split_first_chunk()
            .expect("a chunk has whole items");
        let (item, rest) = rest.split_at(Length::from_ne_bytes(*length) as usize);
        *next = if rest.is_empty() {
            0
        } else {
            bytes.len() - rest.len()
        };
        // SAFETY: `Pack` encoded the item with the same kind.
        match unsafe { self.0.decode(item, ports[1]) } {
            Ok(()) if rest.is_empty() => Outcome::OK,
            Ok(()) => Outcome::KEEP,
            Err(cause) => context.fail(cause),
        }
    }

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<usize>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for one.
        unsafe { state.cast::<usize>().write(0) }
    }
}
