//! One rank's share of a wave: its own report and those of its children go up together.
//!
//! A rank reports once it has nothing to do. So a wave costs a busy rank next to nothing, and yet
//! comes back as soon as the run has ended.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use ddq_core::raw::{NodeId, Returned};

use super::post::Post;
use crate::job::{children, parent};
use crate::message::{Message, Report};

/// How long a busy rank keeps a wave waiting, and with it the end of any loop across ranks.
const PATIENCE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Waves {
    /// On rank 0, where the reports of all go.
    pub judge: Option<Sender<Vec<Report>>>,
    /// The trip of the operator that looks at the scheduler each time that it fires.
    watcher: Option<Returned>,
    /// When the wave came that this rank has yet to answer.
    probed: Option<Instant>,
    /// What the watcher is to do.
    pub wants_report: bool,
    pub abandoned: Vec<usize>,
    pub is_finished: bool,
    reports: Vec<Report>,
    /// How many of this rank and its children have yet to report.
    awaited: usize,
}

impl Waves {
    pub fn park(&mut self, post: &mut Post, trip: Returned) {
        self.watcher = Some(trip);
        self.settle(post);
    }

    fn settle(&mut self, post: &mut Post) {
        if self.wants_report || self.is_finished || !self.abandoned.is_empty() {
            post.release(self.watcher.take());
        }
    }

    pub(super) fn begin(&mut self, post: &Post) {
        self.awaited = 1 + children(post.rank, post.count).len();
        self.probed = Some(Instant::now());
    }

    /// Has the report made, if it is time.
    pub(super) fn consider(&mut self, post: &mut Post, is_idle: bool) {
        let is_due = |probed: &mut Instant| is_idle || probed.elapsed() >= PATIENCE;
        if self.probed.take_if(is_due).is_some() {
            self.wants_report = true;
            self.settle(post);
        }
    }

    pub fn add(&mut self, post: &mut Post, reports: Vec<Report>) {
        self.reports.extend(reports);
        self.awaited -= 1;
        if self.awaited == 0 {
            let reports = std::mem::take(&mut self.reports);
            match parent(post.rank) {
                Some(parent) => post.tell(parent, Message::Reports(reports)),
                None => _ = self.judge.as_ref().map(|judge| judge.send(reports)),
            }
        }
    }

    pub(super) fn abandon(&mut self, post: &mut Post, sender: NodeId) {
        self.abandoned.push(sender.index());
        self.settle(post);
    }

    pub(super) fn finish(&mut self, post: &mut Post) {
        (self.is_finished, self.judge) = (true, None);
        self.settle(post);
    }
}
