//! What an operator says about itself. It holds no types, so it can be a `const`.

use crate::operator::blocks::Splitter;
use crate::operator::effects::Effects;

/// An operator's ports and habits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The name in messages, such as `std/int/add`.
    pub name: &'static str,
    pub inputs: &'static [Input],
    /// How many of the last `inputs` are strings that are given only by name, and are empty otherwise.
    pub optional_inputs: usize,
    pub outputs: &'static [Output],
    /// How inputs beyond `inputs` are read, if any may be given.
    pub more_inputs: Option<Access>,
    /// How outputs beyond `outputs` are written, if any may be given.
    pub more_outputs: Option<Fill>,
    pub effects: Effects,
    pub placement: Placement,
    /// It keeps something from one firing to the next.
    pub stateful: bool,
    /// It emits many items for one set of inputs, and keeps them until it runs out.
    pub generator: bool,
    /// It gives blocks of items for this to take apart, if its context asks for them.
    pub splitter: Option<Splitter>,
    /// It can report done.
    pub can_finish: bool,
    /// It can leave an output unwritten.
    pub can_skip: bool,
    /// A bit for each output that it can leave unwritten and still go on. `None` is all of them at once.
    pub optional: Option<u64>,
    /// It can return an error.
    pub can_fail: bool,
    /// Its last output gets its failures, and a firing that fails writes no other.
    pub catches: bool,
    /// It can see that its firing should end, so it can have a `timeout`.
    pub stoppable: bool,
    /// It is `Async`, and its futures need no runtime, so any worker may poll them.
    pub portable: bool,
    /// It is `Async`, and its futures end soon after their context does. To drop one sooner would block.
    pub awaited: bool,
    /// It may emit once when it is starved.
    pub emits_at_end: bool,
    /// That emission is all it ever writes, so its outputs default to constants.
    pub writes_once: bool,
    /// That last firing closes its state and may fail, so the operator is never abandoned before it.
    pub closes: bool,
    /// It is a fold whose firings write nothing, and whose states [`Kernel::combine`](super::kernel::Kernel::combine) merges.
    pub combines: bool,
    /// It passes input 2 to output 1 if input 1 is true, and otherwise to output 2 or nowhere.
    pub selects: bool,
    /// It is so quick that it may be fired at load time.
    pub foldable: bool,
    /// It follows the C protocol: it may keep its inputs, and its ports may alias.
    pub foreign: bool,
    /// A bit for each output of which it changes only a part, if it is given one.
    pub divisible: u64,
    /// What it asks of any graph that uses it.
    pub requirements: &'static [Requirement],
}

/// Something that an operator asks of its graph. A graph that does not meet it is refused at load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Requirement {
    /// The input of this index has one value, and is not a stream.
    Constant { input: usize, remedy: &'static str },
    /// It writes the file whose path is the input of this index. Any other writer of that file in
    /// its graph comes before or after it.
    SoleWriter { input: usize },
    /// Nothing else reads the stream of this name, such as "standard input". With `when`, that
    /// holds only where the input of this index is one of these string literals.
    SoleReader {
        stream: &'static str,
        when: Option<(usize, &'static [&'static str])>,
    },
}

/// A declared input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub name: &'static str,
    pub access: Access,
}

/// A declared output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub name: &'static str,
    pub fill: Fill,
}

/// How an input is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// By value.
    Take,
    /// As `&T`.
    Borrow,
    /// As `&[T]` or `&str`, so a lent slice serves as well as its owner.
    View,
    /// As `&mut T`, together with the output of this index.
    InPlace(usize),
    /// Not at all: the operator only waits for it.
    Wait,
}

/// How an output is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fill {
    /// With a new value.
    Fresh,
    /// By changing the value that is already there, or one from [`Kernel::prepare`](crate::operator::kernel::Kernel::prepare).
    Reuse,
    /// Through an [`Access::InPlace`] input.
    InPlace,
}

/// Which threads may fire an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Any worker.
    Pool,
    /// A thread outside the pool, because it may block.
    Blocking,
    /// Only the thread that started the run.
    Home,
    /// Its firings are futures from [`Kernel::start`](crate::operator::kernel::Kernel::start). The thread
    /// that started the run polls them, or the task that awaits it.
    Async,
}

impl Placement {
    /// Whether a firing may spend its time waiting.
    #[inline]
    pub const fn waits(self) -> bool {
        matches!(self, Self::Blocking | Self::Async)
    }
}

impl Signature {
    /// Whether `:=` calls it, if it is a graph. That a standard operator is one must not show.
    pub fn is_called_by_define(&self) -> bool {
        !self.name.starts_with("std/")
    }

    /// No ports, no state and undeclared effects: the base for `Signature { .., ..Signature::PLAIN }`.
    pub const PLAIN: Self = Self {
        name: "",
        inputs: &[],
        optional_inputs: 0,
        outputs: &[],
        more_inputs: None,
        more_outputs: None,
        effects: Effects::UNDECLARED,
        placement: Placement::Pool,
        stateful: false,
        generator: false,
        splitter: None,
        can_finish: false,
        can_skip: false,
        optional: None,
        can_fail: false,
        catches: false,
        stoppable: false,
        portable: false,
        awaited: false,
        emits_at_end: false,
        writes_once: false,
        closes: false,
        combines: false,
        selects: false,
        foldable: false,
        foreign: false,
        divisible: 0,
        requirements: &[],
    };

    /// How many inputs must be given.
    pub const fn required(&self) -> usize {
        self.inputs.len() - self.optional_inputs
    }

    /// Whether the input of this index is an optional one.
    pub const fn is_optional(&self, index: usize) -> bool {
        self.required() <= index && index < self.inputs.len()
    }

    /// How the input of this index is read, if there can be one.
    pub const fn access(&self, index: usize) -> Option<Access> {
        if index < self.inputs.len() {
            Some(self.inputs[index].access)
        } else {
            self.more_inputs
        }
    }

    /// How the output of this index is written, if there can be one.
    pub const fn fill(&self, index: usize) -> Option<Fill> {
        if index < self.outputs.len() {
            Some(self.outputs[index].fill)
        } else {
            self.more_outputs
        }
    }

    /// Whether it can be given this many inputs.
    pub const fn accepts_inputs(&self, count: usize) -> bool {
        count == self.inputs.len() || (count > self.inputs.len() && self.more_inputs.is_some())
    }

    /// Whether it can be given this many outputs.
    pub const fn accepts_outputs(&self, count: usize) -> bool {
        count == self.outputs.len() || (count > self.outputs.len() && self.more_outputs.is_some())
    }

    /// Whether a firing may leave its inputs unconsumed.
    pub const fn can_keep_inputs(&self) -> bool {
        self.generator || self.foreign
    }
}
