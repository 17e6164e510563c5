//! The ended frames that a worker keeps for its next calls.

/// For each graph.
const MOST_KEPT: usize = 256;

/// By the index of their graph.
pub(crate) struct SpareFrames<F>(Vec<Vec<F>>);

impl<F> Default for SpareFrames<F> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<F> SpareFrames<F> {
    #[inline(always)]
    pub(crate) fn take(&mut self, graph: usize) -> Option<F> {
        self.0.get_mut(graph)?.pop()
    }

    /// Drops the frame if there are enough.
    #[inline(always)]
    pub(crate) fn keep(&mut self, graph: usize, frame: F) {
        if self.0.len() <= graph {
            self.0.resize_with(graph + 1, Vec::new);
        }
        let kept = &mut self.0[graph];
        if kept.len() < MOST_KEPT {
            kept.push(frame);
        }
    }
}
