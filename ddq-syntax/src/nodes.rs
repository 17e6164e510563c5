//! Unification: a union-find over nodes that have a value and properties.
//!
//! Objects, operators, types and families are all nodes. Making two equal makes their properties
//! equal in turn, and that is all that connecting, including and passing an operator amount to.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ast::Key;
use crate::flat::{InclusionId, Literal, LoopId, Side, Source};
use crate::{Span, Spanned};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub(crate) enum Value {
    Literal(Literal),
    Operator {
        source: Source,
        called: bool,
        /// Whether its absence has been reported.
        missing: bool,
        /// The expansion in which its loader stands.
        within: Option<InclusionId>,
    },
    /// The members of an unrolled `x(lo..hi)`.
    Run(Rc<[NodeId]>),
}

impl Value {
    fn agrees_with(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Literal(a), Value::Literal(b)) => {
                a == b || a.to_int().is_some_and(|a| Some(a) == b.to_int())
            }
            (
                Value::Operator {
                    source: a, called, ..
                },
                Value::Operator {
                    source: b,
                    called: also,
                    ..
                },
            ) => a == b && called == also,
            (Value::Run(a), Value::Run(b)) => a == b,
            _ => false,
        }
    }
}

/// A loop, with its depth so that two can be compared.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope {
    pub depth: u32,
    pub id: Option<LoopId>,
}

/// A property of a node.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub key: Key,
    pub target: NodeId,
    pub span: Span,
    /// The list in which it was written.
    pub side: Option<Side>,
    /// Set by the file that defines the operator.
    pub declared: bool,
    /// Set by a user of the operator.
    pub given: bool,
    /// Only another name for a positional port.
    pub alias: bool,
    /// Mentioned more than once.
    pub read: bool,
}

impl Edge {
    /// Whether it is an output, given by position or by name.
    pub fn is_output(&self) -> bool {
        self.side == Some(Side::Output) || matches!(self.key, Key::Port(Side::Output, _))
    }

    pub fn new(key: Key, target: NodeId, span: Span) -> Edge {
        Edge {
            key,
            target,
            span,
            side: None,
            declared: false,
            given: true,
            alias: false,
            read: false,
        }
    }
}

struct Node {
    parent: NodeId,
    /// The oldest node of the class, whose span speaks for it.
    oldest: NodeId,
    span: Span,
    scope: Scope,
    value: Option<Box<Spanned<Value>>>,
    /// The head of a list that runs through `Nodes::edges`.
    last_edge: Option<u32>,
    edge_count: u32,
}

/// Two values that were made equal and are not.
pub(crate) struct Conflict {
    pub node: NodeId,
    pub values: [Spanned<Value>; 2],
    pub at: Span,
}

/// Up to this many properties are searched in order; more are indexed.
const FEW_EDGES: u32 = 8;

