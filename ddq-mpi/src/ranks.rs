//! Joining a job, and agreeing on what to run.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use ddq_core::raw::{Problem, Program, ValueType, check_slices};
use ddq_core::{Arguments, Error, ErrorKind, Graph, Options, Runner};

use crate::codec::{self, Codec, Kind};
use crate::job::{self, Job};
use crate::part;
use crate::plan::{self, Plan, Setting};
use crate::run::{Run, Traffic, agree};
use crate::station::{Post, Station};

/// This process's part in an MPI job. Every rank makes one, and makes the same calls on it.
///
/// ```
/// use ddq_core::{Options, ddq, ddq_op};
///
/// #[ddq_op]
/// fn double(x: i64) -> i64 { 2 * x }
///
/// let graph = ddq! {
///     [y] < newop < [x]
///     far = load_op(double)  far.rank = 1
///     [y] < far < [x]
/// };
/// let mut ranks = ddq_mpi::Ranks::join()?;
/// assert_eq!(ranks.run_graph(&graph, 21, &Options::new())?, 42);
/// # Ok::<(), ddq_core::Error>(())
/// ```
pub struct Ranks {
    /// It is not `Send`, and the thread that starts MPI must end it.
    job: Option<Job>,
    /// Some rank has left, so none may wait for all again.
    is_over: bool,
    /// Others may never come to wait for all.
    is_broken: bool,
    traffic: Traffic,
    scatter: Option<u64>,
}

/// A script, as [`Ranks`] sees it.
///
/// # Safety
/// Its program has no parameters and no results, and each codec is for the type that was asked for.
pub unsafe trait Work: Sync {
    /// How it words its errors.
    type Error;

    /// Its program, if that can run.
    fn program(&self) -> Result<&Program, Self::Error>;

    /// A hash of its text and its arguments.
    fn identity(&self) -> u64;

    /// The codec of a type that `sendable!` does not know.
    fn codec(&self, ty: &ValueType) -> Option<Arc<dyn Codec>>;

    /// Whether it is written to run whole on every rank.
    fn runs_on_each_rank(&self) -> bool;

    /// Words an error of its program.
    fn explain(&self, error: Error) -> Self::Error;
}

/// What a rank tells all others before anything fires.
#[derive(Clone, Copy)]
enum Stance {
    Ready,
    Refusing,
    Leaving,
}

/// What one rank is asked to run.
struct Task<'a> {
    program: Result<&'a Program, Error>,
    identity: u64,
    codec: &'a (dyn Fn(&ValueType) -> Option<Arc<dyn Codec>> + Sync),
    /// A bit for each argument that is a slice in place of its owner.
    slices: u32,
}

