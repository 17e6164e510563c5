//! Who reads and who writes each object.

use std::sync::{Arc, OnceLock};

use crate::base::table::Table;
use crate::graph::draft::{Draft, NodeId, ObjectId};

/// One port of a node. Among a node's reads, its waits are numbered after its inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) node: NodeId,
    port: u32,
}

impl Link {
    #[inline]
    pub(crate) fn new(node: NodeId, port: usize) -> Self {
        let port = port as u32;
        Self { node, port }
    }

    #[inline]
    pub(crate) fn port(self) -> usize {
        self.port as usize
    }
}

pub(crate) struct Links {
    draft: Arc<Draft>,
    /// Made on first use, which a large graph that keeps simple rules may never make.
    readers: OnceLock<Table<Link>>,
    writers: Table<Link>,
    forward: bool,
}

const FILLER: Link = Link {
    node: NodeId(0),
    port: 0,
};

impl Links {
    pub(crate) fn new(draft: &Arc<Draft>) -> Self {
        let writers = Table::gather(draft.objects.len(), FILLER, |table| {
            for node in draft.node_ids() {
                for (port, object) in draft.ports_of(node).outputs.iter().enumerate() {
                    table.add(object.index(), Link::new(node, port));
                }
            }
        });
        let forward = draft.node_ids().all(|node| {
            let ports = draft.ports_of(node);
            let is_earlier = |object: &ObjectId| {
                (writers.of(object.index()).last()).is_none_or(|writer| writer.node < node)
            };
            ports.inputs.iter().all(is_earlier) && ports.after.iter().all(is_earlier)
        });
        Self {
            draft: draft.clone(),
            readers: OnceLock::new(),
            writers,
            forward,
        }
    }

    /// Whether each node comes after the writers of all that it reads.
    pub(crate) fn is_forward(&self) -> bool {
        self.forward
    }

    #[inline]
    pub(crate) fn readers(&self, object: ObjectId) -> &[Link] {
        (self.readers.get_or_init(|| self.find_readers())).of(object.index())
    }

    fn find_readers(&self) -> Table<Link> {
        Table::gather(self.draft.objects.len(), FILLER, |table| {
            for node in self.draft.node_ids() {
                let reads = self.draft.ports_of(node).reads().enumerate();
                reads.for_each(|(port, object)| table.add(object.index(), Link::new(node, port)));
            }
        })
    }

    #[inline]
    pub(crate) fn writers(&self, object: ObjectId) -> &[Link] {
        self.writers.of(object.index())
    }
}
