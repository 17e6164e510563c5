//! Work that firings have begun and left to a device, and that their run must not outlive.

use std::sync::Mutex;

use crate::base::sync::lock;
use crate::operator::error::{Cause, Error, ErrorKind, Problem};
use crate::operator::signal::Signal;

/// A device's queue.
pub trait Backlog: Sync {
    /// Waits for all that is in it now.
    fn finish(&self) -> Result<(), Cause>;
}

/// Those of one run.
#[derive(Default)]
pub(crate) struct Backlogs(Mutex<Vec<&'static dyn Backlog>>);

impl Backlogs {
    pub(crate) fn add(&self, backlog: &'static dyn Backlog) {
        let mut all = lock(&self.0);
        if !all.iter().any(|known| std::ptr::addr_eq(*known, backlog)) {
            all.push(backlog);
        }
    }

    /// Waits for all of them, and ends the run if one has failed. Returns whether there were any.
    pub(crate) fn finish(&self, signal: &Signal) -> bool {
        let all = std::mem::take(&mut *lock(&self.0));
        for cause in all.iter().filter_map(|backlog| backlog.finish().err()) {
            let problem = Problem::new(cause.to_string());
            signal.end(Error::new(ErrorKind::Operator, vec![problem], Some(cause)));
        }
        !all.is_empty()
    }
}
