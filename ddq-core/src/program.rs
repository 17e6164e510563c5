//! A checked and planned graph, ready to run.

mod nested;

use std::sync::{Arc, OnceLock};

use crate::engine;
use crate::graph::check::{Checked, check};
use crate::graph::draft::Draft;
use crate::graph::optimize::{Notes, optimize};
use crate::observe::analysis::{Analysis, Machine};
use crate::observe::{Diagram, Sketch};
use crate::operator::error::{Error, Problem};
use crate::operator::signature::Access;
use crate::options::Options;
use crate::plan::Plans;
use crate::pool::Pool;
use crate::straight;

/// A graph and all that it calls, checked once. It runs many times, from many threads.
pub struct Program {
    graphs: Arc<[Checked]>,
    /// `None` if the program needs the general scheduler.
    straight: OnceLock<Option<straight::Plans>>,
    /// What the passes made of them, if they changed anything.
    rewritten: OnceLock<Option<Arc<[Checked]>>>,
    notes: OnceLock<Vec<Problem>>,
    as_written: OnceLock<Plans>,
    optimized: OnceLock<Plans>,
}

impl Program {
    /// Checks a graph, and reports all of its faults.
    pub fn new(draft: Arc<Draft>) -> Result<Self, Error> {
        crate::graph::lower::lower(check(draft)?, nested::kernel).map(Self::of)
    }

    fn of(graphs: Vec<Checked>) -> Self {
        Self {
            graphs: graphs.into(),
            straight: OnceLock::new(),
            rewritten: OnceLock::new(),
            notes: OnceLock::new(),
            as_written: OnceLock::new(),
            optimized: OnceLock::new(),
        }
    }

    /// The graph as written.
    pub fn draft(&self) -> &Arc<Draft> {
        &self.graphs[0].draft
    }

    /// The graph, and then all that it calls.
    pub fn survey(&self) -> Vec<crate::graph::survey::Survey<'_>> {
        self.graphs
            .iter()
            .map(crate::graph::survey::Survey)
            .collect()
    }

    /// Conflicting effects that nothing orders, and uses after a free.
    pub fn warnings(&self) -> Vec<crate::operator::error::Problem> {
        crate::graph::hazards::warnings(&self.graphs)
    }

    /// Whether a lent slice will do for this borrowed parameter, because every port views it.
    pub fn accepts_slice(&self, parameter: usize) -> bool {
        self.graphs[0].passing[parameter] == Access::View
    }

    /// The graph as written, and those that it calls, ready to be drawn.
    pub fn diagram(&self) -> Diagram {
        Diagram {
            sketches: self.sketches(),
        }
    }

    /// The bounds that declared costs set on the graph as written.
    pub fn analyze(&self, machine: &Machine) -> Analysis {
        Analysis::declared(self.sketches().into(), machine).with_notes(self.optimizer_notes())
    }

    fn sketches(&self) -> Vec<Sketch> {
        Sketch::all(
            self.as_written
                .get_or_init(|| Plans::new(&self.graphs, false)),
        )
    }

    /// What each pass of the optimiser does to this program, and why it leaves operators alone.
    pub fn optimizer_notes(&self) -> &[Problem] {
        self.notes.get_or_init(|| {
            let mut notes = Notes(Some(Vec::new()));
            optimize(&self.graphs, &mut notes);
            notes.0.unwrap_or_default()
        })
    }

    fn optimized_graphs(&self) -> &Arc<[Checked]> {
        let rewritten = self
            .rewritten
            .get_or_init(|| optimize(&self.graphs, &mut Notes::default()).map(Arc::from));
        rewritten.as_ref().unwrap_or(&self.graphs)
    }

    /// Runs to the end. `ports` has a pointer for each parameter, then one for each result.
    /// The run takes over each argument that is not borrowed, whatever it returns.
    /// It has written every result if it returns `Ok`, and none otherwise.
    ///
    /// # Safety
    /// Each argument is a value of its parameter's type, or a tagged slice where that is accepted.
    /// A borrowed one is `Sync`. Each result is empty room for its type.
    pub unsafe fn run(&self, ports: &[*mut u8], options: &Options) -> Result<(), Error> {
        let _progress = crate::observe::Progress::start(options);
        let pool = Pool::choose(options).inspect_err(|_| {
            let owned = self
                .draft()
                .parameters
                .iter()
                .zip(ports)
                .filter(|(parameter, _)| !parameter.borrowed);
            // SAFETY: the run has taken these over, and will not start.
            owned.for_each(|(parameter, &value)| unsafe {
                self.draft().type_of(parameter.object).drop_in_place(value)
            });
        })?;
        if let Some(plans) = self.straight(options) {
            // SAFETY: the caller's promise is the one that `run` asks for.
            return unsafe { straight::run(plans, ports, pool, options) };
        }
        let plans = match options.as_written {
            true => self
                .as_written
                .get_or_init(|| Plans::new(&self.graphs, false)),
            false => self
                .optimized
                .get_or_init(|| Plans::new(self.optimized_graphs(), true)),
        };
        // SAFETY: the caller's promise is the one that `run` asks for.
        unsafe { engine::run(plans, ports, pool, options) }
    }

    /// The fast path records nothing, so it is only for optimised runs that nobody watches.
    fn straight(&self, options: &Options) -> Option<&straight::Plans> {
        if options.as_written || crate::observe::recorder_for(options).is_some() {
            return None;
        }
        (self
            .straight
            .get_or_init(|| straight::Plans::new(self.optimized_graphs())))
        .as_ref()
    }
}
