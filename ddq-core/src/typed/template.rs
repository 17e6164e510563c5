//! An operator whose code depends on the number and the types of the objects that it is given.

use std::ops::Range;

use super::{Body, Placed};
use crate::graph::draft::{Draft, NodeId, Ports, Whence};
use crate::operator::signature::Signature;
use crate::operator::sweep::Turn;
use crate::registry::{Code, Instantiate};

/// The body of an operator that is made anew for each instance, as `std/str/printf` is.
#[derive(Clone, Copy)]
pub struct Template(pub Instantiate);

impl Placed {
    /// The nodes that a [`Template`] added. A single one takes settings as any basic operator does.
    pub fn of(nodes: Range<usize>) -> Self {
        match nodes.len() {
            1 => Self::Basic(NodeId(nodes.start as u32)),
            _ => Self::Expanded(nodes),
        }
    }
}

impl Body for Template {
    type Keeps = ();

    unsafe fn place(
        &self,
        _: &'static Signature,
        _: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed {
        let origin = origin.intern(draft);
        let origin = draft.origins[origin.0 as usize].clone();
        // SAFETY: the caller vouches that the ports fit the signature.
        Placed::of(unsafe { self.0(draft, ports, origin) })
    }

    unsafe fn step(&self, _: &mut Turn, _: usize, _: &[*mut u8], _: usize) {}

    fn erase(&self) -> Code {
        Code::Template(self.0)
    }
}
