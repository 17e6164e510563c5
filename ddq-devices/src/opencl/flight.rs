//! The kernels that a device has been given and is not yet known to have finished.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ddq_core::raw::{Backlog, Cause};
use opencl3::error_codes::ClError;
use opencl3::event::Event;

/// Enough to hide the cost of launching, and few enough that a run can still end soon.
const MOST: u64 = 16;

/// Kernels are numbered from 0 as they are added.
#[derive(Default)]
pub(super) struct Flight(Mutex<Kernels>);

#[derive(Default)]
struct Kernels {
    finished: u64,
    /// Each with its name, the oldest first.
    under_way: VecDeque<(Arc<Event>, Arc<str>)>,
    /// OpenCL leaves a context undefined after a command has failed, so this stays.
    failure: Option<String>,
}

impl Flight {
    fn kernels(&self) -> MutexGuard<'_, Kernels> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a kernel that was enqueued, and waits while too many are under way.
    pub fn add(&self, event: Event, name: Arc<str>) -> io::Result<()> {
        (self.kernels().under_way).push_back((Arc::new(event), name));
        self.wait_for_first(self.count().saturating_sub(MOST))
    }

    /// How many have been added.
    pub fn count(&self) -> u64 {
        let kernels = self.kernels();
        kernels.finished + kernels.under_way.len() as u64
    }

    /// Fails if a kernel is known to have failed.
    pub fn check(&self) -> io::Result<()> {
        self.wait_for_first(0)
    }

    /// Waits for this many, and fails if any kernel has ever failed.
    pub fn wait_for_first(&self, count: u64) -> io::Result<()> {
        let mut kernels = self.kernels();
        while kernels.finished < count {
            let (number, (event, name)) = (kernels.finished, kernels.under_way[0].clone());
            drop(kernels);
            let ended = wait(&event);
            kernels = self.kernels();
            if kernels.finished == number {
                kernels.finished += 1;
                kernels.under_way.pop_front();
                let failure = |error| format!("{name} failed on its OpenCL device: {error}");
                kernels.failure = kernels.failure.take().or(ended.err().map(failure));
            }
        }
        (kernels.failure.clone()).map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}

/// Waiting only says that an event failed. Its status says why.
fn wait(event: &Event) -> Result<(), ClError> {
    event
        .wait()
        .map_err(|vague| match event.command_execution_status() {
            Ok(status) if status.0 < 0 => ClError(status.0),
            _ => vague,
        })
}

impl Backlog for Flight {
    fn finish(&self) -> Result<(), Cause> {
        Ok(self.wait_for_first(self.count())?)
    }
}

#[cfg(test)]
mod tests {
    use opencl3::error_codes::CL_OUT_OF_RESOURCES;
    use opencl3::event::{CL_COMPLETE, create_user_event, set_user_event_status};

    use super::*;

    #[test]
    fn a_failure_names_its_kernel_and_stays() {
        let device = match crate::opencl::devices::open(None) {
            Ok(device) => device,
            Err(error) if std::env::var_os("DDQ_REQUIRE_OPENCL").is_some() => panic!("{error}"),
            Err(error) => return eprintln!("skipped: {error}"),
        };
        let flight = Flight::default();
        let add = |name: &str, status| {
            let event = create_user_event(device.context.get()).unwrap();
            set_user_event_status(event, status).unwrap();
            flight.add(Event::new(event), name.into())
        };
        add("good", CL_COMPLETE).unwrap();
        add("bad", CL_OUT_OF_RESOURCES).unwrap();
        flight.wait_for_first(1).unwrap();
        (1..MOST).for_each(|_| add("good", CL_COMPLETE).unwrap());

        let noticed = add("good", CL_COMPLETE).unwrap_err().to_string();
        assert!(noticed.starts_with("bad failed on its OpenCL"), "{noticed}");
        assert_eq!(flight.finish().unwrap_err().to_string(), noticed);
    }
}
