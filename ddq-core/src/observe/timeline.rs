//! Who fired what and when, in bounded memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::base::sync::lock;

/// How many spans a recorder keeps, and how many of them each worker is sure to get.
const SPANS: usize = 1 << 18;
const SPANS_OF_ONE: usize = 1 << 10;

/// The firings that a recorder saw, as plain data.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The name and position of each operator.
    pub operators: Vec<[String; 2]>,
    pub tracks: Vec<Track>,
}

/// The firings of one worker, in order. They do not overlap.
#[derive(Clone, Debug, Default)]
pub struct Track {
    pub name: String,
    /// Whether it is one of the threads that the run was given.
    pub is_worker: bool,
    pub spans: Vec<Span>,
}

/// One firing, or several that follow one another. Times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    /// How much of it was spent firing.
    pub busy: u64,
    /// 0 for one that had not ended.
    pub firings: u64,
    pub operator: u32,
    /// Other operators fired in it too.
    pub mixed: bool,
}

/// The tracks of a recorder. A worker borrows one, so there are as many as ever worked at once.
#[derive(Default)]
pub(super) struct Lanes {
    all: Mutex<Vec<Arc<Mutex<Log>>>>,
    count: AtomicUsize,
}

#[derive(Default)]
struct Log {
    outside: bool,
    taken: bool,
    spans: Vec<Span>,
    /// Neighbours that fit in this many nanoseconds are one span.
    grain: u64,
    firings: u64,
    /// The operator that is firing, and since when.
    under_way: Option<(u32, u64)>,
}

/// A worker's hold on a track.
pub(crate) struct Lane {
    log: Arc<Mutex<Log>>,
    lanes: Arc<Lanes>,
}

impl Lanes {
    /// The first free track for a thread in the pool, or for one outside it.
    pub(super) fn take(self: &Arc<Self>, outside: bool) -> Lane {
        let mut all = lock(&self.all);
        let free = all.iter().position(|log| {
            let mut log = lock(log);
            log.outside == outside && !std::mem::replace(&mut log.taken, true)
        });
        let index = free.unwrap_or_else(|| {
            all.push(Arc::new(Mutex::new(Log {
                outside,
                taken: true,
                ..Log::default()
            })));
            self.count.fetch_add(1, Ordering::Relaxed);
            all.len() - 1
        });
        Lane {
            log: all[index].clone(),
            lanes: self.clone(),
        }
    }

    /// The tracks so far. A firing that is under way lasts until `now`.
    pub(super) fn tracks(&self, now: u64) -> Vec<Track> {
        let all = lock(&self.all);
        let mut tracks = Vec::new();
        for (outside, kind) in [(false, "worker"), (true, "blocking")] {
            let logs = all.iter().map(|log| lock(log));
            for (number, log) in logs.filter(|log| log.outside == outside).enumerate() {
                let unfinished = (log.under_way)
                    .map(|(operator, start)| Span::new(operator, start, now.max(start), 0));
                tracks.push(Track {
                    name: format!("{kind} {number}"),
                    is_worker: !outside,
                    spans: log.spans.iter().copied().chain(unfinished).collect(),
                });
            }
        }
        tracks
    }

    /// How many firings have ended, and the operator that has been firing for longest.
    pub(super) fn glance(&self) -> (u64, Option<u32>) {
        let (mut firings, mut oldest) = (0, None);
        for log in lock(&self.all).iter().map(|log| lock(log)) {
            firings += log.firings;
            oldest = (oldest.into_iter().chain(log.under_way)).min_by_key(|&(_, since)| since);
        }
        (firings, oldest.map(|(operator, _)| operator))
    }
}

impl Lane {
    pub(super) fn begin(&self, operator: u32, now: u64) {
        lock(&self.log).under_way = Some((operator, now));
    }

    fn room(&self) -> usize {
        SPANS_OF_ONE.max(SPANS / self.lanes.count.load(Ordering::Relaxed))
    }

    pub(super) fn end(&self, span: Span) {
        let room = self.room();
        let mut log = lock(&self.log);
        log.under_way = None;
        if span.firings > 0 {
            log.push(span, room);
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        lock(&self.log).taken = false;
    }
}

impl Log {
    fn push(&mut self, span: Span, room: usize) {
        self.firings += span.firings;
        let grain = self.grain;
        if !(self.spans.last_mut()).is_some_and(|last| last.absorb(&span, grain)) {
            self.spans.push(span);
        }
        if self.spans.len() > room {
            self.grain = coarsen(&mut self.spans, room / 2, grain);
            self.spans.shrink_to(room);
        }
    }
}

/// Joins short neighbours until at most `room` spans are left. Returns the grain that it took.
pub(super) fn coarsen(spans: &mut Vec<Span>, room: usize, mut grain: u64) -> u64 {
    while spans.len() > room.max(1) {
        grain = grain.max(128).saturating_mul(2);
        spans.dedup_by(|next, kept| kept.absorb(next, grain));
    }
    grain
}

impl Span {
    pub(super) fn new(operator: u32, start: u64, end: u64, firings: u64) -> Self {
        Self {
            start,
            end,
            busy: end - start,
            firings,
            operator,
            mixed: false,
        }
    }

    fn absorb(&mut self, next: &Self, grain: u64) -> bool {
        let fits = next.end - self.start < grain;
        if fits {
            self.mixed |= next.mixed || next.operator != self.operator;
            if next.busy > self.busy {
                self.operator = next.operator;
            }
            self.end = next.end;
            self.busy += next.busy;
            self.firings += next.firings;
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_track_keeps_its_totals_and_its_long_firings() {
        let (mut log, mut now) = (Log::default(), 0);
        for index in 0..100_000 {
            let (operator, length) = match index {
                500 => (9, 50_000_000),
                _ => (index % 3, 100),
            };
            log.push(Span::new(operator, now, now + length, 1), 256);
            now += length + 20;
            assert!(log.spans.len() <= 256);
        }
        let total = |part: fn(&Span) -> u64| log.spans.iter().map(part).sum::<u64>();
        assert_eq!(total(|span| span.firings), 100_000);
        assert_eq!(total(|span| span.busy), 99_999 * 100 + 50_000_000);
        assert!(log.spans.is_sorted_by(|a, b| a.end <= b.start));
        let long = log.spans.iter().find(|span| span.operator == 9).unwrap();
        assert_eq!((long.firings, long.mixed), (1, false));
    }
}
