//! Reads and writes ELF executables.

use object::read::elf::ElfFile32;
use object::{Architecture, FileKind, LittleEndian, Object, ObjectKind};
use object::{ObjectSegment, ObjectSymbol, SymbolSection};

use crate::image::{BUFFER_BASE, Image, PAGE, PROGRAM_BASE, Segment, Symbol};
use crate::limits;

pub use object::elf::ELFMAG as MAGIC;

const HEADER_SIZE: u32 = 52;

pub fn read(bytes: &[u8]) -> Result<Image, String> {
    let damaged = |error: object::Error| format!("it is truncated or damaged ({error})");
    if !bytes.starts_with(&MAGIC) {
        return Err("it does not begin with the ELF magic number".into());
    }
    if bytes.len() < HEADER_SIZE as usize {
        return Err("it is truncated inside its header".into());
    }
    if FileKind::parse(bytes).map_err(damaged)? == FileKind::Elf64 {
        return Err("it is 64-bit, and Ventus is 32-bit RISC-V".into());
    }
    if bytes[5] == 2 {
        return Err("it is big-endian, and Ventus is little-endian".into());
    }
    let file = ElfFile32::<LittleEndian>::parse(bytes).map_err(damaged)?;
    if file.architecture() != Architecture::Riscv32 {
        return Err(format!(
            "its machine is {:?}, not RISC-V",
            file.architecture()
        ));
    }
    if file.kind() != ObjectKind::Executable {
        return Err(format!("it is {:?}, not a linked executable", file.kind()));
    }

    let (mut code, mut data, mut total) = (Vec::new(), Vec::new(), 0);
    for segment in file.segments().filter(|segment| segment.size() > 0) {
        let (address, size) = (segment.address(), segment.size());
        if address < PROGRAM_BASE.into() || address + size > BUFFER_BASE.into() {
            return Err(format!(
                "its segment at {address:#x} is outside {PROGRAM_BASE:#x}..{BUFFER_BASE:#x}, \
                 where Ventus programs load"
            ));
        }
        total += size as usize;
        if total > limits::IMAGE {
            return Err(format!(
                "it loads more than the limit of {} MiB",
                limits::IMAGE >> 20
            ));
        }
        let contents = segment.data().map_err(damaged)?;
        if contents.len() as u64 > size {
            return Err(format!(
                "its segment at {address:#x} has more bytes than its size"
            ));
        }
        let mut bytes = contents.to_vec();
        bytes.resize(size as usize, 0);
        let permissions = segment.permissions();
        let list = if permissions.executable() {
            &mut code
        } else {
            &mut data
        };
        list.push(Segment {
            address: address as u32,
            bytes,
            writable: permissions.writable(),
        });
    }
    let [code] = <[Segment; 1]>::try_from(code)
        .map_err(|all| format!("it has {} executable segments, not one", all.len()))?;
    if code.bytes.len() > limits::CODE {
        return Err(format!(
            "its code is over the limit of {} MiB",
            limits::CODE >> 20
        ));
    }
    let entry = file.entry() as u32;
    if !code.address.is_multiple_of(4) || !code.has_word_at(entry) {
        return Err(format!(
            "its entry point {entry:#x} is not an aligned word of its code"
        ));
    }
    data.sort_by_key(|segment| segment.address);
    let mut spans: Vec<_> = data
        .iter()
        .chain([&code])
        .map(|s| (s.address, s.end()))
        .collect();
    spans.sort_unstable();
    if let Some(pair) = spans.windows(2).find(|pair| pair[0].1 > pair[1].0) {
        return Err(format!("its segments overlap at {:#x}", pair[1].0));
    }

    let (mut symbols, mut total) = (Vec::new(), 0);
    for symbol in file
        .symbols()
        .filter(|s| matches!(s.section(), SymbolSection::Section(_)))
    {
        let name = symbol.name_bytes().map_err(damaged)?;
        total += name.len();
        if name.len() > limits::SYMBOL || total > limits::IMAGE {
            return Err("the names of its symbols are over the limit".into());
        }
        // Assemblers make many `.L` labels, and `$x` marks, for their own use.
        if !matches!(name, [] | [b'.' | b'$', ..]) {
            let name = String::from_utf8_lossy(name).into_owned();
            let address = symbol.address() as u32;
            symbols.push(Symbol {
                name,
                address,
                global: symbol.is_global(),
            });
        }
    }
    Ok(Image {
        entry,
        code,
        data,
        symbols,
    })
}

