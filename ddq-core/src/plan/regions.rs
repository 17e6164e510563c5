//! Divides the repeating operators of a graph into regions that can be swept.

use std::collections::HashMap;
use std::sync::Arc;

use super::Plan;
use crate::base::union_find::UnionFind;
use crate::graph::draft::{Fusion, NodeId, ObjectId};
use crate::operator::signature::Fill;
use crate::sweep::{Fused, HALT, MAX_OUTPUTS, MAX_STEPS};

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
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) objects: Vec<ObjectId>,
    pub(crate) nodes: usize,
    /// The tentative nodes whose running ahead can make a firing here one that was not needed.
    pub(crate) tentative: Arc<[NodeId]>,
}

/// As much of a region as one word can describe.
#[derive(Default)]
pub(crate) struct Chunk {
    pub(crate) steps: Vec<ChunkStep>,
    pub(crate) fields: Vec<Field>,
    /// The fields of consumable objects that other chunks have too.
    pub(crate) crossing: Vec<Field>,
    pub(crate) code: Option<Arc<Fused>>,
}

pub(crate) struct ChunkStep {
    pub(crate) node: NodeId,
    /// For each read and then each write, the index of its field. `None` if it cannot be swept.
    pub(crate) fields: Option<Vec<usize>>,
}

/// An object's bits in a chunk's word: one for each reader, then for a result one that says it was written.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) object: ObjectId,
    /// Its index in the region's objects.
    pub(crate) index: usize,
    pub(crate) shift: u32,
    pub(crate) width: u32,
}

impl Field {
    #[inline]
    pub(crate) fn mask(&self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }
}

impl Regions {
    pub(super) fn new(plan: &Plan) -> Self {
        let mut free: Vec<_> = plan
            .draft
            .node_ids()
            .map(|node| can_sweep(plan, node))
            .collect();
        let mut sets = UnionFind::new(plan.nodes.len() + plan.objects.len());
        for node in plan.draft.node_ids().filter(|node| free[node.index()]) {
            for object in plan
                .objects_of(node)
                .filter(|&object| !plan.object(object).constant)
            {
                sets.union(node.0, plan.nodes.len() as u32 + object.0);
            }
        }
        let mut chunks: Vec<_> = (plan.draft.fusions.iter())
            .filter_map(|fusion| Chunk::compiled(plan, fusion, &mut free))
            .collect();
        for chunk in &chunks {
            let first = chunk.first_node();
            chunk.nodes().for_each(|node| sets.union(first.0, node.0));
        }
        // For each region, the chunk that is being filled.
        let mut open = HashMap::new();
        for &node in plan.order.iter().filter(|node| free[node.index()]) {
            let set = sets.find(node.0);
            if !open
                .get(&set)
                .is_some_and(|&chunk: &usize| chunks[chunk].try_add(plan, node))
            {
                open.insert(set, chunks.len());
                let mut chunk = Chunk::default();
                assert!(
                    chunk.try_add(plan, node),
                    "a node that can be swept fits a word"
                );
                chunks.push(chunk);
            }
        }

        let mut regions = Self {
            all: Vec::new(),
            of_node: vec![None; plan.nodes.len()],
        };
        let mut numbers = HashMap::new();
        for chunk in chunks {
            let set = sets.find(chunk.first_node().0);
            let number = *numbers.entry(set).or_insert(regions.all.len());
            regions.all.resize_with(numbers.len(), Region::default);
            chunk
                .nodes()
                .for_each(|node| regions.of_node[node.index()] = Some(number as u32));
            regions.all[number].nodes += chunk.nodes().count();
            regions.all[number].chunks.push(chunk);
        }
        regions.all.iter_mut().for_each(Region::number_objects);
        regions.find_tentative(plan, sets);
        regions
    }

    /// `sets` has the regions. A node that is not tentative does only needed firings, so no doubt passes it.
    fn find_tentative(&mut self, plan: &Plan, mut sets: UnionFind) {
        let is_tentative = |node: NodeId| plan.node(node).ahead.tentative;
        for &node in &plan.tentative {
            for object in plan.objects_of(node) {
                if !plan.object(object).constant || plan.writer_nodes(object).any(is_tentative) {
                    sets.union(node.0, plan.nodes.len() as u32 + object.0);
                }
            }
        }
        let mut lists = HashMap::<_, Vec<_>>::new();
        for &node in &plan.tentative {
            lists.entry(sets.find(node.0)).or_default().push(node);
        }
        let lists: HashMap<_, Arc<[_]>> = lists
            .into_iter()
            .map(|(set, list)| (set, list.into()))
            .collect();
        for region in &mut self.all {
            let set = sets.find(region.chunks[0].first_node().0);
            region.tentative = lists.get(&set).cloned().unwrap_or_default();
        }
    }

    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> Option<usize> {
        (*self.of_node.get(node.index())?).map(|index| index as usize)
    }
}

impl Region {
    fn number_objects(&mut self) {
        let mut known: HashMap<ObjectId, (usize, u32)> = HashMap::new();
        for field in self.chunks.iter_mut().flat_map(|chunk| &mut chunk.fields) {
            let (index, chunks) = known.entry(field.object).or_insert_with(|| {
                self.objects.push(field.object);
                (self.objects.len() - 1, 0)
            });
            field.index = *index;
            *chunks += u32::from(field.width > 0);
        }
        for chunk in &mut self.chunks {
            let fields = chunk.fields.iter().copied();
            chunk.crossing = fields
                .filter(|field| field.width > 0 && known[&field.object].1 > 1)
                .collect();
        }
    }
}

