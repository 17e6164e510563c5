//! The `ddq-ventus` program.
#![cfg(feature = "cli")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ddq_ventus::Program;

use crate::support::{COLLATZ, collatz, dump, words};

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("ventus cli")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("k.s"), COLLATZ).unwrap();
    let kernel = Program::from_assembly(COLLATZ)
        .unwrap()
        .kernel("collatz")
        .unwrap();
    let (metadata, data) = dump(&kernel, Some(&Vec::from_iter(0..32)));
    fs::write(folder.join("k_0.metadata"), metadata).unwrap();
    fs::write(folder.join("k_0.data"), data).unwrap();
    folder
}

/// The exit status, and standard output or, on failure, standard error.
fn run(folder: &Path, args: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ddq-ventus"));
    let output = command
        .current_dir(folder)
        .args(args.split(' '))
        .output()
        .unwrap();
    let text = if output.status.success() {
        output.stdout
    } else {
        output.stderr
    };
    (
        output.status.code().unwrap(),
        String::from_utf8(text).unwrap(),
    )
}

#[test]
fn assemble_disassemble_replay_and_trace() {
    let folder = folder("works");
    assert_eq!(run(&folder, "asm k.s"), (0, String::new()));
    fs::write(folder.join("again.s"), run(&folder, "disasm k.riscv").1).unwrap();
    assert_eq!(run(&folder, "asm again.s -o again.elf").0, 0);
    let (status, count) = run(&folder, "replay --elf again.elf --out out k_0.metadata");
    assert!(
        status == 0 && count.starts_with("warp instructions: "),
        "{count}"
    );
    let steps = words(&fs::read(folder.join("out/90000000.bin")).unwrap());
    assert_eq!(steps, (0..32).map(collatz).collect::<Vec<_>>());

    let (_, trace) = run(&folder, "trace --elf k.s k_0.metadata");
    assert!(
        trace.starts_with("(0,0,0) w0 000000ff 80000000: addi t0, zero, 32 "),
        "{trace:.99}"
    );
    assert!(trace.lines().next().unwrap().ends_with(" t0 = 00000020") && trace.ends_with(&count));
}

#[test]
fn text_as_editors_save_it() {
    let folder = folder("encodings");
    let expected = run(&folder, "disasm k.s");
    let utf16 = format!("\u{feff}{COLLATZ}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        format!("\u{feff}{}", COLLATZ.replace('\n', "\r\n")).into_bytes(),
        COLLATZ
            .replace('\n', "\r")
            .replace("  ", "\u{3000}\t")
            .into_bytes(),
        [b"# \xb3\xcb\xd3\xb0\n", COLLATZ.trim_end().as_bytes()].concat(),
        utf16,
    ] {
        fs::write(folder.join("saved.s"), bytes).unwrap();
        assert_eq!(run(&folder, "disasm saved.s"), expected);
    }
}

#[test]
fn failures_have_a_status_and_leave_no_file() {
    let folder = folder("fails");
    fs::write(folder.join("bad.s"), "nop\nfrob").unwrap();
    for (args, status, message) in [
        (
            "asm bad.s -o out",
            2,
            "bad.s: line 2: unknown instruction `frob`",
        ),
        ("asm k.s -o ./k.s", 2, "is the input file"),
        (
            "asm k.s -o no/such/folder",
            1,
            "cannot write no/such/folder",
        ),
        ("disasm missing", 2, "missing: "),
        ("replay --out out k_0.metadata", 2, "holds no code"),
        (
            "replay --elf k.s --out out k_0.data",
            2,
            "k_0.data: not a usable launch dump",
        ),
        (
            "replay --elf k.s --out out --budget 99 k_0.metadata",
            1,
            "kernel `collatz`: past its budget of 99",
        ),
    ] {
        let result = run(&folder, args);
        assert!(
            result.0 == status && result.1.contains(message),
            "{args}: {result:?}"
        );
        assert!(!folder.join("out").exists());
    }
}
