//! C operators, compiled by the system's compiler.

mod faults;
mod manual;
mod mixing;
mod original;
mod plain;
mod processors;
mod protocol;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::program::{Folder, Outcome, SCHEDULES, outcome};

/// Compiles `NAME.c` in a folder to `NAME.so`.
pub fn compile(directory: &Path, name: &str) {
    let status = Command::new("cc")
        .args(["-shared", "-fPIC", "-g", "-Wall", "-Werror"])
        .arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include"))
        .args([&format!("{name}.c"), "-o", &format!("{name}.so")])
        .current_dir(directory)
        .status();
    assert!(status.unwrap().success(), "{name}.c does not compile");
}

const ROW: &str = "newtype.new = load_so(ops/new_row)  newtype.del = load_so(ops/del_row)
    newtype.ser = load_so(ops/ser_row)  newtype.deser = load_so(ops/deser_row)";

/// A folder with `ops.so` and the type `row`.
fn library() -> Folder {
    static OPS: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = Folder::new().file("ops.c", include_str!("native/ops.c"));
        compile(&folder.path(), "ops");
        std::fs::read(folder.path().join("ops.so")).unwrap()
    });
    Folder::new().file("ops.so", &*OPS).file("row.ddq", ROW)
}

fn run(text: &str) -> Outcome {
    library().main(text)
}

/// Runs scripts under Valgrind, which adds its own status and report for any leak or error.
fn under_valgrind(folder: &Folder, scripts: &[&str]) -> Outcome {
    outcome(
        Command::new("valgrind")
            .args([
                "-q",
                "--error-exitcode=99",
                "--leak-check=full",
                "--trace-children=yes",
            ])
            .args([
                "--errors-for-leak-kinds=definite,indirect",
                "--show-leak-kinds=definite,indirect",
            ])
            .args([env!("CARGO_BIN_EXE_ddq-script"), "--threads", "2"])
            .args(scripts)
            .current_dir(folder.path()),
    )
}

/// The script prints this under every schedule.
#[track_caller]
fn always_prints(text: &str, out: &str) {
    let folder = library().file("main.ddq", text);
    for schedule in SCHEDULES {
        folder.run(&[&["main.ddq"], schedule].concat()).prints(out);
    }
}
