//! The boards of a run and the workers that wait for them, under one lock.
//!
//! Whoever ends the last stretch under way on a board takes the next before it lets go of the lock.
//! So every frame always has a worker, and that alone makes a run finish. Others only make it faster.

use std::collections::VecDeque;
use std::sync::PoisonError;
use std::time::Duration;

use super::board::Board;
use super::frame::Frame;
use super::strand::Stretch;
use crate::base::sync::modelled::atomic::{AtomicBool, Ordering};
use crate::base::sync::modelled::{Condvar, Instant, Mutex, MutexGuard, lock, yield_now};
use crate::pool::SEARCH;

/// Tries for the lock before waiting for it, and looks for news between two readings of the clock.
/// In a model, more of either would only multiply the schedules.
const SPINS: u32 = if cfg!(ddq_loom) { 0 } else { 256 };
const LOOKS: u32 = if cfg!(ddq_loom) { 2 } else { 32 };

/// Keeps what is often written off the cache lines of what is only read.
#[repr(align(128))]
struct Apart<T>(T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> std::ops::DerefMut for Apart<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

pub(super) struct Crew {
    state: Apart<Mutex<Apart<State>>>,
    /// Whether there are offers and searchers, or the run is over. Searchers watch it, and leave the lock alone.
    news: Apart<AtomicBool>,
    alarm: Condvar,
    threads: usize,
    start: Instant,
}

#[derive(Default)]
struct State {
    /// Workers that look for a stretch, or have been sent for.
    searching: u32,
    /// Helpers that could still be sent for.
    vacant: u32,
    caller_asleep: bool,
    over: bool,
    news: bool,
    /// The boards that have work, oldest first, and some that had. So a busy one is not written.
    offers: VecDeque<u32>,
    boards: Vec<Option<Shared>>,
    unused: Vec<u32>,
}

struct Shared {
    frame: Frame,
    board: Board,
    offered: bool,
}

/// What a worker does after a stretch.
pub(super) enum Next {
    Run(Stretch),
    /// It was the frame's last.
    EndFrame,
    /// It now counts as searching.
    Search,
}

/// A helper has been counted in, and must be started.
#[must_use]
pub(super) struct Summons(pub(super) bool);

impl Crew {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            state: Apart(Mutex::new(Apart(State {
                vacant: threads as u32 - 1,
                ..State::default()
            }))),
            news: Apart(AtomicBool::new(false)),
            alarm: Condvar::new(),
            threads,
            start: Instant::now(),
        }
    }

    /// Nanoseconds into the run.
    pub(super) fn now(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, Apart<State>> {
        // It is held for about 100 ns, and a waiter that gives up costs the holder a system call.
        for _ in 0..SPINS {
            if let Ok(state) = self.state.0.try_lock() {
                return state;
            }
            std::hint::spin_loop();
            std::hint::spin_loop();
        }
        lock(&self.state.0)
    }

    /// Whether some thread has nothing to do.
    pub(super) fn is_hungry(&self) -> bool {
        let mut state = self.lock();
        state.is_short() && state.first_offer().is_none()
    }

    /// Puts all of a stretch on its frame's board but the step that it stands at, unless sharing
    /// steps of this `cost` has just lost there.
    pub(super) fn share(&self, stretch: &mut Stretch, cost: Option<u64>) -> Summons {
        let frame = stretch.frame;
        let order = frame.plan().dependencies();
        let mut state = self.lock();
        let id = frame.header().board.get().unwrap_or_else(|| {
            let id = state.add(frame, Board::new(order, self.threads));
            frame.header().board.set(Some(id));
            id
        });
        let board = &mut state.shared(id).board;
        if cost.is_some_and(|cost| board.is_wary(cost, self.now())) {
            return Summons(false);
        }
        board.end(order, stretch.start..stretch.at);
        board.give_back(order, stretch.at + 1..stretch.end, cost, self.now());
        *stretch = Stretch::new(frame, stretch.at, stretch.at + 1);
        state.update_offer(id);
        self.announce(state)
    }

    /// Ends a stretch of the board `id`.
    #[inline]
    pub(super) fn end(
        &self,
        id: u32,
        stretch: Stretch,
        is_ending: impl FnOnce() -> bool,
    ) -> (Next, Summons) {
        let order = stretch.frame.plan().dependencies();
        let mut state = self.lock();
        let board = &mut state.shared(id).board;
        // Asked under the lock, so that after one worker has abandoned a board all others do.
        if is_ending() {
            board.abandon(stretch.start..stretch.end);
        } else {
            board.end(order, stretch.start..stretch.end);
            board.review(|| self.now());
        }
        let finished = board.is_finished();
        let own = board.has_work().then(|| board.take(order));
        state.update_offer(id);
        let next = if finished {
            state.remove(id);
            Next::EndFrame
        } else if let Some(steps) = own {
            Next::Run(Stretch::new(stretch.frame, steps.start, steps.end))
        } else if let Some(other) = state.take() {
            Next::Run(other)
        } else {
            state.searching += 1;
            Next::Search
        };
        (next, self.announce(state))
    }

    /// For a worker that counts as searching. If it finds nothing for a while, a helper has then
    /// left, and the caller counts as asleep.
    pub(super) fn search(&self, is_caller: bool) -> (Option<Stretch>, Summons) {
        let (mut start, mut looks) = (None, 0_u32);
        loop {
            looks += 1;
            let mut tired = false;
            if looks.is_multiple_of(LOOKS) {
                // Whoever has the work may be waiting for this very core.
                (looks > 2 * LOOKS).then(yield_now);
                tired = start.get_or_insert_with(Instant::now).elapsed() > SEARCH;
            }
            if !tired && !self.news.0.load(Ordering::Relaxed) {
                std::hint::spin_loop();
                continue;
            }
            let mut state = self.lock();
            let found = state.take();
            if found.is_none() && !tired && !state.over {
                state.news = false;
                self.news.0.store(false, Ordering::Relaxed);
                continue;
            }
            state.searching -= 1;
            state.vacant += u32::from(found.is_none() && !is_caller);
            state.caller_asleep |= found.is_none() && is_caller;
            return (found, self.announce(state));
        }
    }

    /// For the caller, which counts as asleep: waits for up to `limit`. Returns whether it has been
    /// woken, and then it counts as searching unless the run is over.
    pub(super) fn sleep(&self, limit: Duration) -> bool {
        let sleeps = |state: &State| state.caller_asleep && !state.over;
        let mut state = self.lock();
        if sleeps(&state) && !limit.is_zero() {
            let waited = self.alarm.wait_timeout(state, limit);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        !sleeps(&state)
    }

    /// For a helper that was sent for and cannot come.
    pub(super) fn decline(&self) {
        let mut state = self.lock();
        state.searching -= 1;
        state.vacant += 1;
    }

    /// Lets idle workers at whatever is ready, since time has passed.
    pub(super) fn stir(&self) -> Summons {
        let mut state = self.lock();
        for id in 0..state.boards.len() as u32 {
            if let Some(shared) = &mut state.boards[id as usize] {
                shared.board.stop_gathering();
                state.update_offer(id);
            }
        }
        self.announce(state)
    }

    pub(super) fn summon(&self) -> Summons {
        self.announce(self.lock())
    }

    /// Ends the run. All that this thread did happens before the caller returns.
    pub(super) fn finish(&self) {
        let mut state = self.lock();
        state.over = true;
        self.news.0.store(true, Ordering::Relaxed);
        if state.caller_asleep {
            self.alarm.notify_one();
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.lock().over
    }

    /// Sees to it that someone comes for the offers.
    #[inline]
    fn announce(&self, mut state: MutexGuard<Apart<State>>) -> Summons {
        let wanted = state.is_short() && state.first_offer().is_some();
        let news = state.over || (wanted && state.searching > 0);
        if state.news != news {
            state.news = news;
            self.news.0.store(news, Ordering::Relaxed);
        }
        if !wanted || state.searching > 0 {
            return Summons(false);
        }
        // Whoever is sent for must find the news.
        (state.searching, state.news) = (1, true);
        self.news.0.store(true, Ordering::Relaxed);
        if std::mem::take(&mut state.caller_asleep) {
            drop(state);
            self.alarm.notify_one();
            return Summons(false);
        }
        state.vacant -= 1;
        Summons(true)
    }
}

impl State {
    fn add(&mut self, frame: Frame, board: Board) -> u32 {
        let id = self.unused.pop().unwrap_or_else(|| {
            self.boards.push(None);
            self.boards.len() as u32 - 1
        });
        self.boards[id as usize] = Some(Shared {
            frame,
            board,
            offered: false,
        });
        id
    }

    #[inline]
    fn shared(&mut self, id: u32) -> &mut Shared {
        (self.boards[id as usize].as_mut()).expect("a board lasts until its frame is finished")
    }

    #[inline]
    fn update_offer(&mut self, id: u32) {
        let shared = self.shared(id);
        if !shared.offered && shared.board.has_work() {
            shared.offered = true;
            self.offers.push_back(id);
        }
    }

    fn remove(&mut self, id: u32) {
        if (self.boards[id as usize].take()).is_some_and(|shared| shared.offered) {
            self.offers.retain(|&other| other != id);
        }
        self.unused.push(id);
    }

    /// Whether some thread could take a stretch.
    #[inline]
    fn is_short(&self) -> bool {
        self.searching + self.vacant > 0 || self.caller_asleep
    }

    #[inline]
    fn first_offer(&mut self) -> Option<u32> {
        loop {
            let (id, is_last) = (*self.offers.front()?, self.offers.len() == 1);
            let shared = self.shared(id);
            if shared.board.has_work() {
                return Some(id);
            } else if is_last {
                return None;
            }
            shared.offered = false;
            self.offers.pop_front();
        }
    }

    #[inline]
    fn take(&mut self) -> Option<Stretch> {
        let id = self.first_offer()?;
        let Shared { frame, board, .. } = self.shared(id);
        let steps = board.take(frame.plan().dependencies());
        Some(Stretch::new(*frame, steps.start, steps.end))
    }
}
