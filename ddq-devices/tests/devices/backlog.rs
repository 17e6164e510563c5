//! How a run waits for what its firings left to a device, with stand-ins.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use ddq_core::observe::Recorder;
use ddq_core::raw::{Backlog, Cause};
use ddq_core::{Cancel, Context, ErrorKind, Options, ddq, ddq_op};

/// Counts the waits.
struct Broken(AtomicU32);

impl Backlog for Broken {
    fn finish(&self) -> Result<(), Cause> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Err("the device is broken".into())
    }
}

static DEVICE: Broken = Broken(AtomicU32::new(0));

#[ddq_op(blocking)]
fn launch(token: Arc<()>, context: &Context) -> (Arc<()>, bool) {
    (token, context.leave_to_finish(&DEVICE))
}

#[test]
fn a_run_waits_once_and_takes_its_results_back_after_a_failure() {
    let graph = ddq! {
        [c first second] < newop < [a]
        [b first] < launch < [a]
        [c second] < launch < [b]
    };
    let token = Arc::new(());
    let error = graph.run(token.clone()).unwrap_err().to_string();
    assert!(error.contains("the device is broken"), "{error}");
    assert_eq!(DEVICE.0.load(Ordering::Relaxed), 1);
    assert_eq!(Arc::strong_count(&token), 1);

    // Watching a run does not change who waits.
    let recorded = Options::new().record(&Recorder::new());
    let error = graph.run_with(token, &recorded).unwrap_err().to_string();
    assert!(error.contains("the device is broken"), "{error}");
    assert_eq!(DEVICE.0.load(Ordering::Relaxed), 2);
}

/// Cancels the run that waits for it.
struct Interrupted(Cancel);

impl Backlog for Interrupted {
    fn finish(&self) -> Result<(), Cause> {
        self.0.cancel();
        Ok(())
    }
}

static INTERRUPTED: LazyLock<Interrupted> = LazyLock::new(|| Interrupted(Cancel::new()));

#[ddq_op(blocking)]
fn launch_slow(context: &Context) -> bool {
    context.leave_to_finish(&*INTERRUPTED)
}

#[test]
fn a_run_can_be_cancelled_while_it_waits() {
    let graph = ddq! { [left] < newop  [left] < launch_slow };
    let ended = graph.run_with((), &Options::new().cancel_with(&INTERRUPTED.0));
    assert_eq!(ended.unwrap_err().kind(), ErrorKind::Cancelled);
}
