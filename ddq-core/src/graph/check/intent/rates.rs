//! Finds streams of different rates that meet again.
//!
//! This is the clock calculus of the synchronous languages. Each stream has a clock, and streams
//! with one clock have one value for each of the same items. Skipping or generating derives a new
//! clock, which stays related to the old one. An operator makes the clocks of its inputs equal, and
//! that is a fault if they were related and differed. Unrelated streams pair by position.
//!
//! Where a rate cannot be known, a stream gets a clock that is related to no other, so that a graph
//! is refused only for what it says.

use std::collections::{HashMap, HashSet};

use crate::base::union_find::UnionFind;
use crate::graph::check::{Checked, Computation};
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;

/// Whether any node changes a stream's rate, and any reads two streams.
pub(super) fn can_differ(graph: &Checked) -> bool {
    let nodes = graph.draft.node_ids();
    let changes_rate = |node| {
        (graph.signature(node).can_skip || !graph.draft.nodes[node.index()].ordered)
            && graph.streams(node).next().is_some()
    };
    nodes.clone().any(changes_rate) && { nodes }.any(|node| graph.streams(node).nth(1).is_some())
}

/// `omissions` says which results each callee may end without.
pub(super) fn check(graph: &Checked, omissions: &[Vec<bool>], faults: &mut Vec<Problem>) {
    let mismatches = |compares: bool| -> Vec<_> {
        let mut rates = Rates {
            graph,
            omissions,
            clocks: Clocks {
                equal: UnionFind::new(0),
                related: UnionFind::new(0),
                derivations: Vec::new(),
            },
            of_object: vec![None; graph.draft.objects.len()],
            written: HashMap::new(),
            derived: HashMap::new(),
            same: graph.draft.object_ids().collect(),
            first_computed: compares.then(HashMap::new),
            negations: HashMap::new(),
        };
        graph
            .loops()
            .order
            .iter()
            .filter_map(|&node| rates.visit(node))
            .collect()
    };
    // Finding equal computations costs most, and matters only to a graph that is otherwise refused.
    if !mismatches(false).is_empty() {
        faults.extend(mismatches(true));
    }
}

type Clock = u32;

/// What decides which items a derived clock has. Equal choices give equal clocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Choice {
    /// Those for which a condition has this value.
    Condition(ObjectId, bool),
    /// Those that a node writes: to this output, or to all at once.
    Node(NodeId, Option<usize>),
    /// Those for which a node with `error` fails, or those for which it does not.
    Failure(NodeId, bool),
}

#[derive(Clone, Copy)]
struct Derivation {
    parent: Clock,
    node: NodeId,
    choice: Choice,
    /// How many derivations lead here.
    level: u32,
    /// A generator is among them.
    is_generated: bool,
}

struct Clocks {
    equal: UnionFind,
    related: UnionFind,
    /// That of a set of equal clocks is at its least member.
    derivations: Vec<Option<Derivation>>,
}

impl Clocks {
    fn add(&mut self, derivation: Option<Derivation>) -> Clock {
        let (clock, _) = (self.equal.add(), self.related.add());
        self.derivations.push(derivation);
        if let Some(Derivation { parent, .. }) = derivation {
            self.related.union(clock, parent);
        }
        clock
    }

    fn derivation(&mut self, clock: Clock) -> Option<Derivation> {
        self.derivations[self.equal.find(clock) as usize]
    }

    /// Makes two clocks equal, unless they are known to differ.
    fn unify(&mut self, a: Clock, b: Clock) -> bool {
        let (a, b) = (self.equal.find(a), self.equal.find(b));
        if self.related.find(a) == self.related.find(b) {
            return a == b;
        }
        self.derivations[a.min(b) as usize] = self.derivation(a).or(self.derivation(b));
        self.equal.union(a, b);
        self.related.union(a, b);
        true
    }
}

struct Rates<'a> {
    graph: &'a Checked,
    omissions: &'a [Vec<bool>],
    clocks: Clocks,
    of_object: Vec<Option<Clock>>,
    /// For each object with several writers, the clocks of those that have been visited.
    written: HashMap<ObjectId, Vec<Clock>>,
    derived: HashMap<Choice, Clock>,
    /// For each object, the first that has the same values, since a condition may be computed twice.
    same: Vec<ObjectId>,
    first_computed: Option<HashMap<Computation<'a>, NodeId>>,
    /// For each output of `std/bool/not`, a condition and the value that it has when that is true.
    negations: HashMap<ObjectId, (ObjectId, bool)>,
}

