//! A frame whose steps several workers share.
//!
//! Whoever ends the last block under way takes the next before it lets go of the lock. So the frame
//! always has a worker or a suspended step, and that alone makes it end. Its job in the executor
//! only brings further workers.

use std::sync::Arc;
use std::time::Duration;

use super::frame::{Block, Frame};
use super::ready::ReadySet;
use crate::base::sync::modelled::atomic::{AtomicBool, Ordering::Relaxed};
use crate::base::sync::modelled::{Mutex, MutexGuard, lock_briefly, spin_until};
use crate::runtime::executor::Key;
use crate::runtime::run::Run;
use crate::runtime::worker::{Role, Worker};

/// How long a worker waits at a frame for steps to become ready, before it looks for other jobs.
const LINGER: Duration = Duration::from_micros(8);

/// Keeps what is often written off the cache line that is only watched.
#[repr(align(128))]
struct Apart<T>(T);

pub(super) struct Shared {
    state: Apart<Mutex<State>>,
    /// Whether those who wait here should look: there is work, or never will be.
    has_news: Apart<AtomicBool>,
    /// Runs a block and what follows from it.
    serve: fn(&mut Worker, Block),
}

struct State {
    ready: ReadySet,
    /// To be followed only while some of its steps have not ended.
    frame: Frame,
    /// Workers that wait at this frame.
    lingering: u32,
    is_offered: bool,
    has_news: bool,
}

/// What a worker does after a block.
pub(super) enum Next {
    Run(Block),
    /// It was the frame's last.
    EndFrame,
    Leave,
}

impl Shared {
    /// Gives up all of a block but the step that it stands at, unless sharing steps of this `cost`
    /// has just lost there.
    pub(super) fn share(
        run: &Arc<Run>,
        block: &mut Block,
        cost: Option<u64>,
        serve: fn(&mut Worker, Block),
    ) {
        let (frame, order) = (block.frame, block.frame.plan().dependencies());
        let this = frame.share(|| Self {
            state: Apart(Mutex::new(State {
                ready: ReadySet::new(order, run.pool.threads),
                frame,
                lingering: 0,
                is_offered: false,
                has_news: false,
            })),
            has_news: Apart(AtomicBool::new(false)),
            serve,
        });
        let (now, mut state) = (run.now(), lock_briefly(&this.state.0));
        if cost.is_some_and(|cost| state.ready.is_wary(cost, now)) {
            return;
        }
        state.ready.end(order, block.start..block.at);
        (state.ready).give_back(order, block.at + 1..block.end, cost, now);
        *block = Block::new(frame, block.at, block.at + 1);
        this.announce(run, state);
    }

    /// Counts a step that waits for long, or has ended its wait. The others must not wait for it.
    pub(super) fn count_suspended(&self, change: i32) {
        lock_briefly(&self.state.0).ready.count_suspended(change);
    }

    #[inline]
    pub(super) fn end(self: &Arc<Self>, worker: &Worker, block: Block) -> Next {
        let (run, order) = (worker.run, block.frame.plan().dependencies());
        let mut state = lock_briefly(&self.state.0);
        // Asked under the lock, so that after one worker has abandoned the frame all others do.
        if run.signal.is_ending() {
            state.ready.abandon(block.start..block.end);
        } else {
            state.ready.end(order, block.start..block.end);
            state.ready.review(|| run.now());
        }
        if state.ready.is_finished() {
            let is_offered = state.is_offered;
            self.announce(run, state);
            is_offered.then(|| run.executor.withdraw(Key::of(self)));
            return Next::EndFrame;
        }
        // It may be keeping the host's jobs waiting, and comes back for the frame's job after one.
        if worker.role == Role::Helper && worker.is_tired() && !state.ready.is_idle() {
            self.announce(run, state);
            return Next::Leave;
        }
        if !state.ready.has_work() && state.ready.is_spread() && !run.executor.has_work(true) {
            state.lingering += 1;
            self.announce(run, state);
            spin_until(LINGER, || self.has_news.0.load(Relaxed));
            state = lock_briefly(&self.state.0);
            state.lingering -= 1;
        }
        self.take(run, state).map_or(Next::Leave, Next::Run)
    }

    #[inline]
    fn take(self: &Arc<Self>, run: &Arc<Run>, mut state: MutexGuard<State>) -> Option<Block> {
        let block = state.ready.has_work().then(|| {
            let frame = state.frame;
            let steps = state.ready.take(frame.plan().dependencies());
            Block::new(frame, steps.start, steps.end)
        });
        self.announce(run, state);
        block
    }

    /// Lets go of the lock, and sees to it that someone comes for the work that is left.
    #[inline]
    fn announce(self: &Arc<Self>, run: &Arc<Run>, mut state: MutexGuard<State>) {
        let has_work = state.ready.has_work();
        let has_news = state.lingering > 0 && (has_work || state.ready.is_finished());
        if std::mem::replace(&mut state.has_news, has_news) != has_news {
            self.has_news.0.store(has_news, Relaxed);
        }
        if has_work && state.lingering == 0 && !std::mem::replace(&mut state.is_offered, true) {
            drop(state);
            let this = self.clone();
            run.offer(Key::of(self), Box::new(|worker| this.join(worker)), true);
        }
    }

    fn join(self: Arc<Self>, worker: &mut Worker) {
        let mut state = lock_briefly(&self.state.0);
        state.is_offered = false;
        if let Some(block) = self.take(worker.run, state) {
            worker.run.count(|it| &it.helped, 1_u32);
            (self.serve)(worker, block);
        }
    }
}
