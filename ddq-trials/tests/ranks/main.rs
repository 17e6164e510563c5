//! Scripts under `mpirun`, on this machine alone.

mod channels;
mod command_line;
mod graphs;
mod launch;
mod programs;
mod typed;
mod values;
