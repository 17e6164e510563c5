//! Random graphs as scripts, scattered over the ranks of a job.
//!
//! Each rank has a [`Trial`] of its own, so each must drop as many values as it makes.

use std::sync::Mutex;

use ddq_core::{ErrorKind, Options, ddq_op};
use ddq_script::{Loader, Ranks};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::CommunicatorCollectives;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::operators::Owned;
use crate::{Case, Fault, Setting, TIMEOUT, Trial};

static TRIAL: Mutex<Option<Trial>> = Mutex::new(None);
static RESULT: Mutex<Option<u64>> = Mutex::new(None);

/// This rank's record of the run.
#[ddq_op]
fn trial() -> Trial {
    TRIAL.lock().unwrap().clone().unwrap()
}

/// Like a result, it keeps its writer from being abandoned.
#[ddq_op]
fn result(x: u64) {
    *RESULT.lock().unwrap() = Some(x);
}

/// Ends this process as `kill -9` would.
#[ddq_op]
fn die(x: i32) {
    if x == 3 {
        // SAFETY: it only sends a signal to this process.
        unsafe { libc::raise(libc::SIGKILL) };
    }
}

/// Passes its values on as text, but at 3 this process gets SIGTERM and waits for the run to end.
#[ddq_op(blocking)]
fn terminate(x: i32, context: &ddq_core::Context) -> String {
    if x == 3 {
        // SAFETY: it only sends a signal to this process.
        unsafe { libc::raise(libc::SIGTERM) };
        context.sleep(TIMEOUT);
    }
    x.to_string()
}

/// Gives 0 once a file is there.
#[ddq_op(blocking)]
fn await_file(file: &str) -> i32 {
    while !std::path::Path::new(file).exists() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    0
}

/// Makes a file, and then does not look whether the run is ending.
#[ddq_op(blocking)]
fn hang(file: &str) {
    std::fs::write(file, "").unwrap();
    std::thread::sleep(TIMEOUT);
}

impl Serialize for Trial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

impl<'de> Deserialize<'de> for Trial {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <()>::deserialize(deserializer).map(|()| trial())
    }
}

impl Serialize for Owned {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.number().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Owned {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = Option::deserialize(deserializer)?;
        Ok(number.map_or_else(Owned::default, |number| trial().own(number)))
    }
}

ddq_script::sendable!(Trial, Owned);

/// The sums over all ranks.
pub fn sum(own: &[u64]) -> Vec<u64> {
    let mut sums = vec![0; own.len()];
    // A blocking call would spin, and there may be more ranks than cores.
    mpi::request::scope(|scope| {
        let (world, add) = (SimpleCommunicator::world(), SystemOperation::sum());
        let mut request = world.immediate_all_reduce_into(scope, own, &mut sums[..], add);
        while let Err(unfinished) = request.test() {
            std::thread::sleep(std::time::Duration::from_micros(20));
            request = unfinished;
        }
    });
    sums
}

impl Case {
    fn run_scattered(
        &self,
        ranks: &mut Ranks,
        setting: &Setting,
        trial: &Trial,
    ) -> Result<(), ddq_script::Error> {
        let source = self.spec.source();
        let body = source.split_once('\n').unwrap().1;
        let body = body.replace("ops::typed", "load_op(ops/typed)");
        let text = format!(
            "{}\no0 = {}  [t] < load_op(ranks/trial)  load_op(ranks/result) < [o{}]",
            body.replace("load_op(ops/", "load_op(operators/"),
            self.seed,
            self.spec.result,
        );
        let script = Loader::new()
            .lenient()
            .load_text("random.ddq", &text)
            .unwrap();
        (*TRIAL.lock().unwrap(), *RESULT.lock().unwrap()) = (Some(trial.clone()), None);
        let options = Options::new()
            .threads(setting.threads)
            .optimize(setting.optimize);
        ranks.scatter(Some(self.seed));
        let ended = ranks.run(&script, &options.timeout(TIMEOUT));
        assert_eq!(
            trial.alive(),
            0,
            "values made less values dropped, in\n{text}"
        );
        ended
    }

    /// Runs it with random placement, and panics unless it does what the rules allow.
    pub fn check_on(&self, ranks: &mut Ranks, setting: &Setting) {
        let trial = Trial::new(self.spec.nodes.len(), None);
        let ended = self.run_scattered(ranks, setting, &trial);
        // A node fires on one rank, so the others add nothing to its log.
        let own = trial.logs();
        let lengths = sum(&Vec::from_iter(own.iter().map(|log| log.len() as u64)));
        let logs = own.into_iter().zip(lengths).map(|(mut log, length)| {
            log.resize(length as usize, 0);
            if length > 0 { sum(&log) } else { log }
        });
        let logs: Vec<_> = logs.collect();
        if ranks.rank() == 0 {
            let error = |kind, text| {
                ddq_core::Error::new(kind, vec![ddq_core::raw::Problem::new(text)], None)
            };
            let result = match ended {
                Ok(()) => {
                    (RESULT.lock().unwrap()).ok_or(error(ErrorKind::MissingResult, String::new()))
                }
                Err(failure) => Err(error(failure.kind(), failure.to_string())),
            };
            self.judge(&result, &logs, setting);
        }
    }

    /// Runs it as written, with a fault at the nth event on one rank. Returns whether it got that far.
    pub fn survives_on(&self, ranks: &mut Ranks, rank: usize, fault: Fault, nth: u64) -> bool {
        let fault = (ranks.rank() == rank).then_some((fault, nth));
        let trial = Trial::new(self.spec.nodes.len(), fault);
        let setting = Setting {
            threads: 2,
            optimize: false,
            shake: None,
        };
        let kind = self
            .run_scattered(ranks, &setting, &trial)
            .err()
            .map(|error| error.kind());
        let was_struck = sum(&[trial.was_struck().into()])[0] > 0;
        assert_ne!(kind, Some(ErrorKind::TimedOut), "seed {}", self.seed);
        if was_struck && matches!(self.end, crate::End::Finished(_)) {
            assert_eq!(kind, Some(ErrorKind::Operator), "seed {}", self.seed);
        }
        was_struck
    }
}