/// Writes an executable with one section for each segment, then symbols and their names.
pub fn write(image: &Image) -> Vec<u8> {
    let words = |words: &[u32]| {
        words
            .iter()
            .flat_map(|w| w.to_le_bytes())
            .collect::<Vec<u8>>()
    };
    let halves = |low: u32, high: u32| high << 16 | low & 0xffff;
    let count = image.segments().count() as u32;
    let mut file = vec![0; (HEADER_SIZE + 32 * count) as usize];
    let mut append = |bytes: &[u8], alignment: u32, address: u32| {
        let padding = address.wrapping_sub(file.len() as u32) % alignment;
        file.resize(file.len() + padding as usize, 0);
        file.extend(bytes);
        (file.len() - bytes.len()) as u32
    };
    let mut names = vec![0];
    let mut name = |name: &str| {
        let offset = names.len() as u32;
        names.extend(name.bytes().chain([0]));
        offset
    };

    let (mut programs, mut sections) = (Vec::new(), vec![0; 10]);
    for (index, segment) in image.segments().enumerate() {
        let (address, size) = (segment.address, segment.bytes.len() as u32);
        let offset = append(&segment.bytes, PAGE, address);
        let (execute, write) = (u32::from(index == 0), u32::from(segment.writable));
        programs.extend([
            1,
            offset,
            address,
            address,
            size,
            size,
            4 | write << 1 | execute,
            PAGE,
        ]);
        let name = name(if index == 0 { ".text" } else { ".data" });
        sections.extend([
            name,
            1,
            execute << 2 | 2 | write,
            address,
            offset,
            size,
            0,
            0,
            1,
            0,
        ]);
    }

    let mut sorted: Vec<_> = image.symbols.iter().collect();
    sorted.sort_by_key(|symbol| symbol.global);
    let mut symbols = vec![0; 4];
    for symbol in &sorted {
        let section = 1 + image.data.partition_point(|s| s.address <= symbol.address) as u32;
        let info = u32::from(symbol.global) << 4;
        symbols.extend([name(&symbol.name), symbol.address, 0, halves(info, section)]);
    }
    let first_global = 1 + sorted.partition_point(|symbol| !symbol.global) as u32;
    let (symtab, strtab, names_index) = (name(".symtab"), name(".strtab"), count + 2);
    let (offset, size) = (append(&words(&symbols), 4, 0), 4 * symbols.len() as u32);
    sections.extend([
        symtab,
        2,
        0,
        0,
        offset,
        size,
        names_index,
        first_global,
        4,
        16,
    ]);
    sections.extend([
        strtab,
        3,
        0,
        0,
        append(&names, 1, 0),
        names.len() as u32,
        0,
        0,
        1,
        0,
    ]);
    let sections_offset = append(&words(&sections), 4, 0);

    // 32-bit, little-endian, version 1; an executable for RISC-V.
    let mut header = vec![
        u32::from_le_bytes(MAGIC),
        0x01_01_01,
        0,
        0,
        halves(2, 243),
        1,
    ];
    header.extend([
        image.entry,
        HEADER_SIZE,
        sections_offset,
        0,
        halves(HEADER_SIZE, 32),
    ]);
    header.extend([halves(count, 40), halves(count + 3, names_index)]);
    header.extend(programs);
    file[..4 * header.len()].copy_from_slice(&words(&header));
    file
}
