//! The operators that a rank adds to its part of the graph.

mod call;
mod proxy;
pub(crate) mod receive;
pub(crate) mod send;
mod serve;
pub(crate) mod watch;

pub(crate) use call::Call;
pub(crate) use proxy::Proxy;
pub(crate) use serve::Serve;

/// The methods of a kernel whose firings are trips.
macro_rules! fires_by_trips {
    () => {
        unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], _: &mut Context) -> Outcome {
            unreachable!("its firings are trips")
        }

        fn remote(&self) -> Option<&dyn Remote> {
            Some(self)
        }
    };
}
use fires_by_trips;
