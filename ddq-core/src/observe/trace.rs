//! A timeline in the Trace Event format, which Perfetto opens.

use std::fmt::{self, Formatter};
use std::io;
use std::iter::once;
use std::path::Path;

use serde_json::{Value, json};

use super::excerpt::Excerpt;
use super::timeline::{Span, Timeline};
use crate::base::file::write_whole;

/// Writes a trace, whole or not at all.
pub(super) fn write_trace(timeline: &Timeline, others: &[Excerpt], path: &Path) -> io::Result<()> {
    write_whole(path, fmt::from_fn(|f| trace(timeline, others, f)))
}

/// Events are written one at a time, since as one value they would take far more memory than the timeline.
fn trace(timeline: &Timeline, others: &[Excerpt], f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let others = others.iter().flat_map(Excerpt::events).cloned();
    for (index, event) in events(timeline, 0).chain(others).enumerate() {
        write!(f, "{}\n{event}", if index == 0 { "" } else { "," })?;
    }
    f.write_str("\n]}\n")
}

pub(super) fn events(timeline: &Timeline, rank: u32) -> impl Iterator<Item = Value> {
    // Perfetto takes 0 for the idle task, and a process's number for that of its main thread.
    let pid = 1 + (u64::from(rank) << 12);
    let naming = move |kind: &str, tid: u64, name: &str| json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}});
    let tracks = (timeline.tracks.iter().zip(pid + 1..)).flat_map(move |(track, tid)| {
        let spans = (track.spans.iter()).map(move |span| event(span, pid, tid, timeline));
        once(naming("thread_name", tid, &track.name)).chain(spans)
    });
    once(naming("process_name", pid, &format!("process {rank}"))).chain(tracks)
}

fn event(span: &Span, pid: u64, tid: u64, timeline: &Timeline) -> Value {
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
    json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": start, "dur": length, "args": args})
}
