//! What can go wrong.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::limits;

/// Why a program could not be loaded or run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    Io(std::io::Error),
    /// An error in the named file.
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// A mistake in assembly text.
    #[non_exhaustive]
    Assembly {
        /// The line, from 1.
        line: usize,
        /// The mistake.
        message: String,
    },
    /// An ELF file is damaged or is not for Ventus.
    Elf(String),
    /// A launch dump is damaged or does not suit the program.
    Dump(String),
    /// A name, size or argument was refused before anything ran.
    Invalid(String),
    /// A kernel failed. What it wrote before then stays written.
    Fault(Box<Fault>),
    /// The test given to [`Options::cancel_if`](crate::Options::cancel_if) stopped the launch.
    Cancelled,
}

impl Error {
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File {
            path: path.to_owned(),
            error: Box::new(self),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::File { path, error } => write!(f, "{}: {error}", path.display()),
            Self::Assembly { line, message } => write!(f, "line {line}: {message}"),
            Self::Elf(cause) => write!(f, "not a usable Ventus ELF file: {cause}"),
            Self::Dump(cause) => write!(f, "not a usable launch dump: {cause}"),
            Self::Invalid(cause) => f.write_str(cause),
            Self::Fault(fault) => fault.fmt(f),
            Self::Cancelled => f.write_str("the launch was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

/// Where and why a kernel failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What happened.
    pub cause: Cause,
    /// The kernel's name, or its address if it has none.
    pub kernel: String,
    /// The instruction's address.
    pub pc: u32,
    /// The instruction, disassembled.
    pub instruction: String,
    /// The workgroup's coordinates.
    pub workgroup: [u32; 3],
    /// The warp's index in the workgroup.
    pub warp: u32,
    /// The lane at fault; the lowest active one if the fault is the whole warp's.
    pub lane: u32,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            cause,
            kernel,
            pc,
            instruction,
            workgroup: [x, y, z],
            warp,
            lane,
        } = self;
        write!(
            f,
            "kernel `{}`: {cause}, at pc {pc:#010x} `{instruction}`, \
             workgroup ({x}, {y}, {z}), warp {warp}, lane {lane}",
            kernel.escape_debug()
        )
    }
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A load from this address, which is in no buffer.
    LoadOutOfBounds(u32),
    /// A store to this address, which is in no buffer.
    StoreOutOfBounds(u32),
    /// An access at this offset, past a work-item's private memory.
    PrivateOutOfBounds(u32),
    /// A store to this address, which is read-only.
    ReadOnly(u32),
    /// An atomic access to this address, which is not an aligned word.
    MisalignedAtomic(u32),
    /// A workgroup touched more local memory than the limit.
    LocalMemoryFull,
    /// A jump to this address, which holds no instruction.
    BadJump(u32),
    /// An instruction that the machine does not run.
    IllegalInstruction,
    /// An `mma` in a warp whose 32 lanes are not all active. The named lane is not.
    PartialWarp,
    /// A barrier under divergence, which the named lane cannot reach.
    BarrierNotMet,
    /// `endprg` under divergence, before the named lane has finished.
    DivergentEnd,
    /// The launch ran more than this many warp instructions.
    BudgetSpent(u64),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LoadOutOfBounds(at) => write!(f, "load out of bounds from {at:#010x}"),
            Self::StoreOutOfBounds(at) => write!(f, "store out of bounds to {at:#010x}"),
            Self::PrivateOutOfBounds(at) => write!(
                f,
                "private access out of bounds at offset {} of {}",
                at as i32,
                limits::PRIVATE_MEMORY
            ),
            Self::ReadOnly(at) => write!(f, "store to read-only memory at {at:#010x}"),
            Self::MisalignedAtomic(at) => write!(f, "misaligned atomic access to {at:#010x}"),
            Self::LocalMemoryFull => {
                write!(
                    f,
                    "more than {} MiB of local memory",
                    limits::LOCAL_MEMORY >> 20
                )
            }
            Self::BadJump(to) => write!(f, "jump to {to:#010x}, which holds no instruction"),
            Self::IllegalInstruction => f.write_str("illegal instruction"),
            Self::PartialWarp => f.write_str("a matrix instruction needs 32 active lanes"),
            Self::BarrierNotMet => f.write_str("barrier cannot be met: a lane took another branch"),
            Self::DivergentEnd => f.write_str("the warp ends while a lane is on another branch"),
            Self::BudgetSpent(n) => write!(f, "past its budget of {n} warp instructions"),
        }
    }
}
