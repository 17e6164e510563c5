//! Firings of async operators. Each is a small task that the run's home polls, so a future finds
//! the runtime of whoever awaits the run.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};

use super::run::Run;
use super::suspended::Suspended;
use super::worker::Worker;
use crate::base::sync::lock;
use crate::operator::error::catch;
use crate::operator::kernel::{Context, Firing, Kernel, Outcome};
use crate::operator::signal::Listening;
use crate::operator::signature::Placement;

struct Task {
    run: Arc<Run>,
    /// Where it is polled: at home, unless it is `portable`.
    placement: Placement,
    is_awaited: bool,
    is_queued: AtomicBool,
    /// `None` once it has ended. A waker may keep the task for longer.
    work: Mutex<Option<Work>>,
}

struct Work {
    /// It borrows the rest, and so is dropped first.
    future: Option<Firing<'static>>,
    kernel: NonNull<dyn Kernel>,
    context: NonNull<Context>,
    firing: Suspended,
    since: u64,
    /// Wakes the task when the run ends, so that the future is dropped at once.
    _ending: Listening,
}

// SAFETY: it stands for a `&dyn Kernel` and a `Box<Context>`, which are `Send`.
unsafe impl Send for Work {}

pub(super) fn spawn(run: &Arc<Run>, kernel: &dyn Kernel, firing: Suspended) {
    let (graph, node) = firing.operator().place;
    // SAFETY: the firing keeps its frame from ending.
    let signature = unsafe { run.plans() }.draft(graph).signature_of(node);
    let task = Arc::new(Task {
        run: run.clone(),
        placement: if signature.portable {
            Placement::Pool
        } else {
            Placement::Async
        },
        is_awaited: signature.awaited,
        is_queued: AtomicBool::new(true),
        work: Mutex::new(None),
    });
    let waker = Waker::from(task.clone());
    let work = Work {
        _ending: run.signal.on_end(move |_| waker.wake()),
        future: None,
        // SAFETY: only the lifetime changes, and the plan keeps the kernel until the firing has ended.
        kernel: unsafe { std::mem::transmute::<&dyn Kernel, &'static dyn Kernel>(kernel) }.into(),
        context: Box::leak(Box::new(Context::new(run.signal.clone()))).into(),
        firing,
        since: run.now(),
    };
    *lock(&task.work) = Some(work);
    run.post(task.placement, Box::new(|worker| task.poll(worker)));
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        // A task that has ended counts as queued, since a job for a run that is over would never go.
        if !self.is_queued.swap(true, Ordering::AcqRel) {
            (self.run.clone()).post(self.placement, Box::new(|worker| self.poll(worker)));
        }
    }
}

impl Task {
    fn poll(self: Arc<Self>, worker: &mut Worker) {
        let mut slot = lock(&self.work);
        let Some(work) = &mut *slot else { return };
        self.is_queued.swap(false, Ordering::AcqRel);
        let polled =
            match self.run.signal.is_ending() && !(self.is_awaited && work.future.is_some()) {
                true => Ok(Poll::Ready(None)),
                false => catch(|| work.poll(&self.clone().into()).map(Some)),
            };
        let mut ended = match polled {
            Ok(Poll::Pending) => return,
            Ok(Poll::Ready(outcome)) => Ok(outcome),
            Err(cause) => Err(cause),
        };
        let has_begun = ended.is_err() || work.future.is_some();
        if let (Err(cause), Ok(None)) = (catch(|| work.future = None), &ended) {
            ended = Err(cause);
        }
        self.is_queued.store(true, Ordering::Release);
        let work = slot.take().expect("it was just polled");
        drop(slot);

        // SAFETY: `spawn` leaked it, and the future that borrowed it is gone.
        let mut context = unsafe { Box::from_raw(work.context.as_ptr()) };
        let site = work.firing.operator();
        let outcome = ended.unwrap_or_else(|cause| Some(context.fail(cause)));
        if outcome.is_some_and(Outcome::failed) {
            worker.fail(site, context.take_cause());
        }
        if let Some(observer) = self.run.observer.as_ref().filter(|_| has_begun) {
            observer.fired(site.place, self.run.now() - work.since);
        }
        let dropped = has_begun.then_some(Outcome::FAILED | Outcome::SKIP_ALL);
        (work.firing.then)(worker, outcome.or(dropped));
    }
}

impl Work {
    fn poll(&mut self, waker: &Waker) -> Poll<Outcome> {
        let (state, ports) = (self.firing.state, NonNull::from(&*self.firing.ports));
        // SAFETY: the frame has set up the state and the ports. They, the kernel and the context
        // stay where they are until the future has been dropped, and nothing else uses them.
        let start = || unsafe {
            (self.kernel.as_ref()).start(state, ports.as_ref(), self.context.as_mut())
        };
        let future = self.future.get_or_insert_with(start);
        future
            .as_mut()
            .poll(&mut std::task::Context::from_waker(waker))
    }
}
