//! Gives each value a place and each operator a step.

use std::alloc::Layout;
use std::sync::{Arc, Mutex, OnceLock};

use super::order::{self, Order};
use super::{
    Action, Callee, Chores, FEW_WORDS, Flag, HEADER, LENT, Mark, NONE, Owned, Parameter, Place,
    Plan, Returned, Slot, Span, Special, Step,
};
use crate::base::pages;
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Body, Holder, NodeId, ObjectId};
use crate::operator::kernel::Outcome;
use crate::operator::signature::{Access, Fill, Placement};
use crate::operator::value::ValueType;
use crate::plan::resources::Claims;

/// A first value that is `Copy` and no larger than this is copied into the frame.
const MOST_COPIED: usize = 64;

/// Frames move between threads, so no two share a line.
const CACHE_LINE: usize = 64;

struct Planner<'a> {
    graph: &'a Checked,
    graphs: &'a [Checked],
    claims: &'a Claims,
    /// By operator.
    is_special: Vec<bool>,
    plan: Plan,
    /// Of the frame so far.
    size: u64,
    align: usize,
    /// For each of the plan's owned values, the reads that have no step yet.
    unread: Vec<u32>,
    /// Slots of results that a later writer has replaced.
    replaced: Vec<(ObjectId, Slot)>,
    /// Owned values that the latest step was the last to need.
    spent: Vec<usize>,
    streak: Option<Streak>,
}

/// Consecutive steps that all starve if the first does, which needs only `flag`.
struct Streak {
    head: usize,
    flag: Flag,
    /// Its steps set the flags from this one on.
    first_flag: Flag,
}

const UNPLACED: Slot = Slot {
    place: NONE,
    written: NONE,
    owned: NONE,
};

const PLAIN: Step = Step {
    action: NONE,
    first_port: 0,
    width: 0,
    needs: NONE,
    starves_until: NONE,
    reports: NONE,
    chores: NONE,
};

impl Plan {
    /// A list of steps for each graph that can be one.
    pub(in crate::plan) fn all(graphs: &Arc<[Checked]>, claims: &[Claims]) -> Vec<Option<Self>> {
        let mut orders: Vec<_> = graphs.iter().map(|it| Order::of(it, graphs)).collect();
        loop {
            let is_list: Vec<_> = orders.iter().map(Option::is_some).collect();
            let plan = |(index, order): (usize, &Option<Order>)| {
                let order = order.as_ref()?;
                Planner::new(graphs, index, &claims[index], &is_list).plan(order)
            };
            let plans: Vec<_> = orders.iter().enumerate().map(plan).collect();
            // One may be too large, and its callers must know.
            match (0..plans.len()).find(|&index| is_list[index] && plans[index].is_none()) {
                Some(index) => orders[index] = None,
                None => return plans,
            }
        }
    }
}

impl<'a> Planner<'a> {
    fn plan(mut self, order: &Order) -> Option<Plan> {
        self.place_first_values();
        match order {
            Order::AsWritten => self.graph.draft.node_ids().for_each(|node| self.add(node)),
            Order::Sorted(nodes) => nodes.iter().for_each(|&node| self.add(node)),
        }
        self.finish()
    }

    fn new(graphs: &'a Arc<[Checked]>, index: usize, claims: &'a Claims, is_list: &[bool]) -> Self {
        let graph = &graphs[index];
        let draft = &*graph.draft;
        let actions = draft.operators.iter().zip(&graph.callees);
        let actions = actions.map(|(operator, callee)| match &operator.body {
            // SAFETY: the plan holds `graphs`, and so the kernel, and lends it only for a run.
            Body::Kernel(kernel) => Action::Fire(unsafe { &*Arc::as_ptr(kernel) }),
            Body::Call(_) => Action::Call(callee.expect("a call has a callee") as usize),
        });
        let is_special = |(index, operator): (usize, &crate::graph::draft::Operator)| {
            let signature = operator.signature;
            let mut fills = (0..=signature.outputs.len()).map(|output| signature.fill(output));
            let needs_more = match &operator.body {
                Body::Kernel(kernel) => kernel.state_type().is_some(),
                Body::Call(_) => {
                    graph.callees[index].is_some_and(|callee| !is_list[callee as usize])
                }
            };
            needs_more
                || signature.foreign
                || signature.placement != Placement::Pool
                || !claims[index].is_empty()
                || fills.any(|fill| fill == Some(Fill::Reuse))
        };
        let plan = Plan {
            checked: graphs.clone(),
            index,
            steps: pages::list(draft.nodes.len()),
            nodes: pages::list(draft.nodes.len()),
            width: 0,
            actions: actions.collect(),
            ports: pages::list(draft.ports.len()),
            chores: Vec::new(),
            words: Vec::new(),
            marks: Vec::new(),
            slots: pages::filled(UNPLACED, draft.objects.len()),
            owned: Vec::new(),
            parameters: Vec::new(),
            remade: Vec::new(),
            results: Vec::new(),
            layout: Layout::new::<[u64; HEADER / 8]>(),
            specials: Vec::new(),
            spare: Mutex::new(None),
            first_flag: 0,
            flag_words: 0,
            dependencies: OnceLock::new(),
        };
        Self {
            graph,
            graphs,
            claims,
            is_special: draft.operators.iter().enumerate().map(is_special).collect(),
            size: plan.layout.size() as u64,
            align: CACHE_LINE,
            plan,
            unread: Vec::new(),
            replaced: Vec::new(),
            spent: Vec::new(),
            streak: None,
        }
    }

