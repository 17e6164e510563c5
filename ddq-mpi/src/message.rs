//! What ranks say to one another, apart from the values on channels.

use std::ops::Range;

use ddq_core::raw::{Origin, Problem, large_list};
use ddq_core::{Error, ErrorKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::job::Rank;

/// An index among the plan's channels.
pub(crate) type ChannelId = u32;
/// An index among the plan's operators that fire away from their scheduler.
pub(crate) type AwayId = u32;

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// No more values will come.
    Close(ChannelId),
    /// The receiver has made room for this much.
    Credit(ChannelId, usize),
    /// No more values will be read.
    Cancel(ChannelId),
    Request(Request),
    Reply(u64, Result<Fired, String>),
    /// A wave on its way down.
    Probe(Vec<Order>),
    /// A wave on its way up.
    Reports(Vec<Report>),
    /// Every operator has retired.
    Finish,
    Fail(Failure),
}

impl Message {
    fn payload(&mut self) -> Option<&mut Payload> {
        match self {
            Self::Request(Request { payload, .. }) | Self::Reply(_, Ok(Fired { payload, .. })) => {
                Some(payload)
            }
            _ => None,
        }
    }

    /// Its payload, which so need not be copied, then the rest, and then the payload's length.
    pub fn into_bytes(mut self) -> Vec<u8> {
        let Payload(mut bytes) = self.payload().map(std::mem::take).unwrap_or_default();
        let length = bytes.len();
        bytes = postcard::to_extend(&self, bytes).expect("a message can be encoded");
        bytes.extend(length.to_ne_bytes());
        bytes
    }

    pub fn from_bytes(mut bytes: Vec<u8>) -> Self {
        let length = usize::from_ne_bytes(*bytes.last_chunk().expect("a message ends so"));
        let mut message: Self = decode(&bytes[length..]);
        if let Some(payload) = message.payload() {
            bytes.truncate(length);
            *payload = Payload(bytes);
        }
        message
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("ranks agree on their program")
}

/// The bytes of the values in a request or a reply, one after another.
#[derive(Default)]
pub(crate) struct Payload(Vec<u8>);

/// Where a value is in a [`Payload`].
pub(crate) type Span = Range<usize>;

impl Payload {
    pub fn push(&mut self, value: &[u8]) -> Span {
        /// Room for the rest of a usual message.
        const SPARE: usize = 128;
        let start = self.0.len();
        if start == 0 {
            self.0 = large_list(value.len() + SPARE);
        }
        self.0.reserve(value.len() + SPARE);
        self.0.extend_from_slice(value);
        start..self.0.len()
    }

    pub fn get(&self, span: &Span) -> &[u8] {
        &self.0[span.clone()]
    }
}

/// Asks a rank to fire an operator.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub operator: AwayId,
    /// It comes back with the reply.
    pub ticket: u64,
    /// Which state of the operator is meant.
    pub instance: u64,
    pub act: Act,
    /// By port.
    pub arguments: Vec<Argument>,
    #[serde(skip)]
    pub payload: Payload,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Act {
    Fire,
    Emit,
    /// Drops the state. It has no reply.
    Retire,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Argument {
    /// The port has no value, or one that the other rank has.
    None,
    Value(Span),
    /// It has the place of this other port.
    Same(usize),
}

/// What a firing on another rank did.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fired {
    pub outcome: u64,
    pub holds: bool,
    /// By output, the value if it is new or changed.
    pub values: Vec<Option<Span>>,
    #[serde(skip)]
    pub payload: Payload,
}

/// What the judge has decided.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Both ends retire, since the channel is starved, or its loop is abandoned or done with it.
    Cut(ChannelId),
    /// Its proxy has retired, so no request will come.
    Dismiss(AwayId),
}

/// One rank at one moment.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub rank: Rank,
    /// How many messages it has sent and received, apart from those of waves.
    pub messages: [u64; 2],
    pub live: Vec<Live>,
}

/// An operator that has not retired. Objects have the numbers of its rank's part, which start with
/// those of the whole graph.
#[derive(Serialize, Deserialize)]
pub(crate) struct Live {
    pub role: Role,
    /// It is firing, or is about to fire or retire.
    pub is_busy: bool,
    /// It has something to emit at its end.
    pub holds: bool,
    /// The inputs that have no value for its next firing.
    pub lacks: Vec<usize>,
    /// A reader that must first read this object.
    pub blocked: Option<(Role, usize)>,
    pub outputs: Vec<usize>,
    /// For an end of a channel that holds no value back, how many have passed it.
    pub passed: Option<u64>,
}

/// What an operator of a rank's part is there for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Role {
    /// It is the operator of this number in the whole graph.
    Operator(usize),
    Send(ChannelId),
    Receive(ChannelId),
    /// It stays until the run ends, and so does not keep it from ending.
    Service,
}

/// An [`Error`] on its way.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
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

/// Says where something happened, unless the text does.
pub(crate) fn on_rank(text: &str, rank: Rank) -> String {
    match rank == 0 || text.contains(" (on rank ") {
        true => text.to_owned(),
        false => format!("{text} (on rank {rank})"),
    }
}

impl Failure {
    pub fn new(error: &Error, rank: Rank) -> Self {
        let label =
            |(at, text): &(Origin, String)| (at.file.to_string(), at.line, at.column, text.clone());
        let problems = error.problems().iter().map(|problem| {
            let labels = problem.labels.iter().map(label).collect();
            (
                on_rank(&problem.message, rank),
                labels,
                problem.help.clone(),
            )
        });
        Self {
            kind: (KINDS.iter().position(|&kind| kind == error.kind())).unwrap_or(0),
            problems: problems.collect(),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a failure can be encoded")
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        decode(bytes)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let label = |(file, line, column, text): Label| (Origin::new("", file, line, column), text);
        let problems = (failure.problems.into_iter()).map(|(message, labels, help)| Problem {
            message,
            labels: labels.into_iter().map(label).collect(),
            help,
        });
        Error::new(KINDS[failure.kind], problems.collect(), None)
    }
}
