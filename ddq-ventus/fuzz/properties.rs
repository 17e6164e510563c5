//! What must hold for any input. The fuzz targets and the seeded tests share these.

use std::sync::LazyLock;

use ddq_ventus::{Arg, Dump, Grid, Options, Program, Replay, Simd};

const OPTIONS: Options = Options::new().budget(3000);

/// Large programs are only slow.
fn is_small(elf: &[u8]) -> bool {
    elf.len() < 1 << 18
}

/// A program survives as an ELF file and as a listing, and running it does not panic.
fn program(program: &Program) {
    let elf = program.to_elf();
    assert_eq!(Program::from_elf(&elf).unwrap().code(), program.code());
    if !is_small(&elf) {
        return;
    }
    if let Ok(kernel) = program.kernel("_start") {
        let _ = kernel.launch(Grid::new(&[40]).unwrap(), [], &OPTIONS);
    }
    let listing = program.disassemble();
    // An ELF file may have a layout that the assembler cannot give, such as data below the code.
    match Program::from_assembly(&listing) {
        Ok(again) => assert!(again.code().ends_with(program.code()), "{listing}"),
        Err(error) => assert!(listing.contains(".org"), "{error}\n{listing}"),
    }
}

pub fn assembly(bytes: &[u8]) {
    if let Ok(assembled) = Program::from_assembly(&String::from_utf8_lossy(bytes)) {
        program(&assembled);
    }
}

pub fn elf(bytes: &[u8]) {
    if let Ok(loaded) = Program::from_elf(bytes) {
        program(&loaded);
    }
}

/// The metadata and the data, with `|` between them.
pub fn dump(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (metadata, data) = text.split_once('|').unwrap_or((&text, ""));
    if let Ok(dump) = Dump::parse(metadata, data) {
        let program = dump
            .program()
            .or_else(|_| {
                Program::from_assembly("k: lw t0, 0(a0); vle32.v v0, (t0); vse32.v v0, (t0); ret")
            })
            .unwrap();
        let mut replay = Replay::new(&program);
        for _ in 0..2 {
            let _ = replay.run(&dump, &OPTIONS);
        }
    }
}

/// A kernel `k` that fills registers from its arguments, runs up to 64 words of `code`, and stores
/// a digest of the registers.
fn framed(code: &[u8]) -> Program {
    const WORDS: usize = 64;
    // Assembling takes far longer than running, so the code is put into a finished ELF file.
    static FRAME: LazyLock<(Vec<u8>, usize)> = LazyLock::new(|| {
        let mut source = String::from(
            "k: mv x60, ra; lw t0, 0(a0); lw t1, 4(a0); lw t2, 8(a0); vid.v v0; vsll.vi v1, v0, 2
             vadd.vx v2, v1, t0; vadd.vx v3, v1, t1; vadd.vx v4, v1, t2; vlw12.v v5, 0(v3)
             vlw12.v v6, 128(v3); vlw12.v v7, 256(v3); la ra, 1f; setrpc zero, ra, 0\n",
        );
        source += &"nop\n".repeat(WORDS + 1);
        source += "1: join; lw x61, 0(a0); vid.v v60; vsll.vi v60, v60, 2\n";
        for n in 0..8 {
            source += &format!("vxor.vv v61, v61, v{n}; vadd.vx v61, v61, x{n}\n");
        }
        source += "vsuxei32.v v61, (x61), v60; jr x60";
        let elf = Program::from_assembly(&source).unwrap().to_elf();
        let nops = 0x13u32.to_le_bytes().repeat(WORDS);
        let place = elf.windows(nops.len()).position(|it| it == nops).unwrap();
        (elf, place)
    });
    let (mut elf, place) = FRAME.clone();
    let length = 4 * WORDS.min(code.len() / 4);
    elf[place..][..length].copy_from_slice(&code[..length]);
    Program::from_elf(&elf).unwrap()
}

/// Any code stays inside its buffers, and gives one result on every kind of host instructions.
/// The first byte chooses the launch. Returns whether the kernel ran to its end.
pub fn code(bytes: &[u8]) -> bool {
    let Some((&shape, code)) = bytes.split_first() else {
        return false;
    };
    let program = framed(code);
    let kernel = program.kernel("k").unwrap();
    let grid = Grid::new(&[40])
        .unwrap()
        .lanes(u32::from(shape % 32) + 1)
        .unwrap();
    let input: [u32; 128] = std::array::from_fn(|i| (i as u32).wrapping_mul(0x9e37_79b9));

    let run = |options: Options| {
        let mut host = [0u32; 160];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut host);
        let inside = 64 + usize::from(shape >> 7)..571;
        let args = [
            Arg::write(&mut bytes[inside.clone()]),
            Arg::read(&input),
            Arg::local(300),
        ];
        let result = kernel
            .launch(grid, args, &options)
            .map_err(|error| error.to_string());
        assert!(
            bytes
                .iter()
                .enumerate()
                .all(|(i, &byte)| byte == 0 || inside.contains(&i))
        );
        (result, host)
    };
    let traced = run(OPTIONS.trace(&|_| ()));
    let portable = run(OPTIONS.simd(Simd::Portable));
    // A trace looks at the budget more often, so it may stop sooner.
    assert!(
        traced == portable || traced.0.is_err_and(|e| e.contains("budget")),
        "{}",
        program.disassemble()
    );
    for simd in Simd::available().skip(1) {
        assert_eq!(
            run(OPTIONS.simd(simd)),
            portable,
            "{simd:?}\n{}",
            program.disassemble()
        );
    }
    portable.0.is_ok()
}
