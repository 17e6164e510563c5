//! An operator that fires on another rank than the one that schedules it.

use std::ptr::null_mut;
use std::sync::Arc;

use ddq_core::raw::{
    Access, Effects, Fill, Kernel, NodeId, ObjectId, Origin, Placement, Runs, Signature, Survey,
    Surveyed, ValueType, intern,
};

use crate::codec::Kind;
use crate::job::Rank;
use crate::message::AwayId;
use crate::stored::Stored;

pub(crate) struct Away {
    pub id: AwayId,
    /// Its node, if it is in the main graph.
    pub node: Option<NodeId>,
    /// `None` for a pure call, which goes to whichever rank has room.
    pub rank: Option<Rank>,
    pub origin: Origin,
    pub signature: &'static Signature,
    pub code: Code,
    /// It has at most one firing under way.
    pub is_serial: bool,
    /// The inputs, then the outputs.
    pub ports: Vec<Port>,
    pub inputs: usize,
}

pub(crate) enum Code {
    Kernel(Arc<dyn Kernel>),
    /// The index of a graph.
    Call(usize),
}

pub(crate) struct Port {
    pub object: ObjectId,
    pub ty: ValueType,
    pub kind: Option<Kind>,
    /// How the operator reads it. For an output that is `Wait`.
    pub access: Access,
    pub way: Way,
}

/// How a port's value gets to the firing or back from it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    Unused,
    /// The other rank reads the object itself.
    Constant,
    /// It goes there with each request.
    Copied,
    /// It comes back with the reply.
    Written,
    /// It goes there and comes back.
    Reused,
    /// The same, but it starts at the input of this index.
    InPlace(usize),
}

impl Way {
    pub fn is_changed(self) -> bool {
        matches!(self, Self::Reused | Self::InPlace(_))
    }

    pub fn travels_with_firing(self) -> bool {
        !matches!(self, Self::Unused | Self::Constant)
    }
}

impl Port {
    pub fn kind(&self) -> &Kind {
        (self.kind.as_ref()).expect("a type that would travel and cannot is refused")
    }
}

impl Away {
    /// `kind_of` gives an object's kind if it can travel.
    pub fn new(
        id: AwayId,
        graph: Survey,
        node: &Surveyed,
        rank: Option<Rank>,
        kind_of: &dyn Fn(&ValueType) -> Option<Kind>,
    ) -> Self {
        let (inputs, outputs) = (node.ports.inputs, node.ports.outputs);
        let port = |object, access, way| {
            let ty = *graph.draft().type_of(object);
            Port {
                object,
                ty,
                kind: kind_of(&ty),
                access,
                way,
            }
        };
        let input = |(index, &object): (usize, &ObjectId)| {
            let access = graph.access(node.id, index);
            let is_kept = match access {
                Access::Take => graph.draft().type_of(object).is_copy(),
                access => !matches!(access, Access::InPlace(_)),
            };
            // One that a single firing reads is better sent with that than to every rank.
            let is_reread = !node.once || graph.readers(object).count() > 1;
            let stays =
                graph.is_main() && graph.is_constant(object) && graph.storage(object).is_none();
            let way = match access {
                Access::Wait => Way::Unused,
                _ if stays && is_kept && (is_reread || graph.writers(object).next().is_none()) => {
                    Way::Constant
                }
                _ => Way::Copied,
            };
            port(object, access, way)
        };
        let output = |(index, &object): (usize, &ObjectId)| {
            let changed =
                (0..inputs.len()).find(|&it| graph.access(node.id, it) == Access::InPlace(index));
            let way = match (changed, node.signature.fill(index)) {
                (Some(input), _) => Way::InPlace(input),
                (None, Some(Fill::Reuse)) => Way::Reused,
                _ => Way::Written,
            };
            port(object, Access::Wait, way)
        };
        let ports = inputs.iter().enumerate().map(input);
        let (signature, code) = match node.runs {
            Runs::Kernel(kernel) => (node.signature, Code::Kernel(kernel.clone())),
            Runs::Call(callee) => (call_signature(node), Code::Call(callee)),
        };
        let mut away = Self {
            id,
            node: graph.is_main().then_some(node.id),
            rank,
            origin: Origin {
                name: node.name.to_owned().into(),
                ..node.origin.clone()
            },
            signature,
            code,
            is_serial: graph.is_main() && node.once,
            ports: ports
                .chain(outputs.iter().enumerate().map(output))
                .collect(),
            inputs: inputs.len(),
        };
        away.is_serial |= away.keeps_state();
        away
    }

    /// The constants that its rank reads itself, each with how.
    pub fn constants(&self) -> impl Iterator<Item = (ObjectId, Access)> {
        let constants = self
            .ports
            .iter()
            .filter(|port| matches!(port.way, Way::Constant));
        constants.map(|port| (port.object, port.access))
    }

    pub fn keeps_state(&self) -> bool {
        self.signature.stateful || self.signature.generator || self.signature.emits_at_end
    }

    /// Whether it has something to emit before it has fired.
    pub fn holds_at_first(&self) -> bool {
        let Code::Kernel(kernel) = &self.code else {
            return false;
        };
        self.signature.emits_at_end && {
            let state = Stored::first_state(&**kernel);
            // SAFETY: it is the kernel's own state.
            unsafe { kernel.holds(state.as_ref().map_or(null_mut(), Stored::place)) }
        }
    }

    /// The kind of thread that fires it. A call on the scheduler's own would keep requests from moving.
    pub fn placement(&self) -> Placement {
        match (&self.code, self.signature.placement) {
            (Code::Call(_), _) | (_, Placement::Async) => Placement::Blocking,
            (_, placement) => placement,
        }
    }
}

/// A call, as if it were a basic operator.
fn call_signature(node: &Surveyed) -> &'static Signature {
    intern(Signature {
        name: intern(node.name.to_owned()).as_str(),
        effects: Effects {
            declared: node.contained,
            may_not_terminate: true,
            ..Effects::UNDECLARED
        },
        ..*node.signature
    })
}
