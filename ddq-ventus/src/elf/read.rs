//! Loads an executable's segments and symbols.

use object::read::elf::{FileHeader as _, ProgramHeader as _, SectionTable, Sym as _};
use object::{LittleEndian as LE, StringTable, elf};

use super::{Header, MAGIC, ProgramHeader};
use crate::image::{BUFFER_BASE, Image, PROGRAM_BASE, Segment, Symbol};
use crate::limits;

pub fn read(bytes: &[u8]) -> Result<Image, String> {
    let header = header(bytes)?;
    let (code, data) = segments(header.program_headers(LE, bytes).map_err(damaged)?, bytes)?;
    let entry = header.e_entry(LE);
    if !code.address.is_multiple_of(4) || !code.has_word_at(entry) {
        return Err(format!(
            "its entry point {entry:#x} is not an aligned word of its code"
        ));
    }
    Ok(Image {
        entry,
        code,
        data,
        symbols: symbols(header, bytes)?,
    })
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is truncated or damaged ({cause})")
}

fn header(bytes: &[u8]) -> Result<&Header, String> {
    if !bytes.starts_with(&MAGIC) {
        return Err("it does not begin with the ELF magic number".into());
    }
    let (header, _) = object::from_bytes::<Header>(bytes)
        .map_err(|()| "it is truncated inside its header".to_owned())?;
    let (machine, kind, flags) = (header.e_machine(LE), header.e_type(LE), header.e_flags(LE));
    let is_current = header.e_version(LE) == u32::from(elf::EV_CURRENT.0);
    Err(if header.e_ident.class == elf::ELFCLASS64 {
        "it is 64-bit, and Ventus is 32-bit RISC-V".into()
    } else if header.is_big_endian() {
        "it is big-endian, and Ventus is little-endian".into()
    } else if !header.is_supported() || !is_current {
        damaged("its class, byte order or version is unknown")
    } else if machine != elf::EM_RISCV {
        format!("it is for machine {}, not RISC-V", machine.0)
    } else if kind != elf::ET_EXEC {
        let kind = match kind {
            elf::ET_REL => "an object file",
            elf::ET_DYN => "a shared object or position-independent",
            _ => "of another type",
        };
        format!("it is {kind}, not an executable linked at fixed addresses")
    } else if flags.contains(elf::EF_RISCV_RV64ILP32) {
        "it has 64-bit instructions, and Ventus is 32-bit RISC-V".into()
    } else if flags.contains(elf::EF_RISCV_RVC) {
        "it was built for compressed instructions, which Ventus lacks".into()
    } else {
        return Ok(header);
    })
}

/// The code, and the data in address order.
fn segments(headers: &[ProgramHeader], bytes: &[u8]) -> Result<(Segment, Vec<Segment>), String> {
    let (mut all, mut total) = (Vec::new(), 0);
    for header in headers {
        match header.p_type(LE) {
            elf::PT_LOAD => {}
            elf::PT_INTERP | elf::PT_DYNAMIC => return Err("it needs dynamic linking".into()),
            elf::PT_TLS => return Err("it has thread-local storage".into()),
            _ => continue,
        }
        let (address, size) = (header.p_vaddr(LE), header.p_memsz(LE));
        if header.p_filesz(LE) > size {
            return Err(format!(
                "its segment at {address:#x} has more bytes than its size"
            ));
        }
        if size == 0 {
            continue;
        }
        if address < PROGRAM_BASE || address.saturating_add(size) > BUFFER_BASE {
            return Err(format!(
                "its segment at {address:#x} is outside {PROGRAM_BASE:#x}..{BUFFER_BASE:#x}, \
                 where Ventus programs load"
            ));
        }
        total += size as usize;
        if total > limits::IMAGE || all.len() == limits::SEGMENTS {
            let (size, count) = (limits::IMAGE >> 20, limits::SEGMENTS);
            return Err(format!(
                "it loads more than the limit of {size} MiB or {count} segments"
            ));
        }
        let contents = (header.data(LE, bytes))
            .map_err(|()| damaged(format_args!("its segment at {address:#x} is cut short")))?;
        let mut bytes = vec![0; size as usize];
        bytes[..contents.len()].copy_from_slice(contents);
        let flags = header.p_flags(LE);
        let segment = Segment {
            address,
            bytes,
            writable: flags.contains(elf::PF_W),
        };
        all.push((segment, flags.contains(elf::PF_X)));
    }

    all.sort_by_key(|(segment, _)| segment.address);
    if let Some([_, (later, _)]) = all.array_windows().find(|[a, b]| a.0.end() > b.0.address) {
        return Err(format!("its segments overlap at {:#x}", later.address));
    }
    let code: Vec<_> = all.extract_if(.., |(_, executable)| *executable).collect();
    let [(code, _)] = <[_; 1]>::try_from(code)
        .map_err(|all| format!("it has {} executable segments, not one", all.len()))?;
    if code.bytes.len() > limits::CODE {
        return Err(format!(
            "its code is over the limit of {} MiB",
            limits::CODE >> 20
        ));
    }
    Ok((code, all.into_iter().map(|(segment, _)| segment).collect()))
}

/// The functions and labels. Variables are left out, since constants may share the code's segment.
fn symbols(header: &Header, bytes: &[u8]) -> Result<Vec<Symbol>, String> {
    // Sections need not have names, though `FileHeader::sections` insists on them.
    let sections = header.section_headers(LE, bytes).map_err(damaged)?;
    let table = SectionTable::<Header>::new(sections, StringTable::default())
        .symbols(LE, bytes, elf::SHT_SYMTAB)
        .map_err(damaged)?;
    let (mut symbols, mut total) = (Vec::new(), 0);
    for (index, symbol) in table.enumerate() {
        let section = table.symbol_section(LE, symbol, index).map_err(damaged)?;
        if section.is_none() || !matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_NOTYPE) {
            continue;
        }
        let name = table.symbol_name(LE, symbol).map_err(damaged)?;
        total += name.len();
        if name.len() > limits::SYMBOL || total > limits::IMAGE {
            return Err(format!(
                "the names of its symbols are over the limit of {} bytes each or {} MiB in all",
                limits::SYMBOL,
                limits::IMAGE >> 20
            ));
        }
        if let Some(name) = str::from_utf8(name).ok().filter(|name| !is_internal(name)) {
            symbols.push(Symbol {
                name: name.to_owned(),
                address: symbol.st_value(LE),
                global: !symbol.is_local(),
            });
        }
    }
    Ok(symbols)
}

/// Assemblers make `.L` labels for their own use, and mark where code and data start.
fn is_internal(name: &str) -> bool {
    matches!(name.split('.').next(), Some("" | "$x" | "$d")) || name.starts_with("$xrv")
}
