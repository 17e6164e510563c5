//! A graph as a list of steps over fixed places.

use std::alloc::Layout;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use super::frame::Memory;
use super::order::Dependencies;
use super::planner;
use crate::graph::check::Checked;
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::operator::kernel::Kernel;
use crate::operator::value::ValueType;

/// Where a value is: bytes from the start of its frame.
pub(super) type Place = u32;

/// A bit in a frame that says whether a value has been written, or is still there: 64 times the
/// number of its word, plus its own. No two steps that can overlap write one word.
pub(super) type Flag = u32;

/// The plans of a graph, which comes first, and of all that it calls.
pub(crate) struct Plans {
    pub(super) graphs: Vec<Plan>,
    /// The most ports that any step has.
    pub(super) width: usize,
    /// The frame of an earlier run.
    pub(super) spare: Mutex<Option<Memory>>,
    /// Whether the latest run's steps were so costly that the next should spread from its start.
    pub(super) was_costly: AtomicBool,
}

pub(super) struct Plan {
    pub(super) checked: Arc<[Checked]>,
    pub(super) index: usize,
    /// The most ports that a step has.
    pub(super) width: usize,
    pub(super) steps: Vec<Step>,
    /// By step, the node that it fires. For a drop it is the node that it was put behind, or `NONE`.
    pub(super) nodes: Vec<u32>,
    pub(super) actions: Vec<Action>,
    /// For each step in turn, its inputs and then its outputs.
    pub(super) ports: Vec<Place>,
    pub(super) chores: Vec<Chores>,
    /// The lists that `chores` refers to.
    pub(super) words: Vec<u32>,
    pub(super) marks: Vec<Mark>,
    /// By object. With several writers, it is that of the latest in the order.
    pub(super) slots: Vec<Slot>,
    /// The values that need dropping.
    pub(super) owned: Vec<Owned>,
    pub(super) parameters: Vec<Parameter>,
    /// Literals of which each run makes its own.
    pub(super) remade: Vec<ObjectId>,
    pub(super) results: Vec<Returned>,
    pub(super) layout: Layout,
    pub(super) first_flag: Place,
    pub(super) flag_words: u32,
    pub(super) dependencies: OnceLock<Dependencies>,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) action: u32,
    pub(super) first_port: u32,
    pub(super) width: u32,
    /// It starves unless this is set, or `NONE`.
    pub(super) needs: Flag,
    /// If so, all the steps up to this one starve too.
    pub(super) starves_until: u32,
    /// The first flag of the word that says which outputs it wrote, or `NONE`.
    pub(super) reports: Flag,
    /// An index of [`Plan::chores`], or `NONE`.
    pub(super) chores: u32,
}

pub(super) const NONE: u32 = u32::MAX;

pub(super) enum Action {
    /// The plan's draft keeps the kernel alive.
    Fire(&'static dyn Kernel),
    /// The index of the callee's plan.
    Call(usize),
    /// An index of [`Plan::owned`]: a value that all have read.
    Drop(usize),
}

/// What only some steps have to do.
#[derive(Clone, Copy)]
pub(super) struct Chores {
    /// It also starves unless all these flags are set.
    pub(super) needs: Span,
    /// The ports whose places hold only a pointer to the value.
    pub(super) lent: Span,
    /// The flags of the values that it takes.
    pub(super) takes: Span,
    pub(super) marks: Span,
}

#[derive(Clone, Copy)]
pub(super) struct Span(pub(super) u32, pub(super) u32);

/// A flag that is set if the output of this index was written, or in any case for `NONE`.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) output: u32,
    pub(super) flag: Flag,
}

/// Where an object's value is.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) place: Place,
    /// Says whether it was written, or `NONE` if it always is.
    pub(super) written: Flag,
    /// An index of [`Plan::owned`], or `NONE` if there is nothing to drop, or `LENT`.
    pub(super) owned: u32,
}

/// The place holds a pointer to a value that outlives the frame.
pub(super) const LENT: u32 = NONE - 1;

#[derive(Clone, Copy)]
pub(super) struct Owned {
    pub(super) object: ObjectId,
    pub(super) place: Place,
    pub(super) full: Flag,
}

pub(super) struct Parameter {
    pub(super) ty: ValueType,
    pub(super) slot: Slot,
}

pub(super) struct Returned {
    pub(super) ty: ValueType,
    /// One for each writer, the latest first.
    pub(super) slots: Vec<Slot>,
}

impl Plans {
    /// `None` if some graph of the program needs the general scheduler.
    pub(crate) fn new(checked: &Arc<[Checked]>) -> Option<Self> {
        let graphs: Vec<_> = (0..checked.len())
            .map(|index| planner::plan(checked, index))
            .collect::<Option<_>>()?;
        Some(Self {
            width: graphs.iter().map(|plan| plan.width).max().unwrap_or(0),
            graphs,
            spare: Mutex::new(None),
            was_costly: AtomicBool::new(false),
        })
    }
}

impl Plan {
    pub(super) fn graph(&self) -> &Checked {
        &self.checked[self.index]
    }

    pub(super) fn draft(&self) -> &Draft {
        &self.graph().draft
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.steps.len() as u32
    }

    /// The node that a step fires or calls.
    pub(super) fn node(&self, step: u32) -> NodeId {
        NodeId(self.nodes[step as usize])
    }

    #[inline]
    pub(super) fn places(&self, step: &Step) -> &[Place] {
        let first = step.first_port as usize;
        // SAFETY: a plan is asked only about its own steps, whose ports it has.
        unsafe { self.ports.get_unchecked(first..first + step.width as usize) }
    }

    #[inline]
    pub(super) fn action(&self, step: &Step) -> &Action {
        // SAFETY: as above.
        unsafe { self.actions.get_unchecked(step.action as usize) }
    }

    #[inline]
    pub(super) fn chores(&self, step: &Step) -> Option<&Chores> {
        (step.chores != NONE).then(|| &self.chores[step.chores as usize])
    }

    /// Worked out on first use, which a run of cheap steps never makes.
    pub(super) fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::new(self))
    }
}

impl Span {
    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.0 == self.1
    }

    #[inline]
    pub(super) fn of<T>(self, list: &[T]) -> &[T] {
        if self.is_empty() {
            return &[];
        }
        &list[self.0 as usize..self.1 as usize]
    }
}
