//! Runs a script across the ranks of an MPI job.
//!
//! Every rank loads the script, and `plan` splits it the same way on each. Rank 0's engine alone
//! applies the rules of firing and retirement, to graphs in which an operator that fires elsewhere
//! is a `proxy` and a value that lies elsewhere is a `handle`. The `conductor` turns each such
//! firing into a `message`, and the `server` of another rank fires it. Values go from one rank's
//! `station` straight to another's.

mod call;
pub(crate) mod codec;
mod conductor;
mod execute;
mod flows;
mod handle;
mod layout;
mod message;
mod native;
mod pace;
mod place;
mod plan;
mod proxy;
mod server;
mod station;
mod stored;
mod wire;

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{Scope, Thread};

use ddq_core::Options;
use ddq_syntax::Diagnostic;
use mpi::environment::{self, Threading, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::{Error, Script, launcher};
use conductor::Conductor;
use message::Rank;
use pace::{Core, Lull};
use plan::Plan;
use station::Station;

/// This process's part in an MPI job. Every rank makes one, and runs the same scripts with it.
///
/// ```
/// let mut ranks = ddq_script::Ranks::join()?;
/// let text = "add = load_op(std/int/add)  add.rank = 1  load_op(std/int/print) < [_y] < add < [1 2]";
/// let script = ddq_script::Loader::new().load_text("sum.ddq", text)?;
/// ranks.run(&script, &ddq_core::Options::new())?;
/// # Ok::<(), ddq_script::Error>(())
/// ```
pub struct Ranks {
    job: Option<Job>,
    traffic: Traffic,
    scatter: Option<u64>,
    /// The thread that starts MPI must end it.
    stays: PhantomData<*const ()>,
}

struct Job {
    /// Our own, so that operators and the program can use `MPI_COMM_WORLD`.
    communicator: SimpleCommunicator,
    /// Some rank has left, so none may wait for all again.
    is_over: bool,
    /// Others may never come to wait for all.
    is_broken: bool,
    /// Ends MPI, if it was started here.
    _universe: Option<Universe>,
}

/// What all ranks together sent during one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The messages, of every kind.
    pub messages: u64,
    /// The values that went from rank to rank, apart from small `Copy` ones.
    pub values: u64,
    /// The bytes of messages and values.
    pub bytes: u64,
}

impl Traffic {
    fn add(&mut self, other: Traffic) {
        self.messages += other.messages;
        self.values += other.values;
        self.bytes += other.bytes;
    }
}

/// What a rank tells all others before anything fires.
#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Ready,
    Refusing,
    Leaving,
}

