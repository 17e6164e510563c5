//! A timeline in the Trace Event format, which Perfetto opens.

use std::fmt::{self, Formatter};
use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::timeline::{Span, Timeline};
use crate::base::file::write_whole;

/// Writes a trace, whole or not at all.
pub(super) fn write_trace(timeline: &Timeline, path: &Path) -> io::Result<()> {
    write_whole(path, fmt::from_fn(|f| trace(timeline, f)))
}

/// Perfetto takes 0 for the idle task, and a process's number for that of its main thread.
const PID: u32 = 1;

/// Events are written one at a time, since as one value they would take far more memory than the timeline.
fn trace(timeline: &Timeline, f: &mut Formatter<'_>) -> fmt::Result {
    let naming = |kind: &str, tid: u32, name: &str| json!({"ph": "M", "name": kind, "pid": PID, "tid": tid, "args": {"name": name}});
    f.write_str(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    write!(f, "\n{}", naming("process_name", PID, "process 0"))?;
    for (track, tid) in timeline.tracks.iter().zip(PID + 1..) {
        write!(f, ",\n{}", naming("thread_name", tid, &track.name))?;
        (track.spans.iter()).try_for_each(|span| write!(f, ",\n{}", event(span, tid, timeline)))?;
    }
    f.write_str("\n]}\n")
}

fn event(span: &Span, tid: u32, timeline: &Timeline) -> Value {
    let [name, place] = &timeline.operators[span.operator as usize];
    let mut args = match span.firings {
        0 => json!({"unfinished": true}),
        firings => json!({"firings": firings}),
    };
    if !span.mixed {
        args["at"] = place.as_str().into();
    }
    let name = if span.mixed { "(several)" } else { name };
    let [start, length] =
        [span.start, span.end - span.start].map(|nanoseconds| nanoseconds as f64 / 1e3);
    json!({"ph": "X", "name": name, "pid": PID, "tid": tid, "ts": start, "dur": length, "args": args})
}
