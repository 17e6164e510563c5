//! Sweeps a group that has no compiled code, through each kernel's table.

use crate::operator::kernel::Kernel;
use crate::operator::sweep::{MAX_STEPS, Sweep};

/// One enabled step.
pub(super) struct Call {
    pub(super) step: usize,
    pub(super) kernel: *const dyn Kernel,
    /// How many ports it has, and how many of those are outputs.
    pub(super) width: usize,
    pub(super) outputs: usize,
    pub(super) is_polled: bool,
}

/// Returns whether a polled step would have had to wait. That one is not repeated while other steps
/// can fire, since it may cost more than all of those.
pub(super) fn interpret(calls: &[Call], ports: &[*mut u8], sweep: &mut Sweep) -> bool {
    let mut waiting = 0_u32;
    sweep.run(|turn| {
        let mut ports = ports;
        for call in calls {
            let step = call.step % MAX_STEPS;
            // SAFETY: the plan keeps the kernel, and each call has its own ports, one after another.
            unsafe {
                let (kernel, (own, rest)) = (&*call.kernel, ports.split_at_unchecked(call.width));
                ports = rest;
                if !call.is_polled {
                    turn.step(step, kernel, own, call.outputs);
                } else if waiting >> step & 1 == 0 {
                    waiting |= u32::from(turn.poll(step, kernel, own, call.outputs)) << step;
                }
            }
        }
    });
    waiting != 0
}
