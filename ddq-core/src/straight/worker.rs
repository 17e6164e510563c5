//! What a thread does for a run: one step after another, into calls and back out.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::crew::Next;
use super::desk::Owner;
use super::frame::{Frame, Memory};
use super::plan::{Action, Owned, Plan, Plans};
use super::run::Run;
use super::strand::{Plea, Strand, Stretch};
use crate::base::sync::lock;
use crate::failure::{self, Holder};
use crate::operator::error::Cause;
use crate::operator::kernel::Context;
use crate::spare::SpareFrames;

/// A worker reads the clock about every so many nanoseconds, and at least every so many steps.
const BEAT: u64 = 10_000;
const LONGEST_STRIDE: u32 = 4096;

pub(super) struct Worker<'a> {
    run: &'a Arc<Run>,
    /// Looked at only while the worker holds a frame.
    plans: *const Plans,
    is_caller: bool,
    context: Context,
    spare: SpareFrames<Memory>,
    /// Steps between two beats, steps until the next, and the time of the last.
    stride: u32,
    fuel: u32,
    last_beat: u64,
}

type Desk<'a> = Owner<'a, Strand>;

impl<'a> Worker<'a> {
    /// Works until a search finds nothing, or the run is over. The desk holds a stretch.
    pub(super) fn serve(run: &'a Arc<Run>, mut desk: Desk, is_caller: bool) {
        // SAFETY: the stretch holds a frame.
        let (plans, _) = unsafe { run.lent() };
        let mut ports = Box::new_uninit_slice(plans.width);
        let mut worker = Self {
            run,
            plans,
            is_caller,
            context: Context::new(run.signal.clone()),
            spare: SpareFrames::default(),
            stride: 1,
            fuel: if run.pool.threads > 1 { 1 } else { u32::MAX },
            last_beat: 0,
        };
        while let Some(top) = &desk.top {
            if top.at < top.end && !run.signal.is_ending() {
                worker.advance(&mut desk, &mut ports);
            } else {
                worker.end_stretch(&mut desk);
            }
        }
    }

    #[inline]
    fn plans<'p>(&self) -> &'p Plans {
        // SAFETY: each caller holds a frame, and does not look at the plans once it has let that go.
        unsafe { &*self.plans }
    }

    /// Runs steps, into calls and back out, until a shared stretch or the run ends or the strand
    /// may have changed. It keeps its own copy of where the top stretch stands.
    #[inline(always)]
    fn advance(&mut self, desk: &mut Desk, room: &mut [MaybeUninit<*mut u8>]) {
        let Some(Stretch {
            mut frame,
            mut at,
            mut end,
            ..
        }) = desk.top
        else {
            return;
        };
        let (mut plan, signal) = (frame.plan(), &*self.run.signal);
        while !signal.is_ending() {
            if at >= end {
                let header = frame.header();
                let (None, Some(caller)) = (header.board.get(), header.caller.get()) else {
                    return;
                };
                self.return_to(desk, caller, frame, plan);
                (frame, plan, at, end) =
                    (caller.frame, caller.frame.plan(), caller.at + 1, caller.end);
                continue;
            }
            let step = &plan.steps[at as usize];
            // SAFETY: it is this step's turn, since the stretch stands at it.
            if let Some(next) = unsafe { frame.starves(plan, step, at) } {
                at = next.min(end);
                desk.stand_at(at);
                continue;
            }
            let knocked = match *plan.action(step) {
                Action::Fire(kernel) => {
                    // SAFETY: as above, and its ports have their values.
                    let ports = unsafe { frame.connect(plan, step, room) };
                    let (outcome, knocked) = desk.away(|| {
                        // SAFETY: the ports are as its signature asks, and it has no state.
                        (self.context).guard(|context| unsafe {
                            kernel.fire(std::ptr::null_mut(), ports, context)
                        })
                    });
                    // SAFETY: it has just fired.
                    unsafe { frame.publish(plan, step, outcome) };
                    if outcome.failed() {
                        self.fail(frame, at);
                    }
                    knocked
                }
                Action::Call(_) if frame.header().depth.get() >= self.run.call_depth => {
                    return self.refuse_call(frame, at);
                }
                Action::Call(callee) => {
                    // SAFETY: as above.
                    let ports = unsafe { frame.connect(plan, step, room) };
                    plan = &self.plans().graphs[callee];
                    frame = self.call(desk, (frame, at), plan, ports);
                    (at, end) = (0, plan.len());
                    continue;
                }
                Action::Drop(owned) => self.drop_spent(desk, frame, &plan.owned[owned]),
            };
            at += 1;
            desk.stand_at(at);
            self.fuel -= 1;
            if knocked || self.fuel == 0 {
                return self.beat(desk);
            }
        }
    }

