//! The cost model: how many firings make a task, and how many values a queue may hold.
//!
//! The size of a value is unknown, but none can be much larger than memory can fill in the time
//! that it took to make. So what bounds the time of a task and of a queue bounds their memory too.

use crate::operator::value::ValueType;

/// A task of this many nanoseconds makes the cost of scheduling it negligible.
const TASK_TIME: u64 = 200_000;

/// A firing from this many nanoseconds on is worth a task of its own, and another thread. A task
/// itself costs ten times as much if this crate is not optimised.
pub(super) const COSTLY: u64 = if cfg!(debug_assertions) {
    20_000
} else {
    2_000
};

/// A chunk of this many bytes still fits the cache of one core beside its neighbours.
const CHUNK_BYTES: usize = 64 << 10;
const MOST_FIRINGS: u64 = 16 << 10;

/// A few cheap firings say little of the next, so tasks grow by steps.
const GROWTH: u64 = 8;

/// What a node has been measured to do in this frame.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// Nanoseconds for a firing, or 0 if that is not known.
    pub(super) cost: u64,
    /// The firings that make a task.
    pub(super) batch: u64,
    /// Firings for each value that it writes, and for each set of inputs.
    per_output: u64,
    per_input: u64,
    /// The firings that it would like to have the inputs for.
    pub(super) demand: u64,
    /// Nanoseconds that went into each value that it writes, here and in the stages before.
    pub(super) effort: u64,
}

/// What a task did.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub(super) time: u64,
    pub(super) firings: u64,
    pub(super) inputs: u64,
    pub(super) outputs: u64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            cost: 0,
            batch: 1,
            per_output: 1,
            per_input: 1,
            demand: 1,
            effort: 0,
        }
    }
}

impl Pace {
    /// `inherited` is the effort that went into its inputs.
    pub(super) fn learn(&mut self, sample: Sample, inherited: u64) {
        let Sample {
            time,
            firings: firings @ 1..,
            inputs,
            outputs,
        } = sample
        else {
            return;
        };
        self.cost = (time / firings).max(1);
        let fitting = TASK_TIME * firings / time.max(1);
        self.batch = fitting
            .min(self.batch.max(firings) * GROWTH)
            .clamp(1, MOST_FIRINGS);
        // A task that ended before its first such event shows only that they are rarer than that.
        let rarity = |events: u64, before: u64| match events {
            0 => before.saturating_add(firings).min(MOST_FIRINGS),
            _ => firings.div_ceil(events),
        };
        self.per_output = rarity(outputs, self.per_output);
        self.per_input =
            rarity(inputs, self.per_input).max(if inputs == 0 { 0 } else { self.per_input / 2 });
        self.effort = (self.cost * self.per_output).saturating_add(inherited);
    }

    /// The most firings in a task whose outputs have room for `window` values.
    #[inline]
    pub(super) fn firings(&self, window: u64) -> u64 {
        self.batch
            .min(window.saturating_mul(self.per_output))
            .max(1)
    }

    /// The sets of inputs that this many firings use.
    #[inline]
    pub(super) fn sets(&self, firings: u64) -> u64 {
        (firings / self.per_input).max(1)
    }

    /// How many values of its own may wait for a reader that would like `demand`. One that `gathers`
    /// long runs gets more than a few tasks' worth.
    pub(super) fn window(&self, ty: &ValueType, demand: u64, gathers: Option<usize>) -> u64 {
        let time = gathers.map_or(3 * TASK_TIME / 2, |threads| 10 * TASK_TIME * threads as u64);
        match ty.drop {
            Some(_) => demand.min(time / self.effort.max(1)).max(2),
            None => demand.min((64 * CHUNK_BYTES / ty.stride()) as u64).max(2),
        }
    }
}

/// The most values of a type in one chunk.
#[inline]
pub(super) fn chunk_capacity(ty: &ValueType) -> u64 {
    (CHUNK_BYTES / ty.stride()).max(1) as u64
}
