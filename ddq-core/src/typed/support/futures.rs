//! What the kernel of an `async fn`, or of a function that gives a `Stream`, is made of.

use std::future::poll_fn;
use std::pin::Pin;

use futures_core::Stream;

use super::Holding;
use crate::base::task::begin;
pub use crate::base::task::begun;
use crate::operator::kernel::{Context, Firing, Outcome, SharedPorts};

/// A kernel's arguments, on their way into its future. This is not `Copy`, so the future takes it
/// by value, while it only borrows what a closure has captured.
pub struct Arguments<'s, 'p, 'c, W, S>(W, &'s mut S, &'p SharedPorts, &'c mut Context);

impl<'s, 'p, 'c, W, S> Arguments<'s, 'p, 'c, W, S> {
    #[inline]
    pub fn new(types: W, state: &'s mut S, ports: &'p [*mut u8], context: &'c mut Context) -> Self {
        Self(types, state, SharedPorts::new(ports), context)
    }

    #[inline]
    pub fn unpack(self) -> (W, &'s mut S, &'p SharedPorts, &'c mut Context) {
        (self.0, self.1, self.2, self.3)
    }
}

/// Runs `future` until it has [`begun`], and forgets what it borrows.
///
/// # Safety
/// It borrows only from its kernel and from that kernel's arguments, and is what the kernel's closure returns.
#[inline]
pub unsafe fn firing(future: impl Future<Output = Outcome> + Send) -> Firing<'static> {
    let future: Firing<'_> = begin(future);
    // SAFETY: `Kernel::start` gives it back the lifetime of those.
    unsafe { std::mem::transmute(future) }
}

/// Gives the body of an async closure its written return type.
#[inline(always)]
pub fn returning<T, F: Future<Output = T>>(body: F) -> F {
    body
}

/// A generator's stream, and the inputs that it borrows.
pub type Streaming<S, Inputs> = Holding<Pin<Box<S>>, Inputs>;

#[inline]
pub fn streaming<S: Stream, Inputs>(stream: S, inputs: Inputs) -> Streaming<S, Inputs> {
    Holding(Box::pin(stream), inputs)
}

/// As [`advance`](super::advance), for a stream.
pub async fn advance_stream<S: Stream, Inputs>(
    running: &mut Option<Streaming<S, Inputs>>,
) -> Option<(S::Item, Outcome)> {
    let Holding(stream, _) = running.as_mut()?;
    let item = poll_fn(|task| stream.as_mut().poll_next(task)).await;
    if item.is_none() {
        *running = None;
    }
    Some((item?, Outcome::KEEP))
}
