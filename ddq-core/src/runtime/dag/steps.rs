//! What a worker does with a block: one step after another, into calls and back out.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::frame::{Block, Frame, Memory};
use super::shared::{Next, Shared};
use super::special;
use super::stack::{Plea, Stack};
use crate::base::biased::{Biased, Owner};
use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Placement;
use crate::plan::dag::{Action, Callee, Owned, Plan, Special};
use crate::plan::{self, Plans};
use crate::runtime::failure;
use crate::runtime::run::{Run, Watched};
use crate::runtime::suspended::{Link, Suspended, calls};
use crate::runtime::worker::Worker;

/// A worker reads the clock about every so many nanoseconds, and at least every so many steps.
const LOOK_EVERY: u64 = 10_000;
const LONGEST_STRIDE: u32 = 4096;

/// The ended frames that a worker keeps for each graph.
const MOST_SPARE: usize = 256;

/// What a worker keeps from one job to the next.
struct Cache {
    stack: Arc<Biased<Stack>>,
    /// By the index of their graph.
    spare: Vec<Vec<Memory>>,
    ports: Box<[MaybeUninit<*mut u8>]>,
}

struct Runner<'a, 'w> {
    worker: &'a mut Worker<'w>,
    spare: &'a mut Vec<Vec<Memory>>,
    /// Steps between two looks at the clock, steps until the next, and the time of the last.
    stride: u32,
    fuel: u32,
    last_look: u64,
}

type Held<'a> = Owner<'a, Stack>;

/// Has the worker look up, and takes steps from one that has not since the last beat.
impl Watched for Biased<Stack> {
    fn beat(&self, run: &Arc<Run>) -> bool {
        if self.is_owned() && self.interrupt() && run.executor.is_hungry() {
            self.visit(|stack| share(run, stack, Plea::Regardless));
        }
        self.is_owned()
    }
}

impl Cache {
    fn take(worker: &mut Worker, plans: &Plans) -> Box<Self> {
        let kept = worker.cache.take().and_then(|it| it.downcast().ok());
        kept.unwrap_or_else(|| {
            let is_contended = worker.run.pool.threads > 1;
            let stack = Arc::new(Biased::new(Stack::default(), is_contended));
            if is_contended {
                worker.run.watch(Arc::downgrade(&stack) as _);
            }
            Box::new(Self {
                stack,
                spare: Vec::new(),
                ports: Box::new_uninit_slice(plans.width),
            })
        })
    }
}

#[inline(always)]
fn memory_for(spare: &mut [Vec<Memory>], plan: &Plan) -> Memory {
    (spare.get_mut(plan.index).and_then(Vec::pop)).unwrap_or_else(|| Memory::new(plan))
}

pub(in crate::runtime) fn begin(worker: &mut Worker, plan: &Plan, call: Suspended) {
    let (run, is_root) = (worker.run, call.site.is_none());
    let mut cache = Cache::take(worker, worker.plans());
    let kept = is_root.then(|| Memory::take_from(plan)).flatten();
    let memory = kept.unwrap_or_else(|| memory_for(&mut cache.spare, plan));
    worker.cache = Some(cache);
    // SAFETY: the memory is the plan's, and a call has the arguments of its callee.
    let frame = unsafe { memory.begin(plan, &call.ports, None, call.depth) };
    frame.set_entry(call);
    worker.open(frame, plan);
    run.count(|it| &it.lists, is_root);
    let mut whole = Block::new(frame, 0, plan.len());
    whole.watch(run.now());
    if is_root && run.pool.threads > 1 && run.is_long() {
        let mut stack = Stack {
            top: Some(whole),
            ..Stack::default()
        };
        share(run, &mut stack, Plea::Regardless);
        whole = stack
            .top
            .expect("a worker keeps the step that it stands at");
    }
    serve(worker, whole);
}

/// Runs a block, and whatever follows from it.
fn serve(worker: &mut Worker, block: Block) {
    let run = worker.run;
    let mut cache = Cache::take(worker, worker.plans());
    let Cache {
        stack,
        spare,
        ports,
    } = &mut *cache;
    let mut stack = stack.own();
    stack.top = Some(block);
    let is_alone = run.pool.threads == 1;
    (!is_alone).then(|| run.want_beat());
    let mut runner = Runner {
        worker,
        spare,
        stride: 1,
        fuel: if is_alone { u32::MAX } else { 1 },
        last_look: 0,
    };
    while let Some(top) = &stack.top {
        if top.at == top.end || run.signal.is_ending() {
            runner.end_block(&mut stack);
        } else if run.observer.is_some() {
            runner.advance::<true>(&mut stack, ports);
        } else {
            runner.advance::<false>(&mut stack, ports);
        }
    }
    drop(stack);
    worker.cache = Some(cache);
}

