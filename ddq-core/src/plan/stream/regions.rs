//! Divides the operators that go item by item, as in a loop, into regions that can be swept.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Plan, Write};
use crate::base::union_find::UnionFind;
use crate::graph::draft::{Fusion, NodeId, ObjectId};
use crate::operator::signature::{Access, Fill};
use crate::operator::sweep::{Fused, HALT, MAX_OUTPUTS, MAX_STEPS};

const WORD_BITS: u32 = HALT.trailing_zeros();

#[derive(Default)]
pub(crate) struct Regions {
    pub(crate) all: Vec<Region>,
    /// Empty if there are none.
    of_node: Vec<Option<u32>>,
}

/// Operators that streams connect.
#[derive(Default)]
pub(crate) struct Region {
    pub(crate) groups: Vec<Group>,
    pub(crate) objects: Vec<ObjectId>,
    pub(crate) nodes: Vec<NodeId>,
}

/// As much of a region as one word can describe.
#[derive(Default)]
pub(crate) struct Group {
    pub(crate) members: Vec<Member>,
    pub(crate) fields: Vec<Field>,
    pub(crate) code: Option<Arc<Fused>>,
}

pub(crate) struct Member {
    pub(crate) node: NodeId,
    /// The index of a field for each read, then for each write, and then for each object that is
    /// made in place from an output. `None` if it cannot be swept.
    pub(crate) fields: Option<Vec<usize>>,
}

/// An object's bits in a group's word: one for each reader, and one for the world outside the sweep.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) object: ObjectId,
    /// Its index in the region's objects.
    pub(crate) index: usize,
    pub(crate) shift: u32,
    pub(crate) width: u32,
    /// Another group has it too.
    pub(crate) crossing: bool,
}

impl Field {
    #[inline]
    pub(crate) fn mask(&self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }
}

impl Regions {
    pub(super) fn new(plan: &Plan) -> Self {
        let mut free = vec![false; plan.nodes.len()];
        let mut sets = UnionFind::new(plan.nodes.len() + plan.objects.len());
        for &node in plan.order.iter().filter(|&&node| can_sweep(plan, node)) {
            free[node.index()] = true;
            for object in plan
                .objects_of(node)
                .filter(|&it| !plan.object(it).constant)
            {
                sets.union(node.0, plan.nodes.len() as u32 + object.0);
            }
        }
        let mut groups = Vec::new();
        // Regions that were compiled together each run the code with the others' steps disabled.
        for fusion in &plan.draft.fusions {
            let mut left: Vec<_> = (fusion.nodes.iter().copied())
                .filter(|&node| node != NodeId::GONE && free[node.index()])
                .collect();
            while let Some(set) = left.first().map(|node| sets.find(node.0)) {
                let own: Vec<_> = left
                    .extract_if(.., |node| sets.find(node.0) == set)
                    .collect();
                if let Some(group) = Group::compiled(plan, fusion, &own) {
                    own.iter().for_each(|node| free[node.index()] = false);
                    groups.push(group);
                }
            }
        }
        // For each region, the group that is being filled.
        let mut open = HashMap::new();
        for &node in plan.order.iter().filter(|node| free[node.index()]) {
            let set = sets.find(node.0);
            if !(open.get(&set)).is_some_and(|&group: &usize| groups[group].try_add(plan, node)) {
                let mut group = Group::default();
                if group.try_add(plan, node) {
                    open.insert(set, groups.len());
                    groups.push(group);
                }
            }
        }

        let mut regions = Self {
            all: Vec::new(),
            of_node: vec![None; plan.nodes.len()],
        };
        let mut numbers = HashMap::new();
        for group in groups {
            let set = sets.find(group.first_node().0);
            let number = *numbers.entry(set).or_insert(regions.all.len());
            regions.all.resize_with(numbers.len(), Region::default);
            (group.nodes()).for_each(|node| regions.of_node[node.index()] = Some(number as u32));
            regions.all[number].nodes.extend(group.nodes());
            regions.all[number].groups.push(group);
        }
        regions.all.iter_mut().for_each(Region::number_objects);
        regions
    }

    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> Option<usize> {
        (*self.of_node.get(node.index())?).map(|index| index as usize)
    }
}

impl Region {
    fn number_objects(&mut self) {
        let mut known: HashMap<ObjectId, (usize, u32)> = HashMap::new();
        for field in self.groups.iter_mut().flat_map(|group| &mut group.fields) {
            let (index, groups) = known.entry(field.object).or_insert_with(|| {
                self.objects.push(field.object);
                (self.objects.len() - 1, 0)
            });
            field.index = *index;
            *groups += u32::from(field.width > 0);
        }
        for field in self.groups.iter_mut().flat_map(|group| &mut group.fields) {
            field.crossing = known[&field.object].1 > 1;
        }
    }
}

impl Group {
    /// The nodes that it can sweep.
    fn nodes(&self) -> impl Iterator<Item = NodeId> {
        (self.members.iter().filter(|it| it.fields.is_some())).map(|it| it.node)
    }

    fn first_node(&self) -> NodeId {
        self.nodes().next().expect("a group has a member")
    }

