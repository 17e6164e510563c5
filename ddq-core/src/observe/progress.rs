//! A line on the terminal that shows that a long run is alive.

use crate::options::Options;

pub(crate) struct Progress;

impl Progress {
    #[inline]
    pub(crate) fn start(options: &Options) -> Option<Self> {
        options.progress.then_some(Self)
    }
}
