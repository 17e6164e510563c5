//! A program as an operator, whose firings are runs that end when their caller does.

use std::future::poll_fn;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Poll, Waker};

use super::Program;
use crate::base::sync::lock;
use crate::graph::check::Checked;
use crate::operator::cancel::Cancel;
use crate::operator::error::Error;
use crate::operator::kernel::{Context, Firing, Kernel, Outcome, SharedPorts, fire_by_blocking};
use crate::operator::outbox::Outbox;
use crate::options::Options;
use crate::runtime::Started;

pub(super) fn kernel(graphs: Vec<Checked>) -> Arc<dyn Kernel> {
    Arc::new(Program::of(graphs))
}

type Ended = Result<(), Error>;

/// What a run shares with the firing that it is.
#[derive(Default)]
struct Shared {
    outbox: Outbox,
    /// How the run has ended, and who waits for that.
    state: Mutex<(Option<Ended>, Option<Waker>)>,
    ended: Condvar,
}

impl Shared {
    fn finish(&self, ended: Ended) {
        let (_, waker) = std::mem::replace(&mut *lock(&self.state), (Some(ended), None));
        self.ended.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }
}

struct Nested {
    shared: Arc<Shared>,
    cancel: Cancel,
    started: Option<Started>,
}

/// The run uses the firing's ports, so it must end first. An `awaited` firing is dropped only when
/// it has ended, so that as a rule nothing waits here.
impl Drop for Nested {
    fn drop(&mut self) {
        self.cancel.cancel();
        self.started = None;
        let waited = (self.shared.ended).wait_while(lock(&self.shared.state), |it| it.0.is_none());
        let ended = waited.unwrap_or_else(PoisonError::into_inner).0.take();
        // The worker that ended the run may hold `shared` for longer than the values may live.
        drop((ended, self.shared.outbox.take()));
    }
}

// SAFETY: a run takes over the arguments that it does not borrow, and only its end writes outputs.
unsafe impl Kernel for Program {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the contract is the same.
        unsafe { fire_by_blocking(self, state, ports, context) }
    }

    unsafe fn start<'a>(
        &'a self,
        _: *mut u8,
        ports: &'a [*mut u8],
        context: &'a mut Context,
    ) -> Firing<'a> {
        let (shared, cancel) = (Arc::<Shared>::default(), Cancel::new());
        let options = (Options::new().threads(context.threads()).for_part()).cancel_with(&cancel);
        let (theirs, handle) = (shared.clone(), cancel.clone());
        let link = context.signal().on_end(move |_| handle.cancel());
        let (inputs, outputs) = ports.split_at(self.draft().parameters().len() - 1);
        let inputs = [inputs, &[(&raw const shared.outbox).cast_mut().cast()]].concat();
        // SAFETY: these are its parameters, and `Nested` keeps all until the run has ended.
        let started =
            unsafe { Program::start(self, &inputs, &options, move |ended| theirs.finish(ended)) };
        let started = started.map_err(|error| shared.finish(Err(error))).ok();
        let (run, outputs) = (
            Nested {
                shared,
                cancel,
                started,
            },
            SharedPorts::new(outputs),
        );
        Box::pin(poll_fn(move |task| {
            let (run, _link) = (&run, &link);
            if let Some(started) = &run.started {
                let _ = started.poll(task.waker());
            }
            let mut state = lock(&run.shared.state);
            Poll::Ready(match &state.0 {
                None => {
                    state.1 = Some(task.waker().clone());
                    return Poll::Pending;
                }
                // SAFETY: the outputs have the types of the results.
                Some(Ok(())) => unsafe { run.shared.outbox.deliver(outputs) },
                Some(Err(error)) => context.fail(error.clone()),
            })
        }))
    }
}
