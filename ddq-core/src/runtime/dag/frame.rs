//! The memory of one run or call: a header, then every value, then the flags.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use super::shared::Shared;
use crate::base::pages;
use crate::base::sync::lock;
use crate::base::sync::modelled::Cell;
use crate::graph::draft::Holder;
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::Outcome;
use crate::plan::dag::{
    FEW_WORDS, Flag, HEADER, LENT, NONE, Owned, Place, Plan, Returned, Slot, Step,
};
use crate::runtime::suspended::{Link, Site, Suspended};

pub(super) struct Header {
    plan: NonNull<Plan>,
    /// Those of its memory, which may outlive the plan.
    size: usize,
    align: u32,
    depth: Cell<u32>,
    /// Set once its steps are shared, which happens while one block has them all.
    shared: std::cell::OnceCell<Arc<Shared>>,
    /// The block that stands at the call, and goes on with whoever ends this frame.
    pub(super) block: Cell<Option<Block>>,
    /// It is apart from `block`, which the heartbeat may change while a failing step reads this.
    origin: Cell<Option<Origin>>,
}

/// The call that a frame serves.
#[derive(Clone, Copy)]
enum Origin {
    Step(Frame, u32),
    /// The whole run, or a call from a frame with queues.
    Entry(NonNull<Suspended>),
}

const _: () = assert!(size_of::<Header>() <= HEADER);

impl Link for Header {
    fn caller(&self) -> Option<Site> {
        match self.origin.get()? {
            Origin::Step(frame, step) => Some(frame.site(step)),
            // SAFETY: the frame owns it until it ends.
            Origin::Entry(entry) => unsafe { entry.as_ref() }.site,
        }
    }
}

/// The sole right to run the steps `at..end` of a frame, having run `start..at`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Block {
    pub(super) frame: Frame,
    pub(super) at: u32,
    pub(super) end: u32,
    pub(super) start: u32,
    /// Where it stood at `seen_when`, in nanoseconds into the run, unless that is 0.
    pub(super) seen_at: u32,
    pub(super) seen_when: u64,
}

impl Block {
    #[inline]
    pub(super) fn new(frame: Frame, start: u32, end: u32) -> Self {
        Self {
            frame,
            start,
            at: start,
            end,
            seen_at: start,
            seen_when: 0,
        }
    }

    /// A copy that does not read the fields just written, which would stall the processor.
    #[inline(always)]
    pub(super) fn copy_standing_at(&self, frame: Frame, at: u32) -> Self {
        Self { frame, at, ..*self }
    }
}

/// A frame that is not in use. It holds its plan's literals, and nothing to drop.
pub(super) struct Memory(NonNull<Header>);

/// A frame in use. Each copy is kept in a block of it or of a frame that it called, or in its
/// ready set, and it ends only when there are no others. So it lives, and its run and plan do.
#[derive(Clone, Copy)]
pub(super) struct Frame(NonNull<Header>);

// SAFETY: it holds only `Copy` literals and pointers to `Sync` ones.
unsafe impl Send for Memory {}
// SAFETY: values are `Send`, and `Sync` where they are borrowed, and the order of the steps keeps
// conflicting uses apart. The header changes only while a single stack can reach it.
unsafe impl Send for Frame {}

impl Memory {
    pub(super) fn new(plan: &Plan) -> Self {
        // SAFETY: the layout starts with a header, so it is not empty.
        let Some(start) = NonNull::new(unsafe { alloc::alloc(plan.layout) }) else {
            alloc::handle_alloc_error(plan.layout)
        };
        pages::ask_for_huge_pages(start.as_ptr(), plan.layout.size());
        let (frame, draft) = (Frame(start.cast()), plan.draft());
        let header = Header {
            plan: plan.into(),
            size: plan.layout.size(),
            align: plan.layout.align() as u32,
            depth: Cell::new(0),
            shared: Default::default(),
            block: Cell::new(None),
            origin: Cell::new(None),
        };
        // SAFETY: the layout starts with room for it.
        unsafe { frame.0.write(header) };
        for object in draft.object_ids() {
            let Some(value) = draft.value_of(object) else {
                continue;
            };
            let (ty, slot) = (draft.type_of(object), plan.slots[object.index()]);
            // SAFETY: the place is room for a pointer or for the value, which no step changes.
            unsafe {
                if slot.owned == LENT {
                    (frame.at(slot.place).cast::<*const u8>()).write(value.as_ptr());
                } else if ty.copy {
                    ty.copy_bytes(value.as_ptr(), frame.at(slot.place));
                }
            }
        }
        Self(frame.0)
    }

