//! The queues of a run's workers, and how workers sleep and wake.
//!
//! Seat 0 is the caller's. It is awake whenever a job is queued, and that alone makes a run finish.
//! The other seats are filled by helpers from the pool, which only make it faster.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::PoisonError;
use std::time::Duration;

use crate::base::sync::modelled::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use crate::base::sync::modelled::{Condvar, Instant, Mutex, lock};
use crate::pool::SEARCH;

pub(super) const CALLER: usize = 0;

/// One in this many calls is the oldest instead of the newest, so that none waits for ever.
const OLDEST_CALL_EVERY: u64 = 1024;

/// Which queue a job joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// The highest goes first, and equal ones in turn.
    Ranked(u32),
    /// The newest goes first, which keeps a recursion narrow. Others steal the oldest.
    Call,
    /// Only the caller takes it.
    Home,
}

pub(super) struct Crew<J> {
    seats: Box<[Seat<J>]>,
    home: Seat<J>,
    vacant: AtomicUsize,
    /// Workers that are looking for a job, or have been sent for.
    searching: AtomicUsize,
    over: AtomicBool,
    asleep: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
}

#[repr(align(128))]
struct Seat<J> {
    queue: Mutex<Queue<J>>,
    length: AtomicUsize,
    taken: AtomicBool,
}

struct Queue<J> {
    ranked: BinaryHeap<Ranked<J>>,
    calls: VecDeque<J>,
    pushes: u64,
    pops: u64,
}

struct Ranked<J>((u32, Reverse<u64>), J);

impl<J> Crew<J> {
    pub(super) fn new(seats: usize) -> Self {
        Self {
            seats: (0..seats).map(|seat| Seat::new(seat == CALLER)).collect(),
            home: Seat::new(true),
            vacant: AtomicUsize::new(seats - 1),
            searching: AtomicUsize::new(0),
            over: AtomicBool::new(false),
            asleep: AtomicBool::new(false),
            bed: Mutex::new(()),
            alarm: Condvar::new(),
        }
    }

    /// Queues a job. [`wake_caller`](Self::wake_caller) must follow.
    pub(super) fn push(&self, seat: usize, lane: Lane, job: J) {
        let seat = if lane == Lane::Home {
            &self.home
        } else {
            &self.seats[seat]
        };
        let mut queue = lock(&seat.queue);
        queue.push(lane, job);
        seat.length.store(queue.len(), Ordering::Relaxed);
    }

    /// The next job for a seat: its own, or else another's.
    pub(super) fn take(&self, seat: usize) -> Option<J> {
        if seat == CALLER
            && let Some(job) = self.home.pop(true)
        {
            return Some(job);
        }
        let (before, from) = self.seats.split_at(seat);
        (from.iter().chain(before).enumerate())
            .find_map(|(distance, other)| other.pop(distance == 0))
    }

    /// Whether jobs wait at this seat.
    #[inline]
    pub(super) fn has_backlog(&self, seat: usize) -> bool {
        !self.seats[seat].is_empty() || (seat == CALLER && !self.home.is_empty())
    }

    /// Whether jobs wait that any worker could take.
    pub(super) fn has_jobs(&self) -> bool {
        self.seats.iter().any(|seat| !seat.is_empty())
    }

    /// Looks for a job for a short while.
    pub(super) fn search(&self, seat: usize) -> Option<J> {
        self.searching.fetch_add(1, Ordering::Relaxed);
        let start = Instant::now();
        let job = loop {
            let job = self.take(seat);
            if job.is_some() || self.is_over() || start.elapsed() > SEARCH {
                break job;
            }
            std::hint::spin_loop();
        };
        self.stop_searching();
        job
    }

    /// For a helper that has arrived, or for [`search`](Self::search).
    pub(super) fn stop_searching(&self) {
        self.searching.fetch_sub(1, Ordering::Relaxed);
        // Whoever left a job to this searcher has queued it before this fence.
        fence(Ordering::SeqCst);
    }

