//! A graph as an operator.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Body, Graph, IntoOp, Op, Placed, Shape};
use crate::graph::draft::{Callee, CalleeKey, Draft, Ports, Whence};
use crate::operator::error::Problem;
use crate::operator::signature::{Access, Fill, Signature};
use crate::operator::sweep::Turn;
use crate::registry::Code;

/// The body of an operator that is a graph, which borrows what `S` says. It has the draft too if
/// that exists already.
pub struct Composite<S = ()>(Callee, Option<Arc<Draft>>, PhantomData<fn() -> S>);

impl<S> Clone for Composite<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone(), PhantomData)
    }
}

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
    ///
    /// # Safety
    /// `make` is a function, and so captures nothing. `I` and `O` are the operator's ports: a
    /// draft compares their types with the graph's too, but cannot see lifetimes.
    pub unsafe fn named<'a, I, O, A: Shape<I>, R: Shape<O>, F>(name: &'static str, make: F) -> Self
    where
        F: Fn() -> Graph<A, R> + Send + Sync + 'a,
    {
        type Make<'a> = Arc<dyn Fn() -> Arc<Draft> + Send + Sync + 'a>;
        let make: Make<'a> = Arc::new(move || make().draft().clone());
        let callee = Callee {
            key: CalleeKey::Type(typeid::of::<F>()),
            name: name.into(),
            // SAFETY: the lifetime is that of its ports' types, and it holds no value of those.
            make: unsafe { std::mem::transmute::<Make<'a>, Make<'static>>(make) },
        };
        Self(callee, None, PhantomData)
    }
}

impl<S> Composite<S> {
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

impl<S> Body for Composite<S> {
    type Keeps = S;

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
        if let Some(inner) = &self.1 {
            return Placed::Expanded(draft.nest(inner, ports, origin));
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

    fn erase(&self) -> Code
    where
        Self: 'static,
    {
        Code::Graph(self.0.clone())
    }
}

impl<I, O, A: Shape<I>, R: Shape<O>, S> IntoOp<I, O, Composite> for &Graph<A, R, S> {
    type Body = Composite<S>;

    fn into_op(self) -> Op<I, O, Composite<S>> {
        let body = Composite(
            Callee::of(UNNAMED.name, self.scoped_draft().clone()),
            Some(self.scoped_draft().clone()),
            PhantomData,
        );
        // SAFETY: a draft checks the ports of a composite itself.
        unsafe { Op::new(&UNNAMED, body, &[], &[]) }
    }
}

impl<I, O, A: Shape<I>, R: Shape<O>, S> IntoOp<I, O, Composite> for Graph<A, R, S> {
    type Body = Composite<S>;

    fn into_op(self) -> Op<I, O, Composite<S>> {
        IntoOp::<I, O, Composite>::into_op(&self)
    }
}