    #[inline(never)]
    fn drop_spent(&mut self, desk: &mut Desk, frame: Frame, owned: &Owned) -> bool {
        // SAFETY: the step that drops a value comes after its writer and its readers.
        let (dropped, knocked) = desk.away(|| unsafe { frame.clear(owned) });
        dropped.unwrap_or_else(|cause| self.fail_to_drop(frame, owned, cause));
        knocked
    }

    /// Begins the call that the top stretch stands at.
    #[inline(always)]
    fn call(
        &mut self,
        desk: &mut Desk,
        (frame, at): (Frame, u32),
        plan: &Plan,
        ports: &[*mut u8],
    ) -> Frame {
        let spare = self.spare.take(plan.index);
        let memory = spare.unwrap_or_else(|| Memory::new(plan));
        let caller = desk.top.as_ref().map(|top| top.copy_standing_at(frame, at));
        // SAFETY: the call takes what the callee is given, and the rest stays until it has ended.
        let frame = unsafe { memory.begin(plan, ports, caller) };
        desk.top = Some(Stretch::new(frame, 0, plan.len()));
        desk.calls.push_back(frame);
        if !plan.remade.is_empty()
            // SAFETY: it has just begun.
            && let Err(error) = unsafe { frame.remake_literals() }
        {
            self.run.signal.end(error);
        }
        frame
    }

    /// Finds the stretch to go on with.
    #[inline(never)]
    fn end_stretch(&mut self, desk: &mut Desk) {
        let Some(Stretch { frame, .. }) = desk.top else {
            return;
        };
        if let Some(board) = frame.header().board.get()
            && !self.end_shared(desk, board)
        {
            return;
        }
        match frame.header().caller.get() {
            Some(caller) => self.return_to(desk, caller, frame, frame.plan()),
            None => {
                desk.top = None;
                self.end_run(frame);
            }
        }
    }

    /// Returns whether the frame is finished.
    #[inline]
    fn end_shared(&mut self, strand: &mut Strand, board: u32) -> bool {
        let stretch = strand.top.take().expect("a stretch is ending");
        let (next, summons) = (self.run.crew).end(board, stretch, || self.context.is_ending());
        self.run.obey(summons);
        strand.top = match next {
            Next::Run(stretch) => Some(stretch),
            Next::Search => self.run.search(self.is_caller),
            Next::EndFrame => return true,
        };
        false
    }

    /// Ends a finished frame, and goes on behind its call.
    #[inline(always)]
    fn return_to(&mut self, desk: &mut Desk, caller: Stretch, frame: Frame, plan: &Plan) {
        let above = caller.frame.plan();
        let step = &above.steps[caller.at as usize];
        desk.calls.pop_back();
        desk.top = Some(caller.copy_standing_at(caller.frame, caller.at + 1));
        let has_results = match plan.owned.is_empty() {
            true => !self.context.is_ending(),
            false => self.wind_up(frame, plan),
        };
        if has_results {
            let rooms = caller.frame.outputs(above, step, plan.results.len());

            // SAFETY: every step has had its turn, and the call's outputs are empty.
            unsafe {
                caller
                    .frame
                    .publish(above, step, frame.return_results(plan, rooms))
            };
        }
        // SAFETY: it is empty, and its last stretch has ended.
        self.spare.keep(plan.index, unsafe { frame.end() });
    }