impl Ranks {
    /// Joins the job, and starts MPI unless the program has. A process that no MPI launcher
    /// started is a job of one rank, and does not start MPI.
    ///
    /// # Errors
    /// MPI has been ended, or does not allow calls from many threads.
    pub fn join() -> Result<Self, Error> {
        Ok(Self {
            job: Job::join().map_err(refusal)?,
            is_over: false,
            is_broken: false,
            traffic: Traffic::default(),
            scatter: None,
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.job.as_ref().map_or(0, |job| job.rank as usize)
    }

    /// How many ranks the job has.
    pub fn count(&self) -> usize {
        self.job.as_ref().map_or(1, |job| job.count as usize)
    }

    /// What the latest run sent.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// For tests: gives operators that have no rank one by chance.
    #[doc(hidden)]
    pub fn scatter(&mut self, seed: Option<u64>) {
        self.scatter = seed;
    }

    /// Runs a graph to its end on all ranks, and gives each the same results. An operator reads
    /// the arguments that its own rank was given. Each rank has its own number of threads; rank 0's
    /// timeout counts, and any rank can cancel.
    ///
    /// # Errors
    /// Those of [`Graph::run_with`] on any rank, or the graph cannot be divided as its ranks ask.
    pub fn run_graph<A, R, S, X: Arguments<A>>(
        &mut self,
        graph: &Graph<A, R, S>,
        arguments: X,
        options: &Options,
    ) -> Result<R, Error> {
        let graph: &Runner<A, R> = graph;
        if self.count() == 1 {
            return graph.run_with(arguments, options);
        }
        // SAFETY: the parts that are made from it are dropped before this returns.
        let program = unsafe { graph.scoped_program() };
        let task = Task {
            program,
            identity: 0,
            codec: &|_| None,
            slices: X::SLICES,
        };
        let mut traffic = Traffic::default();
        // SAFETY: a run on ranks keeps the promises of `Program::run`, and gets the graph's ports.
        let ended = self.prepare(task, options, |run| unsafe {
            graph.run_by(arguments, |ports| {
                let ended;
                (ended, traffic) = run.run(ports, options);
                ended
            })
        });
        self.traffic = traffic;
        ended
    }

    /// The same for a script.
    ///
    /// # Errors
    /// The same, or the ranks have different scripts.
    pub fn run<W: Work>(&mut self, script: &W, options: &Options) -> Result<(), W::Error> {
        self.traffic = Traffic::default();
        if self.count() == 1 || script.runs_on_each_rank() {
            self.check(script)?;
            // SAFETY: it has no parameters and no results.
            let ended = unsafe { script.program()?.run(&[], options) };
            // The others may be waiting for this rank inside an operator.
            self.is_broken = ended.is_err() && self.count() > 1;
            return ended.map_err(|error| script.explain(error));
        }
        // SAFETY: as above.
        let (ended, traffic) =
            self.prepare_work(script, options, |run| unsafe { run.run(&[], options) })?;
        self.traffic = traffic;
        ended.map_err(|error| script.explain(error))
    }

    /// Refuses on every rank what [`run`](Self::run) would refuse on any.
    #[doc(hidden)]
    pub fn check<W: Work>(&mut self, script: &W) -> Result<(), W::Error> {
        match self.count() {
            1 => Ok(()),
            _ => self.prepare_work(script, &Options::new().threads(1), |_| ()),
        }
    }

    fn prepare_work<W: Work, T>(
        &mut self,
        work: &W,
        options: &Options,
        then: impl FnOnce(&Run) -> T,
    ) -> Result<T, W::Error> {
        let program = work.program();
        let task = Task {
            program: (program.as_ref().copied()).map_err(|_| refusal("the script cannot be run")),
            identity: work.identity(),
            codec: &|ty| work.codec(ty),
            slices: 0,
        };
        let prepared = self.prepare(task, options, |run| Ok(then(run)));
        program.and(prepared.map_err(|error| work.explain(error)))
    }

    /// Makes this rank's part, and calls `then` if all ranks have made theirs from the same plan.
    fn prepare<T>(
        &mut self,
        task: Task,
        options: &Options,
        then: impl FnOnce(&Run) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let job = self.job.as_ref().expect("there are several ranks");
        let kind_of = |ty: &ValueType| {
            let codec = codec::registered(ty).or_else(|| (task.codec)(ty))?;
            Some(Kind { ty: *ty, codec })
        };
        let setting = Setting {
            count: job.count,
            scatter: self.scatter,
            is_optimized: options.is_optimized(),
            kind_of: &kind_of,
        };
        let program = task.program;
        let rewritten = program.clone().and_then(|it| plan::rewritten(it, setting));
        let plan = (rewritten.as_ref().map_err(Error::clone))
            .and_then(|rewritten| Plan::new(rewritten.as_ref().map_or(program, Ok)?, setting));
        let run = plan.as_ref().map_err(Error::clone).and_then(|plan| {
            // SAFETY: a station is silent until its run, which closes its wire.
            let station = Station::new(unsafe { Post::new(job) });
            let program = part::program(plan, &station, options)?;
            check_slices(&program, task.slices)?;
            let mut hasher = DefaultHasher::new();
            plan.hash(&mut hasher);
            let numbers = [
                task.identity,
                hasher.finish(),
                options.thread_count()? as u64,
                options.recorder().map_or(0, |it| it.now() + 1),
            ];
            Ok((
                Run {
                    job,
                    plan,
                    station,
                    program,
                    recorded_from: None,
                },
                numbers,
            ))
        });

        let (stance, numbers) = match &run {
            Ok((_, numbers)) => (Stance::Ready, *numbers),
            Err(_) => (Stance::Refusing, [task.identity, 0, 0, 0]),
        };
        let all = meet(job, &mut self.is_over, self.is_broken, stance, numbers)?;
        let other = |column: usize| all.iter().position(|it| it[column] != all[0][column]);
        if let Some(rank) = other(1) {
            return Err(refusal(format!(
                "rank {rank} has another script than rank 0, or other arguments for it"
            )));
        }
        if all.iter().any(|it| it[0] == Stance::Refusing as u64) {
            agree(job, run.as_ref().err().cloned())?;
        }
        let (mut run, _) = run?;
        if let Some(rank) = other(2) {
            return Err(refusal(format!(
                "rank {rank} has other operators, types or options than rank 0: all must run one program"
            )));
        }
        run.station.lock().requests.threads = all.iter().map(|it| it[3] as u32).collect();
        run.recorded_from = all[0][4].checked_sub(1);
        then(&run)
    }

    /// Each rank's number, in order. Every rank must make this call.
    #[doc(hidden)]
    pub fn gather(&mut self, number: u64) -> Result<Vec<u64>, Error> {
        let Some(job) = &self.job else {
            return Ok(vec![number]);
        };
        let all = meet(
            job,
            &mut self.is_over,
            self.is_broken,
            Stance::Ready,
            [number, 0, 0, 0],
        )?;
        Ok(all.iter().map(|it| it[1]).collect())
    }
}

/// Gives each rank the stance and the numbers of all. Between runs, ranks wait only here.
fn meet(
    job: &Job,
    is_over: &mut bool,
    is_broken: bool,
    stance: Stance,
    [a, b, c, d]: [u64; 4],
) -> Result<Vec<[u64; 5]>, Error> {
    if *is_over || is_broken {
        return Err(refusal("a rank has left the job"));
    }
    let all = job.gather([stance as u64, a, b, c, d], || {});
    let leaving = all.iter().position(|it| it[0] == Stance::Leaving as u64);
    *is_over = leaving.is_some();
    leaving.map_or(Ok(all), |rank| {
        Err(refusal(format!("rank {rank} has left the job")))
    })
}

/// Tells the ranks that would wait for this one. A panic ends the whole job.
impl Drop for Ranks {
    fn drop(&mut self) {
        if let Some(job) = &self.job {
            if std::thread::panicking() || self.is_broken {
                job::abort();
            }
            let _ = meet(job, &mut self.is_over, false, Stance::Leaving, [0; 4]);
        }
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Ranks").field("rank", &self.rank()))
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Load, vec![Problem::new(message)], None)
}
