//! Firing operators past a branch whose condition is still being computed.
//!
//! A guess is one firing done early, on the values that its inputs are foreseen to get. It reads
//! and publishes nothing. If those values do come, the real firing takes over its outputs instead
//! of running. If they do not, or if it failed, it is dropped, and the graph goes on as written.

use super::cells::{CellId, Holder};
use super::frame::State;
use super::task::Task;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::discard;
use crate::operator::kernel::Outcome;
use crate::plan::Plan;

/// Each firing of a frame looks through its guesses, so there are never many.
const MOST_GUESSES: usize = 256;

pub(super) struct Guess {
    node: NodeId,
    /// A bit for each read whose value was foreseen and has not come yet.
    foreseen: u64,
    wrong: bool,
    /// `None` while it is being fired.
    task: Option<Box<Task>>,
}

/// What a node that is ready to fire should do about its guess.
pub(super) enum Verdict {
    Fire,
    Wait,
    Adopt(Box<Task>),
}

impl State {
    /// The output that a branch is expected to write, if it has been steady: all but one of the last eight times.
    fn predicted_port(&self, branch: NodeId) -> Option<usize> {
        match self.nodes[branch.index()].false_history.count_ones() {
            0..=1 => Some(0),
            7.. => Some(1),
            _ => None,
        }
    }

    /// The cell with the value that the next firing of an object's only writer is expected to write there.
    fn foresee(&self, plan: &Plan, object: ObjectId) -> Option<CellId> {
        let &[write] = plan.writers(object) else {
            return None;
        };
        let id = plan.writes[write as usize].node;
        let (writer, state) = (plan.node(id), &self.nodes[id.index()]);
        let port = write as usize - writer.writes().start;
        if state.ending.is_some() || state.running() > 0 {
            return None;
        }
        if writer.signature.selects {
            let (condition, value) = (writer.reads().start, writer.reads().start + 1);
            let open = self.reads[condition].cursor.is_none()
                && plan.object(plan.reads[value].object).storage.is_none();
            return self.reads[value]
                .cursor
                .filter(|_| open && self.predicted_port(id) == Some(port));
        }
        let guess = self
            .guesses
            .iter()
            .find(|guess| guess.node == id && !guess.wrong)?;
        let (cells, outcome) = guess.task.as_ref()?.firings(writer).next()?;
        cells[writer.inputs as usize + port]
            .filter(|_| outcome.is_some_and(|outcome| outcome.wrote(port)))
    }

    /// Starts a guess for a node, if each of its reads has a value or is foreseen to get one.
    pub(super) fn start_guess(&mut self, plan: &Plan, id: NodeId) -> Option<Box<Task>> {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let free =
            state.ending.is_none() && state.running() == 0 && !state.stalled && state.missing > 0;
        let value = |state: &Self, read: usize| {
            state.reads[read]
                .cursor
                .or_else(|| state.foresee(plan, plan.reads[read].object))
        };
        if !free
            || self.guesses.len() >= MOST_GUESSES
            || self.guesses.iter().any(|guess| guess.node == id)
            || node.reads().any(|read| value(self, read).is_none())
        {
            return None;
        }

        let mut task = self.spare_tasks.pop().unwrap_or_default();
        task.begin(self.plan, id, 0, std::ptr::null_mut(), false);
        (task.count, task.guess) = (1, true);
        let width = node.inputs as usize + node.writes().len();
        task.make_room(width);
        for port in 0..width {
            let cell = match port.checked_sub(node.inputs as usize) {
                None => value(self, node.reads().start + port)?,
                Some(output) => self.free_cell(plan, plan.writes_of(id)[output].object),
            };
            self.cells[cell].holds += 1;
            task.set_port(port, cell, &self.cells);
        }
        let foreseen = node
            .reads()
            .enumerate()
            .filter(|&(_, read)| self.reads[read].cursor.is_none());
        self.guesses.push(Guess {
            node: id,
            foreseen: foreseen.fold(0, |bits, (port, _)| bits | 1 << port),
            wrong: false,
            task: None,
        });
        self.running += 1;
        Some(task)
    }

