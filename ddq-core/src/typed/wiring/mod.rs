//! What `ddq!` expands to.
//!
//! The macro writes a graph twice. Its [`Shape`] is `const` data, from which the rules that need
//! signatures are checked at compile time and the graph is assembled at run time. Its types are
//! inferred and checked through empty stand-ins, and a [`Wiring`] collects what depends on them.

mod assemble;
mod checks;
mod closure;
mod facts;
pub mod formula;
mod fuse;
mod late;
mod shape;
mod types;
mod verdict;

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Arc;

pub use closure::closure;
pub use facts::Facts;
pub use fuse::Seat;
pub use shape::{
    At, Expr, Index, Initial, Object, Operator, Port, Role, Scope, ScopeKind, Shape, Site, Source,
    max, min,
};
pub use types::{Ends, Held, Open, Owned, Pair, Plain, Typed, Wire, Wires};
pub use verdict::Verdict;

pub use super::literal::{Bit, Fraction, Literal, Text, Whole};
pub use crate::graph::rules::Repetition;
pub use crate::operator::effects::Effects;
pub use crate::operator::signature::{Access, Fill, Input, Output, Signature};
pub use Option::{None, Some};

use super::literal::Holds;
use super::{Body, Borrows, Graph, IntoOp, MemoInputs, MemoResults, Op, Placed};
use crate::graph::draft::{Draft, Ports};
use crate::operator::memo::Memoable;
use crate::operator::origin::Origin;
use crate::operator::sweep::Sweep;
use crate::operator::value::{Value, ValueType};
use fuse::Region;
use late::{Detects, Late};
use types::Entries;

/// The typed parts of a graph, by the numbers that its shape uses.
///
/// What they have captured lasts for `'s`. Their types may have other lifetimes too, those of the
/// values that pass through a run, but between runs there are no such values.
pub struct Wiring<'s> {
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
    /// The operators that may be closures, whose outputs must not be a `Result`.
    closures: BTreeSet<usize>,
    /// The types of the inputs and results of `memo` calls.
    memo_types: Vec<Memoable>,
    scope: PhantomData<Borrows<'s>>,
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
impl<'s> Wiring<'s> {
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
            closures: BTreeSet::new(),
            memo_types: Vec::new(),
            scope: PhantomData,
        }
    }

    /// Adds the next Rust operator.
    #[inline(never)]
    pub fn operator<I, O, K: Body<Keeps: 's>>(&mut self, op: Op<I, O, K>) -> Held<I, O, K> {
        let op: Box<dyn AnyOp + '_> = Box::new(op);
        // SAFETY: it holds only what its body keeps, and the graph lives no longer than `'s`.
        let op: Box<dyn AnyOp> = unsafe { std::mem::transmute(op) };
        self.operators.push(op);
        Held::NEW
    }

    /// The same for a graph, or a closure that is not written in place.
    pub fn fragment<I, O, How, X: IntoOp<I, O, How, Body: Body<Keeps: 's>>>(
        &mut self,
        fragment: X,
    ) -> Held<I, O, X::Body> {
        self.operator(fragment.into_op())
    }

    /// Makes it a load error if this operator is a closure that passes on a `Result`.
    pub fn refuse_results(&mut self, operator: usize) {
        self.closures.insert(operator);
    }

    /// Records the port types of an operator that is given a run of members.
    pub fn entries<I: Entries, O: Entries, K>(&mut self, operator: usize, _: Held<I, O, K>) {
        self.entries
            .insert(operator, [I::type_ids(), O::type_ids()]);
    }

    #[inline(never)]
    pub fn memo_input<T>(&mut self, _: Wire<T>)
    where
        (T,): MemoInputs,
    {
        self.memo_types.extend(<(T,) as MemoInputs>::types());
    }

    #[inline(never)]
    pub fn memo_result<T>(&mut self, _: Wire<T>)
    where
        (T,): MemoResults,
    {
        self.memo_types.extend(<(T,) as MemoResults>::types());
    }

    /// Adds the type of the next object.
    #[inline(never)]
    pub fn object<T: Send, D>(&mut self, _: Typed<T, D>)
    where
        Late<D>: Detects<T>,
    {
        let mut ty = ValueType::of::<T>();
        ty.copy = Late::<D>::PREFERRED;
        self.types.push(ty);
    }

    #[inline(never)]
    pub fn literal<Kind, T: Holds<Kind>>(&mut self, object: usize, _: Wire<T>) {
        self.literals.insert(object, T::value);
    }

    #[inline(never)]
    pub fn value<T: Send + Sync + 's>(&mut self, number: usize, value: T) {
        // SAFETY: the graph lives no longer than `'s`.
        self.values
            .insert(number, unsafe { Value::scoped_lent(value) });
    }

    pub fn size(&mut self, number: usize, size: impl Size) {
        self.sizes
            .extend(size.try_into().ok().map(|size| (number, size)));
    }

    /// # Safety
    /// `code` captures nothing but stand-ins.
    #[inline(never)]
    pub unsafe fn fuse(
        &mut self,
        operators: &'static [usize],
        members: u32,
        objects: &'static [usize],
        code: impl Fn(&mut Sweep, &Wiring) + Send + Sync,
    ) {
        let code: Box<fuse::Code<'_>> = Box::new(code);
        // SAFETY: it holds no value of the types whose lifetimes it has.
        let code: Box<fuse::Code<'static>> = unsafe { std::mem::transmute(code) };
        self.regions.push(Region {
            operators,
            members,
            objects,
            code,
        });
    }

    /// # Safety
    /// All parts were added under their numbers in the shape. Each port, value and end has been
    /// shown to have its object's type, and each region keeps to [`Draft::fuse`].
    pub unsafe fn finish<A, R, I, O>(self, _: Ends<A, R, I, O>) -> Graph<A, R, Borrows<'s>>
    where
        A: super::Shape<I>,
        R: super::Shape<O> + Send,
    {
        // SAFETY: only a marker has the lifetime, and from here on the graph's type keeps to it.
        let parts = unsafe { std::mem::transmute::<Self, Wiring<'static>>(self) };
        let main = assemble::graph(&Arc::new(parts), 0);
        // SAFETY: the caller vouches for the types of the ends.
        unsafe { Graph::from_draft(main.draft, &main.parameters, &main.results) }
    }
}
