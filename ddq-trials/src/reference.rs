//! The run rules, applied one firing at a time in the plainest way. It shares no code with the scheduler.

use std::collections::VecDeque;

use crate::arithmetic::{self, mix};
use crate::spec::{Kind, Node, Spec, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// With the last value of the result, if it has one.
    Finished(Option<u64>),
    Failed,
    Deadlock,
}

/// How a run ends, and what each operator logs.
pub fn run(spec: &Spec, argument: u64) -> (End, Vec<Vec<u64>>) {
    let mut run = Run::new(spec, argument);
    let end = loop {
        let mut progress = false;
        for node in 0..spec.nodes.len() {
            while run.retire_some() {}
            progress |= run.try_fire(node);
        }
        if run.failed {
            break End::Failed;
        } else if !progress {
            let finished = run.operators.iter().all(|operator| !operator.live);
            break if finished {
                End::Finished(run.last[spec.result])
            } else {
                End::Deadlock
            };
        }
    };
    (
        end,
        run.operators
            .into_iter()
            .map(|operator| operator.log)
            .collect(),
    )
}

/// For each pair of nodes, whether the first feeds the second, directly or not.
pub fn feeds(spec: &Spec) -> Vec<Vec<bool>> {
    let reach = |from: usize| {
        let (mut reached, mut pending) = (vec![false; spec.nodes.len()], vec![from]);
        while let Some(node) = pending.pop() {
            let readers = spec.nodes[node]
                .outputs
                .iter()
                .flat_map(|&output| spec.readers(output));
            pending
                .extend(readers.filter(|&reader| !std::mem::replace(&mut reached[reader], true)));
        }
        reached
    };
    (0..spec.nodes.len()).map(reach).collect()
}

#[derive(Default)]
struct Operator {
    live: bool,
    /// For each read, the values that it has yet to read, with their numbers.
    unread: Vec<VecDeque<(u64, usize)>>,
    /// For each output, the number of the value that the latest firing wrote.
    latest: Option<Vec<Option<usize>>>,
    once: bool,
    spent: bool,
    memory: Vec<u64>,
    log: Vec<u64>,
}

#[derive(Default)]
struct Firing {
    outputs: Vec<Option<u64>>,
    keeps_inputs: bool,
    done: bool,
}

struct Run<'a> {
    spec: &'a Spec,
    operators: Vec<Operator>,
    /// By object: the node and the read of each reader, and the writers.
    readers: Vec<Vec<(usize, usize)>>,
    writers: Vec<Vec<usize>>,
    /// By node: the members of its loop, or none.
    loops: Vec<Vec<usize>>,
    constant: Vec<bool>,
    last: Vec<Option<u64>>,
    /// By the number of a value.
    was_read: Vec<bool>,
    failed: bool,
}

impl<'a> Run<'a> {
    fn new(spec: &'a Spec, argument: u64) -> Self {
        let (objects, feeds) = (spec.objects.len(), feeds(spec));
        let nodes = 0..spec.nodes.len();
        let mut run = Self {
            spec,
            operators: Vec::new(),
            readers: vec![Vec::new(); objects],
            writers: vec![Vec::new(); objects],
            loops: (nodes.clone().map(|a| {
                nodes
                    .clone()
                    .filter(|&b| feeds[a][b] && feeds[b][a])
                    .collect()
            }))
            .collect(),
            constant: spec
                .objects
                .iter()
                .map(|object| object.value.is_some() && !object.consumable)
                .collect(),
            last: vec![None; objects],
            was_read: Vec::new(),
            failed: false,
        };
        run.constant[0] = true;
        let fires_once = |node: &Node, constant: &[bool]| {
            let repeats =
                node.kind.is_generator() || matches!(node.kind, Kind::Start | Kind::Take(_));
            !repeats && node.reads().all(|read| constant[read])
        };
        let mut grown = true;
        while std::mem::take(&mut grown) {
            for node in &spec.nodes {
                if fires_once(node, &run.constant) || node.kind.is_total() {
                    for &output in &node.outputs {
                        grown |= !std::mem::replace(&mut run.constant[output], true);
                    }
                }
            }
        }
        for (index, node) in spec.nodes.iter().enumerate() {
            let once = fires_once(node, &run.constant);
            node.reads()
                .enumerate()
                .for_each(|(read, object)| run.readers[object].push((index, read)));
            for &output in &node.outputs {
                run.writers[output].push(index);
            }
            run.operators.push(Operator {
                live: true,
                unread: node.reads().map(|_| VecDeque::new()).collect(),
                once,
                ..Operator::default()
            });
        }
        run.write(0, argument);
        for (object, value) in spec
            .objects
            .iter()
            .enumerate()
            .filter_map(|(index, object)| Some((index, object.value?)))
        {
            run.write(object, value);
        }
        run
    }

