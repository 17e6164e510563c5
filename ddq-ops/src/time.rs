//! `std/time`

use std::time::Duration;

use ddq_core::{Context, ddq_op};

/// Waits for this many seconds, or until the run ends. A negative time fails the run.
#[ddq_op(path = "std/time/sleep", blocking, read("clock"))]
pub fn sleep(seconds: f64, context: &Context) -> Result<(), String> {
    let time = Duration::try_from_secs_f64(seconds)
        .map_err(|_| format!("cannot sleep for {seconds} seconds"))?;
    context.sleep(time);
    Ok(())
}
