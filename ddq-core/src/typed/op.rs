//! An operator with the types of its ports.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::Invariant;
use crate::graph::draft::{Draft, NodeId, ObjectId, Ports, Whence};
use crate::operator::kernel::{Kernel, erase};
use crate::operator::signature::Signature;
use crate::operator::sweep::Turn;

/// An operator with inputs `I` and outputs `O`, both tuples. `#[ddq_op] fn f` gives it as `f::op()`.
///
/// `K` is its code, and need never be named.
#[must_use = "an operator does nothing until it is added to a graph"]
pub struct Op<I, O, K> {
    signature: &'static Signature,
    body: K,
    /// One bit for each input, then for each output, whose type is known to be `Copy`.
    copy: [u16; 2],
    called: bool,
    ports: Invariant<(I, O)>,
}

impl<I, O, K: Clone> Clone for Op<I, O, K> {
    fn clone(&self) -> Self {
        Self {
            body: self.body.clone(),
            ..*self
        }
    }
}

impl<I, O, K: Copy> Copy for Op<I, O, K> {}

impl<I, O, K> std::fmt::Debug for Op<I, O, K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Op").field(&self.signature.name).finish()
    }
}

#[doc(hidden)]
impl<I, O, K: Body> Op<I, O, K> {
    /// # Safety
    /// `body` keeps to `signature` on ports of the types `I` and `O`, which are `Sync` where they
    /// are borrowed, and `Copy` where `copy_inputs` and `copy_outputs` say so. It holds nothing
    /// that lives less long than its [`Keeps`](Body::Keeps).
    #[inline]
    pub unsafe fn new(
        signature: &'static Signature,
        body: K,
        copy_inputs: &[bool],
        copy_outputs: &[bool],
    ) -> Self {
        let bits =
            |list: &[bool]| (list.iter().rev()).fold(0, |all, &one| all << 1 | u16::from(one));
        Self {
            signature,
            body,
            copy: [bits(copy_inputs), bits(copy_outputs)],
            called: false,
            ports: PhantomData,
        }
    }

    /// Its ports and habits. Those of a composite say nothing but its ports' names, if that.
    pub fn signature(&self) -> &'static Signature {
        self.signature
    }

    /// Its code, for a fused region to keep.
    pub fn body(&self) -> &K {
        &self.body
    }

    /// With `true`, a composite is called as by `:=`. Nothing changes for a basic operator.
    pub fn set_called(self, called: bool) -> Self {
        Self { called, ..self }
    }

    /// Adds an instance to `draft`, and tells it which of the ports' types are `Copy`.
    ///
    /// # Safety
    /// Each input and output has the type that `I` or `O` gives at its place. The body's
    /// [`Keeps`](Body::Keeps) outlives `draft` and all that is made from it.
    #[inline]
    pub unsafe fn place(&self, draft: &mut Draft, ports: Ports, origin: impl Whence) -> Placed {
        mark_copy(draft, ports.inputs, self.copy[0]);
        mark_copy(draft, ports.outputs, self.copy[1]);
        // SAFETY: the caller vouches for the objects, and `new`'s caller for the rest.
        unsafe { (self.body).place(self.signature, self.called, draft, ports, origin) }
    }
}

#[doc(hidden)]
impl<T, K: Body + 'static> Op<(T,), (T,), K> {
    /// What a [`Splitter`](crate::operator::blocks::Splitter) makes.
    pub fn splitting(self, _: PhantomData<(T,)>) -> (&'static Signature, Arc<dyn Kernel>) {
        match self.body.erase() {
            crate::registry::Code::Kernel(kernel) => (self.signature, kernel),
            _ => panic!("`split` names a graph, and must name a function"),
        }
    }
}

/// Records that the objects with a bit in `copy` have a `Copy` type.
#[inline]
fn mark_copy(draft: &mut Draft, objects: &[ObjectId], mut copy: u16) {
    for object in objects {
        if copy & 1 == 1 {
            let ty = draft.objects[object.index()].ty;
            draft.types[ty as usize].copy = true;
        }
        copy >>= 1;
    }
}

/// What adding an operator gave.
#[derive(Clone, Debug)]
pub enum Placed {
    /// An instance of a basic operator.
    Basic(NodeId),
    /// A call of a composite.
    Call(NodeId),
    /// The operators of a composite, by index.
    Expanded(Range<usize>),
}

