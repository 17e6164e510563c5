//! The boards of a run and the workers that wait for them, under one lock.
//!
//! Whoever ends the last stretch under way on a board takes the next before it lets go of the lock.
//! So every frame always has a worker, and that alone makes a run finish. Others only make it faster.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::board::Board;
use super::frame::Frame;
use super::strand::Stretch;
use crate::sync::lock;

/// How long a worker looks for a stretch before it sleeps or leaves: about what waking it would cost.
const SEARCH: Duration = Duration::from_micros(50);

#[repr(align(128))]
struct Apart<T>(T);

pub(super) struct Crew {
    state: Apart<Mutex<State>>,
    /// Whether there are offers, or the run is over. Searchers watch it, and leave the lock alone.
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
    /// The boards that have work, oldest first.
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
            state: Apart(Mutex::new(State {
                vacant: threads as u32 - 1,
                ..State::default()
            })),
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
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state.0)
    }

    /// Whether some thread has nothing to do.
    pub(super) fn is_hungry(&self) -> bool {
        let state = self.lock();
        state.offers.is_empty() && (state.searching + state.vacant > 0 || state.caller_asleep)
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
            state.boards[id as usize] = None;
            state.unused.push(id);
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
        let (start, mut looks) = (Instant::now(), 0_u32);
        loop {
            looks += 1;
            let tired = looks.is_multiple_of(32) && start.elapsed() > SEARCH;
            if !tired && !self.news.0.load(Ordering::Relaxed) {
                std::hint::spin_loop();
                continue;
            }
            let mut state = self.lock();
            let found = state.take();
            if found.is_none() && !tired && !state.over {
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
        let sleeps = |state: &mut State| state.caller_asleep && !state.over;
        let waited = self.alarm.wait_timeout_while(self.lock(), limit, sleeps);
        !sleeps(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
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
    fn announce(&self, mut state: MutexGuard<State>) -> Summons {
        let news = state.over || !state.offers.is_empty();
        if std::mem::replace(&mut state.news, news) != news {
            self.news.0.store(news, Ordering::Relaxed);
        }
        if state.offers.is_empty() || state.searching > 0 {
            return Summons(false);
        }
        if std::mem::take(&mut state.caller_asleep) {
            state.searching += 1;
            drop(state);
            self.alarm.notify_one();
            return Summons(false);
        }
        let summoned = state.vacant > 0;
        state.vacant -= u32::from(summoned);
        state.searching += u32::from(summoned);
        Summons(summoned)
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
        let has_work = shared.board.has_work();
        match (std::mem::replace(&mut shared.offered, has_work), has_work) {
            (false, true) => self.offers.push_back(id),
            (true, false) => self.offers.retain(|&other| other != id),
            _ => {}
        }
    }

    #[inline]
    fn take(&mut self) -> Option<Stretch> {
        let id = *self.offers.front()?;
        let Shared { frame, board, .. } = self.shared(id);
        let steps = board.take(frame.plan().dependencies());
        let stretch = Stretch::new(*frame, steps.start, steps.end);
        self.update_offer(id);
        Some(stretch)
    }
}
