//! The `ddq!` and `#[ddq_op]` macros. Use them through `ddq-core`, which re-exports them.

#![warn(missing_docs)]

mod graph;
mod op;

/// The longest list of ports that `ddq-core` implements its traits for.
const MAX_PORTS: usize = 12;

/// Makes a function an operator, and leaves it an ordinary function too.
///
/// `name::op()` is the operator for a `Builder`, and `name` for `ddq!`. Unless it is generic, it is
/// registered for scripts.
///
/// | Parameter | Meaning |
/// |---|---|
/// | `T`, `&T`, `&[T]`, `&str` | an input, taken or borrowed |
/// | `&mut T` | an input and an output on one storage |
/// | `Many<T>` | any number of further inputs |
/// | `#[out] y: &mut T` | an output that reuses its storage |
/// | `#[state] s: &mut S` | kept between firings; starts from `Default` for each instance and run |
/// | `#[scratch] s: &mut S` | working storage that is not state |
/// | `&Context` | tells whether the run is ending |
///
/// The written return type gives the other outputs, outermost first: `Result` fails the run,
/// `impl Iterator` generates, `Flow` reports done, `Option` skips, and a tuple is several outputs.
/// A function with no parameters that returns a `Graph` is a named graph.
///
/// | Option | Meaning |
/// |---|---|
/// | `path = "a/b"` | its path for scripts |
/// | `outputs(a, b)`, `inputs(a, b)` | names for returned outputs, and for a named graph's inputs |
/// | `blocking` | it may wait, so it fires outside the pool |
/// | `fold`, `combine = f` | its one state is its output when its input ends; `f(&mut earlier, later)` merges states, so that it spreads |
/// | `at_end = f`, `holds = g`, `writes_once` | it emits `f(state)` when its input ends, if `g(state)` |
/// | `fallible`, `value` | the return type is an alias of `Result`, or one plain value |
/// | `any_type`, `types(A, B)` | registers a generic function for every type, or for these |
/// | `selects` | it is a filter or a branch |
/// | `pure`, `no_effects`, `may_not_terminate` | effects |
/// | `read(..)`, `write(..)`, `allocate(..)`, `free(..)` | an effect on a port or a `"resource"`, with `stage = n`, `full` or `partial`, `users = n` |
/// | `foldable` | it is so quick that, on literals, it may be fired at load time |
/// | `speculatable`, `speculatable(unless b in [0, -1])` | it may be fired on a guess |
#[proc_macro_attribute]
pub fn ddq_op(
    attribute: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    op::expand(attribute.into(), item.into()).into()
}

/// A graph in the DDQ language, as a `Graph<A, R>` whose types are checked at compile time.
///
/// `[results] < newop < [parameters]` gives `A` and `R`.
///
/// | Written | Meaning |
/// |---|---|
/// | `square`, `a::b` in operator position | a `#[ddq_op]` function or named graph; each use is a new instance |
/// | `load_op(a/b)` | the file `a/b.ddq` under the crate's folder, or else `a::b`; `std/…` is `ddq_ops::…` |
/// | `f := load_op(..)` | each firing of `f` runs a fresh copy of that graph to its end |
/// | `load_cuda(a/b/k)`, `load_opencl(a/b/k)`, `load_ventus(a/b/k)` | the kernel `k` of the file `a/b` under the crate's folder; needs `ddq-devices` |
/// | `{ expr }` in a list | a Rust value, evaluated once |
/// | `{ \|x\| .. }`, `{ &graph }` as an operator | a closure, which captures by `move`, or a graph |
/// | `&data` among the parameters | borrowed for the length of a run |
/// | `for i in 0..{ n } { .. }`, `x(i)`, `x(0..{ n })` | families, with sizes given at run time |
#[proc_macro]
pub fn ddq(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    graph::expand(input.into()).into()
}
