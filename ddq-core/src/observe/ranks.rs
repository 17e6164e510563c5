//! Renders a rank's recording as an [`Excerpt`](super::excerpt::Excerpt).

use serde_json::{Value, json};

use super::recording::Recording;
use super::timeline::coarsen;
use super::{report, trace};

/// How many spans all other ranks send together, and how many each track is sure to keep.
const SPANS: usize = 1 << 17;
const SPANS_OF_ONE: usize = 64;

impl Recording {
    /// For rank 0's [`Recorder::add_excerpt`](super::Recorder::add_excerpt). This recording began at
    /// the time `start` there.
    #[doc(hidden)]
    pub fn excerpt(mut self, rank: u32, ranks: u32, start: u64) -> String {
        let table = format!("Rank {rank}: {self}");
        let room = SPANS / ranks as usize / self.timeline.tracks.len().max(1);
        for track in &mut self.timeline.tracks {
            coarsen(&mut track.spans, room.max(SPANS_OF_ONE), 0);
        }
        let mut data = report::data(&self, rank);
        for track in &mut self.timeline.tracks {
            track.name = format!("rank {rank}, {}", track.name);
            for span in &mut track.spans {
                (span.start, span.end) = (span.start + start, span.end + start);
            }
        }
        data["tracks"] = report::tracks(&self.timeline, rank).collect();
        let events = Value::from_iter(trace::events(&self.timeline, rank));
        json!({"table": table, "events": events, "data": data}).to_string()
    }
}
