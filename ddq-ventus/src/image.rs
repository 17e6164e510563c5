//! A program as it lies in memory, and the map of that memory.

use crate::isa::Atomics;
use crate::limits;

/// Local memory, which runs up to the program.
pub const LOCAL_BASE: u32 = 0x7000_0000;
/// The program, which runs up to the buffers.
pub const PROGRAM_BASE: u32 = 0x8000_0000;
pub const BUFFER_BASE: u32 = 0x9000_0000;
pub const PAGE: u32 = 4096;

/// The description of a launch, which a kernel finds at the address in the CSR `knl`.
pub struct Metadata {
    pub kernel: u32,
    pub arguments: u32,
    pub dimensions: u32,
    pub global_size: [u32; 3],
    pub local_size: [u32; 3],
    pub global_offset: [u32; 3],
}

impl Metadata {
    // The offsets of the fields that the machine itself reads.
    pub const GLOBAL_SIZE: usize = 12;
    pub const LOCAL_SIZE: usize = 24;
    pub const GLOBAL_OFFSET: usize = 36;

    pub fn words(&self) -> Vec<u32> {
        // Start-up code puts the warps' stacks after the kernel's local variables. Local memory
        // appears as it is touched, so both get ample room without our knowing what they need.
        let (stack, variables) = (limits::WARP_STACK as u32, limits::LOCAL_MEMORY as u32);
        // Some start-up code begins the private stack at the last field, and it grows upwards.
        let (print_buffer, private_stack) = ([0, 0], 0);
        [
            &[self.kernel, self.arguments, self.dimensions][..],
            &self.global_size,
            &self.local_size,
            &self.global_offset,
            &print_buffer,
            &[stack, variables, private_stack],
        ]
        .concat()
    }
}

pub const ENTRY: &str = "_start";
/// The symbol whose presence gives a program [`Atomics::Scalar`].
pub const SCALAR_ATOMICS: &str = "__scalar_atomics";

#[derive(Clone, Debug)]
pub struct Image {
    pub entry: u32,
    pub code: Segment,
    /// In address order, overlapping neither each other nor the code.
    pub data: Vec<Segment>,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub address: u32,
    pub global: bool,
}

impl Segment {
    pub fn end(&self) -> u32 {
        self.address + self.bytes.len() as u32
    }

    pub fn words(&self) -> Vec<u32> {
        self.bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes))
            .collect()
    }

    pub fn has_word_at(&self, address: u32) -> bool {
        address.is_multiple_of(4) && address >= self.address && address <= self.end() - 4
    }
}

impl Image {
    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        std::iter::once(&self.code).chain(&self.data)
    }

    pub fn atomics(&self) -> Atomics {
        match self
            .symbols
            .iter()
            .any(|symbol| symbol.name == SCALAR_ATOMICS)
        {
            true => Atomics::Scalar,
            false => Atomics::Vector,
        }
    }

    pub fn use_scalar_atomics(&mut self) {
        if self.atomics() != Atomics::Scalar {
            let name = SCALAR_ATOMICS.to_owned();
            self.symbols.push(Symbol {
                name,
                address: self.entry,
                global: false,
            });
        }
    }

    /// The symbols that a launch could start at, global ones first.
    pub fn functions(&self) -> impl Iterator<Item = &Symbol> {
        let with = move |global| self.symbols.iter().filter(move |s| s.global == global);
        with(true)
            .chain(with(false))
            .filter(|s| self.code.has_word_at(s.address))
    }
}