    fn write(&mut self, object: usize, value: u64) -> usize {
        let number = self.was_read.len();
        self.was_read.push(false);
        self.last[object] = Some(value);
        for &(node, read) in &self.readers[object] {
            self.operators[node].unread[read].push_back((value, number));
        }
        number
    }

    /// The most values of `object` that a live reader other than `node` has yet to read.
    fn unread_by_others(&self, object: usize, node: usize) -> usize {
        let others = self.readers[object]
            .iter()
            .filter(|&&(other, _)| other != node && self.operators[other].live);
        others
            .map(|&(other, read)| self.operators[other].unread[read].len())
            .max()
            .unwrap_or(0)
    }

    fn has_room(&self, index: usize) -> bool {
        let node = &self.spec.nodes[index];
        node.outputs.iter().all(|&output| {
            let made_in_place = |&from: &usize| {
                self.spec
                    .shares
                    .iter()
                    .find(|share| share.0 == from)
                    .map(|share| share.1)
            };
            let mut later = std::iter::successors(made_in_place(&output), made_in_place);
            self.constant[output]
                || (self.unread_by_others(output, index)
                    < (self.spec.objects[output].depth + node.capacity - 1) as usize
                    && later.all(|later| self.unread_by_others(later, index) == 0))
        })
    }

    fn try_fire(&mut self, index: usize) -> bool {
        let (node, operator) = (&self.spec.nodes[index], &self.operators[index]);
        let emits = self.is_starved(index) && self.holds(index);
        let follows = matches!(
            node.kind,
            Kind::Unwrap | Kind::Bump | Kind::Polish | Kind::Sieve | Kind::Split
        ) && self.spec.objects[node.inputs[0]].ty == Type::Owned;
        let has_inputs = !operator.spent && operator.unread.iter().all(|unread| !unread.is_empty());
        let waits = follows && self.unread_by_others(node.inputs[0], index) > 0;
        if self.failed || !operator.live || !(emits || has_inputs) || waits || !self.has_room(index)
        {
            return false;
        }

        let operator = &mut self.operators[index];
        let firing = if emits {
            let first = (node.kind == Kind::Gather).then_some(0);
            let items = first.into_iter().chain(operator.memory.drain(..));
            Some(Firing {
                outputs: vec![items.reduce(mix)],
                keeps_inputs: true,
                done: true,
            })
        } else {
            let inputs: Vec<_> = operator.unread.iter().map(|unread| unread[0].0).collect();
            fire(node, index as u64, &inputs, operator)
        };
        let Some(firing) = firing else {
            self.failed = true;
            return true;
        };
        for (unread, object) in operator.unread.iter_mut().zip(node.reads()) {
            if !firing.keeps_inputs && !self.constant[object] {
                self.was_read[unread.pop_front().expect("it had a value").1] = true;
            }
        }
        let written = || node.outputs.iter().zip(&firing.outputs);
        operator.spent = operator.once;
        operator.live = !firing.done
            && !written().any(|(&output, value)| value.is_some() && self.constant[output]);
        let latest = written()
            .map(|(&output, value)| value.map(|value| self.write(output, value)))
            .collect();
        self.operators[index].latest = Some(latest);
        true
    }

    fn holds(&self, node: usize) -> bool {
        match self.spec.nodes[node].kind {
            Kind::Last | Kind::Batch => !self.operators[node].memory.is_empty(),
            kind => kind == Kind::Gather,
        }
    }

    /// Whether a node lacks an input that only those write for which `hopeless` holds.
    fn lacks(&self, node: usize, hopeless: impl Fn(usize) -> bool) -> bool {
        let mut reads = self.operators[node]
            .unread
            .iter()
            .zip(self.spec.nodes[node].reads());
        reads.any(|(unread, object)| {
            unread.is_empty() && self.writers[object].iter().all(|&writer| hopeless(writer))
        })
    }

    fn is_starved(&self, node: usize) -> bool {
        self.operators[node].spent || self.lacks(node, |writer| !self.operators[writer].live)
    }

