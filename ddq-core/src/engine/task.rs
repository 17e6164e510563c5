//! Some firings of one operator, with all that they need to run away from their frame.

use std::sync::Arc;

use super::cells::{CellId, Cells};
use super::frame::Frame;
use crate::graph::draft::NodeId;
use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Fill;
use crate::plan::{Node, Plan};

pub(super) struct Task {
    /// Where it returns to. `None` while it is there, and for the call that is the whole run.
    pub(super) frame: Option<Arc<Frame>>,
    pub(super) plan: usize,
    pub(super) node: NodeId,
    /// Its place among its node's tasks.
    pub(super) number: u32,
    /// The depth of its frame.
    pub(super) depth: u32,
    /// It is the node's last emission.
    pub(super) emits: bool,
    /// It holds the resources that it claims.
    pub(super) admitted: bool,
    /// Its operator blocks, but has said that the firing after this one will not.
    pub(super) prompt: bool,
    /// In a recorded run, when it was handed out.
    pub(super) queued: Option<u64>,
    pub(super) state: *mut u8,
    /// What completes it, if it is back from a trip.
    pub(super) arrival: Option<super::Arrival>,
    /// It is a guess, or a firing that a guess has done already.
    pub(super) guess: bool,
    pub(super) adopted: bool,
    /// Why its last firing failed, if that does not end the run at once.
    pub(super) cause: Option<Cause>,
    /// How many firings it has ports for.
    pub(super) count: usize,
    /// For each firing, its inputs and then its outputs.
    pub(super) ports: Vec<*mut u8>,
    cells: Vec<Option<CellId>>,
    /// One for each firing that took place.
    pub(super) outcomes: Vec<Outcome>,
}

// SAFETY: its pointers are to states and values that are `Send`, and `Sync` where they are borrowed.
// The firing rules keep everyone else away from those that it changes.
unsafe impl Send for Task {}

impl Default for Task {
    fn default() -> Self {
        Self {
            frame: None,
            plan: 0,
            node: NodeId(0),
            number: 0,
            depth: 0,
            emits: false,
            admitted: false,
            prompt: false,
            guess: false,
            adopted: false,
            cause: None,
            queued: None,
            state: std::ptr::null_mut(),
            arrival: None,
            count: 0,
            ports: Vec::new(),
            cells: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}

impl Task {
    #[inline]
    pub(super) fn begin(
        &mut self,
        plan: usize,
        node: NodeId,
        number: u32,
        state: *mut u8,
        emits: bool,
    ) {
        (self.plan, self.node, self.number, self.state, self.emits) =
            (plan, node, number, state, emits);
        (self.count, self.admitted, self.guess, self.adopted) = (0, false, false, false);
        self.queued = None;
        self.prompt = false;
        self.ports.clear();
        self.cells.clear();
        self.outcomes.clear();
    }

    #[inline]
    pub(super) fn make_room(&mut self, ports: usize) {
        self.ports.resize(ports, std::ptr::null_mut());
        self.cells.resize(ports, None);
    }

    #[inline]
    pub(super) fn set_port(&mut self, index: usize, cell: CellId, cells: &Cells) {
        (self.ports[index], self.cells[index]) = (cells.place(cell), Some(cell));
    }

    /// The cell of one port in each firing.
    #[inline]
    pub(super) fn column(&self, node: &Node, port: usize) -> impl Iterator<Item = Option<CellId>> {
        let width = node.inputs as usize + node.writes().len();
        (0..self.count).map(move |firing| self.cells[firing * width + port])
    }

    /// Fires until all is done, a generator runs out or the run ends. Returns whether a firing failed.
    #[inline]
    pub(super) fn fire(&mut self, node: &Node, context: &mut Context) -> bool {
        if self.arrival.is_some() {
            return self.complete_trip(context);
        }
        let kernel = node.kernel().expect("a call is not fired here");
        let width = node.inputs as usize + node.writes().len();
        for firing in 0..self.count {
            if context.is_ending() {
                break;
            }
            let ports = &self.ports[firing * width..][..width];
            // SAFETY: the frame has set up these ports as the signature asks, and leaves them and
            // the state alone until this task is back.
            let outcome = context.guard(|context| unsafe {
                match self.emits {
                    true => kernel.emit(self.state, ports, context),
                    false => kernel.fire(self.state, ports, context),
                }
            });
            self.outcomes.push(outcome);
            if outcome.failed() {
                return true;
            }
            if node.signature.generator && !outcome.kept() {
                break;
            }
        }
        false
    }

    #[inline(never)]
    fn complete_trip(&mut self, context: &mut Context) -> bool {
        let arrival = self.arrival.take().expect("it is back from a trip");
        let outcome = arrival(self.state, &self.ports, context);
        self.outcomes.extend(outcome);
        outcome.is_some_and(Outcome::failed)
    }

    /// The cells of each firing, and its outcome if it took place.
    #[inline]
    pub(super) fn firings(
        &self,
        node: &Node,
    ) -> impl Iterator<Item = (&[Option<CellId>], Option<Outcome>)> {
        let width = node.inputs as usize + node.writes().len();
        (0..self.count).map(move |firing| {
            (
                &self.cells[firing * width..][..width],
                self.outcomes.get(firing).copied(),
            )
        })
    }

    /// Marks the cells that the firings emptied and filled.
    #[inline]
    pub(super) fn account(&self, plan: &Plan, cells: &mut Cells) {
        let node = plan.node(self.node);
        let inputs = node.inputs as usize;
        for (port, _) in plan
            .reads_of(self.node)
            .iter()
            .enumerate()
            .filter(|(_, read)| read.moves)
        {
            let taken = self.column(node, port).take(self.outcomes.len());
            taken.flatten().for_each(|cell| cells.mark_empty(cell));
        }
        for (port, write) in plan.writes_of(self.node).iter().enumerate() {
            for (cell, outcome) in self.column(node, inputs + port).zip(&self.outcomes) {
                let filled = if write.fill == Fill::InPlace {
                    !self.emits
                } else {
                    outcome.wrote(port)
                };
                if let (true, Some(cell)) = (filled, cell) {
                    // SAFETY: a kernel writes each output that it does not skip, and moves an
                    // in-place value to its output before anything else.
                    unsafe { cells.mark_full(cell) };
                }
            }
        }
    }
}
