//! The safe, statically typed face of the crate.

/// Calls `$each!(n; (T0 U0 V0 0) (T1 U1 V1 1) …)` for each tuple length `n` from `$from` to 12.
macro_rules! for_tuples {
    ($each:ident from 0) => { $each!(0;); for_tuples!($each from 1); };
    ($each:ident from 1) => { $each!(1; (T0 U0 V0 0)); for_tuples!($each from 2); };
    ($each:ident from 2) => {
        for_tuples!(@ $each [(T0 U0 V0 0)]
            2 (T1 U1 V1 1) 3 (T2 U2 V2 2) 4 (T3 U3 V3 3) 5 (T4 U4 V4 4) 6 (T5 U5 V5 5)
            7 (T6 U6 V6 6) 8 (T7 U7 V7 7) 9 (T8 U8 V8 8) 10 (T9 U9 V9 9)
            11 (T10 U10 V10 10) 12 (T11 U11 V11 11));
    };
    (@ $each:ident [$($done:tt)*]) => {};
    (@ $each:ident [$($done:tt)*] $n:tt $next:tt $($rest:tt)*) => {
        $each!($n; $($done)* $next);
        for_tuples!(@ $each [$($done)* $next] $($rest)*);
    };
}

mod arguments;
mod builder;
mod closure;
mod composite;
mod connect;
mod embed;
mod flow;
pub mod formula;
mod graph;
pub mod literal;
mod many;
mod memo;
mod op;
mod ports;
pub mod support;
mod template;
pub mod wiring;

pub use arguments::{Argument, Arguments, Lends};
pub use builder::{Borrowed, Builder, Instance, Object};
pub use closure::{ByReference, ByValue, Closure, Fallible, Reads, Returns};
pub use composite::Composite;
pub use connect::{Connects, Feeds, Terminal, Terminals, Yields};
pub use embed::{Running, Streaming, Values};
pub use flow::Flow;
pub use graph::{Borrows, Graph, Runner, check_slices};
pub use many::Many;
pub use memo::{MemoInputs, MemoResults};
pub use op::{Body, Called, IntoOp, Op, Placed, Shared, called};
pub use ports::{Accepts, Anything, Parameter, Port, Ref, Rest, Shape, value_type};
pub use template::Template;

/// Marks a type exactly, since a subtype has another `TypeId`, and leaves `Send` and `Sync` alone.
type Invariant<T> = std::marker::PhantomData<fn(T) -> T>;
