//! What scripts have to do with MPI, even in a program that is built without it.

use ddq_syntax::Diagnostic;

use crate::dylib::CType;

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

/// What the second of several processes has to say, if they were started together but have no MPI.
///
/// `srun` numbers its tasks even without a plug-in for MPI. A batch job's single process is task 0.
pub(crate) fn warning() -> Option<Diagnostic> {
    let number = rank().or_else(|| std::env::var("SLURM_PROCID").ok())?;
    let remedy = match cfg!(feature = "mpi") {
        true => "give `srun` its plug-in for MPI, as in `--mpi=pmix`, or use `mpirun`",
        false => "build this program with the feature `mpi`",
    };
    (number == "1" && !has_mpi())
        .then(|| Diagnostic::warning("each rank runs the whole script by itself").remedy(remedy))
}

/// Whether an operator may call MPI.
pub(crate) fn has_mpi() -> bool {
    #[cfg(feature = "mpi")]
    return ddq_mpi::raw::is_running();
    #[cfg(not(feature = "mpi"))]
    false
}
