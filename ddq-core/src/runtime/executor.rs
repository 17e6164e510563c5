//! The jobs of one run, and how its workers sleep and wake. It knows nothing of graphs or threads.
//!
//! Jobs are coarse: a frame that has work to spare, or a firing that has ended elsewhere. So one
//! lock guards them together with the sleep state, and no wake-up can fall between a look and a wait.
//!
//! The *home* thread is the one that started the run. It sleeps only when there is no job, and each
//! urgent job wakes it, so a run finishes even if no helper ever comes. In a run without such a
//! thread, the last helper leaves only when there is no job, and each urgent job sends for one.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};
use std::task::Waker;
use std::time::Duration;

use crate::base::sync::modelled::atomic::{AtomicBool, Ordering::Relaxed};
use crate::base::sync::modelled::{Condvar, Mutex, MutexGuard, lock, spin_until};

/// How long a worker looks for a job before it sleeps or leaves: about what waking it would cost.
pub(super) const SEARCH: Duration = Duration::from_micros(50);

pub(super) struct Executor<J> {
    state: Mutex<State<J>>,
    /// These mirror the state, so that those who only watch leave the lock alone.
    has_jobs: AtomicBool,
    has_home_jobs: AtomicBool,
    is_hungry: AtomicBool,
    is_over: AtomicBool,
    wakeup: Condvar,
}

struct State<J> {
    /// The newest goes first, which keeps a recursion narrow and a value's reader near its writer.
    jobs: VecDeque<(Option<Key>, J)>,
    /// Jobs that have waited for something. The oldest goes first, and they take turns with the
    /// others, since each may lead straight to a new one.
    posted: VecDeque<J>,
    posted_first: bool,
    /// Jobs that their owners will see to, unless they are held up until the next heartbeat.
    deferred: Vec<J>,
    home_jobs: VecDeque<J>,
    /// The home thread takes its own jobs and the pool's in turn.
    home_first: bool,
    home: Home,
    /// Workers that look for a job, or have been sent for.
    searching: u32,
    /// Helpers that could still be sent for.
    vacant: u32,
    over: bool,
}

/// What a job that may become needless can be withdrawn by: the address of something that it owns.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key(usize);

impl Key {
    pub(super) fn of<T>(owned: &Arc<T>) -> Self {
        Self(Arc::as_ptr(owned).addr())
    }
}

enum Home {
    Awake,
    Asleep,
    /// It is an async task, which takes only its own jobs.
    Task(Option<Waker>),
    Gone,
}

/// A helper has been counted in as searching, and must be started.
#[must_use]
pub(super) struct Summons(pub(super) bool);

