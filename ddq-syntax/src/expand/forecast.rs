//! Refuses a script that is too large before its loops are unrolled.
//!
//! Sizes pass from file to file by unification, so only an expansion can find them. A rehearsal is
//! one with the loops kept symbolic, as a macro's are; its terms are then multiplied by the turns.
//! What it cannot know counts as nothing, and is left to the budget of the real expansion.

use super::family::length;
use super::{Expander, Instance, Shared, Stop};
use crate::flat::{Expr, Index, Loop, LoopId};
use crate::library::{Library, Target, Unit};
use crate::nodes::{NodeId, Scope};
use crate::{Report, Span, limits};

/// The terms of included files that a rehearsal expands. Later files are only estimated.
const ALLOWANCE: u64 = limits::TERMS / 100;
/// Loops are followed this deep, across files, since each takes stack.
const DEPTH: u32 = 64;

/// What a rehearsal has counted.
pub(super) struct Rehearsal {
    allowance: u64,
    /// What is outside every loop, then the body of each loop.
    bodies: Vec<Body>,
}

#[derive(Default)]
struct Body {
    /// Of one turn, without its runs and inner loops.
    terms: u64,
    /// The place of the last of those.
    last: Option<Span>,
    runs: Vec<Run>,
    loops: Vec<(LoopId, Span)>,
}

struct Run {
    indices: Vec<Index>,
    /// Of each member.
    weight: u64,
    span: Span,
}

impl Rehearsal {
    fn body(&mut self, scope: Scope) -> &mut Body {
        &mut self.bodies[scope.id.map_or(0, |id| id.index() + 1)]
    }

    pub fn count(&mut self, scope: Scope, terms: u64, span: Span) {
        let body = self.body(scope);
        (body.terms, body.last) = (body.terms.saturating_add(terms), Some(span));
    }

    pub fn add_run(&mut self, scope: Scope, indices: Vec<Index>, weight: u64, span: Span) {
        self.body(scope).runs.push(Run {
            indices,
            weight,
            span,
        });
    }

    pub fn add_loop(&mut self, outer: Scope, id: LoopId, span: Span) {
        // A turn counts as one term, so that even an empty loop has an end.
        self.bodies.push(Body {
            terms: 1,
            ..Body::default()
        });
        if outer.depth < DEPTH {
            self.body(outer).loops.push((id, span));
        }
    }
}

impl<'a> Expander<'a, '_> {
    /// Counts an included file without expanding it, if this is a rehearsal that has done enough.
    pub(super) fn estimate(
        &mut self,
        instance: Instance<'a>,
        loader: NodeId,
    ) -> Result<bool, Stop> {
        let Some(Rehearsal { allowance, .. }) = &mut self.rehearsal else {
            return Ok(false);
        };
        if let Some(left) = allowance.checked_sub(instance.unit.file.terms) {
            *allowance = left;
            return Ok(false);
        }
        self.enter(instance);
        self.spend(instance.unit.terms, self.out.nodes.span(loader))?;
        Ok(true)
    }
}

/// The place at which the script's graphs and types are sure to pass [`limits::TERMS`], if any.
pub(crate) fn forecast(library: &Library, arguments: &[(String, String)]) -> Result<(), Span> {
    let mut report = Report::default();
    let mut shared = Shared::new(library, false, &mut report);
    let (mut left, mut allowance) = (limits::TERMS, ALLOWANCE);
    for unit in outermost_units(library) {
        let Unit { file, terms, .. } = &library.units[unit];
        if is_plain(&library.units[unit]) {
            // Only the main file may define nothing, and the parser has held it to the limit.
            if let Some(span) = file.newop.or(file.newtype).filter(|_| *terms > left) {
                return Err(span);
            }
            left = left.saturating_sub(*terms);
            continue;
        }
        let mut expander = Expander::new(&mut shared, unit);
        let bodies = vec![Body::default()];
        expander.rehearsal = Some(Rehearsal { allowance, bodies });
        // The real expansion reports any fault. What came before it has been counted.
        let _ = expander.files(if unit == 0 { arguments } else { &[] });
        let loops = &expander.out.loops;
        let rehearsal = expander.rehearsal.expect("it was set above");
        let mut multiplier = Multiplier {
            loops,
            bodies: &rehearsal.bodies,
            counters: vec![None; loops.len()],
            left,
        };
        let outside = &rehearsal.bodies[0];
        if let Some(span) = outside.last {
            multiplier.body(outside, span)?;
        }
        (left, allowance) = (multiplier.left, rehearsal.allowance);
    }
    Ok(())
}

/// The main file, and those of callees and types.
fn outermost_units(library: &Library) -> Vec<usize> {
    let targets = library.units.iter().flat_map(|unit| &unit.targets);
    let callees = targets.filter_map(|target| match target {
        Target::Call(unit) => Some(*unit),
        _ => None,
    });
    let types = library.types.iter().filter_map(|site| site.unit);
    let mut units: Vec<usize> = callees.chain(types).chain([0]).collect();
    units.sort_unstable();
    units.dedup();
    units
}

/// Whether it expands to just what it says.
fn is_plain(unit: &Unit) -> bool {
    !unit.file.repeats
        && !unit
            .targets
            .iter()
            .any(|it| matches!(it, Target::Expand(_)))
}

struct Multiplier<'a> {
    loops: &'a [Loop],
    bodies: &'a [Body],
    /// The variable of each open loop.
    counters: Vec<Option<Counter>>,
    /// The terms that may still be counted.
    left: u64,
}

#[derive(Clone, Copy)]
struct Counter {
    value: i64,
    /// Whether a size depends on it, so that the turns of its loop differ.
    is_read: bool,
}

impl Multiplier<'_> {
    fn take(&mut self, terms: u64, span: Span) -> Result<(), Span> {
        self.left = self.left.checked_sub(terms).ok_or(span)?;
        Ok(())
    }

    fn body(&mut self, body: &Body, span: Span) -> Result<(), Span> {
        self.take(body.terms, span)?;
        for run in &body.runs {
            let members = run.indices.iter().map(|index| match index {
                Index::At(_) => 1,
                Index::Range(start, end) => length(&self.range(start, end)),
            });
            let terms = members.fold(run.weight, u64::saturating_mul);
            self.take(terms, run.span)?;
        }
        (body.loops.iter()).try_for_each(|&(id, span)| self.turns(id.index(), span))
    }

    fn turns(&mut self, id: usize, span: Span) -> Result<(), Span> {
        let Loop { start, end, .. } = &self.loops[id];
        let mut turns = self.range(start, end);
        while let Some(value) = turns.next() {
            self.counters[id] = Some(Counter {
                value,
                is_read: false,
            });
            let before = self.left;
            self.body(&self.bodies[id + 1], span)?;
            if self.counters[id]
                .take()
                .is_some_and(|counter| !counter.is_read)
            {
                return self.take(length(&turns).saturating_mul(before - self.left), span);
            }
        }
        Ok(())
    }

    fn range(&mut self, start: &Expr, end: &Expr) -> std::ops::Range<i64> {
        let ends = self.evaluate(start).zip(self.evaluate(end));
        ends.map_or(0..0, |(start, end)| start..end)
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<i64> {
        match expr {
            Expr::Int(int) => Some(*int),
            Expr::Counter(id) => {
                let counter = self.counters[id.index()].as_mut()?;
                counter.is_read = true;
                Some(counter.value)
            }
            Expr::Binary(operation, operands) => {
                operation.apply(self.evaluate(&operands[0])?, self.evaluate(&operands[1])?)
            }
            Expr::Rust(_) => None,
        }
    }
}
