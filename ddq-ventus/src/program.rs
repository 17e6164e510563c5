//! A loaded program.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::image::Image;
use crate::sim::Code;
use crate::{Error, asm, disasm, elf, file};

/// Code and data, decoded once. Clones share it, and any number of threads may launch from it.
#[derive(Clone)]
pub struct Program(Arc<(Image, Code)>);

impl Program {
    pub(crate) fn new(image: Image) -> Self {
        let code = Code::new(&image);
        Self(Arc::new((image, code)))
    }

    /// Loads an executable linked by the Ventus toolchain, or written by [`Self::to_elf`].
    pub fn from_elf(bytes: &[u8]) -> Result<Self, Error> {
        elf::read(bytes).map(Self::new).map_err(Error::Elf)
    }

    /// Assembles a program, adding start-up code unless it defines `_start`.
    pub fn from_assembly(source: &str) -> Result<Self, Error> {
        asm::assemble(source).map(Self::new)
    }

    /// Loads a program of either kind, told apart by its contents.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.first() == Some(&elf::MAGIC[0]) {
            return Self::from_elf(bytes);
        }
        match file::text(bytes) {
            text if text.contains('\0') => Self::from_elf(bytes),
            text => Self::from_assembly(&text),
        }
    }

    /// Loads a file of either kind.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::from_bytes(&file::read(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads atomic instructions as naming scalar registers, as the Ventus hardware does, and
    /// not vector registers, as its compiler does. Assembly text needs no such hint.
    #[must_use]
    pub fn with_scalar_atomics(&self) -> Self {
        let mut image = self.image().clone();
        image.use_scalar_atomics();
        Self::new(image)
    }

    /// The bytes of its code.
    pub fn code(&self) -> &[u8] {
        &self.image().code.bytes
    }

    /// The program as an ELF executable.
    pub fn to_elf(&self) -> Vec<u8> {
        elf::write(self.image())
    }

    /// The program as text that assembles to the same bits.
    pub fn disassemble(&self) -> String {
        disasm::Listing(self.image()).to_string()
    }

    pub(crate) fn image(&self) -> &Image {
        &self.0.0
    }

    pub(crate) fn decoded(&self) -> &Code {
        &self.0.1
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("code_bytes", &self.code().len())
            .finish_non_exhaustive()
    }
}
