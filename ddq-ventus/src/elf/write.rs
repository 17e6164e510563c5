//! Writes an executable: a section for each segment, then the symbols and all names.

use std::mem::take;

use object::{LittleEndian as LE, U16, U32, bytes_of, bytes_of_slice, elf};

use super::{Header, MAGIC, ProgramHeader, SectionHeader, Sym};
use crate::image::{Image, PAGE, Segment, Symbol};

pub fn write(image: &Image) -> Vec<u8> {
    // The format wants segments in address order, and local symbols first.
    let mut segments: Vec<&Segment> = image.segments().collect();
    segments.sort_by_key(|segment| segment.address);
    let mut symbols: Vec<&Symbol> = image.symbols.iter().collect();
    symbols.sort_by_key(|symbol| symbol.global);

    let mut file = File {
        bytes: vec![0; size_of::<Header>() + segments.len() * size_of::<ProgramHeader>()],
        names: vec![0],
        sections: vec![section(elf::SHT_NULL)],
    };
    let programs: Vec<_> = (segments.iter())
        .map(|segment| file.segment(segment, segment.address == image.code.address))
        .collect();
    file.symbols(&symbols, &segments);
    file.finish(image.entry, &programs)
}

struct File {
    bytes: Vec<u8>,
    /// Of sections and of symbols.
    names: Vec<u8>,
    sections: Vec<SectionHeader>,
}

fn word(value: usize) -> U32<LE> {
    U32::new(LE, value as u32)
}

fn half(value: usize) -> U16<LE> {
    U16::new(LE, value as u16)
}

impl File {
    /// Adds bytes at an offset that equals `address` modulo `alignment`, and returns the offset.
    fn append(&mut self, bytes: &[u8], address: u32, alignment: u32) -> U32<LE> {
        let padding = address.wrapping_sub(self.bytes.len() as u32) % alignment;
        let offset = self.bytes.len() + padding as usize;
        self.bytes.resize(offset, 0);
        self.bytes.extend(bytes);
        word(offset)
    }

    fn name(&mut self, name: &str) -> U32<LE> {
        let offset = self.names.len();
        self.names.extend(name.bytes().chain([0]));
        word(offset)
    }

    fn segment(&mut self, segment: &Segment, is_code: bool) -> ProgramHeader {
        let (mut flags, mut section_flags, mut name) = (elf::PF_R, elf::SHF_ALLOC, ".rodata");
        if segment.writable {
            (flags, section_flags) = (flags | elf::PF_W, section_flags | elf::SHF_WRITE);
            name = ".data";
        }
        if is_code {
            (flags, section_flags) = (flags | elf::PF_X, section_flags | elf::SHF_EXECINSTR);
            name = ".text";
        }
        let (address, size) = (U32::new(LE, segment.address), word(segment.bytes.len()));
        let offset = self.append(&segment.bytes, segment.address, PAGE);
        let section = SectionHeader {
            sh_name: self.name(name),
            sh_flags: U32::new_u64_truncate(LE, section_flags),
            sh_addr: address,
            sh_offset: offset,
            sh_size: size,
            sh_addralign: word(if is_code { 4 } else { 1 }),
            ..section(elf::SHT_PROGBITS)
        };
        self.sections.push(section);
        ProgramHeader {
            p_type: U32::new(LE, elf::PT_LOAD),
            p_offset: offset,
            p_vaddr: address,
            p_paddr: address,
            p_filesz: size,
            p_memsz: size,
            p_flags: U32::new(LE, flags),
            p_align: U32::new(LE, PAGE),
        }
    }

    fn symbols(&mut self, symbols: &[&Symbol], segments: &[&Segment]) {
        let mut table = vec![Sym::default()];
        for symbol in symbols {
            // The null section comes before that of the first segment.
            let section = segments.partition_point(|segment| segment.address <= symbol.address);
            let section = match segments[..section].last() {
                Some(segment) if symbol.address <= segment.end() => {
                    elf::SymbolSection(section as u16)
                }
                _ => elf::SHN_ABS,
            };
            let binding = match symbol.global {
                true => elf::STB_GLOBAL,
                false => elf::STB_LOCAL,
            };
            table.push(Sym {
                st_name: self.name(&symbol.name),
                st_value: U32::new(LE, symbol.address),
                st_info: binding | elf::STT_NOTYPE,
                st_shndx: U16::new(LE, section),
                ..Sym::default()
            });
        }
        let table = bytes_of_slice(&table);
        let section = SectionHeader {
            sh_name: self.name(".symtab"),
            sh_offset: self.append(table, 0, 4),
            sh_size: word(table.len()),
            // The names come next.
            sh_link: word(self.sections.len() + 1),
            sh_info: word(1 + symbols.partition_point(|symbol| !symbol.global)),
            sh_addralign: word(4),
            sh_entsize: word(size_of::<Sym>()),
            ..section(elf::SHT_SYMTAB)
        };
        self.sections.push(section);
    }

    fn finish(mut self, entry: u32, programs: &[ProgramHeader]) -> Vec<u8> {
        let sh_name = self.name(".strtab");
        let (names, mut sections) = (take(&mut self.names), take(&mut self.sections));
        let names_index = elf::SymbolSection(sections.len() as u16);
        sections.push(SectionHeader {
            sh_name,
            sh_offset: self.append(&names, 0, 1),
            sh_size: word(names.len()),
            sh_addralign: word(1),
            ..section(elf::SHT_STRTAB)
        });
        let header = Header {
            e_ident: elf::Ident {
                magic: MAGIC,
                class: elf::ELFCLASS32,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: elf::ELFOSABI_NONE,
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: U16::new(LE, elf::ET_EXEC),
            e_machine: U16::new(LE, elf::EM_RISCV),
            e_version: word(elf::EV_CURRENT.0.into()),
            e_entry: U32::new(LE, entry),
            e_phoff: word(size_of::<Header>()),
            e_shoff: self.append(bytes_of_slice(&sections), 0, 4),
            e_flags: U32::new(LE, elf::FileFlags(0)),
            e_ehsize: half(size_of::<Header>()),
            e_phentsize: half(size_of::<ProgramHeader>()),
            e_phnum: half(programs.len()),
            e_shentsize: half(size_of::<SectionHeader>()),
            e_shnum: half(sections.len()),
            e_shstrndx: U16::new(LE, names_index),
        };
        let headers = [bytes_of(&header), bytes_of_slice(programs)].concat();
        self.bytes[..headers.len()].copy_from_slice(&headers);
        self.bytes
    }
}

/// A header that is zero but for its type.
fn section(kind: elf::SectionType) -> SectionHeader {
    SectionHeader {
        sh_name: word(0),
        sh_type: U32::new(LE, kind),
        sh_flags: U32::new_u64_truncate(LE, elf::SectionFlags(0)),
        sh_addr: word(0),
        sh_offset: word(0),
        sh_size: word(0),
        sh_link: word(0),
        sh_info: word(0),
        sh_addralign: word(0),
        sh_entsize: word(0),
    }
}
