//! A graph in which everything fires once, as a list of steps over fixed places.

mod layout;
mod order;

use std::alloc::Layout;
use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use order::Dependencies;

use super::Claim;
use crate::graph::check::Checked;
use crate::graph::draft::{Draft, Holder, NodeId, ObjectId};
use crate::operator::kernel::Kernel;
use crate::operator::signature::Placement;
use crate::operator::value::ValueType;

/// Where a value is: bytes from the start of its frame.
pub(crate) type Place = u32;

/// A bit in a frame that says whether a value has been written, or is still there: 64 times the
/// number of its word, plus its own. No two steps that can overlap write one word.
pub(crate) type Flag = u32;

/// A frame starts with this many bytes for the runtime's own use.
pub(crate) const HEADER: usize = if cfg!(ddq_loom) { 256 } else { 80 };

/// A frame has room for this many words of flags, so that a small one needs no loop to clear them.
pub(crate) const FEW_WORDS: usize = 8;

pub(crate) struct Plan {
    pub(crate) checked: Arc<[Checked]>,
    pub(crate) index: usize,
    /// The most ports that a step has.
    pub(crate) width: usize,
    pub(crate) steps: Vec<Step>,
    /// By step, the node that it fires. For a drop it is the node that it was put behind, or `NONE`.
    pub(crate) nodes: Vec<u32>,
    pub(crate) actions: Vec<Action>,
    /// For each step in turn, its inputs and then its outputs.
    pub(crate) ports: Vec<Place>,
    pub(crate) chores: Vec<Chores>,
    /// The lists that `chores` refers to.
    pub(crate) words: Vec<u32>,
    pub(crate) marks: Vec<Mark>,
    /// By object. With several writers, it is that of the latest in the order.
    pub(crate) slots: Vec<Slot>,
    /// The values that need dropping.
    pub(crate) owned: Vec<Owned>,
    pub(crate) parameters: Vec<Parameter>,
    /// Literals of which each run makes its own.
    pub(crate) remade: Vec<ObjectId>,
    pub(crate) results: Vec<Returned>,
    pub(crate) layout: Layout,
    pub(crate) first_flag: Place,
    pub(crate) flag_words: u32,
    pub(crate) specials: Vec<Special>,
    dependencies: OnceLock<Dependencies>,
    /// The frame of an earlier run, which has its literals in place.
    pub(crate) spare: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) action: u32,
    pub(crate) first_port: u32,
    pub(crate) width: u32,
    /// It starves unless this is set, or `NONE`.
    pub(crate) needs: Flag,
    /// If so, all the steps up to this one starve too.
    pub(crate) starves_until: u32,
    /// The first flag of the word that says which outputs it wrote, or `NONE`.
    pub(crate) reports: Flag,
    /// An index of [`Plan::chores`], or `NONE`.
    pub(crate) chores: u32,
}

pub(crate) const NONE: u32 = u32::MAX;

pub(crate) enum Action {
    /// The plan's draft keeps the kernel alive.
    Fire(&'static dyn Kernel),
    /// The index of the callee's plan.
    Call(usize),
    /// An index of [`Plan::owned`]: a value that all have read.
    Drop(usize),
    /// An index of [`Plan::specials`].
    Special(usize),
}

/// A step that needs more than its ports.
pub(crate) struct Special {
    pub(crate) callee: Callee,
    pub(crate) placement: Placement,
    pub(crate) claims: Vec<Claim>,
    pub(crate) state: Option<Slot>,
    /// The outputs that must have a value beforehand, with their indices.
    pub(crate) reused: Vec<(usize, Slot)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Kernel(&'static dyn Kernel),
    /// The index of a graph that is no list of steps.
    Graph(usize),
}

/// What only some steps have to do.
#[derive(Clone, Copy)]
pub(crate) struct Chores {
    /// It also starves unless all these flags are set.
    pub(crate) needs: Span,
    /// The ports whose places hold only a pointer to the value.
    pub(crate) lent: Span,
    /// The flags of the values that it takes.
    pub(crate) takes: Span,
    pub(crate) marks: Span,
}

#[derive(Clone, Copy)]
pub(crate) struct Span(pub(crate) u32, pub(crate) u32);

/// A flag that is set if the output of this index was written, or in any case for `NONE`.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) output: u32,
    pub(crate) flag: Flag,
}

/// Where an object's value is.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) place: Place,
    /// Says whether it was written, or `NONE` if it always is.
    pub(crate) written: Flag,
    /// An index of [`Plan::owned`], or `NONE` if there is nothing to drop, or `LENT`.
    pub(crate) owned: u32,
}

/// The place holds a pointer to a value that outlives the frame.
pub(crate) const LENT: u32 = NONE - 1;

#[derive(Clone, Copy)]
pub(crate) struct Owned {
    pub(crate) holder: Holder,
    pub(crate) drop: unsafe fn(*mut u8),
    pub(crate) place: Place,
    pub(crate) full: Flag,
}

pub(crate) struct Parameter {
    pub(crate) ty: ValueType,
    pub(crate) slot: Slot,
}

pub(crate) struct Returned {
    pub(crate) ty: ValueType,
    /// One for each writer, the latest first.
    pub(crate) slots: Vec<Slot>,
}

impl Plan {
    pub(crate) fn graph(&self) -> &Checked {
        &self.checked[self.index]
    }

    pub(crate) fn draft(&self) -> &Draft {
        &self.graph().draft
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.steps.len() as u32
    }

    /// The node that a step fires or calls.
    pub(crate) fn node(&self, step: u32) -> NodeId {
        NodeId(self.nodes[step as usize])
    }

    #[inline]
    pub(crate) fn places(&self, step: &Step) -> &[Place] {
        let first = step.first_port as usize;
        // SAFETY: a plan is asked only about its own steps, whose ports it has.
        unsafe { self.ports.get_unchecked(first..first + step.width as usize) }
    }

    #[inline]
    pub(crate) fn action(&self, step: &Step) -> &Action {
        // SAFETY: as above.
        unsafe { self.actions.get_unchecked(step.action as usize) }
    }

    #[inline]
    pub(crate) fn chores(&self, step: &Step) -> Option<&Chores> {
        (step.chores != NONE).then(|| &self.chores[step.chores as usize])
    }

    /// Worked out on first use, which a run of cheap steps never makes.
    pub(crate) fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::new(self))
    }
}

impl Span {
    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == self.1
    }

    #[inline]
    pub(crate) fn of<T>(self, list: &[T]) -> &[T] {
        if self.is_empty() {
            return &[];
        }
        &list[self.0 as usize..self.1 as usize]
    }
}
