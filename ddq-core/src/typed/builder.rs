//! Building a graph whose shape is known only at run time.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{
    Body, Borrows, Connects, Graph, IntoOp, Invariant, MemoInputs, MemoResults, Placed, Shape,
    Terminals, Yields, value_type,
};
use crate::graph::draft::{Draft, ObjectId, OriginId, Ports, Setting, Whence};
use crate::graph::rules::Repetition;
use crate::operator::error::{Error, Problem};
use crate::operator::origin::Origin;
use crate::operator::value::{Value, ValueType};

/// An object of type `T` in one [`Builder`]. Using it in another is a load error there.
pub struct Object<T> {
    id: ObjectId,
    builder: u64,
    ty: Invariant<T>,
}

impl<T> Clone for Object<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Object<T> {}

impl<T> std::fmt::Debug for Object<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Object").field(&self.id.index()).finish()
    }
}

impl<T> Object<T> {
    /// For [`Builder::finish`]: this object as a parameter that a run only borrows.
    pub fn borrowed(self) -> Borrowed<T> {
        Borrowed(self)
    }
}

/// What [`Object::borrowed`] returns.
#[derive(Debug)]
pub struct Borrowed<T>(pub(super) Object<T>);

/// Builds a graph one operator at a time. A connection of the wrong type does not compile.
///
/// Rules that depend on the graph's shape are checked by [`Graph::check`] or the first run. Their
/// errors point at the lines that called the builder.
///
/// ```
/// use ddq_core::Builder;
///
/// let weights = [3, 5, 7];
/// let mut b = Builder::new();
/// let start = b.object::<i32>();
/// let end = weights.iter().fold(start, |x, weight| b.map(move |x: i32| x * weight, x));
/// assert_eq!(b.finish(start, end).run(2)?, 210);
/// # Ok::<(), ddq_core::Error>(())
/// ```
///
/// Objects go in as `()`, one object or a tuple, with a slice for a variadic port. An operator is
/// `name::op()`, a graph or a closure.
///
/// | In the language | With a builder `b` |
/// |---|---|
/// | `[y] < f < [x]` | `let y = b.add(f::op(), x)`, or `b.connect(f::op(), x, y)` if `y` exists |
/// | a name | [`object`](Self::object) |
/// | a literal | [`constant`](Self::constant), [`lend`](Self::lend), or [`initial`](Self::initial) if it is consumable |
/// | `x.consumable`, `x.depth`, `a ~ b` | [`consumable`](Self::consumable), [`depth`](Self::depth), [`share`](Self::share) |
/// | `f.once`, `f.pure` and the other properties | the methods of what [`connect`](Self::connect) returns |
/// | a composite, with `=` or `:=` | `b.add(&graph, x)` or `b.add(called(&graph), x)` |
/// | `[y] < newop < [&data n]` | `b.finish((data.borrowed(), n), y)` |
///
/// A closure is `Fn + Send + Sync`, with its parameters' types written out. It returns plain values,
/// unless it is wrapped as `Fallible(closure)`.
///
/// A borrowed parameter has the type `Ref<T>`, and `run` takes a `&T` for it. For a `Vec` or a
/// `String`, it also takes a slice if every reader does.
///
/// `S` says what the graph [`Borrows`].
pub struct Builder<S = Borrows<'static>>(Wires, PhantomData<S>);

/// A builder's insides, where the traits that connect objects can reach them.
pub struct Wires {
    draft: Draft,
    id: u64,
    /// The objects of the operator that is being connected.
    pending: Vec<ObjectId>,
    /// The call that is being served.
    caller: &'static Location<'static>,
    /// Recent callers, by position. A large graph comes from a few calls in a loop.
    known: [Option<(&'static Location<'static>, OriginId)>; 16],
}

impl Wires {
    #[inline]
    #[track_caller]
    pub(super) fn object<T: Send>(&mut self) -> Object<T> {
        self.caller = Location::caller();
        let origin = self.origin_id();
        Object {
            id: self.draft.object(value_type::<T>(), origin),
            builder: self.id,
            ty: PhantomData,
        }
    }

    #[inline]
    pub(super) fn push<T: Send>(&mut self, object: Object<T>) {
        let id = self.own(object);
        self.pending.push(id);
    }

    /// An object of this draft with the type `T`, whichever builder `object` came from.
    #[inline]
    fn own<T: Send>(&mut self, object: Object<T>) -> ObjectId {
        if object.builder == self.id {
            object.id
        } else {
            self.stand_in(value_type::<T>())
        }
    }