/// Goes on behind a step that had to wait.
fn resume(worker: &mut Worker, mut block: Block) {
    (block.frame.shared()).inspect(|shared| shared.count_suspended(-1));
    block.at += 1;
    let job = Box::new(move |worker: &mut Worker| serve(worker, block));
    match worker.is_in_pool() {
        true => worker.continue_with(job),
        false => worker.run.push(job, true),
    }
}

fn share(run: &Arc<Run>, stack: &mut Stack, plea: Plea) {
    stack.offer(plea, |block, cost| {
        let made_up =
            (run.shake.as_ref().filter(|_| plea != Plea::All)).map(|it| it.cost(block.at as usize));
        run.count(|it| &it.shared, 1_u32);
        Shared::share(run, block, made_up.or(cost), serve);
    });
}

impl Worker<'_> {
    /// Does what a frame needs before its first step.
    #[inline(always)]
    fn open(&self, frame: Frame, plan: &Plan) {
        (self.run.observer.iter()).for_each(|observer| observer.began_frame(plan.index));
        if !plan.remade.is_empty()
            // SAFETY: it has just begun.
            && let Err((holder, cause)) = unsafe { frame.remake_literals() }
        {
            let calls = calls(self.plans(), frame.header().caller());
            (self.run.signal).end(failure::failed(plan.draft(), holder, cause, calls));
        }
    }

    /// Fires a step that is recorded or may be.
    pub(super) fn fire_step(
        &mut self,
        frame: Frame,
        at: u32,
        fire: impl FnOnce(&mut Context) -> Outcome,
    ) -> Outcome {
        let site = frame.site(at);
        let began = self.track.as_ref().map(|track| track.begin(site.place));
        let outcome = self.context.guard(fire);
        if let (Some(began), Some(track), Some(observer)) = (began, &self.track, &self.run.observer)
        {
            track.end(site.place, began..observer.now(), 1);
        }
        if outcome.failed() {
            self.fail_step(frame, at);
        }
        outcome
    }

    #[cold]
    fn fail_step(&mut self, frame: Frame, at: u32) {
        let cause = self.context.take_cause();
        self.fail(frame.site(at), cause);
    }

    #[cold]
    pub(super) fn fail_to_drop(&self, frame: Frame, owned: &Owned, cause: Cause) {
        // Only the first error counts, and wording one costs as much as its calls are deep.
        match self.context.is_ending() {
            true => crate::operator::error::discard(cause),
            false => {
                let calls = calls(self.plans(), frame.header().caller());
                (self.run.signal).end(failure::drop_failed(
                    frame.plan().draft(),
                    owned.holder,
                    cause,
                    calls,
                ));
            }
        }
    }
}

impl Runner<'_, '_> {
    /// Runs steps, into calls and back out, until a shared block or the run ends or the stack may
    /// have changed. It keeps its own copy of where the top block stands.
    #[inline(always)]
    fn advance<const RECORDED: bool>(
        &mut self,
        stack: &mut Held,
        room: &mut [MaybeUninit<*mut u8>],
    ) {
        let Some(Block {
            mut frame,
            mut at,
            mut end,
            ..
        }) = stack.top
        else {
            return;
        };
        let (run, plans) = (self.worker.run, self.worker.plans());
        let (mut plan, signal) = (frame.plan(), &*run.signal);
        while !signal.is_ending() {
            if at >= end {
                let (None, Some(caller)) = (frame.shared(), frame.header().block.get()) else {
                    return;
                };
                self.return_to(stack, caller, frame, plan);
                (frame, plan, at, end) =
                    (caller.frame, caller.frame.plan(), caller.at + 1, caller.end);
                continue;
            }
            let step = &plan.steps[at as usize];
            // SAFETY: it is this step's turn, since the block stands at it.
            if let Some(next) = unsafe { frame.starves(plan, step, at) } {
                at = next.min(end);
                stack.stand_at(at);
                continue;
            }
            let interrupted = match *plan.action(step) {
                Action::Fire(kernel) => {
                    // SAFETY: as above, and its ports have their values.
                    let ports = unsafe { frame.connect(plan, step, room) };
                    // SAFETY: the ports are as its signature asks, and it has no state.
                    let fire = |it: &mut _| unsafe { kernel.fire(std::ptr::null_mut(), ports, it) };
                    let (outcome, interrupted) = stack.away(|| match RECORDED {
                        true => self.worker.fire_step(frame, at, fire),
                        false => self.worker.context.guard(fire),
                    });
                    // SAFETY: it has just fired.
                    unsafe { frame.publish(plan, step, outcome) };
                    if outcome.failed() && !RECORDED {
                        self.worker.fail_step(frame, at);
                    }
                    interrupted
                }
                Action::Call(callee) => {
                    let plan::Plan::Dag(callee) = &plans.graphs[callee] else {
                        unreachable!("a call of any other graph is special")
                    };
                    if frame.depth() >= run.call_depth {
                        return self.refuse_call(frame, at);
                    }
                    if RECORDED {
                        (run.observer.iter()).for_each(|it| it.fired(frame.site(at).place, 0));
                    }
                    // SAFETY: as above.
                    let ports = unsafe { frame.connect(plan, step, room) };
                    frame = self.call(stack, (frame, at), callee, ports);
                    (plan, at, end) = (callee, 0, callee.len());
                    continue;
                }
                Action::Drop(owned) => self.drop_spent(stack, frame, &plan.owned[owned]),
                Action::Special(index) => {
                    match self.special(stack, (frame, at), &plan.specials[index]) {
                        Some(interrupted) => interrupted,
                        None => return,
                    }
                }
            };
            at += 1;
            stack.stand_at(at);
            self.fuel -= 1;
            if interrupted || self.fuel == 0 {
                return self.look_up(stack);
            }
        }
    }

