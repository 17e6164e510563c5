//! How a run is set up and stopped from outside.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::observe::{Recorder, environment_recorder};
use crate::operator::cancel::Cancel;
use crate::operator::error::Error;
use crate::operator::remote::Idle;
use crate::operator::signal::OnEnding;
use crate::runtime::WhileIdle;
use crate::runtime::pool::Pool;
use crate::runtime::shake::Shake;

/// The settings of one run.
///
/// ```
/// use std::time::Duration;
///
/// use ddq_core::{Options, ddq};
///
/// let graph = ddq! { [y] < newop < [x]  [y] < { |x: u32| x + 1 } < [x] };
/// let options = Options::new().threads(2).timeout(Duration::from_secs(60));
/// assert_eq!(graph.run_with(1, &options)?, 2);
/// # Ok::<(), ddq_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Options {
    pub(crate) threads: Option<usize>,
    pub(crate) as_written: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: Option<Cancel>,
    /// Held by the future or iterator that the run belongs to.
    pub(crate) owner: Option<Cancel>,
    pub(crate) call_depth: Option<u32>,
    pub(crate) on_ending: Option<OnEnding>,
    pub(crate) recorder: Option<Recorder>,
    pub(crate) progress: bool,
    pub(crate) shake: Option<Arc<Shake>>,
    pub(crate) while_idle: Option<WhileIdle>,
    /// It is part of another run, which is the one to observe.
    pub(crate) is_part: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fires on at most this many threads, the caller's included; operators that block have their own.
    /// The default, which 0 also asks for, is `DDQ_THREADS`, or else the size of the current rayon pool.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = (threads > 0).then_some(threads);
        self
    }

    /// With `false`, runs the graph as written: no fusion, batching or other optimisation.
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.as_written = !optimize;
        self
    }

    /// Ends the run with an error after this long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Lets `handle` end the run.
    pub fn cancel_with(mut self, handle: &Cancel) -> Self {
        self.cancel = Some(handle.clone());
        self
    }

    /// Sets how deep `:=` calls may nest. The default is 1,048,576.
    pub fn call_depth(mut self, limit: u32) -> Self {
        self.call_depth = Some(limit);
        self
    }

    /// Has `recorder` count and time the firings. That does not change how they are scheduled.
    pub fn record(mut self, recorder: &Recorder) -> Self {
        self.recorder = Some(recorder.clone());
        self
    }

    /// With `true`, a run that lasts shows its time on standard error, if that is a terminal.
    /// A recorded run shows its firings too.
    pub fn progress(mut self, progress: bool) -> Self {
        self.progress = progress;
        self
    }

    /// For tests: places firings by made-up costs.
    #[doc(hidden)]
    pub fn shake(mut self, shake: Arc<Shake>) -> Self {
        self.shake = Some(shake);
        self
    }

    pub(crate) fn call_depth_or_default(&self) -> u32 {
        self.call_depth.unwrap_or(1 << 20)
    }

    /// Has the caller's thread call `poll` whenever it has no job, and do as that says.
    #[doc(hidden)]
    pub fn while_idle(mut self, poll: impl Fn() -> Idle + Send + Sync + 'static) -> Self {
        self.while_idle = Some(Arc::new(poll));
        self
    }

    /// How many threads a run would fire on.
    #[doc(hidden)]
    pub fn thread_count(&self) -> Result<usize, Error> {
        Pool::choose(self.threads).map(|pool| pool.threads)
    }

    /// The settings for a part of a run, which is not watched from outside.
    #[doc(hidden)]
    pub fn for_part(&self) -> Self {
        Self {
            threads: self.threads,
            as_written: self.as_written,
            call_depth: self.call_depth,
            is_part: true,
            ..Self::default()
        }
    }

    /// The settings for a rank other than 0, which keeps the time and reports the errors for all.
    #[doc(hidden)]
    pub fn for_other_rank(&self, recorder: Option<Recorder>) -> Self {
        Self {
            cancel: self.cancel.clone(),
            is_part: recorder.is_none(),
            recorder,
            ..self.for_part()
        }
    }

    /// What would record a run.
    #[doc(hidden)]
    pub fn recorder(&self) -> Option<&Recorder> {
        (self.recorder.as_ref().or_else(environment_recorder)).filter(|_| !self.is_part)
    }

    /// Whether a run may do more than the graph as written.
    #[doc(hidden)]
    pub fn is_optimized(&self) -> bool {
        !self.as_written
    }

    /// Calls `notify` as soon as the run has an error, while firings may still be under way.
    #[doc(hidden)]
    pub fn on_ending(mut self, notify: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        let earlier = self.on_ending.take();
        self.on_ending = Some(Arc::new(move |error| {
            earlier.iter().for_each(|earlier| earlier(error));
            notify(error)
        }));
        self
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("threads", &self.threads)
            .field("optimize", &!self.as_written)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
