//! ELF executables, as the System V ABI and its RISC-V supplement define them.

mod read;
mod write;

pub use object::elf::ELFMAG as MAGIC;
use object::{LittleEndian, elf};
pub use read::read;
pub use write::write;

type Header = elf::FileHeader32<LittleEndian>;
type ProgramHeader = elf::ProgramHeader32<LittleEndian>;
type SectionHeader = elf::SectionHeader32<LittleEndian>;
type Sym = elf::Sym32<LittleEndian>;
