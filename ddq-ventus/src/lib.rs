//! An assembler, disassembler, ELF loader and simulator for the Ventus GPGPU.
//!
//! Load a [`Program`] once, look up a [`Kernel`], and launch it on borrowed buffers from any
//! number of threads. Workgroups spread over the current rayon pool.
//!
//! ```
//! use ddq_ventus::{Arg, Grid, Options, Program};
//!
//! let program = Program::from_assembly(
//!     "double:
//!         mv       s0, ra
//!         vmv.v.i  v0, 0
//!         call     get_global_id
//!         vsll.vi  v0, v0, 2
//!         lw       t0, 0(a0)
//!         vadd.vx  v0, v0, t0
//!         vlw12.v  v1, 0(v0)
//!         vfadd.vv v1, v1, v1
//!         vsw12.v  v1, 0(v0)
//!         jr       s0",
//! )?;
//! let mut data = [1.0f32, 2.0, 3.0];
//! let kernel = program.kernel("double")?;
//! kernel.launch(Grid::new(&[3])?, [Arg::write(&mut data)], &Options::new())?;
//! assert_eq!(data, [2.0, 4.0, 6.0]);
//! # Ok::<(), ddq_ventus::Error>(())
//! ```

#![deny(unsafe_code)]
#![warn(missing_docs)]

#[cfg(target_endian = "big")]
compile_error!("kernels use host buffers in place, so the host must be little-endian");

mod asm;
mod disasm;
mod dump;
mod elf;
mod error;
mod file;
mod image;
mod isa;
mod launch;
pub mod limits;
mod program;
pub mod register;
mod replay;
mod sim;

pub use bytemuck::Pod;
pub use dump::Dump;
pub use error::{Cause, Error, Fault};
pub use launch::{Arg, Grid, Kernel};
pub use program::Program;
pub use replay::Replay;
pub use sim::{Options, Simd, Stats, Step};