    /// The frame that an earlier run has left to the plan.
    pub(super) fn take_from(plan: &Plan) -> Option<Self> {
        lock(&plan.spare).take()?.downcast().ok().map(|it| *it)
    }

    pub(super) fn leave_to(self, plan: &Plan) {
        *lock(&plan.spare) = Some(Box::new(self));
    }

    /// Starts a frame on these arguments.
    ///
    /// # Safety
    /// This memory was made for `plan`. Each argument is a value of its parameter's type, which
    /// is given up unless the slot is lent or the type `Copy`, and otherwise outlives the frame.
    #[inline(always)]
    pub(super) unsafe fn begin(
        self,
        plan: &Plan,
        arguments: &[*mut u8],
        caller: Option<Block>,
        depth: u32,
    ) -> Frame {
        let frame = Frame(std::mem::ManuallyDrop::new(self).0);
        let header = frame.header();
        header.depth.set(depth);
        header.block.set(caller);
        (header.origin).set(caller.map(|call| Origin::Step(call.frame, call.at)));
        // SAFETY: there is room for at least a few words of flags, and each place is room for what is written there.
        unsafe {
            let words = frame.at(plan.first_flag).cast::<u64>();
            words.cast::<[u64; FEW_WORDS]>().write([0; FEW_WORDS]);
            if let Some(more @ 1..) = (plan.flag_words as usize).checked_sub(FEW_WORDS) {
                words.add(FEW_WORDS).write_bytes(0, more);
            }
            for (parameter, &argument) in plan.parameters.iter().zip(arguments) {
                let room = frame.at(parameter.slot.place);
                if parameter.slot.owned == LENT {
                    room.cast::<*mut u8>().write(argument);
                } else {
                    parameter.ty.copy_bytes(argument, room);
                    frame.set_full(plan, parameter.slot, true);
                }
            }
        }
        frame
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the header has the layout that it was allocated with.
        unsafe {
            let Header { size, align, .. } = *self.0.as_ref();
            alloc::dealloc(
                self.0.as_ptr().cast(),
                Layout::from_size_align_unchecked(size, align as usize),
            );
        }
    }
}

