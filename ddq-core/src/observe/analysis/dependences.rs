//! A graph's dependences, with the values that its loops start with.

use crate::base::table::Table;
use crate::observe::Sketch;

/// Operators are the first vertices. Each object has two more, so that many writers and many readers
/// do not multiply: one for the readers in the loop that writes it, and one for all others.
pub(crate) struct Dependences {
    operators: usize,
    edges: Vec<Edge>,
    /// Indices of `edges`, by the vertex that they leave.
    leaving: Table<usize>,
    /// By vertex.
    pub(super) loops: Vec<Option<u32>>,
    /// Each vertex after those that lead to it by an edge without values.
    pub(super) order: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) to: usize,
    /// By how many items its start runs ahead of its end. Each cycle has some.
    pub(super) values: u32,
}

impl Dependences {
    pub(crate) fn new(sketch: &Sketch) -> Self {
        let operators = sketch.operators.len();
        let (outer, inner) = (|o| operators + 2 * o, |o| operators + 2 * o + 1);
        let mut loops: Vec<_> = sketch.operators.iter().map(|it| it.in_loop).collect();
        loops.resize(outer(sketch.objects.len()), None);
        let writes = (sketch.operators.iter().enumerate())
            .flat_map(|(index, it)| it.writes.iter().map(move |&object| (object, index)));
        let writers = Table::group(sketch.objects.len(), writes);

        let mut pairs = Vec::new();
        let mut link = |from, to, values| pairs.push((from, Edge { to, values }));
        let mut written_in = std::collections::HashSet::new();
        for operator in &sketch.operators {
            written_in
                .extend((operator.writes.iter()).filter_map(|&o| Some((o, operator.in_loop?))));
        }
        for (index, operator) in sketch.operators.iter().enumerate() {
            for &object in &operator.reads {
                if (operator.in_loop).is_some_and(|it| written_in.contains(&(object, it))) {
                    loops[inner(object)] = operator.in_loop;
                    link(inner(object), index, 0);
                } else {
                    link(outer(object), index, 0);
                }
            }
        }
        let mut entries = Vec::new();
        for (object, facts) in sketch.objects.iter().enumerate() {
            let (own, writers) = (loops[inner(object)], writers.of(object));
            let outside = writers.iter().filter(|&&writer| loops[writer] != own);
            let first = u32::from(facts.has_first_value) + outside.count() as u32;
            entries.extend((own.is_some() && first > 0).then_some(inner(object)));
            for &writer in writers {
                link(writer, outer(object), 0);
                if own.is_some() {
                    let values = if loops[writer] == own { first } else { 0 };
                    link(writer, inner(object), values);
                }
            }
        }

        let leaving = (pairs.iter().enumerate()).map(|(index, &(from, _))| (from, index));
        let mut dependences = Self {
            operators,
            leaving: Table::group(loops.len(), leaving),
            edges: pairs.iter().map(|&(_, edge)| edge).collect(),
            loops,
            order: Vec::new(),
        };
        dependences.sort(entries);
        dependences
    }

    /// Orders the vertices. A cycle that starts empty, as one inside another does, gets one value on its way back.
    fn sort(&mut self, entries: Vec<usize>) {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            Open,
            Closed,
        }
        let (mut marks, mut path) = (vec![Mark::New; self.loops.len()], Vec::new());
        for root in entries.into_iter().chain((0..self.loops.len()).rev()) {
            if marks[root] == Mark::New {
                path.push((root, 0));
            }
            while let Some((vertex, nth)) = path.pop() {
                let Some(&index) = self.leaving.of(vertex).get(nth) else {
                    marks[vertex] = Mark::Closed;
                    self.order.push(vertex);
                    continue;
                };
                marks[vertex] = Mark::Open;
                path.push((vertex, nth + 1));
                let edge = &mut self.edges[index];
                match (edge.values, marks[edge.to]) {
                    (0, Mark::New) => path.push((edge.to, 0)),
                    (0, Mark::Open) => edge.values = 1,
                    _ => {}
                }
            }
        }
        self.order.reverse();
    }

    pub(super) fn leaving(&self, vertex: usize) -> impl Iterator<Item = Edge> {
        (self.leaving.of(vertex).iter()).map(|&index| self.edges[index])
    }

    /// The vertices that need the same item from this one.
    pub(super) fn followers(&self, vertex: usize) -> impl Iterator<Item = usize> {
        (self.leaving(vertex)).filter_map(|edge| (edge.values == 0).then_some(edge.to))
    }

    /// The object that a vertex stands for, unless it is an operator.
    pub(super) fn object(&self, vertex: usize) -> Option<usize> {
        Some(vertex.checked_sub(self.operators)? / 2)
    }

    /// For each operator, the most that an item passes before it.
    pub(crate) fn levels(&self) -> Vec<u32> {
        let mut levels = vec![0; self.loops.len()];
        for &vertex in &self.order {
            let next = levels[vertex] + u32::from(vertex < self.operators);
            (self.followers(vertex)).for_each(|to| levels[to] = levels[to].max(next));
        }
        levels.truncate(self.operators);
        levels
    }

    /// The operators that read what this one writes.
    pub(crate) fn readers(&self, operator: usize) -> impl Iterator<Item = usize> {
        (self.leaving(operator)).flat_map(|edge| self.leaving(edge.to).map(|edge| edge.to))
    }
}
