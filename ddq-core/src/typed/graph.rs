//! A finished graph with the types of its parameters and results.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::{Arc, OnceLock};

use super::arguments::MAX_PORTS;
use super::{Arguments, Invariant, Shape};
use crate::graph::draft::{Draft, ObjectId};
use crate::observe::Diagram;
use crate::observe::analysis::{Analysis, Machine};
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::options::Options;
use crate::program::Program;

/// A graph with parameters `A` and results `R`, each `()`, one type or a tuple.
///
/// A graph is checked and planned on first use. It runs many times, from many threads at once, and
/// its clones share the plan.
///
/// ```
/// use ddq_core::{Graph, ddq};
///
/// let area: Graph<(u32, u32), u32> = ddq! {
///     [area] < newop < [width height]
///     [area] < { |w, h| w * h } < [width height]
/// };
/// assert_eq!(area.run((3, 4))?, 12);
/// # Ok::<(), ddq_core::Error>(())
/// ```
///
/// `S` says what the graph [`Borrows`]. It is inferred, and `Graph<A, R>` borrows nothing.
#[must_use = "a graph does nothing until it is run"]
pub struct Graph<A, R, S = Borrows<'static>> {
    runner: Runner<A, R>,
    scope: PhantomData<S>,
}

/// In a [`Graph`]'s type, how long the references that it has captured last.
///
/// ```
/// use ddq_core::{Borrows, Graph, ddq};
///
/// fn look_up(names: &[String]) -> Graph<usize, &str, Borrows<'_>> {
///     ddq! { [name] < newop < [id]  [name] < { |id: usize| names[id].as_str() } < [id] }
/// }
///
/// let names = ["Ada".to_owned(), "Grace".to_owned()];
/// assert_eq!(look_up(&names).run(1)?, "Grace");
/// # Ok::<(), ddq_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Borrows<'a>(PhantomData<&'a ()>);

// What a graph has captured may use its references when it is dropped. This makes rustc know.
impl Drop for Borrows<'_> {
    fn drop(&mut self) {}
}

/// What a [`Graph`] dereferences to, for running one that has a [`Ref`](crate::Ref) parameter.
///
/// A `Ref` is not `Send`, so for such a graph the search for `run` goes on to this type. All others
/// take exactly their parameters, which lets rustc infer those from the arguments and coerce them.
pub struct Runner<A, R> {
    inner: Arc<Inner>,
    types: Invariant<(A, R)>,
}

struct Inner {
    /// It may have graphs nested in it, which `flat` has expanded.
    draft: Arc<Draft>,
    flat: OnceLock<Arc<Draft>>,
    program: OnceLock<Result<Program, Error>>,
    parameter_offsets: &'static [usize],
    result_offsets: &'static [usize],
}

impl<A, R, S> Graph<A, R, S> {
    /// Marks the parameters and results of `draft`, and finishes it.
    ///
    /// # Safety
    /// `draft` has none yet. `parameters` have the types `I` and `results` the types `O`.
    /// What it has captured lives as long as `S`.
    #[doc(hidden)]
    pub unsafe fn from_draft<I, O>(
        mut draft: Draft,
        parameters: &[ObjectId],
        results: &[ObjectId],
    ) -> Self
    where
        A: Shape<I>,
        R: Shape<O> + Send,
    {
        for (&object, &borrowed) in parameters.iter().zip(A::BORROWED) {
            draft.parameter(object, borrowed);
        }
        results.iter().for_each(|&object| draft.result(object));
        Self::new(draft, A::OFFSETS, R::OFFSETS)
    }

    fn new(
        draft: Draft,
        parameter_offsets: &'static [usize],
        result_offsets: &'static [usize],
    ) -> Self {
        let inner = Arc::new(Inner {
            draft: draft.finish(),
            flat: OnceLock::new(),
            program: OnceLock::new(),
            parameter_offsets,
            result_offsets,
        });
        let types = PhantomData;
        Self {
            runner: Runner { inner, types },
            scope: PhantomData,
        }
    }

