//! Turns the state of a region into bits, and its firing rules into masks.

use super::{Call, Feed, GroupState, Lent, Sweeper};
use crate::graph::draft::{Holder, NodeId, ObjectId};
use crate::operator::kernel::Kernel;
use crate::operator::part::Part;
use crate::operator::signature::Placement;
use crate::operator::sweep::{HALT, MAX_STEPS, Slot, Step};
use crate::plan::stream::{Field, Group, Member, Plan, Touch};
use crate::runtime::stream::chunk::Chunk;
use crate::runtime::stream::pace::chunk_capacity;
use crate::runtime::stream::state::State;

impl Member {
    /// The fields that it needs, if it can be swept at all.
    fn fields<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Field> + Clone {
        self.fields.iter().flatten().map(|&it| &group.fields[it])
    }
}

fn whole(storage: u32) -> Touch {
    let writes = Some(Part::WHOLE);
    Touch { storage, writes }
}

impl State {
    /// Lends what it can of a region to a sweep. The nodes that do are marked as swept.
    pub(super) fn enter(
        &mut self,
        plan: &Plan,
        index: usize,
        threads: usize,
        takes_part: impl Fn(&Self, NodeId) -> bool,
    ) -> Option<Box<Sweeper>> {
        let region = &plan.regions().all[index];
        self.heat.current = index;
        let members = || {
            (region.groups.iter()).flat_map(|it| it.members.iter().map(move |member| (it, member)))
        };
        for &node in &region.nodes {
            self.nodes[node.index()].is_swept =
                takes_part(self, node) && self.can_be_swept(plan, node);
        }
        let is_enabled = |state: &Self, member: &Member| {
            member.fields.is_some() && state.nodes[member.node.index()].is_swept
        };
        // Leaving a node out can make another object unfit, since that node is then a reader outside.
        let mut left_out_a_firing = false;
        for attempt in 0.. {
            let fit: Vec<_> = (region.objects.iter().map(|&it| self.can_lend(plan, it))).collect();
            let unfit: Vec<_> = members()
                .filter(|(group, member)| {
                    is_enabled(self, member)
                        && (attempt > 2 || member.fields(group).any(|it| !fit[it.index]))
                })
                .map(|(_, member)| member.node)
                .collect();
            if unfit.is_empty() {
                break;
            }
            for node in unfit {
                self.nodes[node.index()].is_swept = false;
                left_out_a_firing |= self.channels.inputs[node.index()].missing == 0;
            }
        }
        let first = *region
            .nodes
            .iter()
            .find(|it| self.nodes[it.index()].is_swept)?;
        let mut sweeper = Box::new(Sweeper {
            region: index,
            first,
            placement: Placement::Pool,
            claims: Vec::new(),
            estimate: None,
            storages: Vec::new(),
            objects: region.objects.iter().map(|_| Lent::default()).collect(),
            flows: Vec::new(),
            groups: Vec::new(),
            left_out_a_firing,
            would_wait: false,
            is_only_work: false,
            firings: 0,
            time: 0,
            polling: 0,
            panics: Default::default(),
        });
        for (group, member) in members() {
            if !is_enabled(self, member) {
                continue;
            }
            let node = plan.node(member.node);
            self.let_inspect(plan, member.node);
            (node.in_loop).inspect(|&it| self.loops[it as usize].running += 1);
            (plan.claims(member.node).iter()).for_each(|claim| claim.add_to(&mut sweeper.claims));
            if node.signature.placement == Placement::Home {
                sweeper.placement = Placement::Home;
            }
            for field in member.fields(group) {
                if sweeper.objects[field.index].place.is_null() {
                    self.lend(plan, field, threads, &mut sweeper);
                }
            }
        }
        sweeper.groups = (region
            .groups
            .iter()
            .map(|group| self.masks(plan, group, &sweeper)))
        .collect();
        Some(sweeper)
    }

    /// Whether a node's next firings need nothing but masks.
    fn can_be_swept(&mut self, plan: &Plan, id: NodeId) -> bool {
        let state = &self.nodes[id.index()];
        state.fired
            && !(state.retired || state.is_busy() || self.has_lost_readers(plan, id))
            && self.ending(id).is_none()
            && plan.node(id).reads().all(|read| {
                !plan.object(plan.reads[read].object).constant
                    || (self.channels.unread(plan, read) > 0 && self.available(plan, read) > 0)
            })
    }