impl<J> Executor<J> {
    /// Without a `caller`, all of the `threads` are helpers.
    pub(super) fn new(threads: usize, caller: bool) -> Self {
        let helpers = threads as u32 - u32::from(caller);
        Self {
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                posted: VecDeque::new(),
                posted_first: false,
                deferred: Vec::new(),
                home_jobs: VecDeque::new(),
                home_first: true,
                home: if caller {
                    Home::Awake
                } else {
                    Home::Task(None)
                },
                searching: 0,
                vacant: helpers,
                over: false,
            }),
            has_jobs: AtomicBool::new(false),
            has_home_jobs: AtomicBool::new(false),
            is_hungry: AtomicBool::new(helpers > 0),
            is_over: AtomicBool::new(false),
            wakeup: Condvar::new(),
        }
    }

    /// Queues a job. One that is not `urgent` wakes nobody, so the pusher must be a worker.
    pub(super) fn push(&self, key: Option<Key>, job: J, urgent: bool) -> Summons {
        let mut state = lock(&self.state);
        state.jobs.push_back((key, job));
        self.release(state, urgent)
    }

    /// Queues an urgent job that no newer one can keep waiting.
    pub(super) fn post(&self, job: J) -> Summons {
        let mut state = lock(&self.state);
        state.posted.push_back(job);
        self.release(state, true)
    }

    /// Queues a job behind all the others.
    pub(super) fn push_last(&self, key: Key, job: J) -> Summons {
        let mut state = lock(&self.state);
        state.jobs.push_front((Some(key), job));
        self.release(state, true)
    }

    /// Drops a job if it is still queued. A worker in a recursion does not come for jobs, so those of
    /// the frames that it has ended would pile up.
    pub(super) fn withdraw(&self, key: Key) {
        let mut state = lock(&self.state);
        if let Some(index) = state.jobs.iter().rposition(|job| job.0 == Some(key)) {
            state.jobs.remove(index);
            self.mirror(&state);
        }
    }

    pub(super) fn defer(&self, job: J) {
        lock(&self.state).deferred.push(job);
    }

    /// Makes every job urgent, the deferred ones too.
    pub(super) fn hurry(&self) -> Summons {
        let mut state = lock(&self.state);
        let State { jobs, deferred, .. } = &mut *state;
        jobs.extend(deferred.drain(..).map(|job| (None, job)));
        self.release(state, true)
    }

    pub(super) fn push_home(&self, job: J) -> Summons {
        let mut state = lock(&self.state);
        if state.over {
            return Summons(false);
        } else if matches!(state.home, Home::Gone) {
            state.jobs.push_back((None, job));
            return self.release(state, true);
        }
        state.home_jobs.push_back(job);
        self.wake_home(state);
        Summons(false)
    }

    /// Gives the home jobs, now and later, to whichever worker comes.
    pub(super) fn leave_home(&self) -> Summons {
        let mut state = lock(&self.state);
        let State {
            jobs, home_jobs, ..
        } = &mut *state;
        jobs.extend(home_jobs.drain(..).map(|job| (None, job)));
        let _waker = std::mem::replace(&mut state.home, Home::Gone);
        self.release(state, true)
    }

    /// The next job for a worker of the pool. Without one, the worker now counts as searching.
    pub(super) fn take(&self, is_home: bool) -> (Option<J>, Summons) {
        let mut state = lock(&self.state);
        let job = state.take(is_home);
        state.searching += u32::from(job.is_none());
        (job, self.release(state, false))
    }

    /// For a worker that counts as searching: looks for up to `patience`. If it finds nothing, it
    /// no longer counts, and a helper has left.
    pub(super) fn search(&self, is_home: bool, patience: Duration) -> (Option<J>, Summons) {
        loop {
            let has_news = spin_until(patience, || {
                self.has_work(is_home) || self.is_over.load(Relaxed)
            });
            let mut state = lock(&self.state);
            let job = state.take(is_home);
            if job.is_some() || state.over || !has_news {
                state.searching -= 1;
                state.vacant += u32::from(job.is_none() && !is_home);
                // An urgent job that was left to this searcher may be the one that it did not take.
                return (job, self.release(state, true));
            }
        }
    }

    /// For a helper that was sent for and cannot come.
    pub(super) fn decline(&self) {
        let mut state = lock(&self.state);
        state.searching -= 1;
        state.vacant += 1;
        let _ = self.release(state, false);
    }

    /// For the home thread: sleeps until there is a job, the run is over, or `limit` has passed.
    pub(super) fn sleep(&self, limit: Option<Duration>) {
        let mut state = lock(&self.state);
        if !state.has_jobs() && state.home_jobs.is_empty() && !state.over {
            state.home = Home::Asleep;
            self.mirror(&state);
            state = match limit {
                Some(limit) => {
                    (self.wakeup.wait_timeout(state, limit))
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
                None => (self.wakeup.wait(state)).unwrap_or_else(PoisonError::into_inner),
            };
            state.home = Home::Awake;
        }
    }

    /// For a home that is an async task: its next job, or else `waker` is woken when there is one.
    pub(super) fn poll_home(&self, waker: &Waker) -> Option<J> {
        // A waker is foreign code, so it is cloned and dropped outside the lock.
        let mut waker = Home::Task(Some(waker.clone()));
        let mut state = lock(&self.state);
        let job = state.home_jobs.pop_front();
        if job.is_none() {
            std::mem::swap(&mut state.home, &mut waker);
        }
        self.mirror(&state);
        job
    }

    #[inline]
    pub(super) fn has_work(&self, is_home: bool) -> bool {
        self.has_jobs.load(Relaxed) || (is_home && self.has_home_jobs())
    }

    #[inline]
    pub(super) fn has_home_jobs(&self) -> bool {
        self.has_home_jobs.load(Relaxed)
    }

    /// Whether some thread has nothing to do.
    pub(super) fn is_hungry(&self) -> bool {
        self.is_hungry.load(Relaxed)
    }

    /// Ends the run. All that this thread did happens before another finds it over.
    pub(super) fn finish(&self) {
        let mut state = lock(&self.state);
        state.over = true;
        self.is_over.store(true, Relaxed);
        // What is left has nothing to do, and may refer to the run.
        let _stale = (
            std::mem::take(&mut state.jobs),
            std::mem::take(&mut state.posted),
            std::mem::take(&mut state.home_jobs),
        );
        self.wake_home(state);
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_over.load(Relaxed) && lock(&self.state).over
    }

    fn wake_home(&self, mut state: MutexGuard<State<J>>) {
        self.mirror(&state);
        match &mut state.home {
            Home::Asleep => {
                state.home = Home::Awake;
                drop(state);
                self.wakeup.notify_one();
            }
            Home::Task(waker) => {
                let waker = waker.take();
                drop(state);
                waker.into_iter().for_each(Waker::wake);
            }
            Home::Awake | Home::Gone => {}
        }
    }

    /// Lets go of the lock. If the jobs are `urgent`, it sees to it that someone comes for them.
    fn release(&self, mut state: MutexGuard<State<J>>, urgent: bool) -> Summons {
        let wanted = urgent && state.has_jobs() && !state.over;
        if wanted && matches!(state.home, Home::Asleep) {
            self.wake_home(state);
            return Summons(false);
        }
        let summons = wanted && state.searching == 0 && state.vacant > 0;
        state.vacant -= u32::from(summons);
        state.searching += u32::from(summons);
        self.mirror(&state);
        Summons(summons)
    }

    fn mirror(&self, state: &State<J>) {
        let is_idle = state.searching + state.vacant > 0 || matches!(state.home, Home::Asleep);
        (self.has_jobs).store(state.has_jobs(), Relaxed);
        (self.has_home_jobs).store(!state.home_jobs.is_empty(), Relaxed);
        (self.is_hungry).store(is_idle && !state.has_jobs(), Relaxed);
    }
}

impl<J> State<J> {
    /// Whether there are any that each worker of the pool may take.
    fn has_jobs(&self) -> bool {
        !(self.jobs.is_empty() && self.posted.is_empty())
    }

    fn take(&mut self, is_home: bool) -> Option<J> {
        if is_home && (!self.has_jobs() || (self.home_first && !self.home_jobs.is_empty())) {
            self.home_first = false;
            return self.home_jobs.pop_front();
        }
        self.home_first |= is_home;
        self.posted_first = !self.posted_first;
        if self.jobs.is_empty() || (self.posted_first && !self.posted.is_empty()) {
            return self.posted.pop_front();
        }
        self.jobs.pop_back().map(|(_, job)| job)
    }
}