    #[cold]
    fn stand_in(&mut self, ty: ValueType) -> ObjectId {
        let origin = self.origin();
        let problem = Problem::new("an object from another builder is used in this one")
            .at(&origin, "used here")
            .help("make it a parameter or result of that graph, and add the graph as an operator");
        self.draft.fault(problem);
        self.draft.object(ty, origin)
    }

    /// The same as [`origin`](Self::origin), without a search of the draft's origins.
    #[inline]
    fn origin_id(&mut self) -> OriginId {
        let slot = (self.caller.line() * 5 + self.caller.column()) as usize % self.known.len();
        match self.known[slot] {
            Some((at, id)) if std::ptr::eq(at, self.caller) => id,
            _ => self.remember(slot),
        }
    }

    #[inline(never)]
    fn remember(&mut self, slot: usize) -> OriginId {
        let id = self.origin().intern(&mut self.draft);
        self.known[slot] = Some((self.caller, id));
        id
    }

    fn origin(&self) -> Origin {
        let at = self.caller;
        Origin::new("", at.file(), at.line(), at.column())
    }
}

impl Default for Builder<Borrows<'_>> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> std::fmt::Debug for Builder<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder")
            .field("operators", &self.0.draft.nodes.len())
            .finish_non_exhaustive()
    }
}