    fn is_abandoned(&self, index: usize) -> bool {
        let unit = if self.loops[index].is_empty() {
            &[index][..]
        } else {
            &self.loops[index]
        };
        let outputs = || {
            unit.iter()
                .flat_map(|&member| &self.spec.nodes[member].outputs)
        };
        let outside = || {
            outputs()
                .flat_map(|&output| &self.readers[output])
                .filter(|(reader, _)| !unit.contains(reader))
        };
        let in_vain = |latest: &Vec<Option<usize>>| {
            latest
                .iter()
                .flatten()
                .all(|&number| !self.was_read[number])
        };
        outside().next().is_some()
            && outputs().all(|&output| output != self.spec.result)
            && outside().all(|&(reader, _)| !self.operators[reader].live)
            && (!self.loops[index].is_empty()
                || self.operators[index].latest.as_ref().is_some_and(in_vain))
    }

    /// Retires the largest set that starves itself, which includes all that are simply starved, and the abandoned.
    fn retire_some(&mut self) -> bool {
        let nodes = 0..self.operators.len();
        let mut set: Vec<_> = nodes
            .clone()
            .map(|node| self.operators[node].live && !self.holds(node))
            .collect();
        let stays = |set: &[bool], node: usize| {
            self.operators[node].spent
                || self.lacks(node, |writer| set[writer] || !self.operators[writer].live)
        };
        let mut shrunk = true;
        while std::mem::take(&mut shrunk) {
            for node in nodes.clone() {
                if set[node] && !stays(&set, node) {
                    (set[node], shrunk) = (false, true);
                }
            }
        }
        let retiring: Vec<_> = nodes
            .filter(|&node| set[node] || (self.operators[node].live && self.is_abandoned(node)))
            .collect();
        retiring
            .iter()
            .for_each(|&node| self.operators[node].live = false);
        !retiring.is_empty()
    }
}

/// One firing, or `None` if it fails.
fn fire(node: &Node, id: u64, inputs: &[u64], operator: &mut Operator) -> Option<Firing> {
    let (x, memory) = (inputs[0], &mut operator.memory);
    let mut firing = Firing::default();
    if node.kind.is_logged() {
        operator.log.push(x);
    }
    let output = match node.kind {
        Kind::Count | Kind::Burst => {
            let (item, counts) = (memory.pop().unwrap_or(0), node.kind == Kind::Count);
            firing.keeps_inputs = if counts { item + 1 < x } else { item < x % 3 };
            firing.done = counts && !firing.keeps_inputs;
            memory.extend(firing.keeps_inputs.then_some(item + 1));
            if counts {
                (item < x).then(|| mix(id, item))
            } else {
                firing.keeps_inputs.then(|| mix(id + item, x))
            }
        }
        Kind::Spread | Kind::Scatter | Kind::Split => {
            let index = memory.pop().unwrap_or(0);
            let item = arithmetic::spread(id, x).nth(index as usize);
            firing.keeps_inputs = item.is_some();
            memory.extend(item.map(|_| index + 1));
            item
        }
        Kind::Start => {
            firing.done = true;
            Some(x)
        }
        Kind::Take(count) => {
            memory.push(x);
            firing.done = memory.len() as i32 >= count;
            (count > 0).then_some(x)
        }
        Kind::Last => {
            *memory = vec![x];
            None
        }
        Kind::Batch => {
            memory.push(x);
            if memory.len() == 3 {
                memory.drain(..).reduce(mix)
            } else {
                None
            }
        }
        Kind::Gather => {
            memory.push(x);
            None
        }
        Kind::Sieve => arithmetic::test(id, x).then_some(x),
        Kind::Total => {
            *memory = vec![mix(memory.pop().unwrap_or(0), x)];
            Some(memory[0])
        }
        Kind::Filter | Kind::Branch => (x == 1).then_some(inputs[1]),
        Kind::Plain => Some(mix(0, x)),
        Kind::Join => Some(mix(mix(id, x), inputs[1])),
        Kind::Risky => Some(arithmetic::risky(id, x)?),
        Kind::Test => Some(arithmetic::test(id, x).into()),
        Kind::Below => Some((x < inputs[1]).into()),
        Kind::Next => Some(x + 1),
        Kind::Triangle => Some((0..x % 50).sum()),
        Kind::Halve => x.is_multiple_of(2).then_some(x / 2),
        Kind::Fork => Some(mix(mix(id, mix(id, mix(id, x))), mix(id, x))),
        _ => Some(mix(id, x)),
    };
    firing.outputs.push(output);
    if node.kind == Kind::Branch {
        firing.outputs.push((x == 0).then_some(inputs[1]));
    }
    Some(firing)
}
