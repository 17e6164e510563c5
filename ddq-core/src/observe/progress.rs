//! A line on the terminal that shows how a long run is going.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::text::{count, printable};
use super::{Recorder, environment};
use crate::base::sync::lock;
use crate::base::timer;

const FIRST_AFTER: Duration = Duration::from_secs(2);
const EVERY: Duration = Duration::from_millis(500);
const LONGEST_NAME: usize = 24;

/// There is one line, so the run that began first has it.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// What operators have counted since the line was taken, in the order of first mention.
static TALLIES: Mutex<Vec<(&str, i64)>> = Mutex::new(Vec::new());

/// Changes a count that the progress line shows before its `label`, as in "3 jobs done".
pub fn tally(label: &'static str, change: i64) {
    let mut tallies = lock(&TALLIES);
    match tallies.iter_mut().find(|(known, _)| *known == label) {
        Some((_, count)) => *count += change,
        None => tallies.push((label, change)),
    }
}

/// Shows progress until it is dropped.
pub(crate) struct Progress(Arc<Meter>);

struct Meter {
    start: Instant,
    /// With the firings that it had at the start.
    recorder: Option<(Recorder, u64)>,
    line: Mutex<Line>,
}

#[derive(PartialEq)]
enum Line {
    Blank,
    Shown,
    Over,
}

impl Progress {
    #[inline]
    pub(crate) fn start(asked: bool, recorder: Option<&Recorder>) -> Option<Self> {
        (asked || environment::wants_progress()).then(|| Self::show(recorder))?
    }

    #[cold]
    fn show(recorder: Option<&Recorder>) -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if is_dumb || !std::io::stderr().is_terminal() || TAKEN.swap(true, Ordering::Acquire) {
            return None;
        }
        lock(&TALLIES).clear();
        let meter = Arc::new(Meter {
            start: Instant::now(),
            recorder: recorder.map(|it| (it.clone(), it.glance().0)),
            line: Mutex::new(Line::Blank),
        });
        // Without a clock the run goes on unseen.
        let _ = timer::set(meter.start + FIRST_AFTER, &meter, |meter| meter.draw());
        Some(Self(meter))
    }
}

impl Meter {
    fn text(&self) -> String {
        let seconds = self.start.elapsed().as_secs();
        let mut text = format!("running {}:{:02}", seconds / 60, seconds % 60);
        for (label, count) in lock(&TALLIES).iter() {
            text += &format!(", {count} {label}");
        }
        if let Some((recorder, before)) = &self.recorder {
            let (firings, operator) = recorder.glance();
            text += &format!(", {}", count(firings - before, "firing"));
            if let Some(name) = operator {
                text += ", in ";
                text.extend(printable(&name).chars().take(LONGEST_NAME));
            }
        }
        text
    }

    /// Operators write to the same terminal. So the text goes at the right end of the line below the
    /// cursor, which is made if there is none, and the cursor is put back.
    fn draw(&self) -> Option<Duration> {
        let (text, mut line) = (self.text(), lock(&self.line));
        if *line == Line::Over {
            return None;
        }
        *line = Line::Shown;
        let back = text.chars().count();
        let codes =
            format!("\x1bD\x1bM\x1b7\x1b[J\x1b[B\x1b[999C\x1b[{back}D\x1b[?7l{text}\x1b[?7h\x1b8");
        std::io::stderr().write_all(codes.as_bytes()).ok()?;
        Some(EVERY)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if std::mem::replace(&mut *lock(&self.0.line), Line::Over) == Line::Shown {
            let _ = std::io::stderr().write_all(b"\x1b[J");
        }
        TAKEN.store(false, Ordering::Release);
    }
}