impl Rates<'_> {
    fn visit(&mut self, node: NodeId) -> Option<Problem> {
        let graph = self.graph;
        let mut streams = graph.streams(node);
        let Some(first) = streams.next() else {
            // A source's outputs keep step, whatever it does.
            let clock = self.clocks.add(None);
            self.write_outputs(node, |_, _| clock);
            return None;
        };
        let (clock, mut fault) = (self.read(first), None);
        for other in streams {
            let other = (other, self.read(other));
            if !self.clocks.unify(clock, other.1) && fault.is_none() {
                fault = Some(self.mismatch(node, [(first, clock), other]));
            }
        }
        // One mistake gives one error.
        let clock = if fault.is_some() {
            self.clocks.add(None)
        } else {
            clock
        };
        let twin = self.first_equal(node);
        self.write_outputs(node, |rates, output| {
            rates.output(node, twin, output, clock)
        });
        fault
    }

    fn read(&mut self, object: ObjectId) -> Clock {
        let writers = self.graph.links.writers(object).len();
        if self.graph.is_queue(object) || writers == 0 {
            return self.clocks.add(None);
        }
        if let Some(clock) = self.of_object[object.index()] {
            return clock;
        }
        let written = self
            .written
            .remove(&object)
            .filter(|all| all.len() == writers);
        let merged = written.and_then(|clocks| self.merge(clocks));
        let clock = merged.unwrap_or_else(|| self.clocks.add(None));
        *self.of_object[object.index()].insert(clock)
    }

    fn write_outputs(&mut self, node: NodeId, clock_of: impl Fn(&mut Self, usize) -> Clock) {
        let graph = self.graph;
        for (index, &output) in graph.draft.ports_of(node).outputs.iter().enumerate() {
            if !graph.is_stream(output) {
                continue;
            }
            let clock = clock_of(self, index);
            if graph.links.writers(output).len() > 1 {
                self.written.entry(output).or_default().push(clock);
            } else {
                // On the way back in a loop, a reader has given it a clock already.
                let known = *self.of_object[output.index()].get_or_insert(clock);
                self.clocks.unify(known, clock);
            }
        }
    }

    /// The clock of an object with several writers, if they are the ways of some branches.
    fn merge(&mut self, mut clocks: Vec<Clock>) -> Option<Clock> {
        let mut unmatched = HashSet::new();
        while let Some(clock) = clocks.pop() {
            if let Some(Derivation {
                parent,
                choice: Choice::Condition(condition, value),
                ..
            }) = self.clocks.derivation(clock)
                && let Some(&other) = self.derived.get(&Choice::Condition(condition, !value))
                && unmatched.remove(&self.clocks.equal.find(other))
            {
                clocks.push(parent);
            } else if !unmatched.insert(self.clocks.equal.find(clock)) {
                return None;
            }
        }
        unmatched
            .iter()
            .next()
            .copied()
            .filter(|_| unmatched.len() == 1)
    }

    /// The first node that gives the same values as this one.
    fn first_equal(&mut self, node: NodeId) -> NodeId {
        let graph = self.graph;
        let (signature, ports) = (graph.signature(node), graph.draft.ports_of(node));
        let is_plain = |node| {
            let has_one_source = |&it: &ObjectId| {
                graph.links.writers(it).len() == 1 && graph.draft.value_of(it).is_none()
            };
            graph
                .draft
                .ports_of(node)
                .outputs
                .iter()
                .all(has_one_source)
        };
        if !is_plain(node) {
            return node;
        }
        let mut twin = node;
        if let Some(first_computed) = &mut self.first_computed
            && graph.conduct(node).contained
            && graph.draft.nodes[node.index()].ordered
        {
            twin = *first_computed
                .entry(graph.computation(node, &self.same))
                .or_insert(node);
            for (own, &other) in ports.outputs.iter().zip(graph.draft.ports_of(twin).outputs) {
                self.same[own.index()] = other;
            }
        }
        if let ("std/bool/not", &[input], &[output]) = (signature.name, ports.inputs, ports.outputs)
        {
            let (condition, value) = self.condition(input);
            self.negations.insert(output, (condition, !value));
        }
        twin
    }

    /// The condition that decides whether `object` is true, and the value that it then has.
    fn condition(&self, object: ObjectId) -> (ObjectId, bool) {
        let object = self.same[object.index()];
        self.negations
            .get(&object)
            .copied()
            .unwrap_or((object, true))
    }

    /// The clock of an output of `node`, whose inputs have the clock `parent`.
    fn output(&mut self, node: NodeId, twin: NodeId, output: usize, mut parent: Clock) -> Clock {
        let graph = self.graph;
        let signature = graph.signature(node);
        if signature.catches {
            let failed = output + 1 == graph.draft.ports_of(node).outputs.len();
            parent = self.derive(node, Choice::Failure(twin, failed), parent, false);
            if failed {
                return parent;
            }
        }
        let above = self.clocks.derivation(parent);
        let is_generated = above.is_some_and(|above| above.is_generated);
        // An operator with state may gather what a generator made of each item into one value again.
        let may_gather = is_generated && signature.stateful && !signature.generator;
        let choice = match graph.callee(node) {
            _ if !graph.draft.nodes[node.index()].ordered => Choice::Node(node, None),
            Some(callee) if self.omissions[callee].get(output) == Some(&true) => {
                Choice::Node(twin, None)
            }
            None if signature.selects => {
                let condition = graph.draft.ports_of(node).inputs[0];
                if !graph.is_stream(condition) {
                    return parent;
                }
                let (condition, value) = self.condition(condition);
                Choice::Condition(condition, value == (output == 0))
            }
            None if graph.skips(node, output) => {
                Choice::Node(twin, signature.optional.map(|_| output))
            }
            None if signature.generator || (signature.foreign && may_gather) => {
                Choice::Node(twin, None)
            }
            _ => return parent,
        };
        self.derive(node, choice, parent, may_gather)
    }

    /// The clock of those items of `parent` that `node` passes on by `choice`.
    fn derive(&mut self, node: NodeId, choice: Choice, parent: Clock, may_gather: bool) -> Clock {
        let above = self.clocks.derivation(parent);
        let is_generated = above.is_some_and(|above| above.is_generated);
        // In a loop, the first skip may be the end of every stream.
        let is_known = !may_gather && self.graph.loops().of(node).is_none();
        let derivation = Derivation {
            parent,
            node,
            choice,
            level: above.map_or(1, |above| above.level + 1),
            is_generated: is_generated || self.graph.signature(node).generator,
        };
        *(self.derived.entry(choice))
            .or_insert_with(|| self.clocks.add(is_known.then_some(derivation)))
    }

    fn mismatch(&mut self, node: NodeId, streams: [(ObjectId, Clock); 2]) -> Problem {
        let draft = &*self.graph.draft;
        let names = streams.map(|(object, _)| draft.object_name(object));
        let derivations = streams.map(|(_, clock)| self.clocks.derivation(clock));
        let levels = derivations.map(|it| it.map_or(0, |it| it.level));
        let mut problem = Problem::new(format!(
            "`{}` would pair `{}` and `{}` from different items, because their rates differ",
            draft.node_name(node),
            names[0],
            names[1]
        ))
        .at(draft.node_origin(node), "they meet here");
        for (own, other) in [(0, 1), (1, 0)] {
            let Some(Derivation { node, choice, .. }) =
                derivations[own].filter(|_| levels[own] >= levels[other])
            else {
                continue;
            };
            let (cause, name, other) = (draft.node_name(node), &names[own], &names[other]);
            let (does, remedy) = match choice {
                _ if !draft.nodes[node.index()].ordered => (
                    "gives its results in any order",
                    format!(
                        "remove `ordered = FALSE`, or let `{cause}` give `{other}` too with each value"
                    ),
                ),
                Choice::Condition(..) => (
                    "skips items",
                    format!(
                        "filter both by one condition: pass `{other}` through the same filter as `{name}`"
                    ),
                ),
                Choice::Failure(..) => (
                    "sends the items that fail to its `error`",
                    format!(
                        "let `{cause}` give `{other}` too with each value, or move both operators into a `:=` call and set `error` on that"
                    ),
                ),
                _ if self.graph.signature(node).generator => (
                    "gives any number of values for each item",
                    format!(
                        "let `{cause}` give `{other}` too with each value, or move both operators into a `:=` call, where `{other}` is a constant"
                    ),
                ),
                _ => (
                    "can skip items",
                    format!(
                        "filter both by one condition, or let `{cause}` give `{other}` too with each value"
                    ),
                ),
            };
            problem = problem.at(
                draft.node_origin(node),
                format!("`{cause}` {does} on the way to `{name}`"),
            );
            if problem.help.is_empty() {
                problem = problem.help(remedy);
            }
        }
        problem
    }
}
