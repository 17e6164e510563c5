//! What every rank works out for itself from the script: the operators that may be asked for by number.

use std::sync::Arc;

use ddq_core::raw::{Cause, Kernel, Origin, Placement, Problem, Signature, Value, ValueType};
use ddq_core::{Error, ErrorKind};

use super::call::Call;
use super::codec::Codec;
use super::message::Rank;
use super::stored::Stored;

#[derive(Default)]
pub(super) struct Layout {
    pub operators: Vec<Operator>,
    pub kinds: Vec<Kind>,
    pub literals: Vec<Value>,
}

/// A type.
pub(super) struct Kind {
    pub ty: ValueType,
    pub codec: Option<Arc<dyn Codec>>,
}

/// An instance that fires away from the engine's cells: on another rank, or on values that may lie there.
pub(super) struct Operator {
    pub name: String,
    pub origin: Origin,
    /// `None` for a call that goes to the rank with the least load.
    pub rank: Option<Rank>,
    pub signature: &'static Signature,
    pub code: Code,
    /// The inputs, then the outputs.
    pub ports: Vec<Port>,
    pub inputs: usize,
}

pub(super) enum Code {
    Kernel(Arc<dyn Kernel>),
    Call(Box<Call>),
}

#[derive(Clone, Copy)]
pub(super) struct Port {
    pub kind: u32,
    /// The engine has a handle in place of the value.
    pub held: bool,
    /// Only operators on rank 0 read its object, so what it publishes can set out at once.
    pub goes_home: bool,
}

impl Layout {
    pub fn kind(&self, kind: u32) -> &Kind {
        &self.kinds[kind as usize]
    }

    pub fn codec(&self, kind: u32) -> &dyn Codec {
        let codec = self.kind(kind).codec.as_deref();
        codec.expect("a type that would travel without a codec is refused")
    }

    pub fn decode(&self, kind: u32, bytes: &[u8]) -> Result<Stored, String> {
        let (ty, codec) = (self.kind(kind).ty, self.codec(kind));
        // SAFETY: the codec is this type's, and the bytes come from the same one on another rank.
        unsafe { Stored::filled_by(ty, |room| codec.decode(bytes, room)) }
            .map_err(|cause| self.travel_fault(kind, &cause))
    }

    pub fn travel_fault(&self, kind: u32, cause: &Cause) -> String {
        let name = self.kind(kind).ty.name();
        format!("a value of type `{name}` could not travel between ranks: {cause}")
    }
}

impl Operator {
    pub fn kernel(&self) -> Option<&dyn Kernel> {
        match &self.code {
            Code::Kernel(kernel) => Some(&**kernel),
            Code::Call(_) => None,
        }
    }

    pub fn state_type(&self) -> Option<ValueType> {
        self.kernel()?.state_type()
    }

    /// The threads of its rank that may fire it.
    pub fn placement(&self) -> Placement {
        self.signature.placement
    }

    /// The error for a firing that could not take place.
    pub fn cannot_fire(&self, rank: Rank, cause: &dyn std::fmt::Display) -> Error {
        let problem = Problem::new(format!("`{}` failed on rank {rank}: {cause}", self.name));
        let problem = problem.at(&self.origin, "this operator");
        Error::new(ErrorKind::Operator, vec![problem], None)
    }
}
