//! A program as an operator, whose firings are runs that end when their caller does.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::Program;
use crate::base::sync::lock;
use crate::graph::check::Checked;
use crate::operator::cancel::Cancel;
use crate::operator::kernel::{Context, Firing, Kernel, Outcome, SharedPorts, fire_by_blocking};
use crate::operator::outbox::Outbox;
use crate::options::Options;

pub(super) fn kernel(graphs: Vec<Checked>) -> Arc<dyn Kernel> {
    Arc::new(Program::of(graphs))
}

struct Joined(Cancel, Option<std::thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.cancel();
        drop(self.1.take().map(|thread| thread.join()));
    }
}

// SAFETY: a run takes over the arguments that it does not borrow, and writes its results at its end.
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
        let cancel = Cancel::new();
        let options = (Options::new().threads(context.threads()).for_part()).cancel_with(&cancel);
        let handle = cancel.clone();
        let link = context.signal().on_end(move |_| handle.cancel());
        let shared = Arc::new(Mutex::new((None, Waker::noop().clone())));
        let (inputs, outputs) = ports.split_at(self.draft().parameters().len() - 1);
        let (inputs, outputs) = (SharedPorts::new(inputs), SharedPorts::new(outputs));
        let theirs = shared.clone();
        // SAFETY: the future joins the thread.
        let thread = unsafe {
            std::thread::Builder::new().spawn_unchecked(move || {
                let outbox = Outbox::default();
                let ports = [&inputs[..], &[(&raw const outbox).cast_mut().cast()][..]].concat();
                let result = self.run(&ports, &options).map(|()| outbox);
                let mut shared = lock(&theirs);
                shared.0 = Some(result);
                shared.1.wake_by_ref();
            })
        };
        let run = Joined(cancel, Some(thread.expect("a thread starts")));
        Box::pin(std::future::poll_fn(move |task| {
            let (_, _, mut shared) = (&run, &link, lock(&shared));
            shared.1.clone_from(task.waker());
            Poll::Ready(match shared.0.take() {
                None => return Poll::Pending,
                // SAFETY: the outputs have the types of the results.
                Some(Ok(outbox)) => unsafe { outbox.deliver(outputs) },
                Some(Err(error)) => context.fail(error),
            })
        }))
    }
}