impl<'s> Builder<Borrows<'s>> {
    /// An empty graph.
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty graph with room for about this many operators.
    pub fn with_capacity(operators: usize) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut draft = Draft::new();
        draft.nested.is_allowed = true;
        draft.nodes.reserve(operators);
        draft
            .objects
            .reserve(operators.saturating_add(operators / 8));
        draft.ports.reserve(operators.saturating_mul(3));
        Self(
            Wires {
                draft,
                id: NEXT.fetch_add(1, Ordering::Relaxed),
                pending: Vec::new(),
                caller: Location::caller(),
                known: [None; 16],
            },
            PhantomData,
        )
    }

    /// A new object with no value: a parameter, or an output to [`connect`](Self::connect) later.
    #[inline]
    #[track_caller]
    pub fn object<T: Send>(&mut self) -> Object<T> {
        self.0.object()
    }

    /// A constant, like a literal: a run that takes it by value gets a clone of its own.
    #[inline]
    #[track_caller]
    pub fn constant<T: Clone + Send + Sync + 's>(&mut self, value: T) -> Object<T> {
        // SAFETY: the graph lives no longer than `'s`.
        self.holding(unsafe { super::literal::value_of(value) })
    }

    /// A consumable object that starts each run with a clone of `value`: the start of a loop.
    #[track_caller]
    pub fn initial<T: Clone + Send + Sync + 's>(&mut self, value: T) -> Object<T> {
        let object = self.constant(value);
        self.consumable(object, true);
        object
    }

    /// A constant that all runs borrow, so it need not be `Clone`.
    #[track_caller]
    pub fn lend<T: Send + Sync + 's>(&mut self, value: T) -> Object<T> {
        // SAFETY: the graph lives no longer than `'s`.
        self.holding(unsafe { Value::scoped_lent(value) })
    }

    /// Adds an operator, and returns a new object for each of its outputs.
    ///
    /// A graph or a closure does not say whether a tuple is one output or several, so the
    /// caller does: `let y: Object<_> = …` or `let (y, z) = …`.
    #[inline]
    #[track_caller]
    pub fn add<I, O, How, Outputs>(
        &mut self,
        op: impl IntoOp<I, O, How, Body: Body<Keeps: 's>>,
        inputs: impl Connects<I>,
    ) -> Outputs
    where
        O: Yields<Outputs>,
        Outputs: Connects<O> + Copy,
    {
        let outputs = O::make(&mut self.0);
        self.connect(op, inputs, outputs);
        outputs
    }

    /// The same as [`add`](Self::add) for one output, so that a closure needs no annotation.
    #[inline]
    #[track_caller]
    pub fn map<I, T: Send + 'static, How>(
        &mut self,
        op: impl IntoOp<I, (T,), How, Body: Body<Keeps: 's>>,
        inputs: impl Connects<I>,
    ) -> Object<T> {
        self.add(op, inputs)
    }

    /// Adds an operator that writes objects that exist already, which is how a loop is closed.
    #[inline]
    #[track_caller]
    pub fn connect<I, O, How>(
        &mut self,
        op: impl IntoOp<I, O, How, Body: Body<Keeps: 's>>,
        inputs: impl Connects<I>,
        outputs: impl Connects<O>,
    ) -> Instance<'_> {
        let op = op.into_op();
        let wires = self.begin();
        inputs.wire_into(wires);
        let count = wires.pending.len();
        outputs.wire_into(wires);
        let origin = wires.origin_id();
        let (inputs, outputs) = wires.pending.split_at(count);
        let ports = Ports {
            inputs,
            outputs,
            after: &[],
        };
        let nested = wires.draft.nested.len();
        // SAFETY: `Connects` gave objects of this draft with the types `I` and `O`, and the graph
        // lives no longer than `'s`.
        let placed = unsafe { op.place(&mut wires.draft, ports, origin) };
        Instance {
            is_nested: wires.draft.nested.len() > nested,
            wires,
            placed,
            inputs: count,
        }
    }

    /// `a ~ b`: gives two objects one storage.
    #[track_caller]
    pub fn share<T: Send>(&mut self, a: Object<T>, b: Object<T>) {
        let (a, b) = (self.own(a), self.own(b));
        self.0.draft.share(a, b);
    }

    /// Lets a consumable object queue up to `depth` values.
    #[track_caller]
    pub fn depth<T: Send>(&mut self, object: Object<T>, depth: u32) {
        let id = self.own(object);
        self.0.draft.set_depth(id, depth);
    }

    /// Makes an object consumable, or a constant, whatever its default.
    #[track_caller]
    pub fn consumable<T: Send>(&mut self, object: Object<T>, consumable: bool) {
        let id = self.own(object);
        self.0.draft.set_consumable(id, consumable);
    }

    /// Names an object in errors.
    #[track_caller]
    pub fn name<T: Send>(&mut self, object: Object<T>, name: impl Into<String>) {
        let id = self.own(object);
        let origin = Origin {
            name: name.into().into(),
            ..self.0.draft.object_origin(id).clone()
        };
        self.0.draft.set_object_origin(id, origin);
    }

    /// Says that an object's type is `Copy`, so that several readers may take it.
    ///
    /// That is known already for primitives, and for any type that a `#[ddq_op]` function in the
    /// graph names in its signature.
    #[track_caller]
    pub fn copyable<T: Copy + Send>(&mut self, object: Object<T>) {
        let id = self.own(object);
        self.0.draft.refine(id, ValueType::of_copy::<T>());
    }

    /// The graph with these parameters and results, each `()`, one object or a tuple.
    #[track_caller]
    pub fn finish<P: Terminals, R: Terminals>(
        mut self,
        parameters: P,
        results: R,
    ) -> Graph<P::Shown, R::Shown, Borrows<'s>>
    where
        P::Shown: Shape<P::List>,
        R::Shown: Shape<R::List> + Send,
    {
        let wires = self.begin();
        parameters.wire_into(wires);
        let count = wires.pending.len();
        results.wire_into(wires);
        let (parameters, results) = self.0.pending.split_at(count);
        refuse_unread_results(&mut self.0.draft, results);
        // SAFETY: `Terminals` gave objects of this draft with the types of its lists.
        unsafe { Graph::from_draft::<P::List, R::List>(self.0.draft, parameters, results) }
    }

    #[inline]
    #[track_caller]
    fn holding<T: Send>(&mut self, value: Value) -> Object<T> {
        let object = self.object::<T>();
        // SAFETY: each caller makes the value from a `T`.
        unsafe { self.0.draft.set_value(object.id, value) };
        object
    }

    #[inline]
    #[track_caller]
    fn begin(&mut self) -> &mut Wires {
        self.0.caller = Location::caller();
        self.0.pending.clear();
        &mut self.0
    }

    #[track_caller]
    fn own<T: Send>(&mut self, object: Object<T>) -> ObjectId {
        self.begin().own(object)
    }
}

/// Makes it a load error if a closure gives a `Result` that nothing looks at.
fn refuse_unread_results(draft: &mut Draft, results: &[ObjectId]) {
    if !draft.types.iter().any(ValueType::is_result) {
        return;
    }
    let inputs = draft
        .node_ids()
        .flat_map(|node| draft.ports_of(node).inputs);
    let seen: HashSet<_> = inputs.chain(results).collect();
    let is_dropped = |output| draft.type_of(output).is_result() && !seen.contains(&output);
    let dropping = draft.node_ids().find(|&node| {
        draft.operator_of(node).signature.name == "closure"
            && draft.ports_of(node).outputs.iter().copied().any(is_dropped)
    });
    if let Some(node) = dropping {
        let problem = Problem::new("nothing reads the `Result` that this closure gives")
            .at(draft.node_origin(node), "its error would be dropped")
            .help("wrap the closure in `Fallible(..)`, so that an error fails the run");
        draft.fault(problem);
    }
}

