//! Chooses the threads of a run.

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::base::sync::lock;
use crate::operator::error::{Error, ErrorKind};
use crate::options::Options;

const MAX_THREADS: usize = 4096;

/// How long a worker looks for a job before it sleeps or leaves: about what waking it would cost.
pub(crate) const SEARCH: Duration = Duration::from_micros(50);

/// Where a run's helpers come from. The calling thread always works too.
pub(crate) struct Pool {
    pub(crate) threads: usize,
    source: Source,
}

enum Source {
    /// The global pool, or none if there is one thread.
    Global,
    /// The pool that the caller is a thread of. Only its own threads can reach it.
    Callers,
    /// One of ours, because the current one is too small.
    Own(Arc<ThreadPool>),
    /// Loom's threads, of which there are this many left.
    #[cfg(ddq_loom)]
    Model(std::sync::atomic::AtomicIsize),
}

#[cfg(not(ddq_loom))]
thread_local!(static WORKING: Cell<bool> = const { Cell::new(false) });
#[cfg(ddq_loom)]
loom::thread_local!(static WORKING: Cell<bool> = Cell::new(false));

impl Pool {
    pub(crate) fn choose(options: &Options) -> Result<Self, Error> {
        #[cfg(ddq_loom)]
        if let Some(threads) = options.threads {
            return Ok(Self {
                threads,
                source: Source::Model(2.into()),
            });
        }
        let threads = match options.threads {
            Some(threads) => threads,
            None => default_threads()?.map_or_else(current_threads, Ok)?,
        };
        let source = if threads > MAX_THREADS {
            let message = format!("{threads} threads are more than the limit of {MAX_THREADS}");
            return Err(Error::plain(ErrorKind::Load, message));
        } else if threads > 1 && threads > current_threads()? {
            Source::Own(own_pool(threads)?)
        } else if rayon::current_thread_index().is_some() {
            Source::Callers
        } else {
            Source::Global
        };
        Ok(Self { threads, source })
    }

    /// Whether this thread can start a helper.
    pub(crate) fn is_reachable(&self) -> bool {
        #[cfg(ddq_loom)]
        if let Source::Model(left) = &self.source {
            return left.load(std::sync::atomic::Ordering::Relaxed) > 0;
        }
        !matches!(self.source, Source::Callers) || rayon::current_thread_index().is_some()
    }

    /// Whether the caller takes a thread from the pool, so that it should serve the pool when idle.
    pub(crate) fn includes_caller(&self) -> bool {
        self.threads > 1 && matches!(self.source, Source::Callers)
    }

    pub(crate) fn spawn(&self, helper: impl FnOnce() + Send + 'static) {
        match &self.source {
            Source::Own(pool) => pool.spawn(helper),
            #[cfg(ddq_loom)]
            Source::Model(left) => {
                left.fetch_sub(1, std::sync::atomic::Ordering::Relaxed);
                loom::thread::spawn(helper);
            }
            Source::Global | Source::Callers => rayon::spawn(helper),
        }
    }
}

/// Whether this thread is working for a run. If rayon starts a job on it all the same, then an
/// operator is waiting inside rayon, and no other operator may run on top of it.
pub(crate) fn is_working() -> bool {
    WORKING.with(Cell::get)
}

/// Runs `code` with [`is_working`] set as given.
pub(crate) fn set_working<T>(working: bool, code: impl FnOnce() -> T) -> T {
    /// The scheduler catches all of the user's panics. After one of its own, other threads could
    /// still be using what the caller lent to the run, so unwinding would be unsound.
    struct AbortOnUnwind;
    impl Drop for AbortOnUnwind {
        fn drop(&mut self) {
            // A model reports what it finds by unwinding.
            if !cfg!(ddq_loom) {
                std::process::abort();
            }
        }
    }
    let (before, guard) = (WORKING.with(|flag| flag.replace(working)), AbortOnUnwind);
    let result = code();
    std::mem::forget(guard);
    WORKING.with(|flag| flag.set(before));
    result
}

fn default_threads() -> Result<Option<usize>, Error> {
    static THREADS: OnceLock<Result<Option<usize>, Error>> = OnceLock::new();
    let read = || match std::env::var_os("DDQ_THREADS") {
        Some(text) if !text.is_empty() => match text.to_str().map(|text| text.trim().parse()) {
            Some(Ok(threads)) => Ok((threads > 0).then_some(threads)),
            _ => Err(Error::plain(
                ErrorKind::Load,
                format!("DDQ_THREADS is {text:?}, which is not a number of threads"),
            )),
        },
        _ => Ok(None),
    };
    THREADS.get_or_init(read).clone()
}

/// The size of the current pool. Left to start its global one itself, rayon would panic if it could not.
fn current_threads() -> Result<usize, Error> {
    static GLOBAL: OnceLock<Result<(), Error>> = OnceLock::new();
    let start = || match ThreadPoolBuilder::new().build_global() {
        // An error without a source says that it has been started already.
        Err(cause) if std::error::Error::source(&cause).is_some() => {
            let message = format!("rayon's threads could not be started: {cause}");
            Err(Error::plain(ErrorKind::Limit, message))
        }
        _ => Ok(()),
    };
    if rayon::current_thread_index().is_none() {
        GLOBAL.get_or_init(start).clone()?;
    }
    Ok(rayon::current_num_threads())
}

/// The largest pool that any run has asked for so far, which serves the smaller ones too.
fn own_pool(threads: usize) -> Result<Arc<ThreadPool>, Error> {
    static POOL: Mutex<Option<Arc<ThreadPool>>> = Mutex::new(None);
    let mut pool = lock(&POOL);
    if let Some(pool) = pool
        .as_ref()
        .filter(|pool| pool.current_num_threads() >= threads)
    {
        return Ok(pool.clone());
    }
    let built = (ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("ddq-{index}"))
        .build())
    .map_err(|cause| {
        Error::plain(
            ErrorKind::Limit,
            format!("{threads} threads could not be started: {cause}"),
        )
    })?;
    Ok(pool.insert(Arc::new(built)).clone())
}
