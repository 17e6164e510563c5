//! What the compiled code of a region calls. In a release build all of it is inlined.

use std::mem::MaybeUninit;

use super::late::Late;
use super::shape::{Place, Shape};
use super::{Held, Typed, Wiring};
use crate::operator::sweep::{Sweep, Turn};
use crate::typed::{Body, Op};

/// Compiled code for some operators of a shape.
pub(super) struct Region {
    pub(super) operators: &'static [usize],
    /// One bit for each of `operators` that the code fires.
    pub(super) members: u32,
    pub(super) objects: &'static [usize],
    pub(super) code: Box<Code<'static>>,
}

pub(super) type Code<'a> = dyn Fn(&mut Sweep, &Wiring) + Send + Sync + 'a;

/// An operator's place in a region.
pub struct Seat {
    /// The number of its Rust operator.
    pub operator: usize,
    /// What [`Facts::region`](super::Facts::region) gave.
    pub members: u32,
    /// Its bit there.
    pub bit: u32,
}

/// The ports of an operator as written, and where they go in its signature.
pub struct Arrangement<const PORTS: usize> {
    /// For each input and then each output, the port that was written for it.
    order: [usize; PORTS],
    inputs: usize,
    outputs: usize,
}

impl Shape {
    /// Sorts an operator's ports, some of which are named. Its waits come last and are left out.
    pub const fn arrange<const PORTS: usize>(&self, operator: usize) -> Arrangement<PORTS> {
        let operator = &self.operators[operator];
        let (mut inputs, mut outputs) = ([0; PORTS], [0; PORTS]);
        let (mut input_count, mut output_count, mut port) = (0, 0, 0);
        while port < PORTS {
            let (list, count, index) = match operator.ports[port].1.place(operator.signature()) {
                Place::Input(index) => (&mut inputs, &mut input_count, index),
                Place::Output(index) => (&mut outputs, &mut output_count, index),
                Place::After | Place::Error | Place::Nowhere => {
                    (&mut inputs, &mut input_count, PORTS)
                }
            };
            if index < PORTS {
                list[index] = port;
                *count = if *count > index { *count } else { index + 1 };
            }
            port += 1;
        }
        let mut output = 0;
        while output < output_count && input_count + output < PORTS {
            inputs[input_count + output] = outputs[output];
            output += 1;
        }
        Arrangement {
            order: inputs,
            inputs: input_count,
            outputs: output,
        }
    }
}

impl<T, D> Typed<T, D> {
    /// # Safety
    /// This is the object of that index in the region, and was given to [`Wiring::object`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn load(self, sweep: &Sweep, index: usize, local: &mut MaybeUninit<T>) -> *mut u8 {
        // SAFETY: `T` is the object's type, and `Detects` says `Copy` only if it is.
        unsafe { sweep.load(index, Late::<D>::PREFERRED, local) }
    }

    /// # Safety
    /// The arguments are those given to `load`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn store(self, sweep: &Sweep, index: usize, local: &MaybeUninit<T>) {
        // SAFETY: the contract is the same.
        unsafe { sweep.store(index, Late::<D>::PREFERRED, local) }
    }
}

impl<I, O, K: Body> Held<I, O, K> {
    /// # Safety
    /// `seat` is this operator's, and `ports` are the places of its inputs and its `outputs` outputs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn step(
        self,
        turn: &mut Turn,
        wiring: &Wiring,
        seat: Seat,
        ports: &[*mut u8],
        outputs: usize,
    ) {
        if seat.members & seat.bit == 0 {
            return;
        }
        let index = (seat.members & (seat.bit - 1)).count_ones() as usize;
        // SAFETY: the wiring holds an `Op<I, O, K>` under that number, and its node has that index.
        unsafe {
            let op = &raw const **wiring.operators.get_unchecked(seat.operator);
            (*op.cast::<Op<I, O, K>>())
                .body()
                .step(turn, index, ports, outputs);
        }
    }

    /// # Safety
    /// As for `step`, with `ports` in the order in which they were written.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn step_arranged<const PORTS: usize>(
        self,
        turn: &mut Turn,
        wiring: &Wiring,
        seat: Seat,
        ports: &[*mut u8; PORTS],
        how: Arrangement<PORTS>,
    ) {
        let mut sorted = *ports;
        for port in 0..PORTS {
            sorted[port] = ports[how.order[port]];
        }
        let sorted = &sorted[..how.inputs + how.outputs];
        // SAFETY: the ports are now in the order of the signature.
        unsafe { self.step(turn, wiring, seat, sorted, how.outputs) }
    }
}