    /// A group for compiled code, unless the graph is no longer what that was compiled for.
    fn compiled(plan: &Plan, fusion: &Fusion, own: &[NodeId]) -> Option<Self> {
        let usable = || own.iter().copied();
        // The code has a local variable for each object, and calls each operator's own kernel.
        let is_unlike = |node| {
            plan.node(node).runs.is_some() || plan.objects_of(node).any(|it| plan.is_shared(it))
        };
        if fusion.nodes.len() > MAX_STEPS || usable().any(is_unlike) {
            return None;
        }
        let mut group = Self {
            code: Some(fusion.code.clone()),
            ..Self::default()
        };
        for &object in &fusion.objects {
            if group.field(object).is_some() {
                return None;
            }
            let used = usable().any(|node| plan.objects_of(node).any(|other| other == object));
            group.add_field(object, if used { width(plan, object) } else { 0 });
        }
        for &node in &fusion.nodes {
            if !own.contains(&node) {
                group.members.push(Member { node, fields: None });
                continue;
            }
            // The code knows nothing of waits, but the masks can.
            let waits = plan.node(node).inputs as usize..plan.reads_of(node).len();
            let is_known =
                |(port, object)| waits.contains(&port) || fusion.objects.contains(&object);
            if !(plan.objects_of(node).enumerate().all(is_known) && group.try_add(plan, node)) {
                return None;
            }
        }
        Some(group)
    }

    fn try_add(&mut self, plan: &Plan, node: NodeId) -> bool {
        let known = self.fields.len();
        let mut objects: Vec<_> = plan.objects_of(node).collect();
        let mut next = plan.reads_of(node).len();
        let made = objects.len();
        while let Some(&source) = objects
            .get(next)
            .filter(|_| next < made + WORD_BITS as usize)
        {
            for &object in plan
                .made_in_place(source)
                .iter()
                .take(WORD_BITS as usize + 1)
            {
                if !objects[made..].contains(&object) {
                    objects.push(object);
                }
            }
            next += 1;
        }
        let is_whole = next == objects.len();
        let fields = (objects.into_iter())
            .map(|it| {
                self.field(it)
                    .unwrap_or_else(|| self.add_field(it, width(plan, it)))
            })
            .collect();
        let fits = is_whole && self.bits() <= WORD_BITS && self.members.len() < MAX_STEPS;
        if fits {
            let fields = Some(fields);
            self.members.push(Member { node, fields });
        } else {
            self.fields.truncate(known);
        }
        fits
    }

    fn bits(&self) -> u32 {
        (self.fields.last()).map_or(0, |last| last.shift.saturating_add(last.width))
    }

    fn field(&self, object: ObjectId) -> Option<usize> {
        self.fields.iter().position(|field| field.object == object)
    }

    fn add_field(&mut self, object: ObjectId, width: u32) -> usize {
        self.fields.push(Field {
            object,
            index: 0,
            shift: self.bits(),
            width,
            crossing: false,
        });
        self.fields.len() - 1
    }
}

fn width(plan: &Plan, id: ObjectId) -> u32 {
    match plan.object(id).constant {
        true => plan.writer_nodes(id).any(|it| !plan.node(it).once).into(),
        false => plan.readers(id).len() as u32 + 1,
    }
}

/// Whether a node's rules can be masks, with one place for each of its objects.
fn can_sweep(plan: &Plan, id: NodeId) -> bool {
    let (node, reads, writes) = (plan.node(id), plan.reads_of(id), plan.writes_of(id));
    let has_one_place = |id: ObjectId| {
        let object = plan.object(id);
        !(object.recycled || (object.constant && plan.is_shared(id)))
    };
    let can_read = |read: &super::Read| {
        let object = plan.object(read.object);
        match object.constant {
            true => !read.moves || node.one_set,
            false => object.ty.copy || object.storage.is_some() || !object.result,
        }
    };
    let can_write = |(index, write): (usize, &Write)| {
        let object = plan.object(write.object);
        let own_reads = || reads.iter().filter(|read| read.object == write.object);
        // Its place may still hold a value, which would have to be dropped first.
        let occupied =
            object.storage.is_some() || (write.own_input && !own_reads().any(|read| read.moves));
        // A port that is changed where it is must not be seen through another.
        let aliased = write.fill == Fill::InPlace
            && own_reads().count() > usize::from(is_own_in_place(plan, id, index));
        let twice = writes[..index].iter().any(|it| it.object == write.object);
        let special = (object.constant && object.storage.is_some())
            || (write.own_input && node.signature.generator)
            || (plan.is_shared(write.object) && write.fill != Fill::Reuse);
        !(twice || special || aliased) && (object.ty.copy || write.fill == Fill::Reuse || !occupied)
    };
    !(node.once || node.freedom.chunked)
        && (node.is_polled || !node.signature.placement.waits())
        && node.kernel().is_some()
        && plan.draft.part_of(id).is_none()
        && writes.len() <= MAX_OUTPUTS
        && reads.len() <= WORD_BITS as usize
        && plan.objects_of(id).all(has_one_place)
        && reads.iter().all(can_read)
        && writes.iter().enumerate().all(can_write)
}

/// Whether the in-place port that writes this output reads the same object.
fn is_own_in_place(plan: &Plan, id: NodeId, output: usize) -> bool {
    let (node, object) = (plan.node(id), plan.writes_of(id)[output].object);
    let inputs = plan.reads_of(id).iter().take(node.inputs as usize);
    (inputs.enumerate()).any(|(input, read)| {
        read.object == object && node.signature.access(input) == Some(Access::InPlace(output))
    })
}
