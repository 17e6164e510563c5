//! Who reads and who writes each object.

use crate::draft::{Draft, NodeId, ObjectId};
use crate::table::Table;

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
    readers: Table<Link>,
    writers: Table<Link>,
}

impl Links {
    pub(crate) fn new(draft: &Draft) -> Self {
        let link =
            |node| move |(port, object): (usize, ObjectId)| (object.index(), Link::new(node, port));
        let nodes = draft.node_ids();
        let reads = (nodes.clone())
            .flat_map(|node| draft.ports_of(node).reads().enumerate().map(link(node)));
        let writes = nodes.flat_map(|node| {
            draft
                .ports_of(node)
                .outputs
                .iter()
                .copied()
                .enumerate()
                .map(link(node))
        });
        Self {
            readers: Table::group(draft.objects.len(), reads),
            writers: Table::group(draft.objects.len(), writes),
        }
    }

    #[inline]
    pub(crate) fn readers(&self, object: ObjectId) -> &[Link] {
        self.readers.of(object.index())
    }

    #[inline]
    pub(crate) fn writers(&self, object: ObjectId) -> &[Link] {
        self.writers.of(object.index())
    }
}
