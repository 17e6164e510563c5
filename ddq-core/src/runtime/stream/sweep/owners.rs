//! Keeps account of the values that are not `Copy` during a sweep, and drops those that are spent.

use super::Lent;
use crate::graph::draft::{Holder, NodeId};
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Fill;
use crate::operator::sweep::Tracker;
use crate::plan::stream::{Field, Group, Plan};
use crate::runtime::stream::chunk::Panics;
use crate::runtime::stream::firing::prepare;

pub(super) struct Owners<'a> {
    pub(super) plan: &'a Plan,
    pub(super) group: &'a Group,
    pub(super) objects: &'a [Lent],
    pub(super) panics: &'a mut Panics,
}

impl<'a> Owners<'a> {
    /// A step's node, and the field and state of each of its reads and then each of its writes.
    fn ports(
        &self,
        step: usize,
    ) -> (
        NodeId,
        impl Iterator<Item = (&'a Field, &'a Lent)> + Clone + use<'a>,
    ) {
        let (group, objects, member) = (self.group, self.objects, &self.group.members[step]);
        let count = self.plan.reads_of(member.node).len() + self.plan.writes_of(member.node).len();
        let fields = member
            .fields
            .as_deref()
            .map_or(&[][..], |all| &all[..count]);
        let port =
            move |&field: &usize| (&group.fields[field], &objects[group.fields[field].index]);
        (member.node, fields.iter().map(port))
    }
}

impl Tracker for Owners<'_> {
    fn before(&mut self, step: usize, context: &mut Context) -> Outcome {
        let (node, ports) = self.ports(step);
        let (plan, reads) = (self.plan, self.plan.reads_of(node));
        let cells = ports.map(|(_, lent)| lent.cell.as_ref());
        let outputs = plan
            .node(node)
            .writes()
            .zip(cells.clone().skip(reads.len()).flatten());
        for (write, cell) in outputs
            .clone()
            .filter(|it| plan.writes[it.0].fill == Fill::Reuse)
        {
            if let Err(cause) = prepare(plan, write, cell) {
                return context.fail(cause);
            }
        }
        let taken = reads.iter().zip(cells).filter(|(read, _)| read.moves);
        (taken.filter_map(|(_, cell)| cell)).for_each(|cell| cell.give_up(1));
        for (_, cell) in outputs.filter(|it| plan.writes[it.0].fill == Fill::InPlace) {
            // SAFETY: the kernel is about to move the value there, before it does anything else.
            unsafe { cell.set_values(0..1) };
        }
        Outcome::OK
    }

    fn after(&mut self, step: usize, word: u64, outcome: Outcome) {
        let (node, ports) = self.ports(step);
        let reads = self.plan.reads_of(node).len();
        for (port, (_, lent)) in ports.clone().skip(reads).enumerate() {
            if let Some(cell) = lent.cell.as_ref().filter(|_| outcome.wrote(port)) {
                // SAFETY: the kernel has written this output.
                unsafe { cell.set_values(0..1) };
            }
        }
        for (field, lent) in ports {
            let object = self.plan.object(field.object);
            let stays =
                object.ty.copy || object.constant || object.result || object.storage.is_some();
            if let Some(cell) = lent
                .cell
                .as_ref()
                .filter(|_| !stays && word >> field.shift & lent.holders() == 0)
            {
                // SAFETY: every reader has read it.
                self.panics
                    .note(Holder::Object(field.object), unsafe { cell.clear(1) });
            }
        }
    }
}
