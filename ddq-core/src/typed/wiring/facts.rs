//! The once and ownership rules, applied to a [`Shape`] at compile time.
//!
//! Only what is certain becomes an error. What a graph from another macro call or a family does to
//! an object is not known here, so such objects are left to the planner.

use super::shape::{Initial, Operator, Place, Role, Shape};
use crate::graph::rules::{self, Cadence, Feed, Uses};
use crate::operator::signature::{Access, Signature};

/// What the rules say about each operator and object of a shape.
pub struct Facts<const OPERATORS: usize, const OBJECTS: usize> {
    pub(super) shape: &'static Shape,
    /// `None` where it is not certain.
    pub(super) cadences: [Option<Cadence>; OPERATORS],
    objects: [Object; OBJECTS],
}

#[derive(Clone, Copy)]
struct Object {
    writers: usize,
    /// Whether `uses.constant` can be relied on.
    certain: bool,
    uses: Uses,
}

impl<const OPERATORS: usize, const OBJECTS: usize> Facts<OPERATORS, OBJECTS> {
    pub const fn new(shape: &'static Shape) -> Self {
        let object = Object {
            writers: 0,
            certain: true,
            uses: Uses {
                takers: 0,
                taker_repeats: false,
                taker_borrows: false,
                constant: false,
                lent: false,
                changes: false,
                shared: false,
            },
        };
        let mut facts = Self {
            shape,
            cadences: [None; OPERATORS],
            objects: [object; OBJECTS],
        };
        facts.count_writers();
        facts.describe_objects();
        facts.mark_shares();
        while facts.spread_constants() {}
        facts.count_takers();
        facts
    }

    /// Why an object's type must be `Copy`, as the parameter of a [`Verdict`](super::Verdict).
    pub const fn refusal(&self, object: usize) -> u8 {
        super::verdict::number(rules::ownership(self.objects[object].uses))
    }

    /// One bit for each of `operators` that is worth compiling, because it may fire again.
    /// It is 0 unless there are two.
    pub const fn region(&self, operators: &[usize]) -> u32 {
        let (mut index, mut members) = (0, 0u32);
        while index < operators.len() {
            let operator = operators[index];
            let once = matches!(self.cadences[operator], Some(cadence) if cadence.is_once());
            // Compiled code passes only the ports that are written, so not the optional ones.
            if !once
                && matches!(self.shape.operators[operator].basic(), Some(it) if it.optional_inputs == 0)
            {
                members |= 1 << index;
            }
            index += 1;
        }
        if members.count_ones() > 1 { members } else { 0 }
    }

    const fn count_writers(&mut self) {
        let mut operators = self.shape.operators;
        while let [operator, rest @ ..] = operators {
            let (signature, mut ports) = (operator.basic(), operator.ports);
            while let [port, rest @ ..] = ports {
                let object = &mut self.objects[port.0];
                object.certain &= signature.is_some() && !operator.in_loop;
                if let Place::Output(_) | Place::Error = port.1.place(signature) {
                    object.writers += 1;
                }
                ports = rest;
            }
            operators = rest;
        }
    }

    const fn describe_objects(&mut self) {
        let mut index = 0;
        while index < OBJECTS {
            let (written, object) = (&self.shape.objects[index], &mut self.objects[index]);
            let (consumable, first) = (written.consumable, written.first());
            object.certain &= written.member.is_none();
            object.uses.constant = rules::is_constant(consumable, first, object.writers, false);
            object.uses.lent = matches!(written.role, Role::Parameter { borrowed: true })
                || matches!(written.value, Some(Initial::Rust(_)));
            object.uses.changes = object.writers > 0
                || matches!(consumable, Some(true))
                || matches!(written.role, Role::Result);
            index += 1;
        }
    }

    const fn mark_shares(&mut self) {
        let mut scopes = self.shape.scopes;
        while let [scope, rest @ ..] = scopes {
            let mut shares = scope.shares;
            while let [[a, b], rest @ ..] = shares {
                self.objects[*a].uses.shared = true;
                self.objects[*b].uses.shared = true;
                shares = rest;
            }
            scopes = rest;
        }
    }

    /// One round towards the fixed point. Returns whether anything changed.
    const fn spread_constants(&mut self) -> bool {
        let (mut index, mut changed) = (0, false);
        while index < OPERATORS {
            let operator = &self.shape.operators[index];
            if let Some(signature) = operator.basic() {
                let cadence = match self.feed(operator) {
                    Some(feed) => Some(rules::cadence(signature, operator.repetition, feed)),
                    None => None,
                };
                self.cadences[index] = cadence;
                changed |= self.spread_to_outputs(operator, signature, cadence);
            }
            index += 1;
        }
        changed
    }

    /// What an operator's inputs are, if that is certain.
    const fn feed(&self, operator: &Operator) -> Option<Feed> {
        let (mut ports, mut feed, mut certain) = (operator.ports, Feed::Nothing, true);
        while let [port, rest @ ..] = ports {
            if let Place::Input(_) | Place::After = port.1.place(operator.basic()) {
                let object = &self.objects[port.0];
                if object.certain {
                    feed = feed.with(object.uses.constant, self.shape.objects[port.0].first());
                }
                certain &= object.certain;
            }
            ports = rest;
        }
        if certain || matches!(feed, Feed::Stream) {
            Some(feed)
        } else {
            None
        }
    }

    const fn spread_to_outputs(
        &mut self,
        operator: &Operator,
        signature: &Signature,
        cadence: Option<Cadence>,
    ) -> bool {
        let (mut ports, mut changed) = (operator.ports, false);
        while let [port, rest @ ..] = ports {
            if let Place::Output(_) | Place::Error = port.1.place(Some(signature)) {
                let (written, object) = (&self.shape.objects[port.0], &mut self.objects[port.0]);
                if let Some(cadence) = cadence {
                    let (first, once) = (written.first(), cadence.writes_once(signature));
                    let constant =
                        rules::is_constant(written.consumable, first, object.writers, once);
                    changed |= constant && !object.uses.constant;
                    object.uses.constant |= constant;
                } else {
                    changed |= object.certain;
                    object.certain = false;
                }
            }
            ports = rest;
        }
        changed
    }

    const fn count_takers(&mut self) {
        let mut index = 0;
        while index < OPERATORS {
            let operator = &self.shape.operators[index];
            let repeats = match (operator.basic(), self.cadences[index]) {
                (Some(signature), Some(cadence)) => {
                    let on_constants = !matches!(self.feed(operator), Some(Feed::Stream));
                    rules::takes_again(signature, operator.repetition, cadence, on_constants)
                }
                _ => false,
            };
            let mut ports = operator.ports;
            while let [port, rest @ ..] = ports {
                let object = &mut self.objects[port.0];
                if matches!(operator.access(port), Some(Access::Take))
                    && self.shape.objects[port.0].member.is_none()
                {
                    object.uses.takers += 1;
                    object.uses.taker_repeats |= repeats && object.certain;
                    object.uses.taker_borrows |= operator.borrows(port.0);
                }
                ports = rest;
            }
            index += 1;
        }
    }
}