    #[inline(never)]
    fn drop_spent(&mut self, stack: &mut Held, frame: Frame, owned: &Owned) -> bool {
        // SAFETY: the step that drops a value comes after its writer and its readers.
        let (dropped, interrupted) = stack.away(|| unsafe { frame.clear(owned) });
        dropped.unwrap_or_else(|cause| self.worker.fail_to_drop(frame, owned, cause));
        interrupted
    }

    /// Fires a special step if this worker can at once. Otherwise it gives up all that it holds.
    #[inline(never)]
    fn special(
        &mut self,
        stack: &mut Held,
        step: (Frame, u32),
        special: &'static Special,
    ) -> Option<bool> {
        let run = self.worker.run;
        if let Callee::Kernel(kernel) = special.callee
            && (self.worker.can_fire(special.placement) || self.may_block(step, special))
            && !special.is_suspended()
            && run.resources.try_acquire(&special.claims)
        {
            // SAFETY: it is this step's turn, and it has its values and its resources.
            return Some(
                stack
                    .away(|| unsafe { special::fire(self.worker, step, special, kernel) })
                    .1,
            );
        }
        share(run, stack, Plea::All);
        stack.calls.clear();
        let block = stack.top.take()?;
        (step.0.shared()).inspect(|shared| shared.count_suspended(1));
        // SAFETY: it is this step's turn, and it has its values.
        unsafe { special::send(self.worker, block, special, resume) };
        None
    }

    /// Whether a step that blocks is all that the run can do, so that its caller may as well do the waiting.
    fn may_block(&self, (frame, at): (Frame, u32), special: &Special) -> bool {
        special.placement == Placement::Blocking
            && self.worker.is_free_to_block()
            && frame.header().caller().is_none()
            && frame.shared().is_none()
            && !frame.plan().dependencies().forks[at as usize]
    }

    /// Begins the call that the top block stands at.
    #[inline(always)]
    fn call(
        &mut self,
        stack: &mut Held,
        (frame, at): (Frame, u32),
        plan: &Plan,
        ports: &[*mut u8],
    ) -> Frame {
        let caller = stack
            .top
            .as_ref()
            .map(|top| top.copy_standing_at(frame, at));
        // SAFETY: the call takes what the callee is given, and the rest stays until it has ended.
        let frame =
            unsafe { memory_for(self.spare, plan).begin(plan, ports, caller, frame.depth() + 1) };
        stack.top = Some(Block::new(frame, 0, plan.len()));
        stack.calls.push_back(frame);
        self.worker.open(frame, plan);
        frame
    }

    /// Finds the block to go on with.
    #[inline(never)]
    fn end_block(&mut self, stack: &mut Held) {
        let Some(block @ Block { frame, .. }) = stack.top.take() else {
            return;
        };
        // The frame may end while this worker waits for more of its steps.
        match frame
            .shared()
            .cloned()
            .map_or(Next::EndFrame, |it| it.end(self.worker, block))
        {
            Next::Run(block) => stack.top = Some(block),
            Next::Leave => {}
            Next::EndFrame => {
                // SAFETY: that was its last block.
                unsafe { frame.unshare() };
                match frame.header().block.get() {
                    Some(caller) => self.return_to(stack, caller, frame, frame.plan()),
                    None => self.return_to_entry(frame),
                }
            }
        }
    }

