//! The simulator. This module spreads a launch's workgroups over the threads of the rayon pool.

mod access;
mod code;
mod execute;
mod extension;
mod host;
mod lanes;
mod local;
mod memory;
mod options;
mod shared;
mod storage;
mod trace;
mod vector;
mod warp;
mod worker;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

pub use code::Code;
pub use host::Simd;
pub use memory::Region;
pub use options::Options;
pub use storage::{Storage, Variables};
pub use trace::Step;
use worker::Worker;

use crate::{Error, limits};

/// What a launch did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Warp instructions from `_start` through `endprg`, counting prefixes.
    pub instructions: u64,
}

/// One launch, with every size already within the limits.
pub struct Job<'a> {
    pub code: &'a Code,
    pub kernel: &'a str,
    pub options: &'a Options<'a>,
    /// An instruction's address.
    pub entry: u32,
    pub groups: [u32; 3],
    pub warps: u32,
    pub lanes: u32,
    /// Work-items in a group. Lanes past them never become active.
    pub items: u32,
    /// The address of the kernel's metadata.
    pub metadata: u32,
    pub private_base: u32,
    /// Where private memory starts in each group's own bytes.
    pub private_offset: usize,
    pub regions: Vec<Region<'a>>,
}

/// The bytes of a workgroup's private memory.
pub fn private_size(warps: u32, lanes: u32) -> u32 {
    warps * lanes * limits::PRIVATE_MEMORY as u32
}

/// What the threads of one launch share. It has a cache line to itself.
#[repr(align(128))]
struct Progress {
    groups: u64,
    threads: u64,
    next: AtomicU64,
    instructions: AtomicU64,
    /// The lowest workgroup that has failed.
    failed: AtomicU64,
}

impl Progress {
    /// The next workgroups: many at first, so that neighbours stay on one thread, and fewer
    /// towards the end, so that the threads finish together.
    fn claim(&self) -> Option<Range<u64>> {
        let end = |next: u64| next + (self.groups - next).div_ceil(4 * self.threads);
        let limit = self.groups.min(self.failed.load(Relaxed));
        let claim = self
            .next
            .fetch_update(Relaxed, Relaxed, |n| (n < limit).then(|| end(n)));
        claim.ok().map(|next| next..end(next))
    }
}

impl Job<'_> {
    pub fn run(mut self) -> Result<Stats, Error> {
        if self.options.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let size = private_size(self.warps, self.lanes);
        self.regions.push(Region::per_group(
            self.private_base,
            size,
            self.private_offset,
        ));
        self.regions.retain(|region| region.len > 0);
        self.regions.sort_unstable_by_key(|region| region.base);

        let groups: u64 = self.groups.iter().map(|&n| u64::from(n)).product();
        let alone = groups <= 1 || self.options.threads <= 1 || self.options.trace.is_some();
        let threads = if alone {
            1
        } else {
            groups.min(rayon::current_num_threads().min(self.options.threads) as u64)
        };
        let [next, instructions, failed] = [0, 0, u64::MAX].map(AtomicU64::new);
        let progress = Progress {
            groups,
            threads,
            next,
            instructions,
            failed,
        };
        let failure = Mutex::new(None);
        let work = |recruit: Option<&dyn Fn()>| {
            if let Err((group, error)) = self.work(&progress, recruit) {
                let mut failure = failure.lock().unwrap_or_else(PoisonError::into_inner);
                if group < progress.failed.fetch_min(group, Relaxed) {
                    *failure = Some(error);
                }
            }
        };
        if threads == 1 {
            work(None);
        } else {
            rayon::in_place_scope(|scope| {
                let work = &work;
                work(Some(&|| {
                    (1..threads).for_each(|_| scope.spawn(move |_| work(None)))
                }));
            });
        }
        match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Some(error) => Err(error),
            None => Ok(Stats {
                instructions: progress.instructions.into_inner(),
            }),
        }
    }

    /// Runs workgroups on this thread until none is left, or one fails.
    fn work(&self, progress: &Progress, recruit: Option<&dyn Fn()>) -> Result<(), (u64, Error)> {
        macro_rules! with_lanes {
            ($lanes:literal, $work:expr) => {{
                let mut worker = Worker::<$lanes>::new(self, progress, recruit);
                $work(&mut worker, self.options.simd).map_err(|error| (worker.group, error))
            }};
        }
        match self.lanes {
            _ if self.options.trace.is_some() => with_lanes!(32, trace),
            ..=8 => with_lanes!(8, host::work),
            9..=16 => with_lanes!(16, host::work),
            _ => with_lanes!(32, host::work),
        }
    }
}

fn trace(worker: &mut Worker<32>, _: Simd) -> Result<(), Error> {
    worker.work::<true>(host::Portable)
}
