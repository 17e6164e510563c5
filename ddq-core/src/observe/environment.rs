//! Observing a program that did not ask for it, through environment variables.

use super::Recorder;
use crate::options::Options;

/// The recorder of a run. A run that has one must go through the general scheduler.
#[inline]
pub(crate) fn recorder_for(options: &Options) -> Option<&Recorder> {
    options.recorder.as_ref()
}
