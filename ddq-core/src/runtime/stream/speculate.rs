//! Fires pure operators early, on inputs that they may never get.
//!
//! A guess is one firing on a copy of its inputs, by a thread outside the pool. It reads and
//! publishes nothing, and the run never waits for it, since it may take for ever. Only a real firing
//! on the very same inputs does, and then takes over its outputs.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use super::pace::COSTLY;
use super::task::Task;
use crate::base::sync::lock;
use crate::base::sync::modelled::spin_until;
use crate::graph::draft::NodeId;
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::plan::stream::{MOST_GUESSED, Plan};
use crate::runtime::blocking;
use crate::runtime::executor::SEARCH;
use crate::runtime::run::Run;

/// From this many nanoseconds on, a firing leaves time to wake a thread for a guess, or is worth one.
pub(super) const WORTH_GUESSING: u64 = 2 * COSTLY;

/// The guesses under way in the process. Those that never end keep their places.
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// The inputs and then the outputs, each in a word of its own.
type Words = [u64; MOST_GUESSED];

#[derive(Default)]
pub(super) struct Guesses(VecDeque<(NodeId, Words, Guess)>);

pub(super) struct Guess(Arc<(Mutex<Status>, Condvar)>);

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Queued,
    /// On the thread of this number.
    Running(u32),
    /// With the nanoseconds that it took.
    Done(Outcome, Words, u64),
    Abandoned,
}

/// # Safety
/// Each pointer is to a value of that input of the node.
unsafe fn copy_inputs(
    plan: &Plan,
    node: NodeId,
    values: impl Iterator<Item = Option<*mut u8>>,
) -> Option<Words> {
    let mut words = Words::default();
    for ((word, read), value) in words.iter_mut().zip(plan.reads_of(node)).zip(values) {
        // SAFETY: a node that speculates has only primitive ports, which fit a word.
        unsafe {
            (plan.object(read.object).ty).copy_bytes(value?, std::ptr::from_mut(word).cast())
        };
    }
    Some(words)
}

impl Guesses {
    /// Fires a node that may speculate, if each of its inputs is foreseen and a core is free.
    ///
    /// # Safety
    /// Each pointer is to a value of that input.
    pub(super) unsafe fn make(
        &mut self,
        plan: &Plan,
        run: &Run,
        node: NodeId,
        values: impl Iterator<Item = Option<*mut u8>>,
    ) {
        // SAFETY: the caller says so.
        let Some(words) = (unsafe { copy_inputs(plan, node, values) }) else {
            return;
        };
        let is_made = self.0.iter().any(|it| (it.0, it.1) == (node, words));
        if is_made || UNDER_WAY.load(Relaxed) >= run.pool.threads || cfg!(ddq_loom) {
            return;
        }
        let kernel = plan.node(node).kernel().expect("only a kernel speculates");
        // SAFETY: it has no size, so a reference to it stays valid when the plan is gone.
        let kernel: &'static dyn Kernel = unsafe { std::mem::transmute(kernel) };
        let guess = Guess(Arc::new((Mutex::new(Status::Queued), Condvar::new())));
        let work = (
            kernel,
            words,
            plan.objects_of(node).count(),
            guess.0.clone(),
        );
        UNDER_WAY.fetch_add(1, Relaxed);
        if blocking::spawn(run.pool.stack, work, fire).is_err() {
            UNDER_WAY.fetch_sub(1, Relaxed);
        }
        run.count(|it| &it.guesses, 1_u32);
        self.0.push_back((node, words, guess));
        if self.0.len() > 2 * run.pool.threads {
            self.0.pop_front();
        }
    }

    /// The guess that was made on the inputs of a task of one firing.
    pub(super) fn take(&mut self, plan: &Plan, task: &Task) -> Option<Guess> {
        self.0.front()?;
        let values = task.inputs.iter().map(|input| Some(input.peek().0.at));
        // SAFETY: these are the node's inputs.
        let words = unsafe { copy_inputs(plan, task.node, values) }?;
        let index = self
            .0
            .iter()
            .position(|it| (it.0, it.1) == (task.node, words))?;
        self.0.remove(index).map(|(.., guess)| guess)
    }
}

type Work = (
    &'static dyn Kernel,
    Words,
    usize,
    Arc<(Mutex<Status>, Condvar)>,
);

fn fire((kernel, mut words, width, shared): Work) -> ControlFlow<()> {
    let advance = |from: Status, to: Status| {
        let mut status = lock(&shared.0);
        (*status == from).then(|| *status = to).is_some()
    };
    let (running, start) = (Status::Running(priority::thread()), Instant::now());
    let mut is_fit = true;
    if advance(Status::Queued, running) {
        let ports = words.each_mut().map(|word| std::ptr::from_mut(word).cast());
        // SAFETY: the words are its inputs and room for its outputs, and it has no state.
        let fire = |it: &mut _| unsafe { kernel.fire(std::ptr::null_mut(), &ports[..width], it) };
        let mut context = Context::default();
        let outcome = context.guard(fire);
        crate::operator::error::discard(context);
        is_fit = advance(
            running,
            Status::Done(outcome, words, start.elapsed().as_nanos() as u64),
        );
    }
    UNDER_WAY.fetch_sub(1, Relaxed);
    shared.1.notify_one();
    if is_fit {
        ControlFlow::Continue(())
    } else {
        ControlFlow::Break(())
    }
}

impl Guess {
    /// Writes the task's outputs, and gives the outcome and the time that it took. With `None` the
    /// task must fire itself: the guess had not begun, or it failed.
    pub(super) fn adopt(self, plan: &Plan, task: &Task) -> Option<(Outcome, u64)> {
        let is_running = |status: &mut Status| matches!(status, Status::Running(_));
        let (status, done) = &*self.0;
        spin_until(SEARCH, || !is_running(&mut lock(status)));
        let waited = done.wait_while(lock(status), is_running);
        let Status::Done(outcome, words, time) = *waited.unwrap_or_else(PoisonError::into_inner)
        else {
            return None;
        };
        let outputs = task.outputs.iter().zip(plan.writes_of(task.node));
        for ((output, write), word) in outputs.zip(&words[task.inputs.len()..]) {
            let ty = &plan.object(write.object).ty;
            // SAFETY: the output has room for a primitive, which counts only if the outcome says so.
            unsafe { ty.copy_bytes(std::ptr::from_ref(word).cast(), output.column.at) };
        }
        (!outcome.failed()).then_some((outcome, time))
    }
}

/// A guess cannot be stopped. One that nobody wants goes on only where a core has nothing else to do.
impl Drop for Guess {
    fn drop(&mut self) {
        let mut status = lock(&self.0.0);
        if let Status::Running(thread) = std::mem::replace(&mut *status, Status::Abandoned) {
            priority::lower(thread);
        }
    }
}

#[cfg(all(target_os = "linux", not(miri)))]
mod priority {
    pub(super) fn thread() -> u32 {
        // SAFETY: it takes nothing and cannot fail.
        unsafe { libc::syscall(libc::SYS_gettid) as u32 }
    }

    pub(super) fn lower(thread: u32) {
        // SAFETY: it takes only numbers, and does no harm if it is refused.
        unsafe { libc::setpriority(libc::PRIO_PROCESS, thread, 19) };
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod priority {
    pub(super) fn thread() -> u32 {
        0
    }

    pub(super) fn lower(_: u32) {}
}
