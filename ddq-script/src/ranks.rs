//! Lets [`Ranks`](crate::Ranks) run a script.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use ddq_core::raw::{Program, ValueType};
use ddq_mpi::raw::{Codec, Work};

use crate::error::Error;
use crate::native;
use crate::script::Script;

// SAFETY: the only parameters of a script are those without a value, which `program` refuses.
unsafe impl Work for Script {
    type Error = Error;

    fn program(&self) -> Result<&Program, Error> {
        self.require_arguments().map(|()| &self.program)
    }

    fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.sources.files().iter()).for_each(|file| file.text.hash(&mut hasher));
        self.particulars.arguments.hash(&mut hasher);
        hasher.finish()
    }

    fn codec(&self, ty: &ValueType) -> Option<Arc<dyn Codec>> {
        native::codec(ty, &self.particulars.c_types)
    }

    /// So is one that calls MPI itself and places nothing.
    fn runs_on_each_rank(&self) -> bool {
        let mut graphs = self.program.survey().into_iter();
        self.particulars.calls_mpi && graphs.all(|graph| graph.ranks().is_empty())
    }

    fn explain(&self, error: ddq_core::Error) -> Error {
        Error::from_core(self.sources.clone(), error)
    }
}