    fn place_first_values(&mut self) {
        let (graph, draft) = (self.graph, &*self.graph.draft);
        for (parameter, &passing) in draft.parameters.iter().zip(&graph.passing) {
            let given = passing == Access::Take || (self.plan.index == 0 && !parameter.borrowed);
            let slot = self.place_first_value(parameter.object, given);
            let ty = *draft.type_of(parameter.object);
            self.plan.parameters.push(Parameter { ty, slot });
        }
        for object in draft.object_ids() {
            if draft.objects[object.index()].value.is_some() {
                let remade = !draft.type_of(object).copy
                    && (graph.objects[object.index()].result
                        || graph.takers(object, self.graphs).next().is_some());
                self.place_first_value(object, remade);
                self.plan.remade.extend(remade.then_some(object));
            }
        }
        self.drop_spent(NONE);
    }

    #[inline(always)]
    fn place_first_value(&mut self, object: ObjectId, given: bool) -> Slot {
        let ty = self.graph.draft.type_of(object);
        let copied = ty.copy
            && (ty.layout.size() <= MOST_COPIED || self.graph.objects[object.index()].result);
        let slot = match given || copied {
            true => self.slot(object, NONE),
            false => Slot {
                place: self.room(Layout::new::<*mut u8>()),
                written: NONE,
                owned: LENT,
            },
        };
        self.plan.slots[object.index()] = slot;
        slot
    }

    /// Room for a value of `object` that the frame owns.
    #[inline(always)]
    fn slot(&mut self, object: ObjectId, written: Flag) -> Slot {
        self.slot_for(
            Holder::Object(object),
            self.graph.draft.type_of(object),
            written,
        )
    }

    #[inline(always)]
    fn slot_for(&mut self, holder: Holder, ty: &ValueType, written: Flag) -> Slot {
        let place = self.room(ty.layout);
        let owned = match ty.drop {
            Some(drop) => self.own(holder, drop, place),
            None => NONE,
        };
        Slot {
            place,
            written,
            owned,
        }
    }

    #[inline(never)]
    fn own(&mut self, holder: Holder, drop: unsafe fn(*mut u8), place: Place) -> u32 {
        let (owned, full) = (self.plan.owned.len(), self.flag());
        self.plan.owned.push(Owned {
            holder,
            drop,
            place,
            full,
        });
        // A state is dropped by its own step.
        let reads = match holder {
            Holder::Object(object) => self.graph.links.readers(object).len(),
            Holder::State(_) => 1,
        };
        self.unread.push(reads as u32);
        self.spent.extend((reads == 0).then_some(owned));
        owned as u32
    }

    /// A frame that outgrows [`Place`] is refused at the end.
    #[inline]
    fn room(&mut self, layout: Layout) -> Place {
        let mask = layout.align() as u64 - 1;
        let place = self.size.saturating_add(mask) & !mask;
        self.size = place.saturating_add(layout.size() as u64);
        self.align = self.align.max(layout.align());
        place as Place
    }

    /// The first flag of a new word.
    fn flag(&mut self) -> Flag {
        self.plan.flag_words += 1;
        (self.plan.flag_words - 1).wrapping_mul(u64::BITS)
    }

