//! What `ddq!` expands to.
//!
//! The macro writes a graph twice. Its [`Shape`] is `const` data, from which the rules that need
//! signatures are checked at compile time and the graph is assembled at run time. Its types are
//! inferred and checked through empty stand-ins, and a [`Wiring`] collects what depends on them.

mod assemble;
mod checks;
mod facts;
pub mod formula;
mod fuse;
mod late;
mod shape;
mod types;
mod verdict;

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use facts::Facts;
pub use fuse::Seat;
pub use shape::{
    At, Expr, Index, Initial, Object, Operator, Port, Role, Scope, ScopeKind, Shape, Site, Source,
    max, min,
};
pub use types::{Ends, Held, Pair, Typed, Wire};
pub use verdict::Verdict;

pub use super::literal::{Bit, Fraction, Literal, Text, Whole};
pub use super::{ByReference, ByValue, Closure, Fallible};
pub use crate::graph::rules::Repetition;
pub use crate::operator::effects::Effects;
pub use crate::operator::signature::{Access, Fill, Input, Output, Signature};
pub use Option::{None, Some};

use super::literal::Holds;
use super::{Body, Graph, IntoOp, Op, Placed};
use crate::graph::draft::{Draft, Ports};
use crate::operator::origin::Origin;
use crate::operator::value::{Value, ValueType};
use crate::sweep::Sweep;
use fuse::Region;
use late::{Detects, Late};
use types::Entries;

/// The typed parts of a graph, by the numbers that its shape uses.
pub struct Wiring {
    shape: &'static Shape,
    /// By object.
    types: Vec<ValueType>,
    literals: BTreeMap<usize, MakeLiteral>,
    /// By Rust value.
    values: BTreeMap<usize, Value>,
    sizes: BTreeMap<usize, i64>,
    /// By Rust operator.
    operators: Vec<Box<dyn AnyOp>>,
    entries: BTreeMap<usize, [Vec<TypeId>; 2]>,
    regions: Vec<Region>,
    /// A byte for each scope, whose address identifies it as a callee.
    keys: Vec<u8>,
}

type MakeLiteral = fn(Literal<'static>) -> Result<Value, String>;

trait AnyOp: Send + Sync {
    /// # Safety
    /// As for [`Op::place`].
    unsafe fn place(&self, called: bool, draft: &mut Draft, ports: Ports, at: Origin) -> Placed;
}

impl<I, O, K: Body> AnyOp for Op<I, O, K> {
    unsafe fn place(&self, called: bool, draft: &mut Draft, ports: Ports, at: Origin) -> Placed {
        let op = self.clone();
        let op = if called { op.set_called(true) } else { op };
        // SAFETY: the contract is the same.
        unsafe { op.place(draft, ports, at) }
    }
}

/// The value of a `{ expr }`.
pub struct Given<T>(pub T);

// A missing method gives the value the error type, so each port that it reaches stays quiet.
impl<T: Send + Sync> Given<T> {
    pub fn must_be_send_and_sync(self) -> T {
        self.0
    }
}

/// What can be a size or an index.
#[diagnostic::on_unimplemented(message = "a size or an index must be an integer, not `{Self}`")]
pub trait Size: Copy + TryInto<i64> {}

#[diagnostic::do_not_recommend]
impl<T: Copy + TryInto<i64>> Size for T {}

// None of these is inlined, so that the optimiser's work stays linear in a large graph.
impl Wiring {
    pub fn new(shape: &'static Shape) -> Self {
        Self {
            shape,
            types: Vec::new(),
            literals: BTreeMap::new(),
            values: BTreeMap::new(),
            sizes: BTreeMap::new(),
            operators: Vec::new(),
            entries: BTreeMap::new(),
            regions: Vec::new(),
            keys: vec![0; shape.scopes.len()],
        }
    }

    /// Adds the next Rust operator.
    #[inline(never)]
    pub fn operator<I: 'static, O: 'static, K: Body>(&mut self, op: Op<I, O, K>) -> Held<I, O, K> {
        self.operators.push(Box::new(op));
        Held::NEW
    }

    /// The same for a closure or a graph.
    pub fn fragment<I: 'static, O: 'static, How, X: IntoOp<I, O, How>>(
        &mut self,
        fragment: X,
    ) -> Held<I, O, X::Body> {
        self.operator(fragment.into_op())
    }

    /// The same for a closure that returns its only output, whose type can then flow into it.
    pub fn function<I: 'static, Ways, Parameters, T: 'static, X>(
        &mut self,
        closure: X,
    ) -> Held<I, (T,), X::Body>
    where
        X: IntoOp<I, (T,), Closure<Ways, Parameters, (T, [(); 0])>>,
    {
        self.fragment(closure)
    }

    /// Records the port types of an operator that is given a run of members.
    pub fn entries<I: Entries, O: Entries, K>(&mut self, operator: usize, _: Held<I, O, K>) {
        self.entries
            .insert(operator, [I::type_ids(), O::type_ids()]);
    }

    /// Adds the type of the next object.
    #[inline(never)]
    pub fn object<T: Send + 'static, D>(&mut self, _: Typed<T, D>)
    where
        Late<D>: Detects<T>,
    {
        let mut ty = ValueType::of::<T>();
        ty.copy = Late::<D>::PREFERRED;
        self.types.push(ty);
    }

    #[inline(never)]
    pub fn literal<Kind, T: Holds<Kind>>(&mut self, object: usize, _: Wire<T>) {
        self.literals.insert(object, Literal::value::<T>);
    }

    #[inline(never)]
    pub fn value<T: Send + Sync + 'static>(&mut self, number: usize, value: T) {
        self.values.insert(number, Value::lent(value));
    }

    pub fn size(&mut self, number: usize, size: impl Size) {
        self.sizes
            .extend(size.try_into().ok().map(|size| (number, size)));
    }

    #[inline(never)]
    pub fn fuse(
        &mut self,
        operators: &'static [usize],
        members: u32,
        objects: &'static [usize],
        code: impl Fn(&mut Sweep, &Self) + Send + Sync + 'static,
    ) {
        self.regions.push(Region {
            operators,
            members,
            objects,
            code: Box::new(code),
        });
    }

    /// # Safety
    /// All parts were added under their numbers in the shape. Each port, value and end has been
    /// shown to have its object's type, and each region keeps to [`Draft::fuse`].
    pub unsafe fn finish<A, R, I, O>(self, _: Ends<A, R, I, O>) -> Graph<A, R>
    where
        A: super::Shape<I>,
        R: super::Shape<O> + Send,
    {
        let main = assemble::graph(&Arc::new(self), 0);
        // SAFETY: the caller vouches for the types of the ends.
        unsafe { Graph::from_draft(main.draft, &main.parameters, &main.results) }
    }
}