    /// The live reads of an object by the nodes in the sweep, or by the others, each with its bit.
    pub(super) fn reads_on<'a>(
        &'a self,
        plan: &'a Plan,
        object: ObjectId,
        inside: bool,
    ) -> impl Iterator<Item = (u64, usize)> + Clone {
        (plan.readers(object).enumerate())
            .filter(move |&(_, read)| {
                !self.channels.reads[read].is_closed
                    && inside == self.is_inside(plan, plan.reads[read].node)
            })
            .map(|(bit, read)| (1_u64.unbounded_shl(bit as u32), read))
    }

    fn is_inside(&self, plan: &Plan, node: NodeId) -> bool {
        self.nodes[node.index()].is_swept && plan.regions().of(node) == Some(self.heat.current)
    }

    fn is_written(&self, plan: &Plan, object: ObjectId) -> bool {
        plan.writer_nodes(object).any(|it| self.is_inside(plan, it))
    }

    /// Whether one place will do for an object, given the nodes that are marked as swept.
    fn can_lend(&self, plan: &Plan, id: ObjectId) -> bool {
        let (facts, channel) = (plan.object(id), &self.channels.objects[id.index()]);
        if facts.constant {
            return true;
        }
        if let Some(storage) = facts.storage {
            let is_full = self.channels.storages[storage as usize].cell.is_full();
            if !self.channels.is_free(whole(storage)) || (facts.ty.copy && !is_full) {
                return false;
            }
        }
        let next = |(_, read): (u64, usize)| self.channels.reads[read].next;
        let inside = self.reads_on(plan, id, true);
        let oldest = inside.clone().map(next).min().unwrap_or(channel.written);
        // A fixed order would always favour one of the writers that want the same room.
        let is_contested = || {
            (!channel.line.is_empty() && channel.writers > 1)
                || channel.is_swept
                || (plan.writer_nodes(id)).any(|it| !self.nodes[it.index()].slots.is_empty())
        };
        if inside.clone().any(|read| next(read) > oldest + 1)
            || (self.is_written(plan, id) && (channel.written > oldest + 1 || is_contested()))
        {
            return false;
        }
        // A value that is not `Copy` must move to its place, so nothing outside may need it.
        let pending = inside.filter(|&read| next(read) == oldest);
        let entry = pending
            .filter_map(|(_, read)| self.channels.ahead(plan, read).next())
            .next();
        entry
            .filter(|_| !facts.ty.copy && facts.storage.is_none())
            .is_none_or(|entry| {
                !entry.chunk.is_borrowed()
                    && self
                        .reads_on(plan, id, false)
                        .all(|it| next(it) >= entry.end)
            })
    }

    /// Gives an object its place.
    fn lend(&mut self, plan: &Plan, field: &Field, threads: usize, sweeper: &mut Sweeper) {
        let (id, lent) = (field.object, &mut sweeper.objects[field.index]);
        let facts = plan.object(id);
        lent.is_written = self.is_written(plan, id);
        lent.outside = 1_u64.unbounded_shl(field.width.wrapping_sub(1));
        if facts.constant && !lent.is_written {
            let value = self
                .reads_on(plan, id, true)
                .find_map(|(_, it)| self.channels.value(plan, it, 0));
            lent.place = value.expect("a swept node has its constants");
            return;
        }
        let cell = match facts.storage {
            Some(storage) => {
                if !sweeper.storages.contains(&whole(storage)) {
                    self.channels.lock_storage(whole(storage));
                    sweeper.storages.push(whole(storage));
                }
                self.channels.storages[storage as usize].cell.clone()
            }
            None => Chunk::new(&facts.ty, 1),
        };
        lent.place = lent.cell.insert(cell).at(0);
        if facts.constant {
            return;
        }
        self.channels.objects[id.index()].is_swept |= lent.is_written;
        let (inside, outside) = (
            self.reads_on(plan, id, true),
            self.reads_on(plan, id, false),
        );
        let next = |read: usize| self.channels.reads[read].next;
        lent.inside = inside.clone().fold(0, |bits, (bit, _)| bits | bit);
        if let Some((_, oldest)) = inside.clone().min_by_key(|&(_, read)| next(read))
            && let Some(entry) = self.channels.ahead(plan, oldest).next()
        {
            let index = (next(oldest) - entry.first) as usize;
            if !facts.ty.copy && facts.storage.is_none() {
                // SAFETY: every reader is done with the values before this one.
                sweeper
                    .panics
                    .note(Holder::Object(id), unsafe { entry.chunk.clear(index) });
            }
            lent.feed = Some(Feed {
                chunk: entry.chunk.clone(),
                first: entry.first,
                next: index,
                end: entry.chunk.len(),
            });
            lent.load(plan, id);
            let behind = inside
                .clone()
                .filter(|&(_, read)| next(read) == next(oldest));
            lent.bits = behind.fold(0, |bits, (bit, _)| bits | bit);
        }
        if let Some(lag) = outside
            .map(|(_, read)| self.channels.unread(plan, read))
            .max()
        {
            let room = self
                .window(plan, id, threads)
                .max(facts.depth.into())
                .saturating_sub(lag);
            lent.has_outside_readers = true;
            lent.is_blocked = room == 0 && (lent.is_written || facts.storage.is_some());
            lent.bits |= if lent.is_blocked { lent.outside } else { 0 };
            let is_taken = inside.clone().any(|(_, read)| plan.reads[read].follows);
            if facts.elastic && lent.is_written && room > 1 && !is_taken {
                let room = (room - 1).min(chunk_capacity(&facts.ty)) as usize;
                lent.collected = Some((Chunk::new(&facts.ty, room), room));
            }
        }
        let has_more = lent.feed.as_ref().is_some_and(|feed| feed.next < feed.end);
        if has_more || lent.collected.is_some() {
            sweeper.flows.push(field.index);
        }
    }

    fn masks(&self, plan: &Plan, group: &Group, sweeper: &Sweeper) -> GroupState {
        let lent = |field: &Field| &sweeper.objects[field.index];
        let used = || group.fields.iter().filter(|it| it.width > 0);
        let slot = |field| Slot {
            place: lent(field).place,
            written: lent(field).is_written,
        };
        let mut own = GroupState {
            steps: [Step::DISABLED; MAX_STEPS],
            costs: [0; MAX_STEPS],
            slots: group.fields.iter().map(slot).collect(),
            word: used().fold(0, |word, field| word | lent(field).bits << field.shift),
            shared: (used()
                .filter(|it| it.crossing || sweeper.flows.contains(&it.index))
                .copied())
            .collect(),
            calls: Vec::new(),
            ports: Vec::new(),
        };
        // A value for another process leaves before anything else fires, so that both can work at once.
        let leaving = used().flat_map(|field| {
            (self.reads_on(plan, field.object, true))
                .filter(|&(_, read)| plan.node(plan.reads[read].node).is_polled)
                .map(|(bit, _)| bit << field.shift)
        });
        let leaving = leaving.fold(0, |all, bit| all | bit);
        for (index, member) in group.members.iter().enumerate() {
            if member.fields.is_none() || !self.nodes[member.node.index()].is_swept {
                continue;
            }
            let node = plan.node(member.node);
            let (inputs, reads, outputs) = (
                node.inputs as usize,
                node.reads().len(),
                node.writes().len(),
            );
            let fields = member.fields(group);
            let ports =
                (fields.clone().take(inputs)).chain(fields.clone().skip(reads).take(outputs));
            own.ports.extend(ports.map(|field| lent(field).place));
            let kernel = node.kernel().expect("only a kernel is swept");
            // SAFETY: only the lifetime changes, and the plan keeps the kernel while the sweep lasts.
            let kernel = unsafe { std::mem::transmute::<&dyn Kernel, *const dyn Kernel>(kernel) };
            own.calls.push(Call {
                step: index,
                kernel,
                width: inputs + outputs,
                outputs,
                is_polled: node.is_polled,
            });
            own.steps[index] =
                self.step(plan, member.node, fields.map(|field| (field, lent(field))));
            if !(node.is_polled && inputs > 0) {
                own.steps[index].care |= leaving;
            }
            own.costs[index] = self.nodes[member.node.index()].pace.cost;
        }
        own
    }

    /// A node's firing rule as masks. `fields` are those that its member lists.
    fn step<'a>(
        &self,
        plan: &Plan,
        id: NodeId,
        mut fields: impl Iterator<Item = (&'a Field, &'a Lent)>,
    ) -> Step {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let mut step = Step {
            care: HALT,
            want: 0,
            consume: if node.one_set { HALT } else { 0 },
            state: state
                .state
                .as_ref()
                .map_or(std::ptr::null_mut(), |it| it.at(0)),
            ..Step::DISABLED
        };
        for (index, (field, lent)) in node.reads().zip(&mut fields) {
            let (read, object) = (&plan.reads[index], plan.object(field.object));
            if !object.constant {
                let bit = plan.readers(field.object).position(|other| other == index);
                let own = 1 << bit.expect("it is a reader") << field.shift;
                step.care |= if read.follows {
                    lent.holders() << field.shift
                } else {
                    own
                };
                step.want |= own;
                step.consume |= own;
                step.tracked |= !object.ty.copy && (read.moves || object.storage.is_none());
            }
        }
        for (fill, (field, lent)) in step
            .fill
            .iter_mut()
            .take(node.writes().len())
            .zip(&mut fields)
        {
            let object = plan.object(field.object);
            // A reused storage that nobody takes stays full, so there is nothing to track.
            let stays_full = object.storage.is_some()
                && lent.cell.as_ref().is_some_and(Chunk::is_full)
                && plan
                    .readers(field.object)
                    .all(|read| !plan.reads[read].moves);
            step.tracked |= !object.ty.copy && !stays_full;
            step.care |= lent.holders() << field.shift;
            // A reader outside gets its value at once, unless values are collected for it. A result
            // keeps its value, which a second could not simply overwrite.
            let is_kept = object.result && !object.ty.copy && object.storage.is_none();
            let halts = object.constant
                || is_kept
                || (lent.has_outside_readers && lent.collected.is_none());
            *fill = (lent.inside | lent.outside) << field.shift | if halts { HALT } else { 0 };
        }
        // What was made in place from an output must have been read.
        fields.for_each(|(field, lent)| step.care |= lent.holders() << field.shift);
        step
    }
}