#[derive(Default)]
pub(crate) struct Nodes {
    nodes: Vec<Node>,
    edges: Vec<(Edge, Option<u32>)>,
    index: FxHashMap<(NodeId, Key), u32>,
    pending: Vec<(NodeId, NodeId)>,
    pub conflicts: Vec<Conflict>,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, span: Span, scope: Scope, value: Option<Value>) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        let value = value.map(|value| Box::new(Spanned { value, span }));
        self.nodes.push(Node {
            parent: id,
            oldest: id,
            span,
            scope,
            value,
            last_edge: None,
            edge_count: 0,
        });
        id
    }

    /// The node that stands for a class. Union by weight is not kept up, so this is fast only
    /// after [`Nodes::compress`]; until then use [`Nodes::find`].
    pub fn root(&self, mut node: NodeId) -> NodeId {
        while self.nodes[node.index()].parent != node {
            node = self.nodes[node.index()].parent;
        }
        node
    }

    pub fn find(&mut self, mut node: NodeId) -> NodeId {
        let root = self.root(node);
        while node != root {
            node = std::mem::replace(&mut self.nodes[node.index()].parent, root);
        }
        root
    }

    pub fn compress(&mut self) {
        for node in 0..self.nodes.len() as u32 {
            self.find(NodeId(node));
        }
    }

    /// Each class once, oldest first.
    pub fn classes(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len() as u32)
            .map(NodeId)
            .filter(|&node| self.class(node).oldest == node)
            .map(|node| self.root(node))
    }

    fn class(&self, node: NodeId) -> &Node {
        &self.nodes[self.root(node).index()]
    }

    pub fn span(&self, node: NodeId) -> Span {
        self.nodes[self.class(node).oldest.index()].span
    }

    pub fn scope(&self, node: NodeId) -> Scope {
        self.class(node).scope
    }

    pub fn value(&self, node: NodeId) -> Option<&Spanned<Value>> {
        self.class(node).value.as_deref()
    }

    pub fn literal(&self, node: NodeId) -> Option<Spanned<&Literal>> {
        match self.value(node)? {
            Spanned {
                value: Value::Literal(value),
                span,
            } => Some(Spanned { value, span: *span }),
            _ => None,
        }
    }

    /// The members, if it is a run.
    pub fn run(&self, node: NodeId) -> Option<&[NodeId]> {
        match &self.value(node)?.value {
            Value::Run(members) => Some(members),
            _ => None,
        }
    }

    pub fn replace_value(&mut self, node: NodeId, value: Spanned<Value>) {
        let root = self.find(node);
        self.nodes[root.index()].value = Some(Box::new(value));
    }

    fn slots(&self, node: NodeId) -> impl Iterator<Item = u32> {
        std::iter::successors(self.class(node).last_edge, |&slot| {
            self.edges[slot as usize].1
        })
    }

    /// The properties, in no useful order.
    pub fn edges(&self, node: NodeId) -> impl Iterator<Item = &Edge> {
        self.slots(node).map(|slot| &self.edges[slot as usize].0)
    }

    fn slot(&self, root: NodeId, key: Key) -> Option<u32> {
        if self.nodes[root.index()].edge_count > FEW_EDGES {
            return self.index.get(&(root, key)).copied();
        }
        self.slots(root)
            .find(|&slot| self.edges[slot as usize].0.key == key)
    }

    pub fn edge(&self, node: NodeId, key: Key) -> Option<&Edge> {
        self.slot(self.root(node), key)
            .map(|slot| &self.edges[slot as usize].0)
    }

    /// Marks all present properties as the definition's own.
    pub fn declare(&mut self, node: NodeId) {
        for slot in self.slots(node).collect::<Vec<_>>() {
            let edge = &mut self.edges[slot as usize].0;
            (edge.declared, edge.given) = (true, false);
        }
    }

    /// The property `key`, which is made in `scope` if it is new.
    pub fn property(&mut self, node: NodeId, key: Key, span: Span, scope: Scope) -> NodeId {
        let root = self.find(node);
        if let Some(slot) = self.slot(root, key) {
            let edge = &mut self.edges[slot as usize].0;
            (edge.read, edge.given) = (true, true);
            return edge.target;
        }
        let target = self.add(span, scope, None);
        self.set(root, Edge::new(key, target, span));
        target
    }

    /// Gives a node a property, or equates it with the one that it has.
    pub fn set(&mut self, node: NodeId, edge: Edge) {
        let root = self.find(node);
        self.edges.push((edge, None));
        self.attach(root, self.edges.len() as u32 - 1);
        self.solve(edge.span);
    }

    pub fn unify(&mut self, a: NodeId, b: NodeId, at: Span) {
        self.pending.push((a, b));
        self.solve(at);
    }

    fn attach(&mut self, root: NodeId, slot: u32) {
        let new = self.edges[slot as usize].0;
        if let Some(existing) = self.slot(root, new.key) {
            let old = &mut self.edges[existing as usize].0;
            // The user's line says more in a message than the definition's.
            if new.given && (!old.given || slot < existing) {
                old.span = new.span;
            }
            old.side = old.side.or(new.side);
            old.declared |= new.declared;
            old.given |= new.given;
            old.alias |= new.alias;
            old.read = true;
            return self.pending.push((old.target, new.target));
        }
        let node = &mut self.nodes[root.index()];
        self.edges[slot as usize].1 = node.last_edge.replace(slot);
        node.edge_count += 1;
        let unindexed = match node.edge_count {
            0..=FEW_EDGES => return,
            count if count == FEW_EDGES + 1 => count,
            _ => 1,
        };
        let mut next = Some(slot);
        for _ in 0..unindexed {
            let Some(slot) = next else { break };
            let (edge, older) = self.edges[slot as usize];
            self.index.insert((root, edge.key), slot);
            next = older;
        }
    }

    fn solve(&mut self, at: Span) {
        while let Some((a, b)) = self.pending.pop() {
            let (mut kept, mut merged) = (self.find(a), self.find(b));
            if kept == merged {
                continue;
            }
            // Moving the shorter list of properties bounds the work by n log n.
            if self.nodes[kept.index()].edge_count < self.nodes[merged.index()].edge_count {
                std::mem::swap(&mut kept, &mut merged);
            }
            let Ok([into, from]) = self.nodes.get_disjoint_mut([kept.index(), merged.index()])
            else {
                continue;
            };
            from.parent = kept;
            into.scope = into.scope.min(from.scope);
            if from.oldest < into.oldest {
                into.oldest = from.oldest;
                std::mem::swap(&mut into.value, &mut from.value);
            }
            match (&into.value, from.value.take()) {
                (Some(first), Some(second)) if !first.value.agrees_with(&second.value) => {
                    self.conflicts.push(Conflict {
                        node: kept,
                        values: [(**first).clone(), *second],
                        at,
                    });
                }
                (None, value) => into.value = value,
                _ => {}
            }
            let mut next = from.last_edge.take();
            while let Some(slot) = next {
                next = self.edges[slot as usize].1;
                self.attach(kept, slot);
            }
        }
    }
}
