//! What may have become able to fire or retire.

use std::collections::VecDeque;

use crate::graph::draft::{NodeId, ObjectId};

#[derive(Clone, Copy)]
pub(super) enum Item {
    Node(NodeId),
    /// An object with several writers has room, and it is the next one's turn.
    Turn(ObjectId),
    /// Those that wait for this storage are to look again.
    Waiters(u32),
}

#[derive(Default)]
pub(super) struct Agenda {
    pub(super) items: VecDeque<Item>,
    /// By node, whether it is among the items.
    listed: Vec<bool>,
}

impl Agenda {
    pub(super) fn new(nodes: usize) -> Self {
        Self {
            items: VecDeque::with_capacity(8),
            listed: vec![false; nodes],
        }
    }

    #[inline]
    pub(super) fn wake(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.listed[node.index()], true) {
            self.items.push_back(Item::Node(node));
        }
    }

    pub(super) fn has(&self, node: NodeId) -> bool {
        self.listed[node.index()]
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Item> {
        let item = self.items.pop_front()?;
        if let Item::Node(node) = item {
            self.listed[node.index()] = false;
        }
        Some(item)
    }
}