impl Frame {
    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the frame lives.
        unsafe { self.0.as_ref() }
    }

    /// Its plan, which must not be looked at once the run may have ended.
    #[inline]
    pub(super) fn plan<'a>(self) -> &'a Plan {
        // SAFETY: the run borrows the plans until its last frame has ended.
        unsafe { self.header().plan.as_ref() }
    }

    #[inline]
    pub(super) fn depth(self) -> u32 {
        self.header().depth.get()
    }

    pub(super) fn site(self, step: u32) -> Site {
        Site {
            place: (self.plan().index, self.plan().node(step)),
            frame: self.0,
        }
    }

    pub(super) fn set_entry(self, call: Suspended) {
        let entry = Origin::Entry(Box::leak(Box::new(call)).into());
        self.header().origin.set(Some(entry));
    }

    /// # Safety
    /// It has one, and nothing else looks at the frame.
    pub(super) unsafe fn take_entry(self) -> Suspended {
        let Some(Origin::Entry(entry)) = self.header().origin.take() else {
            unreachable!("it has an entry")
        };
        // SAFETY: `set_entry` leaked it.
        *unsafe { Box::from_raw(entry.as_ptr()) }
    }

    #[inline]
    pub(super) fn shared(&self) -> Option<&Arc<Shared>> {
        self.header().shared.get()
    }

    pub(super) fn share(&self, make: impl FnOnce() -> Shared) -> &Arc<Shared> {
        self.header().shared.get_or_init(|| Arc::new(make()))
    }

    /// # Safety
    /// Its last block has ended.
    pub(super) unsafe fn unshare(self) {
        // SAFETY: nothing else looks at the frame.
        unsafe { (*self.0.as_ptr()).shared.take() };
    }

    #[inline]
    pub(super) fn at(self, place: Place) -> *mut u8 {
        self.0.as_ptr().cast::<u8>().wrapping_add(place as usize)
    }

    #[inline]
    fn word(self, plan: &Plan, flag: Flag) -> *mut u64 {
        let words = self.at(plan.first_flag).cast::<u64>();
        words.wrapping_add((flag / u64::BITS) as usize)
    }

    #[inline]
    unsafe fn get(self, plan: &Plan, flag: Flag) -> bool {
        // SAFETY: each caller comes after the step that sets this flag, and before one that clears it.
        unsafe { self.word(plan, flag).read() >> (flag % u64::BITS) & 1 == 1 }
    }

    /// For a flag that has a word to itself.
    #[inline]
    unsafe fn set(self, plan: &Plan, flag: Flag, value: bool) {
        // SAFETY: each caller has the value that this flag is about to itself.
        unsafe { self.word(plan, flag).write(value.into()) }
    }

    #[inline]
    pub(super) unsafe fn set_full(self, plan: &Plan, slot: Slot, full: bool) {
        if let Some(owned) = plan.owned.get(slot.owned as usize) {
            // SAFETY: each caller has the frame to itself.
            unsafe { self.set(plan, owned.full, full) }
        }
    }

    #[inline]
    pub(super) unsafe fn was_written(self, plan: &Plan, slot: Slot) -> bool {
        // SAFETY: each caller has the frame to itself.
        slot.written == NONE || unsafe { self.get(plan, slot.written) }
    }

    /// Makes the literals that a run owns.
    ///
    /// # Safety
    /// The frame has just begun.
    pub(super) unsafe fn remake_literals(self) -> Result<(), (Holder, Cause)> {
        let plan = self.plan();
        plan.remade.iter().try_for_each(|&object| {
            let (draft, slot) = (plan.draft(), plan.slots[object.index()]);
            let value = draft.value_of(object).expect("a literal has a value");
            // SAFETY: the place is empty, and the ownership rule lets a run own only a literal.
            catch(|| unsafe {
                value.make(draft.type_of(object), self.at(slot.place));
                self.set_full(plan, slot, true);
            })
            .map_err(|cause| (Holder::Object(object), cause))
        })
    }

    /// If the step of number `at` lacks an input, the next that may not.
    ///
    /// # Safety
    /// It is that step's turn.
    #[inline(always)]
    pub(super) unsafe fn starves(self, plan: &Plan, step: &Step, at: u32) -> Option<u32> {
        // SAFETY: the writers of its inputs have ended.
        let lacks = |&flag: &Flag| unsafe { !self.get(plan, flag) };
        if step.needs == NONE {
            None
        } else if lacks(&step.needs) {
            Some(step.starves_until)
        } else {
            let more = plan.chores(step)?.needs.of(&plan.words);
            more.iter().any(lacks).then_some(at + 1)
        }
    }

    /// Points a step's ports at their values. Those that it takes are no longer the frame's.
    ///
    /// # Safety
    /// It is that step's turn, it does not starve, and `room` is as long as the plan is wide.
    #[inline(always)]
    pub(super) unsafe fn connect<'a>(
        self,
        plan: &Plan,
        step: &Step,
        room: &'a mut [MaybeUninit<*mut u8>],
    ) -> &'a [*mut u8] {
        let places = plan.places(step);
        // SAFETY: the caller says so.
        let ports = unsafe { room.get_unchecked_mut(..places.len()) };
        // A kernel reads these back one by one at once, so short lists are kept from being vectorised.
        macro_rules! point {
            ($($port:literal)*) => {{ $(ports[$port].write(self.at(places[$port]));)* }};
        }
        match places.len() {
            2 => point!(0 1),
            3 => point!(0 1 2),
            4 => point!(0 1 2 3),
            5 => point!(0 1 2 3 4),
            6 => point!(0 1 2 3 4 5),
            _ => (ports.iter_mut().zip(places)).for_each(|(port, &at)| _ = port.write(self.at(at))),
        }
        // SAFETY: all ports are written. A lent place has held its pointer since the frame began,
        // and a taker comes after the other readers.
        unsafe {
            let ports = ports.assume_init_mut();
            if let Some(chores) = plan.chores(step) {
                for &port in chores.lent.of(&plan.words) {
                    ports[port as usize] = ports[port as usize].cast::<*mut u8>().read();
                }
                for &flag in chores.takes.of(&plan.words) {
                    self.set(plan, flag, false);
                }
            }
            ports
        }
    }

    /// Takes back the values that [`connect`](Self::connect) gave to a step that has not fired.
    ///
    /// # Safety
    /// It is that step's turn.
    pub(super) unsafe fn restore_inputs(self, plan: &Plan, step: &Step) {
        for &flag in plan
            .chores(step)
            .map_or(&[][..], |it| it.takes.of(&plan.words))
        {
            // SAFETY: a taker comes after the other readers.
            unsafe { self.set(plan, flag, true) }
        }
    }

    /// Records what a step wrote.
    ///
    /// # Safety
    /// It has just fired with this outcome.
    #[inline(always)]
    pub(super) unsafe fn publish(self, plan: &Plan, step: &Step, outcome: Outcome) {
        if step.reports != NONE {
            // SAFETY: the word is this step's, and the readers of its outputs come after it.
            unsafe { self.word(plan, step.reports).write(outcome.written()) }
        }
        let Some(chores) = plan.chores(step) else {
            return;
        };
        for mark in chores.marks.of(&plan.marks) {
            let wrote = mark.output == NONE || outcome.wrote(mark.output as usize);
            // SAFETY: the readers of its outputs come after it.
            unsafe { self.set(plan, mark.flag, wrote) }
        }
    }

    /// Drops a value if it is there.
    ///
    /// # Safety
    /// Its writer and its readers have ended, or will never start.
    #[inline]
    pub(super) unsafe fn clear(self, owned: &Owned) -> Result<(), Cause> {
        let plan = self.plan();
        // SAFETY: nothing else uses the value, and the flag says whether there is one.
        catch(|| unsafe {
            if self.get(plan, owned.full) {
                self.set(plan, owned.full, false);
                (owned.drop)(self.at(owned.place));
            }
        })
    }

    /// The slot with a result's last value.
    ///
    /// # Safety
    /// Every step has had its turn.
    #[inline]
    pub(super) unsafe fn last_value(self, plan: &Plan, result: &Returned) -> Option<Slot> {
        // SAFETY: the frame is the caller's alone.
        (result.slots.iter().copied()).find(|&slot| unsafe { self.was_written(plan, slot) })
    }

    /// Moves out the results that have a value.
    ///
    /// # Safety
    /// Every step has had its turn, and `rooms` has empty room for each result.
    #[inline]
    pub(super) unsafe fn return_results(
        self,
        plan: &Plan,
        rooms: impl Iterator<Item = *mut u8>,
    ) -> Outcome {
        let mut outcome = Outcome::OK;
        for (port, (result, room)) in plan.results.iter().zip(rooms).enumerate() {
            // SAFETY: no step takes a result, and one that is returned twice is `Copy`.
            unsafe {
                let Some(slot) = self.last_value(plan, result) else {
                    outcome = outcome | Outcome::skip(port);
                    continue;
                };
                result.ty.copy_bytes(self.at(slot.place), room);
                self.set_full(plan, slot, false);
            }
        }
        outcome
    }

    /// Where the last `count` ports of a step are.
    #[inline]
    pub(super) fn outputs(
        self,
        plan: &Plan,
        step: &Step,
        count: usize,
    ) -> impl Iterator<Item = *mut u8> {
        let places = plan.places(step);
        places[places.len() - count..]
            .iter()
            .map(move |&place| self.at(place))
    }

    /// # Safety
    /// It holds nothing to drop, and no other copy of it is used again.
    #[inline]
    pub(super) unsafe fn end(self) -> Memory {
        Memory(self.0)
    }
}