    #[inline(always)]
    fn add(&mut self, node: NodeId) {
        let draft = &*self.graph.draft;
        let (ports, signature) = (draft.ports_of(node), self.graph.signature(node));
        let mut step = Step {
            action: draft.nodes[node.index()].operator,
            first_port: self.plan.ports.len() as u32,
            width: (ports.inputs.len() + ports.outputs.len()) as u32,
            ..PLAIN
        };
        let mut plain = !(signature.can_skip || signature.can_finish || signature.foreign)
            && ports.after.is_empty();
        for input in ports.inputs {
            let slot = self.plan.slots[input.index()];
            plain &= slot.written == NONE && slot.owned == NONE;
            self.plan.ports.push(slot.place);
        }
        plain &= (ports.outputs.iter()).all(|&output| draft.type_of(output).drop.is_none());
        if plain {
            self.streak = None;
            for &output in ports.outputs {
                self.write(output, NONE);
            }
        } else {
            self.add_chores(node, &mut step);
        }
        if self.is_special[step.action as usize] {
            self.add_special(node, &mut step);
        }
        self.plan.width = self.plan.width.max(step.width as usize);
        self.plan.steps.push(step);
        self.plan.nodes.push(node.0);
        if !self.spent.is_empty() {
            self.drop_spent(node.0);
        }
    }

    /// Gives a step whose ports are in place an action of its own.
    #[inline(never)]
    fn add_special(&mut self, node: NodeId, step: &mut Step) {
        let signature = self.graph.signature(node);
        let (callee, state) = match self.plan.actions[step.action as usize] {
            Action::Fire(kernel) => (Callee::Kernel(kernel), kernel.state_type()),
            Action::Call(callee) => (Callee::Graph(callee), None),
            Action::Drop(_) | Action::Special(_) => unreachable!("an operator fires or calls"),
        };
        let outputs = self.graph.draft.ports_of(node).outputs.iter().enumerate();
        let reused = outputs.filter(|&(port, _)| signature.fill(port) == Some(Fill::Reuse));
        let special = Special {
            callee,
            placement: signature.placement,
            claims: self.claims[step.action as usize].clone(),
            reused: (reused.map(|(port, it)| (port, self.plan.slots[it.index()]))).collect(),
            state: state.map(|ty| self.slot_for(Holder::State(node), &ty, NONE)),
        };
        step.action = self.plan.actions.len() as u32;
        (self.plan.actions).push(Action::Special(self.plan.specials.len()));
        self.plan.specials.push(special);
    }

    /// Adds an output port. Each writer has a place of its own.
    #[inline(always)]
    fn write(&mut self, object: ObjectId, written: Flag) -> Slot {
        let slot = self.slot(object, written);
        self.plan.ports.push(slot.place);
        let earlier = std::mem::replace(&mut self.plan.slots[object.index()], slot);
        if earlier.place != NONE && self.graph.objects[object.index()].result {
            self.replaced.push((object, earlier));
        }
        slot
    }

    /// Adds the outputs of a node that is not plain, and completes its step.
    #[inline(never)]
    fn add_chores(&mut self, node: NodeId, step: &mut Step) {
        let ports = self.graph.draft.ports_of(node);
        let slots = &self.plan.slots;
        let mut needs: Vec<_> = ports
            .reads()
            .map(|read| slots[read.index()].written)
            .collect();
        needs.retain(|&flag| flag != NONE);
        needs.sort_unstable();
        needs.dedup();
        let lent: Vec<_> = ((0..).zip(ports.inputs))
            .filter_map(|(port, input)| (slots[input.index()].owned == LENT).then_some(port))
            .collect();
        let takes = self.read_owned(node, !needs.is_empty());
        self.join_streak(&needs);
        let marks = self.write_marked(node, &needs, step);
        (step.needs, step.starves_until) = (*needs.first().unwrap_or(&NONE), self.plan.len() + 1);
        let more_needs = needs.get(1..).unwrap_or_default();
        if !(more_needs.is_empty() && lent.is_empty() && takes.is_empty() && marks.is_empty()) {
            let chores = Chores {
                needs: self.list(more_needs),
                lent: self.list(&lent),
                takes: self.list(&takes),
                marks,
            };
            step.chores = self.plan.chores.len() as u32;
            self.plan.chores.push(chores);
        }
    }

