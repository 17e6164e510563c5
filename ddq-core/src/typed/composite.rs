//! A graph as an operator.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::sync::Arc;

use super::{Body, Graph, IntoOp, Op, Placed, Shape};
use crate::graph::draft::{Callee, CalleeKey, Draft, Ports, Whence};
use crate::operator::error::Problem;
use crate::operator::signature::{Access, Fill, Signature};
use crate::registry::Code;
use crate::sweep::Turn;

/// The body of an operator that is a graph.
#[derive(Clone)]
pub struct Composite(Callee);

static UNNAMED: Signature = Signature {
    name: "graph",
    more_inputs: Some(Access::Borrow),
    more_outputs: Some(Fill::Fresh),
    can_skip: true,
    can_fail: true,
    ..Signature::PLAIN
};

thread_local! {
    /// The graphs that are being made in order to be expanded, outermost first.
    static EXPANDING: RefCell<Vec<CalleeKey>> = const { RefCell::new(Vec::new()) };
}

impl Composite {
    /// The graph that the function `make` returns. It is made only when it is needed.
    pub fn named<A, R, F>(name: &'static str, make: F) -> Self
    where
        F: Fn() -> Graph<A, R> + Any + Send + Sync,
    {
        Self(Callee {
            key: CalleeKey::Type(TypeId::of::<F>()),
            name: name.into(),
            make: Arc::new(move || make().draft().clone()),
        })
    }

    /// Makes the graph, unless that is what led here.
    fn make_unless_recursive(&self) -> Option<Arc<Draft>> {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                EXPANDING.with_borrow_mut(Vec::pop);
            }
        }
        if EXPANDING.with_borrow(|keys| keys.contains(&self.0.key)) {
            return None;
        }
        EXPANDING.with_borrow_mut(|keys| keys.push(self.0.key));
        let _leave = Leave;
        Some((self.0.make)())
    }
}

impl Body for Composite {
    unsafe fn place(
        &self,
        signature: &'static Signature,
        called: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed {
        let origin = origin.intern(draft);
        let origin = draft.origins[origin.0 as usize].clone();
        if called && signature.is_called_by_define() {
            return Placed::Call(draft.call(self.0.clone(), ports, origin));
        }
        if let Some(inner) = self.make_unless_recursive() {
            return Placed::Expanded(draft.expand_named(signature, &inner, ports, origin));
        }
        let problem = Problem::new(format!("`{}` includes itself", &*self.0.name))
            .at(&origin, "expanded here, without end")
            .help("call it with `:=`, or with `called(..)` in a builder");
        draft.fault(problem);
        Placed::Expanded(0..0)
    }

    #[inline(always)]
    unsafe fn step(&self, _: &mut Turn, _: usize, _: &[*mut u8], _: usize) {}

    fn erase(&self) -> Code {
        Code::Graph(self.0.clone())
    }
}

impl<I, O, A: Shape<I>, R: Shape<O>> IntoOp<I, O, Composite> for &Graph<A, R> {
    type Body = Composite;

    fn into_op(self) -> Op<I, O, Composite> {
        let body = Composite(Callee::of(UNNAMED.name, self.draft().clone()));
        // SAFETY: a draft checks the ports of a composite itself.
        unsafe { Op::new(&UNNAMED, body, &[], &[]) }
    }
}

impl<I, O, A: Shape<I>, R: Shape<O>> IntoOp<I, O, Composite> for Graph<A, R> {
    type Body = Composite;

    fn into_op(self) -> Op<I, O, Composite> {
        IntoOp::<I, O, Composite>::into_op(&self)
    }
}
