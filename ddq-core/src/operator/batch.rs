//! Many firings of one operator in a row, over values that lie side by side.

use super::kernel::{Context, Outcome};
use super::signal::Pulse;

/// With up to this many ports, the loop keeps its pointers in registers.
const FEW_PORTS: usize = 4;

/// With up to this many, it keeps them on the stack.
const SEVERAL_PORTS: usize = 8;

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

/// The code of one firing.
pub trait FireOnce: FnMut(&[*mut u8], &mut Context) -> Outcome {}

impl<F: FnMut(&[*mut u8], &mut Context) -> Outcome> FireOnce for F {}

/// The state of the loop. It is a local copy, which is put back even after a panic.
///
/// A port is `fired` strides past its origin, so the usual firing changes one number. The origin
/// of a port that stays goes back instead.
struct Progress<'a, 'b, P: AsMut<[*mut u8]>> {
    batch: &'a mut Batch<'b>,
    origins: P,
    fired: usize,
    kept: usize,
}

impl<P: AsMut<[*mut u8]>> Drop for Progress<'_, '_, P> {
    #[inline(always)]
    fn drop(&mut self) {
        self.batch.firings -= self.fired;
        self.batch.sets -= self.fired - self.kept;
        for (index, origin) in self.origins.as_mut().iter().enumerate() {
            if let Some(port) = self.batch.ports.get_mut(index) {
                port.at = origin.wrapping_add(self.fired * port.stride);
            }
        }
    }
}

impl Batch<'_> {
    /// Fires until the batch is spent or must stop, and returns the last outcome.
    #[inline(always)]
    pub fn run(&mut self, context: &mut Context, mut fire: impl FireOnce) -> Outcome {
        match self.ports.len() {
            ..=FEW_PORTS => self.run_within::<FEW_PORTS>(context, fire),
            _ => self.run_wide(context, &mut fire),
        }
    }

    /// The same for a kernel that has at most `N` ports.
    #[inline(always)]
    pub(crate) fn run_within<const N: usize>(
        &mut self,
        context: &mut Context,
        fire: impl FireOnce,
    ) -> Outcome {
        let port = |index: usize| self.ports.get(index).copied().unwrap_or(Column::NONE);
        let ports: [_; N] = std::array::from_fn(port);
        let stays: [_; N] = std::array::from_fn(|index| self.stays(index));
        let (origins, strides) = (ports.map(|port| port.at), ports.map(|port| port.stride));
        self.repeat(context, [origins; 2], &strides, &stays, fire)
    }

    #[inline(never)]
    fn run_wide(&mut self, context: &mut Context, fire: &mut dyn FireOnce) -> Outcome {
        if self.ports.len() <= SEVERAL_PORTS {
            return self.run_within::<SEVERAL_PORTS>(context, fire);
        }
        let (origins, strides): (Vec<_>, Vec<_>) =
            self.ports.iter().map(|port| (port.at, port.stride)).unzip();
        let stays: Vec<_> = (0..strides.len()).map(|index| self.stays(index)).collect();
        self.repeat(context, [origins.clone(), origins], &strides, &stays, fire)
    }

    /// What an outcome says if the port of this index does not move on.
    #[inline(always)]
    fn stays(&self, index: usize) -> Outcome {
        (index.checked_sub(self.inputs)).map_or(Outcome::KEEP, Outcome::skip)
    }

    #[inline(always)]
    fn repeat<P: AsMut<[*mut u8]>>(
        &mut self,
        context: &mut Context,
        [origins, mut pointers]: [P; 2],
        strides: &[usize],
        stays: &[Outcome],
        mut fire: impl FireOnce,
    ) -> Outcome {
        let (width, pulse) = (self.ports.len().min(strides.len()), self.pulse);
        let (sets, firings, pointers) = (self.sets, self.firings, pointers.as_mut());
        let mut progress = Progress {
            batch: self,
            origins,
            fired: 0,
            kept: 0,
        };
        loop {
            let origins = progress.origins.as_mut();
            for index in 0..strides.len() {
                pointers[index] = origins[index].wrapping_add(progress.fired * strides[index]);
            }
            let outcome = fire(&pointers[..width], context);
            let mut stay = |outcome: Outcome| {
                for index in 0..strides.len() {
                    let back = usize::from(outcome.has(stays[index])) * strides[index];
                    origins[index] = origins[index].wrapping_sub(back);
                }
            };
            // A generator's usual outcome has an arm of its own, in which the steps back are constant.
            match outcome {
                Outcome::OK => {}
                Outcome::KEEP => stay(Outcome::KEEP),
                _ if outcome.failed() => return outcome,
                _ => stay(outcome),
            }
            progress.fired += 1;
            progress.kept += usize::from(outcome.kept());
            let is_spent = progress.fired == firings || progress.fired - progress.kept == sets;
            if is_spent || outcome.done() || pulse.has_beaten() {
                return outcome;
            }
        }
    }
}
