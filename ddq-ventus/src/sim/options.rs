//! How a launch runs.

use std::fmt;

use super::host::Simd;
use super::trace::Step;
use crate::limits;

/// The settings of a launch.
#[derive(Clone, Copy)]
#[must_use]
pub struct Options<'a> {
    pub(crate) budget: u64,
    pub(crate) simd: Simd,
    pub(crate) threads: usize,
    pub(crate) trace: Option<&'a (dyn Fn(&Step) + Sync)>,
    cancel: Option<&'a (dyn Fn() -> bool + Sync)>,
}

impl<'a> Options<'a> {
    /// The default budget, the host's best instructions, no trace and no cancelling.
    pub const fn new() -> Self {
        Self {
            budget: limits::DEFAULT_BUDGET,
            simd: Simd::Avx512,
            threads: usize::MAX,
            trace: None,
            cancel: None,
        }
    }

    /// Fails a launch that runs more than this many warp instructions in all.
    pub const fn budget(self, budget: u64) -> Self {
        Self { budget, ..self }
    }

    /// Stops the launch when the test holds. It is called before the launch, and then by each
    /// thread about every 65,000 instructions.
    pub const fn cancel_if(self, test: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            cancel: Some(test),
            ..self
        }
    }

    /// Uses at most this many threads of the pool, counting the calling one.
    pub const fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Uses no better host instructions than these.
    pub const fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// Reports each instruction once it has run. The launch then stays on the calling thread.
    pub const fn trace(self, report: &'a (dyn Fn(&Step) + Sync)) -> Self {
        Self {
            trace: Some(report),
            ..self
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|test| test())
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { budget, simd, .. } = self;
        f.debug_struct("Options")
            .field("budget", budget)
            .field("simd", simd)
            .finish_non_exhaustive()
    }
}
