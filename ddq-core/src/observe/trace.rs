//! A timeline in the Trace Event format, which Perfetto opens.

use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::Path;

use super::text::Json;
use super::timeline::{Span, Timeline};
use crate::base::file::write_whole;

/// Writes a trace, whole or not at all.
pub(super) fn write_trace(timeline: &Timeline, path: &Path) -> io::Result<()> {
    write_whole(path, fmt::from_fn(|f| trace(timeline, f)))
}

/// Perfetto takes 0 for the idle task, and a process's number for that of its main thread.
const PID: u32 = 1;

fn trace(timeline: &Timeline, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    write!(f, "\n{}", naming("process_name", PID, "process 0"))?;
    for (track, tid) in timeline.tracks.iter().zip(PID + 1..) {
        write!(f, ",\n{}", naming("thread_name", tid, &track.name))?;
        for span in &track.spans {
            let (start, length) = (Micros(span.start), Micros(span.end - span.start));
            write!(f, ",\n{{\"ph\":\"X\",\"pid\":{PID},\"tid\":{tid},")?;
            write!(f, r#""ts":{start},"dur":{length},"#)?;
            describe(span, timeline, f)?;
        }
    }
    f.write_str("\n]}\n")
}

fn naming(kind: &str, tid: u32, name: &str) -> String {
    let name = Json(name);
    format!(r#"{{"ph":"M","name":"{kind}","pid":{PID},"tid":{tid},"args":{{"name":{name}}}}}"#)
}

fn describe(span: &Span, timeline: &Timeline, f: &mut Formatter<'_>) -> fmt::Result {
    let [name, place] = &timeline.operators[span.operator as usize];
    match span.mixed {
        true => f.write_str(r#""name":"(several)","args":{"#)?,
        false => write!(f, r#""name":{},"args":{{"at":{},"#, Json(name), Json(place))?,
    }
    match span.firings {
        0 => f.write_str(r#""unfinished":true}}"#),
        firings => write!(f, r#""firings":{firings}}}}}"#),
    }
}

/// Nanoseconds, shown as the microseconds that the format counts in.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}
