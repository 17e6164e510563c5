//! Scripts, through the program and through the library.

mod analysis;
#[cfg(target_os = "linux")]
mod caps;
mod cases;
mod command_line;
mod docs;
mod effects;
mod failures;
mod families;
mod faults;
mod files;
mod formulas;
mod intent;
mod jobs;
mod kernels;
mod limits;
mod lines;
mod native;
mod observing;
mod original;
mod program;
#[cfg(unix)]
mod programs;
mod registered;
mod report;
mod standard_operators;
mod summaries;
mod tables;
mod text;
