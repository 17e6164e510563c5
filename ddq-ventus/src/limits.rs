//! The limits past which an input or a launch is refused. The manual lists them all.

/// Bytes of buffers in one launch, or in the memory of one [`Replay`](crate::Replay).
pub const DEVICE_MEMORY: usize = 1 << 30;
/// Bytes of a workgroup's local arguments, and again of the other local memory that it touches.
pub(crate) const LOCAL_MEMORY: usize = 16 << 20;
/// Bytes of a warp's stack, for start-up code that asks the launch.
pub(crate) const WARP_STACK: usize = 32 << 10;
/// Bytes of private memory of one work-item.
pub(crate) const PRIVATE_MEMORY: usize = 4096;
/// Work-items in one workgroup.
pub(crate) const GROUP_SIZE: u32 = 4096;
/// Lanes in one warp.
pub const LANES: u32 = 32;
/// Arguments of one launch.
pub(crate) const ARGUMENTS: usize = 256;
/// Bytes of one argument. The largest OpenCL value is a `long16`, but a struct may be passed too.
pub(crate) const VALUE: usize = 4096;
/// Buffers in one launch dump.
pub(crate) const DUMP_BUFFERS: usize = 1024;
/// Bytes of a program's code.
pub(crate) const CODE: usize = 4 << 20;
/// Bytes of a program's code and data, once loaded.
pub(crate) const IMAGE: usize = 64 << 20;
/// Loaded segments of an ELF file.
pub(crate) const SEGMENTS: usize = 64;
/// Bytes of assembly text.
pub(crate) const SOURCE: usize = 16 << 20;
/// Bytes of an ELF file, or of either file of a launch dump.
pub(crate) const FILE: usize = 512 << 20;
/// Bytes of a symbol's name.
pub(crate) const SYMBOL: usize = 4096;
/// Warp instructions of one launch, unless [`Options::budget`](crate::Options::budget) is set.
pub const DEFAULT_BUDGET: u64 = 10_000_000_000;
