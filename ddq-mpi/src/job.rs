//! This process's place in an MPI job. The code of every MPI call is checked here.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use mpi_sys as ffi;

use crate::pace::{Core, Lull};

pub(crate) type Rank = u32;

/// Calls an MPI function, and ends the job if that fails.
macro_rules! checked {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match mpi_sys::$function($($argument),*) {
            0 => {}
            code => $crate::job::call_failed(stringify!($function), code),
        }
    };
}
pub(crate) use checked;

/// MPI's state is undefined after an error, so there is no way on but to end all ranks.
#[cold]
pub(crate) fn call_failed(function: &str, code: c_int) -> ! {
    let (mut text, mut length) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the text has the room that MPI asks for. If this fails too, it stays empty.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) };
    let cause = String::from_utf8_lossy(&text[..length as usize]);
    let rank = launched_rank().map_or(String::new(), |rank| format!(" on rank {rank}"));
    eprintln!("error: {function} failed{rank}: {cause}");
    abort()
}

/// Ends every rank.
pub(crate) fn abort() -> ! {
    // SAFETY: it only takes a number, and the process ends whether or not it succeeds.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
    std::process::exit(1)
}

/// The number of this process, if `mpirun`, `mpiexec` or `srun` started it as a rank.
pub fn launched_rank() -> Option<String> {
    let variables = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];
    variables.iter().find_map(|name| std::env::var(name).ok())
}

/// Whether MPI has been started, and whether it has been ended.
fn stage() -> (bool, bool) {
    let (mut started, mut ended) = (0, 0);
    // SAFETY: these two may be called at any time.
    unsafe {
        checked!(MPI_Initialized(&mut started));
        checked!(MPI_Finalized(&mut ended));
    }
    (started != 0, ended != 0)
}

/// Whether MPI may be called.
pub fn is_running() -> bool {
    stage() == (true, false)
}

/// An operation that MPI has begun.
pub(crate) struct Request(ffi::MPI_Request);

// SAFETY: MPI was started for calls from any thread.
unsafe impl Send for Request {}

impl Request {
    /// # Safety
    /// `begin` fills the request, and the operation's memory lasts until it is complete.
    pub unsafe fn begin(begin: impl FnOnce(*mut ffi::MPI_Request)) -> Self {
        let mut request = MaybeUninit::uninit();
        begin(request.as_mut_ptr());
        // SAFETY: as the caller promises.
        Self(unsafe { request.assume_init() })
    }

    /// Its status, once it is complete.
    #[inline]
    pub fn test(&mut self) -> Option<ffi::MPI_Status> {
        let (mut done, mut status) = (0, MaybeUninit::zeroed());
        // SAFETY: the request is live or null, and a status is plain numbers.
        unsafe {
            checked!(MPI_Test(&mut self.0, &mut done, status.as_mut_ptr()));
            (done != 0).then(|| status.assume_init())
        }
    }

    /// MPI's own wait would spin, and there may be more ranks than cores.
    pub fn wait(mut self, is_transfer: bool, mut meanwhile: impl FnMut()) {
        let mut lull = Lull::default();
        while self.test().is_none() {
            meanwhile();
            std::thread::sleep(lull.nap(Core::Idle, is_transfer));
        }
    }

    /// Gives up a receive that nothing will match.
    pub fn cancel(mut self) {
        // SAFETY: the request is live.
        unsafe { checked!(MPI_Cancel(&mut self.0)) };
        self.wait(true, || {});
    }
}

/// The ranks, on a communicator of our own, so that operators and the program can use `MPI_COMM_WORLD`.
pub(crate) struct Job {
    pub communicator: ffi::MPI_Comm,
    pub rank: Rank,
    pub count: Rank,
    started_mpi: bool,
}

impl Job {
    /// Starts MPI unless the program has. A process that no launcher started is in no job.
    pub fn join() -> Result<Option<Self>, &'static str> {
        let started_mpi = match stage() {
            (_, true) => return Err("MPI has been ended, and cannot be started again"),
            (false, _) if launched_rank().is_none() => return Ok(None),
            (started, _) => !started,
        };
        let (mut level, mut rank, mut count) = (0, 0, 0);
        // SAFETY: MPI is started first, and each pointer is to room for what the call gives.
        unsafe {
            // Operators may call MPI while the threads of a run do.
            let wanted = ffi::RSMPI_THREAD_MULTIPLE;
            if started_mpi {
                checked!(MPI_Init_thread(null_mut(), null_mut(), wanted, &mut level));
            }
            checked!(MPI_Query_thread(&mut level));
            if level < wanted {
                return Err("ranks need MPI at the level MPI_THREAD_MULTIPLE");
            }
            let mut communicator = ffi::RSMPI_COMM_NULL;
            checked!(MPI_Comm_dup(ffi::RSMPI_COMM_WORLD, &mut communicator));
            checked!(MPI_Comm_set_errhandler(
                communicator,
                ffi::RSMPI_ERRORS_RETURN
            ));
            checked!(MPI_Comm_rank(communicator, &mut rank));
            checked!(MPI_Comm_size(communicator, &mut count));
            Ok(Some(Self {
                communicator,
                rank: rank as Rank,
                count: count as Rank,
                started_mpi,
            }))
        }
    }

    /// Gives each rank the numbers of all. Every rank must make this call.
    pub fn gather<const N: usize>(&self, own: [u64; N], meanwhile: impl FnMut()) -> Vec<[u64; N]> {
        let mut all = vec![[0; N]; self.count as usize];
        let (from, to) = (own.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: `all` has room for `N` numbers of each rank, and both outlive the wait.
        unsafe {
            let (count, ty, ranks) = (N as c_int, ffi::RSMPI_UINT64_T, self.communicator);
            Request::begin(|it| checked!(MPI_Iallgather(from, count, ty, to, count, ty, ranks, it)))
        }
        .wait(false, meanwhile);
        all
    }

    /// Gives each rank the `length` bytes that `root` has. Every rank must make this call.
    pub fn broadcast(&self, root: Rank, length: usize, own: &[u8]) -> Vec<u8> {
        let mut bytes = if root == self.rank {
            own.to_vec()
        } else {
            vec![0; length]
        };
        for piece in bytes.chunks_mut(PIECE) {
            let (start, count) = (piece.as_mut_ptr().cast(), piece.len() as c_int);
            // SAFETY: the piece outlives the wait.
            unsafe {
                let (ty, ranks) = (ffi::RSMPI_UINT8_T, self.communicator);
                Request::begin(|it| {
                    checked!(MPI_Ibcast(start, count, ty, root as c_int, ranks, it))
                })
            }
            .wait(true, || {});
        }
        bytes
    }
}

/// MPI counts bytes in an `int`, so more travel in pieces.
pub(crate) const PIECE: usize = 1 << 30;

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: each run has completed its requests, and the thread that started MPI ends it.
        unsafe {
            checked!(MPI_Comm_free(&mut self.communicator));
            if self.started_mpi {
                checked!(MPI_Finalize());
            }
        }
    }
}

/// The rank above this one in a binary tree of the ranks.
pub(crate) fn parent(rank: Rank) -> Option<Rank> {
    rank.checked_sub(1).map(|rank| rank / 2)
}

pub(crate) fn children(rank: Rank, count: Rank) -> std::ops::Range<Rank> {
    count.min(2 * rank + 1)..count.min(2 * rank + 3)
}
