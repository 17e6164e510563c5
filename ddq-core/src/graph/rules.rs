//! The rules that need signatures. The planner calls them, and so do the `const` items that `ddq!` emits.
//!
//! Which objects are constants is the least fixed point of [`cadence`] and [`is_constant`]: start with
//! no operator writing once, and repeat until nothing changes.

use crate::operator::signature::Signature;

/// What `once` or `repeat` asks of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    Default,
    Once,
    Repeat,
}

/// What an operator's inputs are, waits included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    Nothing,
    Literals,
    Constants,
    /// At least one is consumable.
    Stream,
}

impl Feed {
    /// The feed after one more input.
    #[inline]
    pub const fn with(self, constant: bool, first: FirstValue) -> Self {
        match (self, constant, first) {
            (Self::Stream, ..) | (_, false, _) => Self::Stream,
            (Self::Nothing | Self::Literals, _, FirstValue::Literal) => Self::Literals,
            _ => Self::Constants,
        }
    }
}

/// How often an operator fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    /// Once, because nothing new can reach it.
    Once,
    /// Once, because it was asked to. That changes nothing about its outputs.
    OnceAsAsked,
    Repeats,
    /// It has state and only constant inputs, so it must be given `once` or `repeat`.
    Undecided,
}

impl Cadence {
    /// Whether it fires at most once.
    #[inline]
    pub const fn is_once(self) -> bool {
        matches!(self, Self::Once | Self::OnceAsAsked)
    }

    /// Whether outputs that have no other writer default to constants.
    #[inline]
    pub const fn writes_once(self, signature: &Signature) -> bool {
        matches!(self, Self::Once) || signature.writes_once
    }
}

/// The once rule.
#[inline]
pub const fn cadence(signature: &Signature, asked: Repetition, feed: Feed) -> Cadence {
    let natural = match feed {
        Feed::Stream => Cadence::Repeats,
        Feed::Nothing | Feed::Literals if signature.foreign && !signature.effects.is_pure() => {
            Cadence::Repeats
        }
        _ if signature.foreign => Cadence::Once,
        _ if signature.generator || signature.can_finish => Cadence::Repeats,
        Feed::Nothing if signature.stateful => Cadence::Repeats,
        _ if signature.stateful && !signature.writes_once => Cadence::Undecided,
        _ => Cadence::Once,
    };
    match (asked, natural) {
        (Repetition::Repeat, _) => Cadence::Repeats,
        (Repetition::Once, Cadence::Repeats | Cadence::Undecided) => Cadence::OnceAsAsked,
        _ => natural,
    }
}

/// Where an object's first value comes from, other than a writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstValue {
    None,
    /// A literal or a Rust value.
    Literal,
    Parameter,
}

/// Whether an object is a constant. `consumable` is the property, if it is set.
#[inline]
pub const fn is_constant(
    consumable: Option<bool>,
    first: FirstValue,
    writers: usize,
    writer_writes_once: bool,
) -> bool {
    match (consumable, first) {
        (Some(consumable), _) => !consumable,
        (None, FirstValue::Literal) => true,
        (None, FirstValue::Parameter) => writers == 0,
        (None, FirstValue::None) => writers == 1 && writer_writes_once,
    }
}

/// Whether an object has more values than a constant can: two writers, or a value and a writer.
#[inline]
pub const fn overwrites_constant(constant: bool, first: FirstValue, writers: usize) -> bool {
    constant && writers + !matches!(first, FirstValue::None) as usize > 1
}

/// How an object is read, as far as ownership goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uses {
    /// Ports that read it by value.
    pub takers: usize,
    /// One of their operators may fire more than once.
    pub taker_repeats: bool,
    /// One of their operators also borrows it.
    pub taker_borrows: bool,
    pub constant: bool,
    /// A run does not own its first value: a borrowed parameter, or a Rust value.
    pub lent: bool,
    /// It is written, consumable or a result, so a run must own its first value.
    pub changes: bool,
    /// It shares its storage with another object.
    pub shared: bool,
}

/// Whether an operator may take its inputs more than once. A generator's firings on constants all
/// belong to one set of inputs.
#[inline]
pub const fn takes_again(
    signature: &Signature,
    asked: Repetition,
    cadence: Cadence,
    on_constants: bool,
) -> bool {
    let one_set = signature.generator && on_constants && !matches!(asked, Repetition::Repeat);
    !cadence.is_once() && !one_set
}

/// Why the uses of an object need a `Copy` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    TwoTakers,
    TakenAndBorrowed,
    ConstantTakenRepeatedly,
    Lent,
    SharedStorage,
}

/// The ownership rule, for a type that is not `Copy`.
#[inline]
pub const fn ownership(uses: Uses) -> Option<Refusal> {
    if uses.lent && (uses.takers > 0 || uses.changes) {
        Some(Refusal::Lent)
    } else if uses.takers == 0 {
        None
    } else if uses.takers > 1 {
        Some(Refusal::TwoTakers)
    } else if uses.taker_borrows {
        Some(Refusal::TakenAndBorrowed)
    } else if uses.shared {
        Some(Refusal::SharedStorage)
    } else if uses.constant && uses.taker_repeats {
        Some(Refusal::ConstantTakenRepeatedly)
    } else {
        None
    }
}

impl Refusal {
    /// What is wrong, to follow the object's name.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::TwoTakers => "is taken by value more than once",
            Self::TakenAndBorrowed => "is taken and borrowed by the same operator",
            Self::ConstantTakenRepeatedly => {
                "is a constant, and is taken by an operator that can fire again"
            }
            Self::Lent => "is only lent to a run, which can neither take nor change it",
            Self::SharedStorage => "shares its storage, which is never moved out",
        }
    }

    /// The remedy for every refusal.
    pub const REMEDY: &'static str = "borrow it as `&T`, or copy it with `std/clone`";
}
