//! Steps that need more than their ports: a state, a value to reuse, resources, or a thread of
//! another kind. Calls of graphs that have queues are among them.

use std::mem::MaybeUninit;

use super::frame::{Block, Frame};
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::{Kernel, Outcome};
use crate::operator::signature::Placement;
use crate::plan::dag::{Callee, Special};
use crate::runtime::suspended::Suspended;
use crate::runtime::worker::Worker;

impl Special {
    /// Whether its firing holds no thread.
    pub(super) fn is_suspended(&self) -> bool {
        match self.callee {
            Callee::Kernel(kernel) => Suspended::is_needed(kernel, self.placement, false),
            Callee::Graph(_) => true,
        }
    }
}

/// Makes the state and the reused outputs of a step. Returns the state.
///
/// # Safety
/// It is that step's turn.
unsafe fn prepare(frame: Frame, special: &Special) -> Result<*mut u8, Cause> {
    let (plan, Callee::Kernel(kernel)) = (frame.plan(), special.callee) else {
        return Ok(std::ptr::null_mut());
    };
    // SAFETY: each place is empty room for what is made there.
    catch(|| unsafe {
        for &(output, slot) in &special.reused {
            kernel.prepare(output, frame.at(slot.place))?;
            frame.set_full(plan, slot, true);
        }
        let Some(slot) = special.state else {
            return Ok(std::ptr::null_mut());
        };
        kernel.init_state(frame.at(slot.place));
        frame.set_full(plan, slot, true);
        Ok(frame.at(slot.place))
    })?
}

/// Records what a step wrote, drops its state and gives back its resources.
///
/// # Safety
/// It has just fired with this outcome, or else the run is ending.
unsafe fn conclude(
    worker: &Worker,
    (frame, at): (Frame, u32),
    special: &Special,
    outcome: Option<Outcome>,
) {
    let plan = frame.plan();
    // SAFETY: the caller says so. Only this step uses its state.
    unsafe {
        match outcome {
            Some(outcome) => frame.publish(plan, &plan.steps[at as usize], outcome),
            None => frame.restore_inputs(plan, &plan.steps[at as usize]),
        }
        if let Some(owned) = special
            .state
            .and_then(|slot| plan.owned.get(slot.owned as usize))
        {
            (frame.clear(owned)).unwrap_or_else(|cause| worker.fail_to_drop(frame, owned, cause));
        }
    }
    worker.run.release(&special.claims);
}

/// Prepares a step and points its ports. With `None` the run is ending, and the step has ended.
///
/// # Safety
/// It is that step's turn, it does not starve, and it has its resources.
unsafe fn open(
    worker: &Worker,
    (frame, at): (Frame, u32),
    special: &Special,
) -> Option<(*mut u8, Vec<*mut u8>)> {
    // SAFETY: the caller says so.
    let state = (!worker.run.signal.is_ending()).then(|| unsafe { prepare(frame, special) });
    let Some(state) =
        state.and_then(|it| it.map_err(|cause| worker.fail(frame.site(at), cause)).ok())
    else {
        worker.run.release(&special.claims);
        return None;
    };
    let (plan, step) = (frame.plan(), &frame.plan().steps[at as usize]);
    let mut room = vec![MaybeUninit::uninit(); step.width as usize];
    // SAFETY: the caller says so, and there is room for each port.
    Some((
        state,
        unsafe { frame.connect(plan, step, &mut room) }.to_vec(),
    ))
}

/// Fires a step on this thread.
///
/// # Safety
/// It is that step's turn, it does not starve, and it has its resources.
pub(super) unsafe fn fire(
    worker: &mut Worker,
    (frame, at): (Frame, u32),
    special: &Special,
    kernel: &dyn Kernel,
) {
    // SAFETY: the caller says so.
    let Some((state, ports)) = (unsafe { open(worker, (frame, at), special) }) else {
        return;
    };
    let outcome = loop {
        // SAFETY: the ports are as its signature asks, and the state is its own.
        let outcome = worker.fire_step(frame, at, |it| unsafe { kernel.fire(state, &ports, it) });
        // A C function may ask to be called again.
        if outcome != Outcome::KEEP | Outcome::SKIP_ALL || worker.run.signal.is_ending() {
            break outcome;
        }
    };
    // SAFETY: it has just fired.
    unsafe { conclude(worker, (frame, at), special, Some(outcome)) }
}

/// Has the step that a block stands at fired wherever it must be, and then gives the block to `resume`.
///
/// # Safety
/// It is that step's turn, and it does not starve.
pub(super) unsafe fn send(
    worker: &mut Worker,
    block: Block,
    special: &'static Special,
    resume: fn(&mut Worker, Block),
) {
    let step = (block.frame, block.at);
    let start = move |worker: &mut Worker| {
        if let (false, Callee::Kernel(kernel)) = (special.is_suspended(), special.callee) {
            // SAFETY: the caller says so, and the job is done only once it has the resources.
            unsafe { fire(worker, step, special, kernel) };
            return resume(worker, block);
        }
        // SAFETY: as above.
        let Some((state, ports)) = (unsafe { open(worker, step, special) }) else {
            return resume(worker, block);
        };
        let firing = Suspended {
            site: Some(step.0.site(step.1)),
            depth: step.0.depth() + 1,
            state,
            ports,
            emits: false,
            then: Box::new(move |worker, outcome| {
                // SAFETY: that is what the outcome says.
                unsafe { conclude(worker, step, special, outcome) };
                resume(worker, block);
            }),
        };
        match special.callee {
            Callee::Graph(callee) => firing.call(worker, callee),
            Callee::Kernel(kernel) => firing.launch(worker.run, kernel),
        }
    };
    match (special.is_suspended(), &special.claims[..]) {
        (true, []) => start(worker),
        (true, claims) => (worker.run).post_with(claims, Placement::Pool, Box::new(start)),
        (false, claims) => (worker.run).post_with(claims, special.placement, Box::new(start)),
    }
}
