//! What an operator does besides reading inputs and writing outputs.

/// An operator's declared effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects {
    /// Whether `list` is complete. An operator that declares nothing may do anything.
    pub declared: bool,
    pub list: &'static [Effect],
    pub speculation: Speculation,
    pub may_not_terminate: bool,
}

/// One access to a port's memory or a named resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effect {
    pub kind: EffectKind,
    pub target: Target,
    /// Effects of a lower stage happen earlier in a firing.
    pub stage: u32,
    /// It touches all of its target, not only a part.
    pub full: bool,
}

/// What an effect does to its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EffectKind {
    Read,
    Write,
    Allocate,
    Free,
}

/// What an effect touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The input of this index.
    Input(usize),
    /// The output of this index.
    Output(usize),
    /// A named resource. With `users`, it admits that many firings at once, whatever they do.
    Resource {
        name: &'static str,
        users: Option<u32>,
    },
}

/// Whether an operator may be fired on a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Speculation {
    Never,
    Always,
    /// Only if the input of this index is an integer constant other than those listed.
    UnlessConstantIn {
        input: usize,
        excluded: &'static [i64],
    },
}

impl Effects {
    /// It may do anything.
    pub const UNDECLARED: Self = Self {
        declared: false,
        list: &[],
        speculation: Speculation::Never,
        may_not_terminate: false,
    };

    /// No effects, and speculatable.
    pub const PURE: Self = Self {
        declared: true,
        speculation: Speculation::Always,
        ..Self::UNDECLARED
    };

    /// Whether it declares that it has no effects.
    pub const fn is_empty(&self) -> bool {
        self.declared && self.list.is_empty()
    }

    /// Whether it has no effects and is always speculatable.
    pub const fn is_pure(&self) -> bool {
        self.is_empty()
            && matches!(self.speculation, Speculation::Always)
            && !self.may_not_terminate
    }

    /// Whether it declares a change to a named resource.
    pub(crate) fn writes_resource(&self) -> bool {
        self.list.iter().any(|effect| {
            effect.kind != EffectKind::Read && matches!(effect.target, Target::Resource { .. })
        })
    }
}
