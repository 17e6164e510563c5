//! A checked and planned graph, ready to run.

mod nested;

use std::sync::{Arc, OnceLock};

use crate::graph::check::{Checked, check};
use crate::graph::draft::Draft;
use crate::graph::optimize::{Notes, optimize, optimize_for_ranks};
use crate::graph::survey::{Edit, Survey};
use crate::observe::analysis::{Analysis, Machine};
use crate::observe::{Diagram, Progress, Session, Sketch};
use crate::operator::error::{Error, Problem};
use crate::operator::signature::{Access, Placement};
use crate::options::Options;
use crate::plan::Plans;
use crate::runtime::pool::Pool;
use crate::runtime::{self, Settings, Started};

/// A graph and all that it calls, checked once. It runs many times, from many threads.
pub struct Program {
    graphs: Arc<[Checked]>,
    has_passes: bool,
    notes: OnceLock<Vec<Problem>>,
    as_written: OnceLock<Plans>,
    optimized: OnceLock<Plans>,
}

impl Program {
    /// Checks a graph, and reports all of its faults.
    pub fn new(draft: Arc<Draft>) -> Result<Self, Error> {
        crate::graph::lower::lower(check(draft)?, nested::kernel).map(Self::of)
    }

    /// Checks an edited graph, and those that it calls. `graph` gives each for its number.
    pub fn assemble(main: Edit, graph: impl FnMut(usize) -> Edit) -> Result<Self, Error> {
        Ok(Self::of(main.check_with(graph)?))
    }

    fn of(graphs: Vec<Checked>) -> Self {
        Self {
            graphs: graphs.into(),
            has_passes: true,
            notes: OnceLock::new(),
            as_written: OnceLock::new(),
            optimized: OnceLock::new(),
        }
    }

    /// The same program, whose nodes and objects keep their numbers in every run.
    pub fn without_passes(self) -> Self {
        Self {
            has_passes: false,
            ..self
        }
    }

    /// The program after those passes that can come before it is divided, if they change it.
    pub fn optimized_for_ranks(&self) -> Option<Self> {
        optimize_for_ranks(&self.graphs).map(Self::of)
    }

    /// By object, whether its writers may get further ahead of its readers than its depth.
    pub fn may_run_ahead(&self) -> Vec<bool> {
        Plans::may_run_ahead(&self.graphs)
    }

    /// The graph as written.
    pub fn draft(&self) -> &Arc<Draft> {
        &self.graphs[0].draft
    }

    /// The graph, and then all that it calls.
    pub fn survey(&self) -> Vec<Survey<'_>> {
        Survey::all(&self.graphs)
    }

    /// Conflicting effects that nothing orders, and uses after a free.
    pub fn warnings(&self) -> Vec<crate::operator::error::Problem> {
        crate::graph::hazards::warnings(&self.graphs)
    }

    /// Whether an operator with this placement must be fired by the thread or task that runs it.
    pub(crate) fn has(&self, placement: Placement) -> bool {
        let mut operators = self.graphs.iter().flat_map(|graph| &graph.draft.operators);
        operators.any(|it| it.signature.placement == placement && !it.signature.portable)
    }

    /// Whether a lent slice will do for this borrowed parameter, because every port views it.
    pub fn accepts_slice(&self, parameter: usize) -> bool {
        self.graphs[0].passing[parameter] == Access::View
    }

    /// The graph as written, and those that it calls, ready to be drawn.
    pub fn diagram(&self) -> Diagram {
        Diagram {
            sketches: Sketch::all(&self.graphs),
        }
    }

    /// The bounds that declared costs set on the graph as written.
    pub fn analyze(&self, machine: &Machine) -> Analysis {
        Analysis::declared(Sketch::all(&self.graphs).into(), machine)
            .with_notes(self.optimizer_notes())
    }

    /// What each pass of the optimiser does to this program, and why it leaves operators alone.
    pub fn optimizer_notes(&self) -> &[Problem] {
        self.notes.get_or_init(|| {
            let mut notes = Notes(Some(Vec::new()));
            optimize(&self.graphs, &mut notes);
            notes.0.unwrap_or_default()
        })
    }

    /// Runs to the end. `ports` has a pointer for each parameter, then one for each result.
    /// The run takes over each argument that is not borrowed, whatever it returns.
    /// It has written every result if it returns `Ok`, and none otherwise.
    ///
    /// # Safety
    /// Each argument is a value of its parameter's type, or a tagged slice where that is accepted.
    /// A borrowed one is `Sync`. Each result is empty room for its type.
    pub unsafe fn run(&self, ports: &[*mut u8], options: &Options) -> Result<(), Error> {
        // SAFETY: the caller's promise is the one that both ask for.
        unsafe {
            let (plans, pool, settings, _watchers) = self.set_up(ports, options)?;
            runtime::run(plans, ports, pool, settings)
        }
    }

    /// The same as [`run`](Self::run), but it returns at once and takes no thread of its own. Unless it
    /// gives an error, some worker calls `done` once, when every value and state has been dropped.
    ///
    /// # Safety
    /// As for `run`. The program, the arguments and the results' room stay until `done` is called.
    pub unsafe fn start(
        &self,
        ports: &[*mut u8],
        options: &Options,
        done: impl FnOnce(Result<(), Error>) + Send + 'static,
    ) -> Result<Started, Error> {
        // SAFETY: the caller's promise is the one that both ask for.
        unsafe {
            let (plans, pool, settings, watchers) = self.set_up(ports, options)?;
            Ok(runtime::start(plans, ports, pool, settings, move |ended| {
                drop(watchers);
                done(ended);
            }))
        }
    }

    /// # Safety
    /// As for [`run`](Self::run). If there is an error, it has dropped the arguments.
    unsafe fn set_up(
        &self,
        ports: &[*mut u8],
        options: &Options,
    ) -> Result<(&Plans, Pool, Settings, Watchers), Error> {
        let pool = Pool::choose(options.threads).inspect_err(|_| {
            let owned = self.draft().parameters.iter().zip(ports);
            for (parameter, &value) in owned.filter(|(parameter, _)| !parameter.borrowed) {
                // SAFETY: the run has taken these over, and will not start.
                unsafe { self.draft().type_of(parameter.object).drop_in_place(value) }
            }
        })?;
        let plans = match options.as_written {
            true => (self.as_written).get_or_init(|| Plans::new(&self.graphs, false)),
            false => self.optimized.get_or_init(|| {
                let rewritten = self
                    .has_passes
                    .then(|| optimize(&self.graphs, &mut Notes::default()));
                let rewritten = rewritten.flatten().map(Arc::from);
                Plans::new(rewritten.as_ref().unwrap_or(&self.graphs), true)
            }),
        };
        let recorder = options.recorder();
        let progress = Progress::start(options.progress, recorder);
        let session =
            recorder.and_then(|it| it.begin(&plans.checked, options.as_written, pool.threads));
        let settings = Settings {
            timeout: options.timeout,
            cancels: [options.cancel.clone(), options.owner.clone()],
            on_ending: options.on_ending.clone(),
            call_depth: options.call_depth_or_default(),
            shake: options.shake.clone(),
            observer: session.as_ref().map(Session::observer),
            while_idle: options.while_idle.clone(),
        };
        Ok((plans, pool, settings, (session, progress)))
    }
}

/// What shows and records a run until it is dropped.
type Watchers = (Option<Session>, Option<Progress>);
