//! How a frame takes its arguments and gives back its results.

use super::cells::{CellId, Holder};
use super::frame::State;
use super::task::Task;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::Outcome;
use crate::plan::Plan;

impl State {
    /// Starts a graph on the arguments of `call`, which it takes over even if it then fails.
    pub(super) fn begin(&mut self, plan: &Plan, call: &Task) -> Result<(), (Holder, Cause)> {
        self.reset(plan);
        for (parameter, &argument) in plan.parameters.iter().zip(&call.ports) {
            let ty = &plan.object(parameter.object).ty;
            // SAFETY: the caller passes a value of this type. If the frame is to own it, then it is
            // `Copy` or the caller has given it up.
            unsafe {
                self.give_first_value(plan, parameter.object, argument, parameter.owned, |room| {
                    ty.copy_bytes(argument, room)
                })
            };
        }
        for object in plan.draft.object_ids() {
            if let Some(value) = plan.draft.value_of(object) {
                let facts = plan.object(object);
                // SAFETY: the value has this type and outlives the run. The ownership rule lets a
                // frame own it only if it is `Copy` or a literal.
                catch(|| unsafe {
                    self.give_first_value(plan, object, value.as_ptr(), facts.owns_value, |room| {
                        value.make(&facts.ty, room)
                    })
                })
                .map_err(|cause| (Holder::Object(object), cause))?;
            }
        }
        (plan.draft.node_ids()).try_for_each(|node| {
            self.make_state(plan, node)
                .map_err(|cause| (Holder::State(node), cause))
        })
    }

    /// # Safety
    /// `value` has the object's type and outlives the frame, and `make` writes such a value.
    unsafe fn give_first_value(
        &mut self,
        plan: &Plan,
        object: ObjectId,
        value: *const u8,
        owned: bool,
        make: impl FnOnce(*mut u8),
    ) {
        let cell = if owned {
            let cell = self.free_cell(plan, object);
            make(self.cells.place(cell));
            // SAFETY: `make` has just filled it.
            unsafe { self.cells.mark_full(cell) };
            cell
        } else {
            self.cells.lend(value, Holder::Object(object))
        };
        self.publish(plan, object, cell);
    }

    fn make_state(&mut self, plan: &Plan, node: NodeId) -> Result<(), Cause> {
        if let Some(kernel) = plan.node(node).kernel()
            && let Some(ty) = kernel.state_type()
        {
            let cell = self.cells.make(&ty, Holder::State(node));
            // SAFETY: the cell is empty room for the state, and is full if `init_state` returns.
            unsafe {
                catch(|| kernel.init_state(self.cells.place(cell)))?;
                self.cells.mark_full(cell);
            }
            self.nodes[node.index()].state = Some(cell);
        }
        Ok(())
    }

    /// The cell with a result's last value, unless it was never written or an operator took it.
    pub(super) fn last_value(&self, result: ObjectId) -> Option<CellId> {
        self.objects[result.index()]
            .latest
            .filter(|&cell| self.cells.is_full(cell))
    }

    /// Moves the results that have a value to the outputs of `call`.
    pub(super) fn return_results(&mut self, plan: &Plan, call: &Task) -> Outcome {
        let rooms = &call.ports[plan.parameters.len()..];
        let mut outcome = Outcome::OK;
        for (port, (&result, &room)) in plan.draft.results.iter().zip(rooms).enumerate() {
            let Some(cell) = self.last_value(result) else {
                outcome = outcome | Outcome::skip(port);
                continue;
            };
            let ty = &plan.object(result).ty;
            // SAFETY: the cell is full and the frame's own, and the caller gave room for this type.
            unsafe { ty.copy_bytes(self.cells.place(cell), room) };
            if !ty.copy {
                self.cells.mark_empty(cell);
            }
        }
        outcome
    }
}
