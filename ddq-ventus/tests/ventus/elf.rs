//! ELF files: what the format allows, and what it does not.

use ddq_ventus::{Arg, Grid, Options, Program};
use object::LittleEndian as LE;
use object::read::elf::{ElfFile32, FileHeader};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, elf};

use crate::support::COLLATZ;

fn assemble(text: &str) -> Vec<u8> {
    Program::from_assembly(text).unwrap().to_elf()
}

fn put(elf: &mut [u8], offset: usize, word: u32) {
    elf[offset..][..4].copy_from_slice(&word.to_le_bytes());
}

#[test]
fn a_truncated_or_foreign_elf_is_refused_with_the_cause() {
    let elf = Program::from_assembly(&format!("{COLLATZ}\n.data\n.word 1"))
        .unwrap()
        .to_elf();
    for len in 4..elf.len() {
        let error = Program::from_elf(&elf[..len]).unwrap_err().to_string();
        assert!(error.contains("truncated"), "{len}: {error}");
    }
    for (offset, byte, message) in [
        (0, b'M', "magic number"),
        (4, 2, "64-bit"),
        (5, 2, "big-endian"),
        (16, 1, "an object file, not an executable"),
        (16, 3, "position-independent"),
        (18, 3, "machine 3, not RISC-V"),
        (20, 2, "version is unknown"),
        (36, 0x01, "compressed instructions"),
        (36, 0x20, "64-bit instructions"),
        (24, 2, "entry point 0x80000002"),
        (63, 0, "outside 0x80000000..0x90000000"),
        (75, 8, "limit of 64 MiB"),
        (74, 1, "overlap at 0x80001000"),
        (76, 4, "0 executable segments"),
        (108, 5, "2 executable segments"),
        (84, 2, "dynamic linking"),
        (84, 3, "dynamic linking"),
        (84, 7, "thread-local"),
        (104, 0, "more bytes than its size"),
    ] {
        let mut elf = elf.clone();
        elf[offset] = byte;
        let error = Program::from_elf(&elf).unwrap_err().to_string();
        assert!(error.contains(message), "{message}: {error}");
    }
}

#[test]
fn sections_need_no_names() {
    let mut elf = assemble("k: ret");
    elf[50..52].fill(0);
    Program::from_elf(&elf).unwrap().kernel("k").unwrap();
}

#[test]
fn only_functions_and_labels_are_kernels() {
    let mut elf = assemble("_start: ret; $k: ret; $x: ret; $d.1: ret; table: ret; odd: ret");
    let file = ElfFile32::<LE>::parse(&*elf).unwrap();
    let start = |name| file.section_by_name(name).unwrap().file_range().unwrap().0 as usize;
    let symbol = |name| file.symbol_by_name(name).unwrap();
    let kind = start(".symtab") + 16 * symbol("table").index().0 + 12;
    let odd = start(".strtab") + symbol("odd").elf_symbol().st_name.get(LE) as usize;
    (elf[kind], elf[odd]) = (elf::STT_OBJECT.0, 0xff);
    let error = Program::from_elf(&elf).unwrap().kernel("x").unwrap_err();
    assert_eq!(error.to_string(), "no kernel `x`; the program has `$k`");
}

#[test]
fn data_below_the_code_is_written_first() {
    let mut elf = assemble("_start: ret; .data; .word 1");
    for (offset, address) in [(24, 0x8000_2000), (60, 0x8000_2000), (92, 0x8000_0000)] {
        put(&mut elf, offset, address);
    }
    let elf = Program::from_elf(&elf).unwrap().to_elf();
    let file = ElfFile32::<LE>::parse(&*elf).unwrap();
    let addresses: Vec<_> = file.segments().map(|it| it.address()).collect();
    assert_eq!(addresses, [0x8000_0000, 0x8000_2000]);
    // The symbol has not moved, so it now lies in the data.
    let section = file.symbol_by_name("_start").unwrap().section_index();
    let section = file.section_by_index(section.unwrap()).unwrap();
    assert_eq!(section.name(), Ok(".data"));
}

#[test]
fn segments_are_limited() {
    let with_segments = |count: u32| {
        let mut elf = assemble("k: ret");
        let table = elf.len() as u32;
        elf.extend_from_within(52..84);
        for at in (1..count).map(|n| 0x8001_0000 + n) {
            let header = [elf::PT_LOAD.0, 0, at, at, 0, 1, elf::PF_R.0, 1];
            elf.extend(header.map(u32::to_le_bytes).as_flattened());
        }
        put(&mut elf, 28, table);
        elf[44] = count as u8;
        Program::from_elf(&elf)
    };
    let elf = with_segments(64).unwrap().to_elf();
    let header = elf::FileHeader32::<LE>::parse(&*elf).unwrap();
    assert_eq!(header.e_phnum(LE), 64);
    let error = with_segments(65).unwrap_err();
    assert!(error.to_string().contains("64 segments"), "{error}");
}

#[test]
fn atomics_work_in_a_segment_that_starts_at_any_byte() {
    let elf = assemble(
        "k: la t0, n; amoadd.w t1, t0, (t0); lw t2, 0(a0); sw t1, 0(t2); ret
         .data; .org 0x80000103; .byte 1; n: .word 7",
    );
    let (kernel, mut out) = (Program::from_elf(&elf).unwrap().kernel("k").unwrap(), [0]);
    let (grid, args) = (Grid::new(&[1]).unwrap(), [Arg::write(&mut out)]);
    kernel.launch(grid, args, &Options::new()).unwrap();
    assert_eq!(out, [7]);
}