impl Chunk {
    /// The nodes that it can sweep.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.steps
            .iter()
            .filter(|step| step.fields.is_some())
            .map(|step| step.node)
    }

    fn first_node(&self) -> NodeId {
        self.nodes().next().expect("a chunk has a step")
    }

    /// A chunk for compiled code, unless the graph is no longer what that was compiled for.
    fn compiled(plan: &Plan, fusion: &Fusion, free: &mut [bool]) -> Option<Self> {
        let mut chunk = Self {
            code: Some(fusion.code.clone()),
            ..Self::default()
        };
        let is_free = |node: &NodeId| *node != NodeId::GONE && free[node.index()];
        let usable = || fusion.nodes.iter().filter(|node| is_free(node));
        let mut shift = 0;
        for &object in &fusion.objects {
            // Two numbers for one object would be two local variables.
            if chunk.field(object).is_some() {
                return None;
            }
            let used = usable().any(|&node| plan.objects_of(node).any(|other| other == object));
            chunk.add_field(
                object,
                if used { width(plan, object) } else { 0 },
                &mut shift,
            );
        }
        if fusion.nodes.len() > MAX_STEPS || usable().next().is_none() {
            return None;
        }
        for &node in &fusion.nodes {
            let mut fields = None;
            if is_free(&node) {
                // The code knows nothing of waits, but the masks can.
                for read in &plan.reads_of(node)[plan.node(node).inputs as usize..] {
                    if chunk.field(read.object).is_none() {
                        chunk.add_field(read.object, width(plan, read.object), &mut shift);
                    }
                }
                fields = Some(
                    plan.objects_of(node)
                        .map(|object| chunk.field(object))
                        .collect::<Option<_>>()?,
                );
            }
            chunk.steps.push(ChunkStep { node, fields });
        }
        (shift <= WORD_BITS).then(|| {
            chunk.nodes().for_each(|node| free[node.index()] = false);
            chunk
        })
    }

    fn try_add(&mut self, plan: &Plan, node: NodeId) -> bool {
        let known = self.fields.len();
        let mut shift = self.fields.iter().map(|field| field.width).sum();
        let fields = (plan.objects_of(node))
            .map(|object| {
                self.field(object)
                    .unwrap_or_else(|| self.add_field(object, width(plan, object), &mut shift))
            })
            .collect();
        let fits = shift <= WORD_BITS && self.steps.len() < MAX_STEPS;
        if fits {
            let fields = Some(fields);
            self.steps.push(ChunkStep { node, fields });
        } else {
            self.fields.truncate(known);
        }
        fits
    }

    fn field(&self, object: ObjectId) -> Option<usize> {
        self.fields.iter().position(|field| field.object == object)
    }

    fn add_field(&mut self, object: ObjectId, width: u32, shift: &mut u32) -> usize {
        self.fields.push(Field {
            object,
            index: 0,
            shift: *shift,
            width,
        });
        *shift = shift.saturating_add(width);
        self.fields.len() - 1
    }
}

fn width(plan: &Plan, id: ObjectId) -> u32 {
    let object = plan.object(id);
    if object.constant {
        0
    } else {
        plan.readers(id).len() as u32 + u32::from(object.result)
    }
}

/// Whether a node's rules can be masks, with one place for each of its objects.
fn can_sweep(plan: &Plan, id: NodeId) -> bool {
    let (node, reads, writes) = (plan.node(id), plan.reads_of(id), plan.writes_of(id));
    let one_place = |id: ObjectId| {
        let object = plan.object(id);
        !object.recycled
            && object
                .storage
                .is_none_or(|storage| !plan.storages[storage as usize].shared)
    };
    let can_write = |(index, write): (usize, &super::Write)| {
        let object = plan.object(write.object);
        let own_reads = || reads.iter().filter(|read| read.object == write.object);
        // Its place may still hold a value, which would have to be dropped first.
        let occupied = object.storage.is_some()
            || (object.result && !object.constant)
            || (write.own_input && !own_reads().any(|read| read.moves));
        // A port that is changed where it is must not be seen through another.
        let aliased = write.fill == Fill::InPlace
            && own_reads().count() > usize::from(is_own_in_place(plan, id, index));
        let twice = writes[..index]
            .iter()
            .any(|earlier| earlier.object == write.object);
        let special = (object.constant && object.storage.is_some())
            || (write.own_input && node.signature.generator);
        !(twice || special || aliased) && (object.ty.copy || write.fill == Fill::Reuse || !occupied)
    };
    !node.once
        && node.kernel().is_some()
        && !node.signature.placement.waits()
        && plan.claims(id).is_empty()
        && plan.draft.part_of(id).is_none()
        && writes.len() <= MAX_OUTPUTS
        && reads.len() <= WORD_BITS as usize
        && plan.objects_of(id).all(one_place)
        && plan
            .objects_of(id)
            .map(|object| u64::from(width(plan, object)))
            .sum::<u64>()
            <= WORD_BITS.into()
        && !reads
            .iter()
            .any(|read| read.moves && plan.object(read.object).constant && !node.one_set)
        && writes.iter().enumerate().all(can_write)
}

/// Whether the in-place port that writes this output reads the same object.
fn is_own_in_place(plan: &Plan, id: NodeId, output: usize) -> bool {
    let (signature, object) = (plan.node(id).signature, plan.writes_of(id)[output].object);
    (plan
        .reads_of(id)
        .iter()
        .take(plan.node(id).inputs as usize)
        .enumerate())
    .any(|(input, read)| {
        read.object == object
            && signature.access(input) == Some(crate::operator::signature::Access::InPlace(output))
    })
}