    /// Counts a node's reads of values that need dropping, and returns the flags of those that it takes.
    fn read_owned(&mut self, node: NodeId, can_starve: bool) -> Vec<Flag> {
        let (mut takes, already_spent) = (Vec::new(), self.spent.len());
        for (port, object) in self.graph.draft.ports_of(node).reads().enumerate() {
            let index = self.plan.slots[object.index()].owned as usize;
            let Some(owned) = self.plan.owned.get(index) else {
                continue;
            };
            if order::moves(self.graph, self.graphs, Link::new(node, port), object) {
                takes.push(owned.full);
            }
            self.unread[index] -= 1;
            self.spent
                .extend((self.unread[index] == 0).then_some(index));
        }
        if !can_starve {
            takes.sort_unstable();
            let taken =
                |index: &mut usize| takes.binary_search(&self.plan.owned[*index].full).is_ok();
            self.spent.extract_if(already_spent.., taken).for_each(drop);
        }
        takes
    }

    fn write_marked(&mut self, node: NodeId, needs: &[Flag], step: &mut Step) -> Span {
        let (signature, first) = (self.graph.signature(node), self.plan.marks.len() as u32);
        // An operator that cannot skip writes whenever it fires, so one flag can speak for both.
        if signature.can_skip || signature.can_finish || signature.foreign || needs.len() > 1 {
            step.reports = self.flag();
        }
        for (output, &object) in (0_u32..).zip(self.graph.draft.ports_of(node).outputs) {
            let written = match step.reports {
                NONE => needs.first().copied().unwrap_or(NONE),
                word => word + output.min(Outcome::LAST_SEPARATE_OUTPUT as u32),
            };
            let slot = self.write(object, written);
            if let Some(owned) = self.plan.owned.get(slot.owned as usize) {
                // A value that is reused or updated in place is there even if the firing fails.
                let in_place = signature.fill(output as usize) != Some(Fill::Fresh);
                self.plan.marks.push(Mark {
                    output: if in_place { NONE } else { output },
                    flag: owned.full,
                });
            }
        }
        Span(first, self.plan.marks.len() as u32)
    }

    fn join_streak(&mut self, needs: &[Flag]) {
        let starves_with = |streak: &&Streak| {
            (needs.iter()).any(|&flag| flag == streak.flag || flag >= streak.first_flag)
        };
        if let Some(streak) = self.streak.as_ref().filter(starves_with) {
            self.plan.steps[streak.head].starves_until += 1;
            return;
        }
        self.streak = needs.first().map(|&flag| Streak {
            head: self.plan.steps.len(),
            flag,
            first_flag: self.plan.flag_words.wrapping_mul(u64::BITS),
        });
    }

    fn list(&mut self, words: &[u32]) -> Span {
        let first = self.plan.words.len() as u32;
        self.plan.words.extend_from_slice(words);
        Span(first, self.plan.words.len() as u32)
    }

    /// Adds a step for each spent value that is no result.
    fn drop_spent(&mut self, behind: u32) {
        for owned in self.spent.drain(..) {
            if matches!(self.plan.owned[owned].holder, Holder::Object(it) if self.graph.objects[it.index()].result)
            {
                continue;
            }
            self.streak = None;
            self.plan.steps.push(Step {
                action: self.plan.actions.len() as u32,
                ..PLAIN
            });
            self.plan.nodes.push(behind);
            self.plan.actions.push(Action::Drop(owned));
        }
    }

    fn finish(mut self) -> Option<Plan> {
        let draft = &*self.graph.draft;
        self.replaced.sort_by_key(|pair| pair.0);
        for &result in &draft.results {
            let end = self.replaced.partition_point(|pair| pair.0 <= result);
            let earlier = self.replaced[..end]
                .iter()
                .rev()
                .take_while(|pair| pair.0 == result);
            let latest = self.plan.slots[result.index()];
            self.plan.results.push(Returned {
                ty: *draft.type_of(result),
                slots: [latest]
                    .into_iter()
                    .chain(earlier.map(|pair| pair.1))
                    .collect(),
            });
        }
        self.plan.flag_words.checked_mul(u64::BITS)?;
        let words = FEW_WORDS.max(self.plan.flag_words as usize);
        self.plan.first_flag = self.room(Layout::array::<u64>(words).ok()?);
        let size = i32::try_from(self.size).ok()?;
        self.plan.layout =
            (Layout::from_size_align(size as usize, self.align).ok()?).pad_to_align();
        // The top bit of a count of steps is the ready set's.
        i32::try_from(self.plan.steps.len()).ok()?;
        Some(self.plan)
    }
}