    /// Ends a finished frame, and goes on behind its call.
    #[inline(always)]
    fn return_to(&mut self, stack: &mut Held, caller: Block, frame: Frame, plan: &Plan) {
        let above = caller.frame.plan();
        let step = &above.steps[caller.at as usize];
        stack.calls.pop_back();
        stack.top = Some(caller.copy_standing_at(caller.frame, caller.at + 1));
        let has_results = match plan.owned.is_empty() && self.worker.track.is_none() {
            true => !self.worker.context.is_ending(),
            false => self.wind_up(frame, plan),
        };
        if has_results {
            let rooms = caller.frame.outputs(above, step, plan.results.len());
            // SAFETY: every step has had its turn, and the call's outputs are empty.
            unsafe { (caller.frame).publish(above, step, frame.return_results(plan, rooms)) };
        }
        // SAFETY: it is empty, and its last block has ended.
        self.keep(plan, unsafe { frame.end() });
    }

    /// Ends a finished frame that is the run's first, or that a frame with queues has called.
    #[inline(never)]
    fn return_to_entry(&mut self, frame: Frame) {
        let (plan, signal) = (frame.plan(), &self.worker.run.signal);
        let is_root = frame.header().caller().is_none();
        // SAFETY: nothing is under way, and unless the run is ending every step has had its turn.
        // The call has room for the results after its arguments.
        let (call, outcome, memory) = unsafe {
            if is_root && !signal.is_ending() {
                frame
                    .missing_results()
                    .into_iter()
                    .for_each(|error| signal.end(error));
            }
            let has_results = self.wind_up(frame, plan);
            let call = frame.take_entry();
            let outcome = match has_results {
                true => {
                    frame.return_results(plan, call.ports[plan.parameters.len()..].iter().copied())
                }
                false => Outcome::FAILED | Outcome::SKIP_ALL,
            };
            (call, outcome, frame.end())
        };
        match is_root {
            true => memory.leave_to(plan),
            false => self.keep(plan, memory),
        }
        call.resume(self.worker, Some(outcome));
    }

    #[inline(always)]
    fn keep(&mut self, plan: &Plan, memory: Memory) {
        if self.spare.len() <= plan.index {
            self.spare.resize_with(plan.index + 1, Vec::new);
        }
        if self.spare[plan.index].len() < MOST_SPARE {
            self.spare[plan.index].push(memory);
        }
    }

    /// Drops all that a finished frame holds but its results, and says whether those are to be
    /// returned. If not, they are dropped too.
    #[inline(never)]
    fn wind_up(&self, frame: Frame, plan: &Plan) -> bool {
        let (worker, context) = (&*self.worker, &self.worker.context);
        if let Some(observer) = &worker.run.observer {
            // SAFETY: nothing is under way in the frame.
            unsafe { frame.report(&**observer, context.is_ending()) };
        }
        let clear = |owned: &Owned| {
            // SAFETY: nothing is under way in the frame, and nothing will start.
            unsafe { frame.clear(owned) }
                .unwrap_or_else(|cause| worker.fail_to_drop(frame, owned, cause));
        };
        if !context.is_ending() {
            for result in &plan.results {
                // SAFETY: every step has had its turn.
                let last = unsafe { frame.last_value(plan, result) }.map(|slot| slot.owned);
                let others = result.slots.iter().filter(|slot| Some(slot.owned) != last);
                (others.filter_map(|slot| plan.owned.get(slot.owned as usize))).for_each(clear);
            }
        }
        let ending = context.is_ending();
        if ending {
            plan.owned.iter().for_each(clear);
        }
        !ending
    }

    /// Reads the clock, and shares steps if they are costly and a thread is idle.
    #[inline(never)]
    fn look_up(&mut self, stack: &mut Stack) {
        let run = self.worker.run;
        if run.pool.threads == 1 {
            return self.fuel = u32::MAX;
        }
        let (now, steps) = (run.now(), u64::from(self.stride - self.fuel));
        let before = std::mem::replace(&mut self.last_look, now);
        self.worker.busy += if before > 0 { now - before } else { 0 };
        let fitting = steps * LOOK_EVERY / (now - before).max(1);
        self.stride = fitting.clamp(1, LONGEST_STRIDE.min(8 * self.stride).into()) as u32;
        if run.shake.is_some() {
            self.stride = 1 + (now % 3) as u32;
            share(run, stack, Plea::Regardless);
        } else if now >= LOOK_EVERY && run.executor.is_hungry() {
            share(run, stack, Plea::IfCostly(now));
        }
        self.fuel = self.stride;
    }

    #[cold]
    fn refuse_call(&self, frame: Frame, at: u32) {
        let (plan, run) = (frame.plan(), self.worker.run);
        let calls = calls(self.worker.plans(), frame.header().caller());
        (run.signal).end(failure::too_deep(
            plan.draft(),
            plan.node(at),
            run.call_depth,
            calls,
        ));
    }
}
