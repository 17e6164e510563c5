//! The limits past which an input or a launch is refused.

/// Bytes of buffers in one launch, or in the memory of one [`Replay`](crate::Replay).
pub const DEVICE_MEMORY: usize = 1 << 30;
/// Bytes of a workgroup's local arguments, and again of the other local memory that it touches.
pub const LOCAL_MEMORY: usize = 16 << 20;
/// Bytes of private memory of one work-item.
pub const PRIVATE_MEMORY: usize = 4096;
/// Work-items in one workgroup.
pub const GROUP_SIZE: u32 = 4096;
/// Lanes in one warp.
pub const LANES: u32 = 32;
/// Arguments of one launch.
pub const ARGUMENTS: usize = 256;
/// Buffers in one launch dump.
pub const DUMP_BUFFERS: usize = 1024;
/// Bytes of a program's code.
pub const CODE: usize = 4 << 20;
/// Bytes of a program's code and data, once loaded.
pub const IMAGE: usize = 64 << 20;
/// Bytes of assembly text.
pub const SOURCE: usize = 16 << 20;
/// Bytes of an ELF file, or of either file of a launch dump.
pub const FILE: usize = 512 << 20;
/// Bytes of a symbol's name.
pub const SYMBOL: usize = 4096;
/// Warp instructions of one launch, unless [`Options::budget`](crate::Options::budget) is set.
pub const DEFAULT_BUDGET: u64 = 10_000_000_000;
