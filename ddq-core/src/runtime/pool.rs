//! Chooses the threads of a run.

use std::ptr::NonNull;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::base::sync::lock;
use crate::operator::error::{Error, ErrorKind};

const MAX_THREADS: usize = 4096;

/// The bounds of a worker's stack. The upper one is for a caller whose own has no limit.
const LEAST_STACK: usize = 8 << 20;
const MOST_STACK: usize = 256 << 20;

/// Where a run's helpers come from. Each has a stack as large as the caller's.
#[derive(Clone)]
pub(crate) struct Pool {
    pub(crate) threads: usize,
    pub(super) stack: usize,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Global,
    /// The pool that the caller is a thread of. Other threads reach it through a scope of the caller's.
    Callers(Arc<Mutex<Option<Reach>>>),
    /// One of ours, because the current one has too few threads or stacks that may be too small.
    Own(Arc<ThreadPool>),
    /// Loom's threads, of which there are this many left.
    #[cfg(ddq_loom)]
    Model(Arc<std::sync::atomic::AtomicIsize>),
}

struct Reach(NonNull<Scope<'static>>);

// SAFETY: it stands for a `&Scope`, which is `Send`.
unsafe impl Send for Reach {}

impl Pool {
    /// With no number of threads, it takes `DDQ_THREADS` or the size of the current pool.
    pub(crate) fn choose(threads: Option<usize>) -> Result<Self, Error> {
        let stack = stack_size();
        #[cfg(ddq_loom)]
        if let Some(threads) = threads {
            let source = Source::Model(Arc::new(2.into()));
            return Ok(Self {
                threads,
                stack,
                source,
            });
        }
        let is_inside = rayon::current_thread_index().is_some();
        let global_stack = || {
            if is_inside {
                Ok(stack)
            } else {
                start_global_pool()
            }
        };
        let threads = match threads.map_or_else(default_threads, |it| Ok(Some(it)))? {
            Some(threads) => threads,
            None => global_stack().map(|_| rayon::current_num_threads())?,
        };
        let source = if threads > MAX_THREADS {
            let message = format!("{threads} threads are more than the limit of {MAX_THREADS}");
            return Err(Error::plain(ErrorKind::Load, message));
        } else if threads == 1 {
            Source::Global
        } else if global_stack()? < stack || threads > rayon::current_num_threads() {
            Source::Own(own_pool(threads, stack)?)
        } else if is_inside {
            Source::Callers(Arc::default())
        } else {
            Source::Global
        };
        Ok(Self {
            threads,
            stack,
            source,
        })
    }

    /// Runs `code`, during which any thread can start a helper.
    pub(super) fn enter<R>(self, code: impl FnOnce(Self) -> R) -> R {
        let Source::Callers(reach) = self.source.clone() else {
            return code(self);
        };
        rayon::in_place_scope(|scope| {
            *lock(&reach) = Some(Reach(NonNull::from(scope).cast()));
            let result = code(self);
            *lock(&reach) = None;
            result
        })
    }

    /// The pool for a run that outlasts the call that starts it.
    pub(super) fn detached(mut self) -> Self {
        if self.includes_caller() {
            self.source = Source::Global;
        }
        self
    }

    /// Whether the caller takes a thread from the pool, so that it should serve the pool when idle.
    pub(super) fn includes_caller(&self) -> bool {
        matches!(self.source, Source::Callers(_))
    }

    /// Starts a helper, or returns `false`.
    pub(super) fn spawn(&self, helper: impl FnOnce() + Send + 'static) -> bool {
        match &self.source {
            Source::Global => rayon::spawn(helper),
            Source::Own(pool) => pool.spawn(helper),
            Source::Callers(reach) => match &*lock(reach) {
                // The scope waits for its own job, which must not last as long as the helper's.
                // SAFETY: it stays open until `reach` has been emptied under this lock.
                Some(scope) => unsafe { scope.0.as_ref() }.spawn(|_| rayon::spawn(helper)),
                None => return false,
            },
            #[cfg(ddq_loom)]
            Source::Model(left) => {
                if left.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) <= 0 {
                    return false;
                }
                loom::thread::spawn(helper);
            }
        }
        true
    }
}

/// The stack that a worker needs, so that what works on this thread works there.
fn stack_size() -> usize {
    static ASKED: LazyLock<Option<usize>> =
        LazyLock::new(|| std::env::var("RUST_MIN_STACK").ok()?.parse().ok());
    thread_local!(static OWN: usize = own_stack().unwrap_or(0).clamp(LEAST_STACK, MOST_STACK));
    OWN.with(|&own| own.max(ASKED.unwrap_or(0)))
}

#[cfg(all(target_os = "linux", not(miri)))]
fn own_stack() -> Option<usize> {
    let (mut attributes, mut size) = (std::mem::MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are read and destroyed only if the first call has made them.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then(|| {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            size
        })
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn own_stack() -> Option<usize> {
    None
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

/// Returns the size of its stacks, or 0 if the host has started it. Left to start the pool itself,
/// rayon would panic if it could not.
fn start_global_pool() -> Result<usize, Error> {
    static STACK: OnceLock<Result<usize, Error>> = OnceLock::new();
    let start = || match ThreadPoolBuilder::new()
        .stack_size(stack_size())
        .build_global()
    {
        Ok(()) => Ok(stack_size()),
        // An error without a source says that it has been started already.
        Err(cause) if std::error::Error::source(&cause).is_none() => Ok(0),
        Err(cause) => {
            let message = format!("rayon's threads could not be started: {cause}");
            Err(Error::plain(ErrorKind::Limit, message))
        }
    };
    STACK.get_or_init(start).clone()
}

/// The largest pool that any run has asked for so far, which serves the smaller ones too.
fn own_pool(threads: usize, stack: usize) -> Result<Arc<ThreadPool>, Error> {
    static POOL: Mutex<Option<(Arc<ThreadPool>, usize)>> = Mutex::new(None);
    let mut pool = lock(&POOL);
    let (threads, stack) = match &*pool {
        Some((pool, size)) if pool.current_num_threads() >= threads && *size >= stack => {
            return Ok(pool.clone());
        }
        Some((pool, size)) => (threads.max(pool.current_num_threads()), stack.max(*size)),
        None => (threads, stack),
    };
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(stack);
    let built = (builder.thread_name(|index| format!("ddq-{index}")).build()).map_err(|cause| {
        let message = format!("{threads} threads could not be started: {cause}");
        Error::plain(ErrorKind::Limit, message)
    })?;
    Ok(pool.insert((Arc::new(built), stack)).0.clone())
}