    /// Takes back a guess that has been fired.
    pub(super) fn finish_guess(&mut self, plan: &Plan, mut task: Box<Task>) {
        let id = task.node;
        self.running -= 1;
        self.release_ports(plan, &task, ..plan.node(id).inputs as usize);
        let guess = self
            .guesses
            .iter_mut()
            .find(|guess| guess.node == id)
            .expect("a guess stays until it is back");
        guess.wrong |= task.cause.take().map(discard).is_some();
        guess.task = Some(task);
        self.leads.extend((!guess.wrong).then_some(id));
        self.wake(id);
        self.flush_wrong_guesses(plan);
    }

    /// Settles what was foreseen of a node's next firing, which has written as `outcome` says.
    /// Other values than were foreseen count as none.
    pub(super) fn settle_guesses(&mut self, plan: &Plan, writer: NodeId, outcome: Outcome) {
        self.mark_guesses(plan, writer, outcome);
        self.flush_wrong_guesses(plan);
    }

    /// Drops a retired node's guess, and those that counted on its next firing.
    pub(super) fn abandon_guesses(&mut self, plan: &Plan, node: NodeId) {
        self.guesses
            .iter_mut()
            .for_each(|guess| guess.wrong |= guess.node == node);
        self.settle_guesses(plan, node, Outcome::SKIP_ALL);
    }

    fn mark_guesses(&mut self, plan: &Plan, writer: NodeId, outcome: Outcome) {
        for guess in &mut self.guesses {
            for (bit, read) in plan.reads_of(guess.node).iter().enumerate() {
                let port = plan
                    .writes_of(writer)
                    .iter()
                    .position(|write| write.object == read.object);
                if let Some(port) = port.filter(|_| guess.foreseen >> bit & 1 == 1) {
                    guess.foreseen &= !(1 << bit);
                    guess.wrong |= !outcome.wrote(port);
                }
            }
        }
    }

    fn flush_wrong_guesses(&mut self, plan: &Plan) {
        while let Some(index) = self
            .guesses
            .iter()
            .position(|guess| guess.wrong && guess.task.is_some())
        {
            let Guess { node, task, .. } = self.guesses.swap_remove(index);
            self.mark_guesses(plan, node, Outcome::SKIP_ALL);
            task.into_iter()
                .for_each(|task| self.drop_guess(plan, task));
        }
    }

    /// For a node that may start.
    pub(super) fn verdict(&mut self, plan: &Plan, id: NodeId) -> Verdict {
        let Some(index) = self
            .guesses
            .iter()
            .position(|guess| guess.node == id && !guess.wrong)
        else {
            return Verdict::Fire;
        };
        let Some(task) = self.guesses[index].task.take() else {
            return Verdict::Wait;
        };
        self.guesses.swap_remove(index);
        // The firing that starts next writes to the guess's cells, which hold its outputs already.
        for (cells, _) in task.firings(plan.node(id)) {
            let outputs = &cells[plan.node(id).inputs as usize..];
            plan.node(id)
                .writes()
                .zip(outputs)
                .for_each(|(write, &cell)| self.writes[write].unfinished = cell);
        }
        Verdict::Adopt(task)
    }

    /// Lets go of a guess's outputs, which are dropped unless they have been published.
    pub(super) fn drop_guess(&mut self, plan: &Plan, task: Box<Task>) {
        self.release_ports(plan, &task, plan.node(task.node).inputs as usize..);
        self.spare_tasks.push(task);
    }

    fn release_ports(
        &mut self,
        plan: &Plan,
        task: &Task,
        ports: impl std::slice::SliceIndex<[Option<CellId>], Output = [Option<CellId>]>,
    ) {
        let (cells, _) = task
            .firings(plan.node(task.node))
            .next()
            .expect("a guess is one firing");
        for &cell in cells[ports].iter().flatten() {
            if let Holder::Object(object) = self.cells[cell].holder {
                self.release(plan, object, cell);
            }
        }
    }
}
