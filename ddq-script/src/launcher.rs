//! What scripts have to do with MPI, even in a program that is built without it.

use crate::native::CType;

/// The processor of C operators that call MPI themselves.
pub(crate) const MPI_PROCESSOR: &str = "pthread_mpi";

/// What ranks must know of a script, beside its graph.
#[derive(Default)]
#[cfg_attr(not(feature = "mpi"), expect(dead_code))]
pub(crate) struct Particulars {
    pub arguments: Vec<(String, String)>,
    pub c_types: Vec<&'static CType>,
    pub calls_mpi: bool,
}

/// The number of this process, if `mpirun`, `mpiexec` or `srun` started it as a rank.
pub(crate) fn rank() -> Option<String> {
    let variables = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];
    variables.iter().find_map(|name| std::env::var(name).ok())
}

/// Whether an operator may call MPI.
pub(crate) fn has_mpi() -> bool {
    #[cfg(feature = "mpi")]
    return mpi::environment::is_initialized() && !mpi::environment::is_finalized();
    #[cfg(not(feature = "mpi"))]
    false
}
