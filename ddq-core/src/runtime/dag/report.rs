//! What a frame that has ended tells its caller and a recorder.

use super::frame::Frame;
use crate::graph::draft::ObjectId;
use crate::operator::error::{Error, ErrorKind};
use crate::runtime::failure::{self, Silence};
use crate::runtime::observer::{End, Observer};

impl Frame {
    /// The error for a run that ended without some results, if it did.
    ///
    /// # Safety
    /// Every step has had its turn.
    pub(super) unsafe fn missing_results(self) -> Option<Error> {
        let plan = self.plan();
        let (graph, draft) = (plan.graph(), plan.draft());
        // SAFETY: the frame is the caller's alone.
        let is_missing =
            |object: &ObjectId| unsafe { !self.was_written(plan, plan.slots[object.index()]) };
        let first_writer = |object| {
            let writer = graph.links.writers(object).first()?.node;
            let lacked = draft.ports_of(writer).reads().find(is_missing);
            Some((writer, lacked.map_or(Silence::Skipped, Silence::Starved)))
        };
        let problems: Vec<_> = (plan.results.iter().zip(&draft.results))
            // SAFETY: as above.
            .filter(|(result, _)| unsafe { self.last_value(plan, result) }.is_none())
            .map(|(_, &result)| failure::never_written(draft, result, first_writer))
            .collect();
        (!problems.is_empty()).then(|| Error::new(ErrorKind::MissingResult, problems, None))
    }

    /// Tells a recorder how each operator ended, and which values nobody read.
    ///
    /// # Safety
    /// Nothing is under way, and unless the run `is_ending` every step has had its turn.
    #[cold]
    pub(super) unsafe fn report(self, observer: &dyn Observer, is_ending: bool) {
        let plan = self.plan();
        let (graph, draft) = (plan.graph(), plan.draft());
        // SAFETY: the frame is the caller's alone.
        let is_written = |it: ObjectId| unsafe { self.was_written(plan, plan.slots[it.index()]) };
        let lacked = |node| draft.ports_of(node).reads().find(|&it| !is_written(it));
        for node in draft.node_ids() {
            let ports = draft.ports_of(node);
            let is_constant = |it: ObjectId| graph.objects[it.index()].constant;
            let end = match lacked(node).or(ports.reads().find(|&it| !is_constant(it))) {
                _ if is_ending => End::Live,
                _ if lacked(node).is_none()
                    && ports
                        .outputs
                        .iter()
                        .any(|&it| is_constant(it) && is_written(it)) =>
                {
                    End::WroteConstant
                }
                Some(object) => End::Starved(object.index()),
                None => End::FiredOnce,
            };
            observer.ended((plan.index, node), end);
        }
        for object in draft
            .object_ids()
            .filter(|&it| !is_ending && is_written(it))
        {
            let is_wanted =
                graph.objects[object.index()].result || graph.links.writers(object).is_empty();
            let is_read = graph
                .links
                .readers(object)
                .iter()
                .any(|it| lacked(it.node).is_none());
            observer.carried(plan.index, object, 1, (!(is_wanted || is_read)).into());
        }
    }
}