    /// The graph as written. No clone of it may outlive `S`.
    pub(super) fn scoped_draft(&self) -> &Arc<Draft> {
        &self.inner.draft
    }

    /// Checks and plans the graph without running it.
    ///
    /// # Errors
    /// An error of kind [`ErrorKind::Load`] lists every rule that the graph breaks.
    pub fn check(&self) -> Result<(), Error> {
        self.inner.program().map(drop)
    }

    /// The graph as written, ready to be drawn in DOT or Mermaid.
    ///
    /// # Errors
    /// Those of [`check`](Self::check).
    pub fn diagram(&self) -> Result<Diagram, Error> {
        Ok(self.inner.program()?.diagram())
    }

    /// The bounds that the costs in `machine` set on its speed. For measured costs, see
    /// [`Recording::analyze`](crate::observe::Recording::analyze).
    ///
    /// # Errors
    /// Those of [`check`](Self::check).
    pub fn analyze(&self, machine: &Machine) -> Result<Analysis, Error> {
        Ok(self.inner.program()?.analyze(machine))
    }

    /// A warning for each pair of conflicting effects that nothing orders, and for each use after a free.
    ///
    /// # Errors
    /// Those of [`check`](Self::check).
    pub fn warnings(&self) -> Result<Vec<String>, Error> {
        let warnings = self.inner.program()?.warnings();
        Ok(warnings.iter().map(Problem::to_string).collect())
    }
}

impl<A: Send, R, S> Graph<A, R, S> {
    /// Runs the graph to its end, and returns the last value of each result.
    ///
    /// # Errors
    /// The graph breaks a rule, an operator fails, the run deadlocks, or a result is never written.
    pub fn run(&self, arguments: A) -> Result<R, Error> {
        self.runner.run(arguments)
    }

    /// The same as [`run`](Self::run), with settings.
    ///
    /// # Errors
    /// Those of `run`, or the run is cancelled or takes too long.
    pub fn run_with(&self, arguments: A, options: &Options) -> Result<R, Error> {
        self.runner.run_with(arguments, options)
    }
}

// Only a graph that borrows nothing lets its insides out.
impl<A, R> Graph<A, R> {
    /// A graph that takes the same arguments and has no results.
    ///
    /// # Safety
    /// `draft` has the parameters of this graph and no results, and borrows nothing.
    pub(super) unsafe fn with_draft(&self, draft: Draft) -> Graph<A, ()> {
        Graph::new(draft, self.inner.parameter_offsets, &[])
    }

    /// The ports of a run whose owned arguments and room for results are at these places.
    pub(super) fn ports(&self, arguments: *mut u8, results: *mut u8) -> Vec<*mut u8> {
        let fields = |start: *mut u8, offsets: &'static [usize]| {
            offsets.iter().map(move |&it| start.wrapping_add(it))
        };
        (fields(arguments, self.inner.parameter_offsets)
            .chain(fields(results, self.inner.result_offsets)))
        .collect()
    }

    /// The same graph, after [`Draft::set_lenient`].
    #[doc(hidden)]
    pub fn lenient(mut self) -> Self {
        let inner =
            Arc::get_mut(&mut self.runner.inner).expect("the graph has not been shared yet");
        Arc::make_mut(&mut inner.draft).set_lenient();
        self
    }

    /// The graph as written.
    #[doc(hidden)]
    pub fn draft(&self) -> &Arc<Draft> {
        self.inner.flat()
    }

    /// The plan, which is made on the first call.
    #[doc(hidden)]
    pub fn program(&self) -> Result<&Program, Error> {
        self.inner.program()
    }
}

impl Inner {
    fn flat(&self) -> &Arc<Draft> {
        self.flat.get_or_init(|| self.draft.flattened())
    }

    fn program(&self) -> Result<&Program, Error> {
        let plan = || Program::new(self.flat().clone());
        (self.program.get_or_init(plan).as_ref()).map_err(Error::clone)
    }
}

