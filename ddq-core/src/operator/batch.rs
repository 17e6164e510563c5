//! Many firings of one operator in a row, over values that lie side by side.

use super::kernel::{Context, Outcome};
use super::signal::Pulse;

/// With up to this many ports, the loop keeps its pointers in registers.
const FEW_PORTS: usize = 4;

/// A place in a list of values.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The next value, or room for it.
    pub at: *mut u8,
    /// The bytes from one value to the next, or 0 for a constant.
    pub stride: usize,
}

impl Column {
    pub(crate) const NONE: Self = Self::fixed(std::ptr::null_mut());

    /// One value that serves every firing.
    pub(crate) const fn fixed(at: *mut u8) -> Self {
        Self { at, stride: 0 }
    }
}

/// The work of one call of [`Kernel::fire_batch`](super::kernel::Kernel::fire_batch), which updates
/// it as it goes. A firing that fails or panics is left out of that account. It has taken its inputs,
/// unless the outcome says that it kept them.
#[derive(Debug)]
pub struct Batch<'a> {
    /// The inputs, then the outputs. An input moves on when it is consumed, and an output when it is written.
    pub ports: &'a mut [Column],
    /// How many of the ports are inputs.
    pub inputs: usize,
    /// How many more sets of inputs there are. It is not 0 at first.
    pub sets: usize,
    /// How many more firings the outputs have room for. It is not 0 at first.
    pub firings: usize,
    /// How many sets of inputs the operator had before these.
    pub position: u64,
    /// The batch stops early when the run's heart beats.
    pub pulse: Pulse<'a>,
}

/// The state of the loop. It is a local copy, which is put back even after a panic.
struct Progress<'a, 'b, P: AsRef<[*mut u8]>> {
    batch: &'a mut Batch<'b>,
    pointers: P,
    sets: usize,
    firings: usize,
}

impl<P: AsRef<[*mut u8]>> Drop for Progress<'_, '_, P> {
    #[inline(always)]
    fn drop(&mut self) {
        (self.batch.sets, self.batch.firings) = (self.sets, self.firings);
        for (index, &at) in self.pointers.as_ref().iter().enumerate() {
            if let Some(port) = self.batch.ports.get_mut(index) {
                port.at = at;
            }
        }
    }
}

/// The code of one firing.
pub trait FireOnce: FnMut(&[*mut u8], &mut Context) -> Outcome {}

impl<F: FnMut(&[*mut u8], &mut Context) -> Outcome> FireOnce for F {}

impl Batch<'_> {
    /// Fires until the batch is spent or must stop, and returns the last outcome.
    #[inline(always)]
    pub fn run(&mut self, context: &mut Context, mut fire: impl FireOnce) -> Outcome {
        if self.ports.len() > FEW_PORTS {
            return self.run_wide(context, &mut fire);
        }
        let port = |index: usize| self.ports.get(index).copied().unwrap_or(Column::NONE);
        let ports: [_; FEW_PORTS] = std::array::from_fn(port);
        let stays: [_; FEW_PORTS] = std::array::from_fn(|index| self.stays(index));
        let (pointers, strides) = (ports.map(|port| port.at), ports.map(|port| port.stride));
        self.repeat(context, pointers, &strides, &stays, fire)
    }

    #[inline(never)]
    fn run_wide(&mut self, context: &mut Context, fire: &mut dyn FireOnce) -> Outcome {
        let (pointers, strides): (Vec<_>, Vec<_>) =
            self.ports.iter().map(|port| (port.at, port.stride)).unzip();
        let stays: Vec<_> = (0..strides.len()).map(|index| self.stays(index)).collect();
        self.repeat(context, pointers, &strides, &stays, fire)
    }

    /// What an outcome says if the port of this index does not move on.
    #[inline(always)]
    fn stays(&self, index: usize) -> Outcome {
        (index.checked_sub(self.inputs)).map_or(Outcome::KEEP, Outcome::skip)
    }

    #[inline(always)]
    fn repeat<P: AsRef<[*mut u8]> + AsMut<[*mut u8]>>(
        &mut self,
        context: &mut Context,
        pointers: P,
        strides: &[usize],
        stays: &[Outcome],
        mut fire: impl FireOnce,
    ) -> Outcome {
        let (width, pulse) = (self.ports.len().min(strides.len()), self.pulse);
        let mut progress = Progress {
            sets: self.sets,
            firings: self.firings,
            batch: self,
            pointers,
        };
        loop {
            let outcome = fire(&progress.pointers.as_ref()[..width], context);
            if outcome.failed() {
                return outcome;
            }
            for ((at, &stride), &stays) in progress
                .pointers
                .as_mut()
                .iter_mut()
                .zip(strides)
                .zip(stays)
            {
                *at = at.wrapping_add(if outcome.has(stays) { 0 } else { stride });
            }
            progress.sets -= usize::from(!outcome.kept());
            progress.firings -= 1;
            if outcome.done() || progress.sets == 0 || progress.firings == 0 || pulse.has_beaten() {
                return outcome;
            }
        }
    }
}
