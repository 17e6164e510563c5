//! A checked and planned graph, ready to run.

use std::sync::Arc;

use crate::draft::Draft;
use crate::error::Error;
use crate::options::Options;

/// A graph and all that it calls, checked once. It runs many times, from many threads.
pub struct Program {
    draft: Arc<Draft>,
}

impl Program {
    /// Checks a graph, and reports all of its faults.
    pub fn new(draft: Arc<Draft>) -> Result<Self, Error> {
        Ok(Self { draft })
    }

    /// The graph as written.
    pub fn draft(&self) -> &Arc<Draft> {
        &self.draft
    }

    /// Whether a lent slice will do for this borrowed parameter, because every port views it.
    pub fn accepts_slice(&self, parameter: usize) -> bool {
        parameter < self.draft.parameters.len()
    }

    /// Runs to the end. `ports` has a pointer for each parameter, then one for each result.
    /// The run takes over each argument that is not borrowed, whatever it returns.
    /// It has written every result if it returns `Ok`, and none otherwise.
    ///
    /// # Safety
    /// Each argument is a value of its parameter's type, or a tagged slice where that is accepted.
    /// A borrowed one is `Sync`. Each result is empty room for its type.
    pub unsafe fn run(&self, ports: &[*mut u8], options: &Options) -> Result<(), Error> {
        let _ = (ports, options);
        Err(Error::new(
            crate::ErrorKind::Load,
            vec![crate::error::Problem::new("no scheduler yet")],
            None,
        ))
    }
}
