//! Timelines in the Trace Event format, which Perfetto opens.

use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::Path;

use super::file::write_whole;
use super::text::Json;
use super::timeline::{Span, Timeline};

/// Writes the timelines of some processes as one trace, whole or not at all.
pub fn write_trace(timelines: &[Timeline], path: &Path) -> io::Result<()> {
    write_whole(path, fmt::from_fn(|f| trace(timelines, f)))
}

fn trace(timelines: &[Timeline], f: &mut Formatter<'_>) -> fmt::Result {
    let epoch = timelines.iter().map(|it| it.epoch).min().unwrap_or(0);
    f.write_str(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    // Perfetto takes 0 for the idle task, and a thread's number to be unique among all processes.
    let mut tid = timelines.iter().map(|it| it.process).max().unwrap_or(0) + 1;
    for (index, timeline) in timelines.iter().enumerate() {
        let (pid, comma) = (timeline.process + 1, if index == 0 { "" } else { "," });
        let name = format!("process {}", timeline.process);
        write!(f, "{comma}\n{}", naming("process_name", pid, pid, &name))?;
        for track in &timeline.tracks {
            tid += 1;
            write!(f, ",\n{}", naming("thread_name", pid, tid, &track.name))?;
            for span in &track.spans {
                let start = Micros(span.start + (timeline.epoch - epoch));
                let length = Micros(span.end - span.start);
                write!(f, ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},")?;
                write!(f, r#""ts":{start},"dur":{length},"#)?;
                describe(span, timeline, f)?;
            }
        }
    }
    f.write_str("\n]}\n")
}

fn naming(kind: &str, pid: u32, tid: u32, name: &str) -> String {
    let name = Json(name);
    format!(r#"{{"ph":"M","name":"{kind}","pid":{pid},"tid":{tid},"args":{{"name":{name}}}}}"#)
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
