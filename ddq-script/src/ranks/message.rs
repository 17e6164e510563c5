//! What ranks say to one another.

use std::time::{Duration, SystemTime};

use ddq_core::raw::{Origin, Problem};
use ddq_core::{Error, ErrorKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

pub(super) type Rank = u32;

/// Names one value for a whole run. A value that changes gets a new name.
pub(super) type ValueId = u64;

/// One for each port of a firing. Most need no allocation.
pub(super) type PerPort<T> = SmallVec<[T; 4]>;

/// An encoded value. It is copied whole, where serde would visit each byte.
pub(super) struct Bytes(pub SmallVec<[u8; 16]>);

impl Bytes {
    pub fn new(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(from).map(Self::new)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// From rank 0: fire once, as soon as the values are there.
    Fire(Request),
    /// To rank 0.
    Fired(Reply),
    /// From rank 0: give a copy of a value to another rank.
    Forward { id: ValueId, kind: u32, to: Rank },
    /// Between any two ranks.
    Value { id: ValueId, kind: u32, body: Body },
    /// From rank 0: nothing will read this value again.
    Free(ValueId),
    /// From rank 0: the run has an error, so start no more firings.
    Ending,
    /// From rank 0: no firing is under way anywhere.
    Stop,
    /// To rank 0: everything here has been dropped.
    Stopped(Rank, Summary),
    /// From rank 0: how the run ended.
    Verdict(Option<Report>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Body {
    Bytes(Bytes),
    /// This many bytes follow on their own.
    Bulk(usize),
    /// Why there are none.
    Lost(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub operator: u32,
    /// Names the firing. What it writes at port `n` is named `ticket + n`.
    pub ticket: ValueId,
    pub emits: bool,
    /// The reply must say when it took place.
    pub is_timed: bool,
    /// The inputs, the outputs, and then the state if there is one.
    pub arguments: PerPort<Argument>,
}

impl Request {
    /// The first port that points where this one does.
    pub fn first_of(&self, port: usize) -> usize {
        match self.arguments[port].source {
            Source::Same(first) => first as usize,
            _ => port,
        }
    }

    /// Whether the firing takes or changes the value that this port is the first to point to.
    pub fn owns(&self, first: usize) -> bool {
        (first..self.arguments.len())
            .any(|port| self.arguments[port].fate != Fate::Stays && self.first_of(port) == first)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Argument {
    pub source: Source,
    pub fate: Fate,
}

/// What a port points to.
#[derive(Serialize, Deserialize)]
pub(super) enum Source {
    Nothing,
    /// What this earlier port does.
    Same(u32),
    Room,
    /// A small `Copy` value.
    Bytes(Bytes),
    Held(Key),
    /// On rank 0, the engine's own cell.
    Cell,
}

/// Says where a rank gets a value.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Key {
    /// A firing wrote it.
    Made(ValueId),
    /// Every rank has the script's literals.
    Literal(u32),
    /// It is the first value of an operator's reused output, and has yet to be made.
    Prepared { operator: u32, output: u32 },
    /// It is the first state of the operator that fires.
    FirstState,
}

/// What a firing does to what a port points to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Fate {
    Stays,
    Taken,
    /// It fills the room, unless it skips the output.
    Written,
    /// There is a new value afterwards, whatever the outcome.
    Changed,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub ticket: ValueId,
    /// The bits of the outcome, if the firing took place.
    pub outcome: Option<u64>,
    /// Whether the operator has something to emit when it is starved.
    pub holds: bool,
    /// The small `Copy` values that it wrote, in order.
    pub values: SmallVec<[Bytes; 1]>,
    pub failure: Option<Box<Failure>>,
    /// Its start and its length.
    pub time: Option<Box<(SystemTime, Duration)>>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Failure {
    /// The operator's own, for the engine to word.
    Cause(String),
    Worded(Report),
}

/// What a rank has to say after a run.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub drop_fault: Option<String>,
    #[serde(with = "TrafficFields")]
    pub traffic: super::Traffic,
}

/// Keeps serde out of the public type.
#[derive(Serialize, Deserialize)]
#[serde(remote = "super::Traffic")]
struct TrafficFields {
    messages: u64,
    values: u64,
    bytes: u64,
}

/// An [`Error`] on its way.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    kind: usize,
    problems: Vec<(String, Vec<Label>, Vec<String>)>,
}

/// A file, a line, a column and what to say there.
type Label = (String, u32, u32, String);

const KINDS: [ErrorKind; 7] = [
    ErrorKind::Operator,
    ErrorKind::Load,
    ErrorKind::Deadlock,
    ErrorKind::MissingResult,
    ErrorKind::Limit,
    ErrorKind::Cancelled,
    ErrorKind::TimedOut,
];

impl From<&Error> for Report {
    fn from(error: &Error) -> Self {
        let label =
            |(at, text): &(Origin, String)| (at.file.to_string(), at.line, at.column, text.clone());
        let problems = error.problems().iter().map(|problem| {
            let labels = problem.labels.iter().map(label).collect();
            (problem.message.clone(), labels, problem.help.clone())
        });
        Self {
            kind: (KINDS.iter().position(|&kind| kind == error.kind())).unwrap_or(0),
            problems: problems.collect(),
        }
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        let label = |(file, line, column, text): Label| (Origin::new("", file, line, column), text);
        let problems = (report.problems.into_iter()).map(|(message, labels, help)| Problem {
            message,
            labels: labels.into_iter().map(label).collect(),
            help,
        });
        Error::new(KINDS[report.kind], problems.collect(), None)
    }
}
