//! What the linker needs to know of any kind of operator, and the types of its ports.

mod registered;
mod types;

use ddq_core::raw::{Draft, Origin, Ports};
use ddq_core::typed::Placed;
use ddq_syntax::PortList;
use ddq_syntax::flat::{Name, Operator, Port};
use ddq_syntax::formula::Formula;

pub(crate) use registered::{Registered, interface_of, optional_of};
pub(crate) use types::{NamedTypes, Type, with_standard_paths};

/// An operator's code, wherever it was loaded from.
pub(crate) trait Code {
    fn interface(&self) -> &Interface;

    /// The names of its optional inputs, which the interface leaves out.
    fn optional(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The formula that it computes, if it is one. That gives its ports their types.
    fn formula(&self) -> Option<&Formula> {
        None
    }

    /// Whether it takes the value of this input away.
    fn takes(&self, input: usize) -> bool {
        let _ = input;
        false
    }

    /// Adds an instance to `draft`, or says why it cannot.
    ///
    /// # Safety
    /// The ports fit the interface, in number and in type.
    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String>;
}

/// One instance of some [`Code`].
pub(crate) struct Placing<'a> {
    pub operator: &'a Operator,
    pub ports: Ports<'a>,
    /// The type of the [`Slot::Variable`] ports, if there are any.
    pub variable: Option<&'a Type>,
    pub origin: Origin,
    /// The inputs and the outputs in the flat graph, and the type of each of its objects.
    pub connections: &'a [Vec<Port>; 2],
    pub object_types: &'a [Type],
    pub usages: &'a [Usage],
}

/// How the graph uses an object.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub writers: u32,
    /// A reader takes its values, or a queue holds them, so its writer cannot reuse one.
    pub is_moved: bool,
}

impl Placing<'_> {
    /// How the graph uses the object of this output.
    pub fn usage(&self, output: usize) -> Usage {
        self.usages[self.connections[1][output].object.index()]
    }

    /// The type of each input (side 0) or output (side 1).
    pub fn types(&self, side: usize) -> impl Iterator<Item = &Type> {
        (self.connections[side].iter()).map(|port| &self.object_types[port.object.index()])
    }
}

/// An operator's ports. Each pair holds the inputs, then the outputs.
pub(crate) struct Interface {
    /// The name in messages.
    pub title: Name,
    /// One for each port that must be given; empty if it has none.
    pub names: [Vec<&'static str>; 2],
    /// One for each of those, and one more if further ports may follow.
    pub slots: [Vec<Slot>; 2],
}

/// What a port asks of its object's type.
#[derive(Clone)]
pub(crate) enum Slot {
    Is(Type),
    /// Any type, but the same for all such ports of an instance.
    Variable,
    Any,
}

impl Interface {
    pub fn port_lists(&self) -> [PortList<'_>; 2] {
        [0, 1].map(|side| PortList {
            names: &self.names[side],
            optional: &[],
            variadic: self.slots[side].len() > self.names[side].len(),
        })
    }

    /// The slot of each port on a side, without end if there is any.
    pub fn slots(&self, side: usize) -> impl Iterator<Item = &Slot> {
        self.slots[side]
            .iter()
            .chain(self.slots[side].last().into_iter().cycle())
    }
}
