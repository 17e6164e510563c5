//! A program as it lies in memory, and the map of that memory.

use crate::isa::Atomics;

/// Arguments of the kind [`Arg::local`](crate::Arg::local).
pub const LOCAL_ARGUMENTS_BASE: u32 = 0x5000_0000;
/// Local memory, which runs up to the program.
pub const LOCAL_BASE: u32 = 0x7000_0000;
/// The program, which runs up to the buffers.
pub const PROGRAM_BASE: u32 = 0x8000_0000;
pub const BUFFER_BASE: u32 = 0x9000_0000;
pub const PAGE: u32 = 4096;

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