impl Ranks {
    /// Joins the job, and starts MPI unless the program has. A process that no MPI launcher
    /// started is a job of one rank, and does not start MPI.
    pub fn join() -> Result<Self, Error> {
        let is_wanted = environment::is_initialized() || launcher::rank().is_some();
        Ok(Self {
            job: is_wanted.then(Job::join).transpose()?,
            traffic: Traffic::default(),
            scatter: None,
            stays: PhantomData,
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        (self.job.as_ref()).map_or(0, |job| job.communicator.rank() as usize)
    }

    /// How many ranks the job has.
    pub fn count(&self) -> usize {
        (self.job.as_ref()).map_or(1, |job| job.communicator.size() as usize)
    }

    /// On rank 0, what the latest run sent.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// For tests: gives operators that have no rank one by chance.
    #[doc(hidden)]
    pub fn scatter(&mut self, seed: Option<u64>) {
        self.scatter = seed;
    }

    /// Runs a script to the end on all ranks, each of which must make this call, and gives each the
    /// same outcome. Each rank has its own number of threads; rank 0's timeout and cancellation count.
    pub fn run(&mut self, script: &Script, options: &Options) -> Result<(), Error> {
        self.traffic = Traffic::default();
        let Some((plan, threads)) = self.prepare(script, options)? else {
            return script.run(options);
        };
        if script.runs_on_each_rank() {
            let ended = script.run(options);
            // The others may be waiting for this rank inside an operator.
            (self.job.iter_mut()).for_each(|job| job.is_broken = ended.is_err());
            return ended;
        }
        let (rank, job) = (
            self.rank(),
            self.job.as_ref().expect("there are several ranks"),
        );
        // SAFETY: the ranks have agreed on the layout, and both branches conclude the run.
        let station =
            unsafe { Station::new(&job.communicator, rank as Rank, plan.layout, options) };
        let _guard = AbortOnUnwind;
        let ended = if rank == 0 {
            let conductor = Conductor::new(station, threads);
            let (ended, traffic) = conductor.conduct(plan.edits.apply(&conductor), options);
            self.traffic = traffic;
            ended
        } else {
            server::serve(&station, threads[rank] as usize)
        };
        ended.map_err(|error| Error::from_core(script.sources.clone(), error))
    }

    /// Refuses on every rank what [`run`](Self::run) would refuse on any.
    pub(crate) fn check(&mut self, script: &Script) -> Result<(), Error> {
        self.prepare(script, &Options::new().threads(1)).map(drop)
    }

    /// The plan and each rank's threads, or `None` if there is only one rank.
    fn prepare(
        &mut self,
        script: &Script,
        options: &Options,
    ) -> Result<Option<(Plan, Vec<u32>)>, Error> {
        let (count, scatter) = (self.count() as Rank, self.scatter);
        let Some(job) = self.job.as_mut().filter(|_| count > 1) else {
            return Ok(None);
        };
        let from_core = |error| Error::from_core(script.sources.clone(), error);
        let planned = script.require_arguments().and_then(|()| {
            let c_types = &script.particulars.c_types;
            let codec = |ty: &_| codec::registered(ty).or_else(|| native::codec(ty, c_types));
            let plan = Plan::new(&script.program, count, scatter, &codec);
            Ok((
                plan.map_err(from_core)?,
                options.thread_count().map_err(from_core)?,
            ))
        });

        let hash = |feed: &dyn Fn(&mut DefaultHasher)| {
            let mut hasher = DefaultHasher::new();
            feed(&mut hasher);
            hasher.finish()
        };
        let text = hash(&|hasher| {
            (script.sources.files().iter()).for_each(|file| file.text.hash(hasher));
            script.particulars.arguments.hash(hasher);
        });
        let all = match &planned {
            Ok((plan, threads)) => job.meet(
                Stance::Ready,
                [text, hash(&|hasher| plan.hash(hasher)), *threads as u64],
            ),
            Err(_) => job.meet(Stance::Refusing, [text, 0, 0]),
        }?;
        let other = |part: usize| all.iter().position(|it| it.1[part] != all[0].1[part]);
        if let Some(rank) = other(0) {
            return Err(refusal(format!(
                "rank {rank} has another script than rank 0, or other arguments for it"
            )));
        }
        let (plan, _) = planned?;
        if let Some(rank) = all.iter().position(|it| it.0 == Stance::Refusing) {
            return Err(refusal(format!("rank {rank} cannot run the script")));
        }
        if let Some(rank) = other(1) {
            return Err(refusal(format!(
                "rank {rank} has other operators or types than rank 0: all must run one program"
            )));
        }
        Ok(Some((plan, all.iter().map(|it| it.1[2] as u32).collect())))
    }

    /// Each rank's number, in order. Every rank must make this call.
    pub(crate) fn gather(&mut self, number: u64) -> Result<Vec<u64>, Error> {
        let Some(job) = &mut self.job else {
            return Ok(vec![number]);
        };
        let all = job.meet(Stance::Ready, [number, 0, 0])?;
        Ok(all.iter().map(|it| it.1[0]).collect())
    }
}

impl Script {
    /// One that calls MPI itself and places nothing is written to run whole on every rank.
    pub(crate) fn runs_on_each_rank(&self) -> bool {
        let mut graphs = self.program.survey().into_iter();
        self.particulars.calls_mpi && graphs.all(|graph| graph.ranks().is_empty())
    }
}

impl Job {
    fn join() -> Result<Self, Error> {
        if environment::is_finalized() {
            return Err(refusal(
                "MPI has been ended, and cannot be started again".into(),
            ));
        }
        // Operators may call MPI while the threads of a run do.
        let universe = mpi::initialize_with_threading(Threading::Multiple).map(|started| started.0);
        if environment::threading_support() < Threading::Multiple {
            return Err(refusal(
                "ranks need MPI at the level MPI_THREAD_MULTIPLE".into(),
            ));
        }
        Ok(Self {
            communicator: SimpleCommunicator::world().duplicate(),
            is_over: false,
            is_broken: false,
            _universe: universe,
        })
    }

    /// Gives each rank the stance and the numbers of all. Between runs, ranks wait only here.
    fn meet(
        &mut self,
        stance: Stance,
        [a, b, c]: [u64; 3],
    ) -> Result<Vec<(Stance, [u64; 3])>, Error> {
        if self.is_over || self.is_broken {
            return Err(refusal("a rank has left the job".into()));
        }
        let mut all = vec![0; 4 * self.communicator.size() as usize];
        let (own, mut lull) = ([stance as u64, a, b, c], Lull::default());
        mpi::request::scope(|scope| {
            let mut request =
                (self.communicator).immediate_all_gather_into(scope, &own[..], &mut all[..]);
            while let Err(unfinished) = request.test() {
                std::thread::sleep(lull.nap(Core::Idle, false));
                request = unfinished;
            }
        });
        let stances = [Stance::Ready, Stance::Refusing, Stance::Leaving];
        let all: Vec<_> = (all.as_chunks().0.iter())
            .map(|&[stance, a, b, c]| (stances[stance as usize], [a, b, c]))
            .collect();
        let leaving = all.iter().position(|it| it.0 == Stance::Leaving);
        self.is_over = leaving.is_some();
        leaving.map_or(Ok(all), |rank| {
            Err(refusal(format!("rank {rank} has left the job")))
        })
    }
}

/// Tells the ranks that would wait for this one. A panic ends the whole job.
impl Drop for Job {
    fn drop(&mut self) {
        if std::thread::panicking() || self.is_broken {
            self.communicator.abort(1);
        }
        let _ = self.meet(Stance::Leaving, [0; 3]);
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Ranks").field("rank", &self.rank()))
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}

fn refusal(message: String) -> Error {
    Error::load(Arc::default(), vec![Diagnostic::error(message)])
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The operators' panics are caught. After one of our own, other ranks would wait for ever.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

/// Starts a thread. A rank that cannot ends the job, since others are counting on it.
fn spawn<'s>(scope: &'s Scope<'s, '_>, work: impl FnOnce() + Send + 's) -> Thread {
    let builder = std::thread::Builder::new().name("ddq-rank".into());
    let started = builder.spawn_scoped(scope, || {
        let _guard = AbortOnUnwind;
        work()
    });
    match started {
        Ok(thread) => thread.thread().clone(),
        Err(cause) => {
            eprintln!("error: a rank could not start a thread: {cause}");
            std::process::exit(1)
        }
    }
}