    #[inline(never)]
    fn end_run(&mut self, frame: Frame) {
        let plan = frame.plan();
        // SAFETY: nothing is under way, and unless the run is ending every step has had its turn.
        // The caller of the run gave room for the results.
        unsafe {
            let (plans, rooms) = self.run.lent();
            if !self.context.is_ending()
                && let Some(error) = frame.missing_results()
            {
                self.run.signal.end(error);
            }
            if self.wind_up(frame, plan) {
                frame.return_results(plan, rooms.iter().copied());
                self.run.succeeded.store(true, Ordering::Relaxed);
            }
            *lock(&plans.spare) = Some(frame.end());
        }
        self.run.crew.finish();
    }

    /// Drops all that a finished frame holds but its results, and says whether those are to be
    /// returned. If not, they are dropped too.
    #[inline(never)]
    fn wind_up(&self, frame: Frame, plan: &Plan) -> bool {
        let clear = |owned: &Owned| {
            // SAFETY: nothing is under way in the frame, and nothing will start.
            unsafe { frame.clear(owned) }
                .unwrap_or_else(|cause| self.fail_to_drop(frame, owned, cause));
        };
        if !self.context.is_ending() {
            for result in &plan.results {
                // SAFETY: every step has had its turn.
                let last = unsafe { frame.last_value(plan, result) }.map(|slot| slot.owned);
                let others = result.slots.iter().filter(|slot| Some(slot.owned) != last);
                (others.filter_map(|slot| plan.owned.get(slot.owned as usize))).for_each(clear);
            }
        }
        let ending = self.context.is_ending();
        if ending {
            plan.owned.iter().for_each(clear);
        }
        !ending
    }

    /// Reads the clock, and shares steps if they are costly and a thread is idle.
    #[inline(never)]
    fn beat(&mut self, strand: &mut Strand) {
        let run = self.run;
        if run.pool.threads == 1 {
            return self.fuel = u32::MAX;
        }
        let now = run.crew.now();
        let steps = u64::from(self.stride - self.fuel);
        let fitting = steps * BEAT / (now - std::mem::replace(&mut self.last_beat, now)).max(1);
        self.stride = fitting.clamp(1, LONGEST_STRIDE.min(8 * self.stride).into()) as u32;
        if run.shake.is_some() {
            self.stride = 1 + (now % 3) as u32;
            run.share(strand, Plea::Regardless);
        } else if now >= BEAT && run.crew.is_hungry() {
            run.share(strand, Plea::IfCostly(now));
        }
        self.fuel = self.stride;
    }

    #[cold]
    fn fail(&mut self, frame: Frame, at: u32) {
        let (plan, cause) = (frame.plan(), self.context.take_cause());
        let holder = Holder::State(plan.node(at));
        (self.run.signal).end(failure::failed(plan.draft(), holder, cause, frame.calls()));
    }

    #[cold]
    fn fail_to_drop(&self, frame: Frame, owned: &Owned, cause: Cause) {
        // Only the first error counts, and wording one costs as much as its calls are deep.
        if !self.context.is_ending() {
            let (draft, holder) = (frame.plan().draft(), Holder::Object(owned.object));
            (self.run.signal).end(failure::drop_failed(draft, holder, cause, frame.calls()));
        }
    }

    #[cold]
    fn refuse_call(&self, frame: Frame, at: u32) {
        let (draft, call) = (frame.plan().draft(), frame.plan().node(at));
        (self.run.signal).end(failure::too_deep(
            draft,
            call,
            self.run.call_depth,
            frame.calls(),
        ));
    }
}
