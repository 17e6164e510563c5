//! Scripts, through the program and through the library.

mod analysis;
mod cases;
mod command_line;
mod docs;
mod families;
mod faults;
mod kernels;
mod limits;
mod native;
mod observing;
mod original;
mod program;
mod registered;
mod report;
mod text;
