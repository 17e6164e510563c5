//! Runs that go on beside their caller, each on a thread of its own.
//!
//! Their handles can be leaked, so they own their arguments. `A: Send` says so, since a
//! [`Ref`](super::Ref) is not `Send`.

mod running;
mod values;

pub use running::Running;
pub use values::Values;

use super::Graph;
use crate::operator::cancel::Cancel;
use crate::operator::error::{Error, ErrorKind, catch};
use crate::options::Options;

/// Cancels a run when it is dropped.
struct Owner(Cancel);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Starts a run. `finish` is called once, when its values and states have been dropped.
fn launch<A: Send + 'static, R: 'static>(
    graph: Graph<A, R>,
    arguments: A,
    mut options: Options,
    finish: impl FnOnce(Result<R, Error>) + Clone + Send + 'static,
) -> Owner {
    let owner = Owner(Cancel::new());
    options.owner = Some(owner.0.clone());
    let refuse = finish.clone();
    let started = std::thread::Builder::new()
        .name("ddq-run".into())
        .spawn(move || {
            // Planning makes the named graphs that are called, and that is the user's code.
            let outcome = catch(move || graph.run_with(arguments, &options));
            finish(outcome.unwrap_or_else(|cause| {
                let message = format!("the graph could not be made: {cause}");
                Err(Error::plain(ErrorKind::Load, message))
            }));
        });
    if let Err(cause) = started {
        let message = format!("no thread could be started for the run: {cause}");
        refuse(Err(Error::plain(ErrorKind::Limit, message)));
    }
    owner
}
