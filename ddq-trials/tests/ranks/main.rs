//! Scripts under `mpirun`, on this machine alone.

mod command_line;
mod graphs;
mod launch;
mod programs;
mod values;
