//! How a recorded run used its workers: what was firing while they had nothing to do.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::observe::recording::Recorded;
use crate::observe::timeline::{Span, Timeline};

/// An operator, as its graph and its index there.
pub(super) type Place = (usize, usize);

/// Times are in nanoseconds, for a mean run.
pub(super) struct Usage {
    pub(super) elapsed: f64,
    pub(super) threads: usize,
    /// The time in which workers fired nothing, added up over them.
    pub(super) idle: f64,
    /// The operators that were firing meanwhile, the one with the largest part of it first.
    pub(super) waits: Vec<Wait>,
    /// The longest single firing of each operator.
    pub(super) longest: BTreeMap<Place, f64>,
}

pub(super) struct Wait {
    pub(super) operator: Place,
    pub(super) idle: f64,
    /// The longest stretch of it, from the first firing of the recording.
    pub(super) during: [f64; 2],
}

/// Shorter breaks do not end a stretch of idleness.
const BREAK: u64 = 1_000_000;

impl Usage {
    pub(super) fn new(runs: &Recorded, timeline: &Timeline) -> Self {
        let place = |span: &Span| {
            let number = span.operator as usize;
            let graph =
                (runs.graphs.partition_point(|graph| graph.first <= number)).checked_sub(1)?;
            let index = number - runs.graphs[graph].first;
            (index < runs.graphs[graph].operators.len()).then_some((graph, index))
        };
        // Each start and end of a span, with the change in its operator's firings and in busy workers.
        let (mut events, mut longest, mut busy) = (Vec::new(), BTreeMap::new(), 0.0);
        for track in &timeline.tracks {
            for (span, place) in (track.spans.iter()).filter_map(|span| Some((span, place(span)?)))
            {
                let load = span.busy as f64 / (span.end - span.start).max(1) as f64;
                let workers = if track.is_worker { load } else { 0.0 };
                events.extend([
                    (span.start, place, load, workers),
                    (span.end, place, -load, -workers),
                ]);
                busy += if track.is_worker {
                    span.busy as f64
                } else {
                    0.0
                };
                if span.firings == 1 && !span.mixed {
                    let known = longest.entry(place).or_insert(0.0_f64);
                    *known = known.max(span.busy as f64);
                }
            }
        }
        events.sort_by_key(|event| event.0);

        let (threads, start) = (
            runs.threads as f64,
            events.first().map_or(0, |event| event.0),
        );
        let (mut firing, mut workers) = (BTreeMap::<Place, f64>::new(), 0.0);
        // For each operator: its part of the idle time, its latest stretch and its longest.
        let mut waits = BTreeMap::<Place, (f64, [u64; 2], [u64; 2])>::new();
        for (&(from, place, load, change), &(to, ..)) in events.iter().zip(events.iter().skip(1)) {
            workers += change;
            *firing.entry(place).or_default() += load;
            firing.retain(|_, load| *load > 1e-6);
            // What spans do not fill is the scheduler's time, and no operator's.
            let (idle, all) = (
                threads - f64::ceil(workers - 1e-6),
                firing.values().sum::<f64>(),
            );
            for (&operator, load) in firing.iter().filter(|_| idle > 0.0 && from < to) {
                let (time, latest, longest) =
                    waits.entry(operator).or_insert((0.0, [from; 2], [from; 2]));
                *time += idle * (to - from) as f64 * load / all.max(1.0);
                *latest = [
                    if from - latest[1] < BREAK {
                        latest[0]
                    } else {
                        from
                    },
                    to,
                ];
                *longest = std::cmp::max_by_key(*longest, *latest, |[from, to]| to - from);
            }
        }

        let count = runs.graphs[0].frames.max(1) as f64;
        let waits = waits
            .into_iter()
            .map(|(operator, (idle, _, longest))| Wait {
                operator,
                idle: idle / count,
                during: longest.map(|time| (time - start) as f64),
            });
        let mut waits = Vec::from_iter(waits);
        waits.sort_by_key(|wait| Reverse(wait.idle as u64));
        Self {
            elapsed: runs.elapsed as f64 / count,
            threads: runs.threads,
            idle: (threads * runs.elapsed as f64 - busy).max(0.0) / count,
            waits,
            longest,
        }
    }

    /// The workers' time that went to neither firing nor waiting for an operator.
    pub(super) fn between_firings(&self) -> f64 {
        (self.idle - self.waits.iter().map(|wait| wait.idle).sum::<f64>()).max(0.0)
    }

    /// `time` as a share of all the workers' time.
    pub(super) fn share(&self, time: f64) -> f64 {
        time / (self.elapsed * self.threads as f64).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observe::recording::RecordedGraph;
    use crate::observe::timeline::Track;

    #[test]
    fn idle_time_goes_to_what_was_firing() {
        const S: u64 = 1_000_000_000;
        let track = |is_worker, spans: &[(u32, u64, u64)]| Track {
            is_worker,
            spans: Vec::from_iter(
                spans
                    .iter()
                    .map(|&(it, from, to)| Span::new(it, from * S, to * S, 1)),
            ),
            ..Track::default()
        };
        // Operator 0 keeps both workers busy and then one, 1 blocks, and 7 is of another graph.
        let tracks = vec![
            track(true, &[(0, 0, 1), (0, 1, 6)]),
            track(true, &[(0, 0, 2), (7, 20, 30)]),
            track(false, &[(1, 7, 8)]),
        ];
        let graph = RecordedGraph {
            first: 0,
            frames: 1,
            operators: vec![Default::default(); 2],
            objects: Vec::new(),
        };
        let runs = Recorded {
            sketches: [].into(),
            graphs: vec![graph],
            elapsed: 8 * S,
            threads: 2,
        };
        let usage = Usage::new(
            &runs,
            &Timeline {
                tracks,
                ..Timeline::default()
            },
        );
        let waits = usage
            .waits
            .iter()
            .map(|wait| (wait.operator.1, wait.idle, wait.during));
        assert_eq!(
            Vec::from_iter(waits),
            [(0, 4e9, [2e9, 6e9]), (1, 2e9, [7e9, 8e9])]
        );
        assert_eq!((usage.idle, usage.between_firings()), (8e9, 2e9));
        assert_eq!(usage.longest[&(0, 0)], 5e9);
    }
}
