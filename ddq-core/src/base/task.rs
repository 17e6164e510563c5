//! The few pieces of an async runtime that firings need, so that they work under any runtime or none.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::base::sync::lock;
use crate::base::timer;

/// Polls `future` on this thread until it ends.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}

/// Ends the part of a future that [`begin`] runs.
pub async fn begun() {
    let mut is_first = true;
    poll_fn(|_| match std::mem::take(&mut is_first) {
        true => Poll::Pending,
        false => Poll::Ready(()),
    })
    .await;
}

/// Runs `future` up to its call of [`begun`], which must be the first thing that it awaits.
pub(crate) fn begin<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    let first = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    debug_assert!(first.is_pending(), "it awaits `begun`");
    future
}

/// Waits for `time`. It fails if the timer's thread cannot be started.
pub(crate) async fn sleep(time: Duration) -> std::io::Result<()> {
    let Some(deadline) = Instant::now().checked_add(time) else {
        return std::future::pending().await;
    };
    let sleeper = Arc::new(Mutex::new(Waker::noop().clone()));
    timer::set(deadline, &sleeper, |sleeper| {
        lock(&sleeper).wake_by_ref();
        None
    })?;
    poll_fn(|task| {
        lock(&sleeper).clone_from(task.waker());
        match Instant::now() < deadline {
            true => Poll::Pending,
            false => Poll::Ready(Ok(())),
        }
    })
    .await
}