/// The operator that [`Builder::connect`] added, for setting its properties.
pub struct Instance<'a> {
    wires: &'a mut Wires,
    placed: Placed,
    /// It is a graph whose expansion was left for later.
    is_nested: bool,
    /// How many of the pending objects are its inputs.
    inputs: usize,
}

impl Instance<'_> {
    /// Makes it fire once.
    pub fn once(self) -> Self {
        self.set("once", |draft, node| {
            draft.set_repetition(node, Repetition::Once);
        })
    }

    /// Makes it fire again and again, even if its inputs are all constants.
    pub fn repeat(self) -> Self {
        self.set("repeat", |draft, node| {
            draft.set_repetition(node, Repetition::Repeat);
        })
    }

    /// Declares that it has no effects and may be fired on a guess, which lets a closure spread.
    pub fn pure(self) -> Self {
        self.set("pure", Draft::set_pure)
    }

    /// Lets an operator without state have up to `capacity` firings under way.
    pub fn capacity(self, capacity: u32) -> Self {
        self.set("capacity", |draft, node| draft.set_capacity(node, capacity))
    }

    /// With `false`, publishes the results of firings that overlap as they finish.
    pub fn ordered(self, ordered: bool) -> Self {
        self.setting("ordered", Setting::Ordered(ordered))
    }

    /// Tries a firing that fails up to `times` more.
    pub fn retry(self, times: u32) -> Self {
        self.setting("retry", Setting::Retry(times))
    }

    /// Waits this long before the first retry, and twice as long before each later one, up to 64 times as long.
    pub fn backoff(self, wait: Duration) -> Self {
        self.setting("backoff", Setting::Backoff(wait))
    }

    /// Fails an attempt that takes longer than this. The operator must be async or a call, or take
    /// a [`Context`](crate::Context).
    pub fn timeout(self, limit: Duration) -> Self {
        self.setting("timeout", Setting::Timeout(limit))
    }

    /// Sends its failures to `object`, and lets the run go on.
    pub fn error(self, object: Object<Error>) -> Self {
        let object = self.wires.own(object);
        self.setting("error", Setting::Error(object))
    }

    /// Has a call fire once for equal inputs within a run. `I` and `O` are the types of its inputs
    /// and results, as in `memo::<(String, u32), (u64,)>()`.
    pub fn memo<I: MemoInputs, O: MemoResults>(self) -> Self {
        self.set("memo", |draft, node| {
            draft.set(node, Setting::Memo(true));
            draft.add_memo_types(node, &[I::types(), O::types()].concat());
        })
    }

    fn setting(self, property: &str, setting: Setting) -> Self {
        self.set(property, |draft, node| draft.set(node, setting))
    }

    /// Gives it only the part `index` of `count` equal parts of its `&mut [T]` port. Operators whose
    /// parts of one storage do not overlap can fire at the same time.
    pub fn part(self, index: u32, count: u32) -> Self {
        self.set("part", |draft, node| {
            draft.set_part(node, index.into(), count.into());
        })
    }

    /// Makes it wait for `object` as well as for its inputs.
    pub fn after<T: Send>(mut self, object: Object<T>) -> Self {
        if std::mem::take(&mut self.is_nested) {
            self.placed = Placed::Expanded(self.wires.draft.expand_latest());
        }
        let object = self.wires.own(object);
        let Wires { draft, pending, .. } = &mut *self.wires;
        for node in self.placed.nodes() {
            // In an expanded graph, the operators that start it are those that read a parameter or nothing.
            let inputs = draft.ports_of(node).inputs;
            if inputs.is_empty() || inputs.iter().any(|i| pending[..self.inputs].contains(i)) {
                draft.add_after(node, object);
            }
        }
        self
    }

    fn set(
        self,
        property: &str,
        set: impl FnOnce(&mut Draft, crate::graph::draft::NodeId),
    ) -> Self {
        match self.placed {
            Placed::Basic(node) | Placed::Call(node) => set(&mut self.wires.draft, node),
            Placed::Expanded(_) => {
                let problem = Problem::new(format!("an expanded graph has no `{property}`"))
                    .at(&self.wires.origin(), "expanded here")
                    .help("wrap the graph in `called(..)`, so that it fires as one operator");
                self.wires.draft.fault(problem);
            }
        }
        self
    }
}
