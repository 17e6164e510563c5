//! Failures of pure operators that run ahead of readers who may stop early.
//!
//! Such a failure counts only if the firing would have happened anyway: that is, if the value before
//! it is read by a firing that would have happened too. Until that is known, the operator stalls.

use super::frame::State;
use crate::graph::draft::NodeId;
use crate::operator::error::{Cause, discard};
use crate::plan::{Plan, Region};

pub(super) struct Doubt {
    node: NodeId,
    cause: Cause,
    /// Firings from the failed one on, which have read inputs and published nothing.
    lost: u64,
}

impl State {
    /// Notes a firing that failed, with its cause, or that came after one that did.
    #[cold]
    pub(super) fn lose_firing(&mut self, node: NodeId, cause: Option<Cause>) {
        self.nodes[node.index()].stalled = true;
        match self.doubts.iter_mut().find(|doubt| doubt.node == node) {
            Some(doubt) => {
                doubt.lost += 1;
                discard(cause);
            }
            None => self.doubts.extend(cause.map(|cause| Doubt {
                node,
                cause,
                lost: 1,
            })),
        }
    }

    /// Whether some operator in or near a region has done firings that may turn out not to be needed.
    pub(super) fn is_ahead_on_trust(&self, plan: &Plan, region: &Region) -> bool {
        region.tentative.iter().any(|&node| {
            let beyond_depth = |write: &crate::plan::Write| {
                self.objects[write.object.index()].queued > plan.object(write.object).depth
            };
            self.nodes[node.index()].running() > 0
                || self.nodes[node.index()].stalled
                || plan.writes_of(node).iter().any(beyond_depth)
        })
    }

    /// A failure that has proved to count.
    #[cold]
    pub(super) fn proven_failure(&mut self, plan: &Plan) -> Option<(NodeId, Cause)> {
        // For each node, how many of its firings the graph as written has not asked for yet.
        let mut excess = vec![0; plan.nodes.len()];
        for &node in plan.tentative.iter().rev() {
            let unread = plan.writes_of(node).iter().flat_map(|write| {
                let written = self.objects[write.object.index()].written;
                plan.readers(write.object)
                    .iter()
                    .map(move |&read| (written, read as usize))
            });
            let unread = unread.map(|(written, read)| {
                (written - self.reads[read].count)
                    .saturating_add(excess[plan.reads[read].node.index()])
            });
            let unread = unread.min().unwrap_or(0);
            let doubt = self.doubts.iter().position(|doubt| doubt.node == node);
            if let (0, Some(doubt)) = (unread, doubt) {
                return Some((node, self.doubts.swap_remove(doubt).cause));
            }
            excess[node.index()] = match self.nodes[node.index()].running() {
                0 => unread
                    .saturating_sub(1)
                    .saturating_add(doubt.map_or(0, |doubt| self.doubts[doubt].lost)),
                _ => u64::MAX,
            };
        }
        None
    }
}