impl Placed {
    /// The nodes that were added.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        let range = match self {
            Self::Basic(node) | Self::Call(node) => node.index()..node.index() + 1,
            Self::Expanded(range) => range.clone(),
        };
        range.map(|index| NodeId(index as u32))
    }
}

/// The code of an [`Op`]: a kernel, or a composite.
pub trait Body: Clone + Send + Sync {
    /// What it holds on to between runs, which must outlive a graph that it is part of. The
    /// lifetimes in its ports' types matter only during a run.
    type Keeps;

    /// Adds an instance to `draft`.
    ///
    /// # Safety
    /// As for [`Draft::operator`].
    unsafe fn place(
        &self,
        signature: &'static Signature,
        called: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed;

    /// [`Turn::step`] with the concrete kernel. A composite does nothing.
    ///
    /// # Safety
    /// As for [`Turn::step`].
    unsafe fn step(&self, turn: &mut Turn, index: usize, ports: &[*mut u8], outputs: usize);

    /// The same code without its type.
    fn erase(&self) -> crate::registry::Code
    where
        Self: 'static;
}

impl<K: Kernel + Copy> Body for K {
    type Keeps = ();

    #[inline]
    unsafe fn place(
        &self,
        signature: &'static Signature,
        _: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed {
        // SAFETY: the contract is the same.
        Placed::Basic(unsafe { draft.operator(signature, *self, ports, origin) })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn step(&self, turn: &mut Turn, index: usize, ports: &[*mut u8], outputs: usize) {
        // SAFETY: the contract is the same.
        unsafe { turn.step(index, self, ports, outputs) }
    }

    fn erase(&self) -> crate::registry::Code
    where
        Self: 'static,
    {
        crate::registry::Code::Kernel(Arc::new(*self))
    }
}

/// A kernel that owns something, such as a closure, and so is shared by its instances.
pub struct Shared<K, Keeps = ()>(Arc<K>, PhantomData<fn() -> Keeps>);

impl<K, Keeps> Shared<K, Keeps> {
    /// Shares `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(Arc::new(kernel), PhantomData)
    }
}

impl<K, Keeps> Clone for Shared<K, Keeps> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K: Kernel, Keeps> Body for Shared<K, Keeps> {
    type Keeps = Keeps;

    #[inline]
    unsafe fn place(
        &self,
        signature: &'static Signature,
        _: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed {
        // SAFETY: the contract is the same.
        Placed::Basic(unsafe {
            draft.shared_operator(signature, &erase(self.0.clone()), ports, origin)
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn step(&self, turn: &mut Turn, index: usize, ports: &[*mut u8], outputs: usize) {
        // SAFETY: the contract is the same.
        unsafe { turn.step(index, &*self.0, ports, outputs) }
    }

    fn erase(&self) -> crate::registry::Code
    where
        Self: 'static,
    {
        crate::registry::Code::Kernel(self.0.clone())
    }
}

/// What can serve as an operator with inputs `I` and outputs `O`: an [`Op`], a
/// [`Graph`](crate::Graph), a reference to either, or a closure.
///
/// `How` keeps the implementations apart, and is always inferred. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "this is not an operator with inputs `{I}` and outputs `{O}`",
    note = "an operator is `name::op()` for a `#[ddq_op]` function, a graph, or a closure that is `Fn + Send + Sync`"
)]
pub trait IntoOp<I, O, How> {
    #[doc(hidden)]
    type Body: Body;

    #[doc(hidden)]
    fn into_op(self) -> Op<I, O, Self::Body>;
}

impl<I, O, K: Body> IntoOp<I, O, ()> for Op<I, O, K> {
    type Body = K;

    #[inline]
    fn into_op(self) -> Self {
        self
    }
}

impl<I, O, K: Body> IntoOp<I, O, ()> for &Op<I, O, K> {
    type Body = K;

    #[inline]
    fn into_op(self) -> Op<I, O, K> {
        self.clone()
    }
}

/// What [`called`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Called<X>(X);

/// Has a graph called, as `:=` does, where it would be expanded in place: each firing runs a fresh
/// copy of it to the end.
pub fn called<X>(graph: X) -> Called<X> {
    Called(graph)
}

impl<I, O, How, X: IntoOp<I, O, How>> IntoOp<I, O, Called<How>> for Called<X> {
    type Body = X::Body;

    fn into_op(self) -> Op<I, O, X::Body> {
        self.0.into_op().set_called(true)
    }
}