impl<A, R, S> std::ops::Deref for Graph<A, R, S> {
    type Target = Runner<A, R>;

    fn deref(&self) -> &Runner<A, R> {
        &self.runner
    }
}

impl<A, R> Runner<A, R> {
    /// [`Graph::run`], with a reference for each [`Ref`](crate::Ref).
    ///
    /// # Errors
    /// Those of [`Graph::run`].
    pub fn run(&self, arguments: impl Arguments<A>) -> Result<R, Error> {
        self.run_with(arguments, &Options::new())
    }

    /// The same as [`run`](Self::run), with settings.
    ///
    /// # Errors
    /// Those of [`Graph::run_with`].
    pub fn run_with<X: Arguments<A>>(&self, arguments: X, options: &Options) -> Result<R, Error> {
        let program = self.inner.program()?;
        check_slices(program, X::SLICES)?;
        // SAFETY: it is the graph's own run.
        unsafe { self.run_by(arguments, |ports| program.run(ports, options)) }
    }

    /// The plan, even of a graph that borrows.
    ///
    /// # Safety
    /// Nothing that is made from it outlives the borrow of the graph.
    #[doc(hidden)]
    pub unsafe fn scoped_program(&self) -> Result<&Program, Error> {
        self.inner.program()
    }

    /// Gives `run` the ports of the arguments and the results.
    ///
    /// # Safety
    /// It does with them what [`Program::run`] does, and accepts the slices among the arguments.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn run_by<X: Arguments<A>>(
        &self,
        arguments: X,
        run: impl FnOnce(&[*mut u8]) -> Result<(), Error>,
    ) -> Result<R, Error> {
        let (parameters, results) = (self.inner.parameter_offsets, self.inner.result_offsets);
        let mut ports = [std::ptr::null_mut(); 2 * MAX_PORTS];
        let ports = &mut ports[..parameters.len() + results.len()];
        let mut rooms = [(std::ptr::null(), 0); MAX_PORTS];
        let mut arguments = ManuallyDrop::new(arguments);
        X::expose(&mut arguments, parameters, &mut rooms, ports);
        let mut result = MaybeUninit::<R>::uninit();
        let start = result.as_mut_ptr().cast::<u8>();
        for (port, &offset) in ports[parameters.len()..].iter_mut().zip(results) {
            *port = start.wrapping_add(offset);
        }
        run(ports)?;
        // SAFETY: the ports have the graph's types. The run takes over the arguments that are owned,
        // the others are references, and with `Ok` it has written each field of the result.
        Ok(unsafe { result.assume_init() })
    }
}

/// Refuses the arguments whose bits are set, if they must not be slices.
#[inline]
pub fn check_slices(program: &Program, slices: u32) -> Result<(), Error> {
    if slices == 0 {
        return Ok(());
    }
    let draft = program.draft();
    let problems: Vec<_> = (draft.parameters().enumerate())
        .filter(|&(index, _)| slices >> index & 1 == 1 && !program.accepts_slice(index))
        .map(|(_, object)| {
            let (name, ty) = (draft.object_name(object), draft.type_of(object).name());
            Problem::new(format!(
                "`{name}` was given a slice, but is read as `&{ty}`"
            ))
            .at(draft.object_origin(object), "this parameter")
            .help("lend the whole value, or make each reader take `&[T]` or `&str`")
        })
        .collect();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Load, problems, None))
    }
}

impl<A, R, S> Clone for Graph<A, R, S> {
    fn clone(&self) -> Self {
        let (inner, types) = (self.inner.clone(), PhantomData);
        Self {
            runner: Runner { inner, types },
            scope: PhantomData,
        }
    }
}

impl<A, R, S> std::fmt::Debug for Graph<A, R, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.runner.fmt(f)
    }
}

impl<A, R> std::fmt::Debug for Runner<A, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph")
            .field("operators", &self.inner.flat().nodes.len())
            .field("objects", &self.inner.flat().objects.len())
            .finish_non_exhaustive()
    }
}