    /// Wakes the caller, and says whether it was asleep.
    pub(super) fn wake_caller(&self) -> bool {
        // Pairs with the fence in `sleep`: either we see it asleep, or it sees what we did.
        fence(Ordering::SeqCst);
        if !self.asleep.load(Ordering::Relaxed) {
            return false;
        }
        let bed = lock(&self.bed);
        let was_asleep = self.asleep.swap(false, Ordering::Relaxed);
        drop(bed);
        self.alarm.notify_one();
        was_asleep
    }

    /// For the caller: sleeps until there is a job, the run is over, or `limit` has passed.
    pub(super) fn sleep(&self, limit: Option<Duration>) {
        let mut bed = lock(&self.bed);
        self.asleep.store(true, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if !self.has_jobs() && self.home.is_empty() && !self.is_over() {
            bed = match limit {
                Some(limit) => {
                    self.alarm
                        .wait_timeout(bed, limit)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
                None => self.alarm.wait(bed).unwrap_or_else(PoisonError::into_inner),
            };
        }
        self.asleep.store(false, Ordering::Relaxed);
        drop(bed);
    }

    /// Takes a vacant seat for a new helper, unless a worker is already looking for a job.
    pub(super) fn reserve_seat(&self) -> Option<usize> {
        if self.vacant.load(Ordering::Relaxed) == 0 || self.searching.load(Ordering::Relaxed) > 0 {
            return None;
        }
        let seat = self.seats.iter().position(|seat| {
            !seat.taken.load(Ordering::Relaxed) && !seat.taken.swap(true, Ordering::Acquire)
        })?;
        self.vacant.fetch_sub(1, Ordering::Relaxed);
        self.searching.fetch_add(1, Ordering::Relaxed);
        Some(seat)
    }

    /// For a helper that leaves. It must then look at [`has_jobs`](Self::has_jobs) once more.
    pub(super) fn vacate(&self, seat: usize) {
        self.vacant.fetch_add(1, Ordering::Relaxed);
        self.seats[seat].taken.store(false, Ordering::Release);
        fence(Ordering::SeqCst);
    }

    /// Ends the run. All that this thread did happens before the caller returns.
    pub(super) fn finish(&self) {
        self.over.store(true, Ordering::Release);
        self.wake_caller();
    }

    pub(super) fn is_over(&self) -> bool {
        self.over.load(Ordering::Acquire)
    }
}

impl<J> Seat<J> {
    fn new(taken: bool) -> Self {
        Self {
            queue: Mutex::new(Queue {
                ranked: BinaryHeap::new(),
                calls: VecDeque::new(),
                pushes: 0,
                pops: 0,
            }),
            length: AtomicUsize::new(0),
            taken: AtomicBool::new(taken),
        }
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.length.load(Ordering::Relaxed) == 0
    }

    fn pop(&self, by_owner: bool) -> Option<J> {
        if self.is_empty() {
            return None;
        }
        let mut queue = lock(&self.queue);
        let job = queue.pop(by_owner);
        self.length.store(queue.len(), Ordering::Relaxed);
        job
    }
}

impl<J> Queue<J> {
    fn len(&self) -> usize {
        self.ranked.len() + self.calls.len()
    }

    fn push(&mut self, lane: Lane, job: J) {
        self.pushes += 1;
        match lane {
            Lane::Ranked(rank) => self.ranked.push(Ranked((rank, Reverse(self.pushes)), job)),
            Lane::Home => self.ranked.push(Ranked((0, Reverse(self.pushes)), job)),
            Lane::Call => self.calls.push_back(job),
        }
    }

    /// The two lanes take turns.
    fn pop(&mut self, by_owner: bool) -> Option<J> {
        self.pops += 1;
        if self.calls.is_empty() || (self.pops % 2 == 1 && !self.ranked.is_empty()) {
            self.ranked.pop().map(|ranked| ranked.1)
        } else if by_owner && !self.pops.is_multiple_of(OLDEST_CALL_EVERY) {
            self.calls.pop_back()
        } else {
            self.calls.pop_front()
        }
    }
}

impl<J> Ord for Ranked<J> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl<J> PartialOrd for Ranked<J> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<J> PartialEq for Ranked<J> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<J> Eq for Ranked<J> {}
