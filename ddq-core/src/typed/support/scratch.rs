//! Working storage that firings reuse, and whose contents mean nothing between them.

use std::sync::Mutex;

use crate::base::sync::lock;

/// The idle scratch of one operator, each with the worker that last used it.
///
/// There is never more of it than there have been firings at once, and it goes with the graph. It outlasts
/// runs, so it cannot borrow.
pub struct Scratch<S>(Mutex<Vec<(Option<usize>, Box<S>)>>);

impl<S: 'static> Default for Scratch<S> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<S: Default> Scratch<S> {
    /// Lends one to `code`: this worker's if it is idle, since that is in its cache.
    #[inline]
    pub fn with<R>(&self, code: impl FnOnce(&mut S) -> R) -> R {
        let worker = rayon::current_thread_index();
        let found = {
            let mut idle = lock(&self.0);
            match idle.iter().position(|(last, _)| *last == worker) {
                Some(own) => Some(idle.swap_remove(own)),
                None => idle.pop(),
            }
        };
        let mut scratch = found.map_or_else(Box::default, |(_, scratch)| scratch);
        let result = code(&mut scratch);
        lock(&self.0).push((worker, scratch));
        result
    }
}
