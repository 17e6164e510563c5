//! Libraries and types that cannot be used.

use std::process::Command;

use super::{ROW, compile, library, run};
use crate::program::{Folder, outcome};

const SEARCHED: &str = "searched the working directory";

#[test]
fn a_missing_library_or_function() {
    run("\nload_so(gone/f) < [1]").refused(&["cannot find gone.so", "main.ddq:2", SEARCHED]);
    run("\nload_so(ops/gone) < [1]").refused(&["no function `gone`", "main.ddq:2", SEARCHED]);
    run("load_so(ops/getpid) < [1]").refused(&["no function `getpid`", "`static`"]);
    run("load_so(ops) < [1]").refused(&["names no library"]);
    run("load_builtin(op_nop) < [1]").refused(&["`op_nop`", "op_noop"]);
    run("\nload_so(\"../ops/twice\") < [1]").refused(&["..", "main.ddq:2"]);
}

#[test]
fn a_file_that_is_no_library_of_this_machine() {
    let mut bytes = std::fs::read(library().path().join("ops.so")).unwrap();
    let run = |bytes: &[u8]| {
        Folder::new()
            .file("ops.so", bytes)
            .main("\nload_so(ops/twice) < [1]")
    };
    run(&bytes[..3000]).refused(&["cut short", "main.ddq:2"]);
    // The ELF header's machine becomes a 68000.
    bytes[18..20].copy_from_slice(&[4, 0]);
    run(&bytes).refused(&["another architecture", "main.ddq:2", SEARCHED]);
    run(b"text").refused(&["cannot load", "main.ddq:2", SEARCHED]);
}

#[test]
fn new_returns_null() {
    let folder = library().file("void.ddq", "newtype.new = load_so(ops/new_null)");
    let outcome = folder.main("\n[_a] < load_so(ops/fill) < [1]  _a = load_type(void)");
    outcome.says(1, &["`new_null`", "ops.so", "returned null", "main.ddq:2"]);
}

#[test]
fn types_are_equal_when_new_and_del_are() {
    let text = "load_so(ops/show) < [a] < load_so(ops/set_cell) < [0 1]  a = load_type(row)  a = load_type(other)";
    let run = |other: &str| library().file("other.ddq", other).main(text);
    run(ROW).prints("1 0 0 0\n");
    run("newtype.del = load_so(ops/del_row)").prints("1 0 0 0\n");
    run("newtype.del = load_so(ops/loud_del_row)").refused(&["cannot be both"]);
    run("newtype.size = -1").refused(&["number of bytes"]);
    run("newtype.new = 3").refused(&["must be a function"]);
}

#[test]
fn check_loads_no_native_code() {
    let source = "#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { puts(\"loaded\"); }
        int f(void **in, void **out, void **attribute) { return 4; }";
    let folder = Folder::new()
        .file("loud.c", source)
        .file("main.ddq", "load_so(loud/f) < [1]");
    folder.run(&["check", "main.ddq"]).prints("");
    compile(&folder.path(), "loud");
    folder.run(&["check", "main.ddq"]).prints("");
    folder.run(&["main.ddq"]).prints("loaded\n");
}

#[test]
fn safe_rust_loads_no_native_code() {
    let folder = library();
    for text in ["load_so(ops/crash) < [1]", "load_builtin(obj_print) < [1]"] {
        let error = ddq_script::Loader::new().load_text(folder.path().join("main.ddq"), text);
        assert!(error.unwrap_err().to_string().contains("allow_native"));
    }
}

#[test]
fn libraries_keep_their_own_symbols_and_can_use_those_of_others() {
    let source = |value| {
        format!(
            "int value(void) {{ return {value}; }}  int only{value}(void) {{ return 7; }}
        int f(void **in, void **out, void **attribute) {{ *(int *)out[0] = value(); return 4; }}"
        )
    };
    let user = "int only1(void);
        int f(void **in, void **out, void **attribute) { *(int *)out[0] = only1(); return 4; }";
    let mut folder = Folder::new();
    for (name, source) in [("one", &*source(1)), ("two", &source(2)), ("user", user)] {
        let script = format!("load_op(std/int/print) < [x] < load_so({name}/f)");
        folder = folder
            .file(&format!("{name}.c"), source)
            .file(&format!("{name}.ddq"), script);
        compile(&folder.path(), name);
    }
    folder
        .run(&["one.ddq", "two.ddq", "user.ddq"])
        .prints("1\n2\n7\n");
}

#[test]
fn a_library_that_lacks_a_symbol_is_started_once() {
    let source = r#"#include <unistd.h>
        int absent(void);  int unused(void) { return absent(); }
        __attribute__((constructor)) static void start(void) { write(1, "start\n", 6); }
        int f(void **in, void **out, void **attribute) { *(int *)out[0] = 5; return 4; }"#;
    let folder = Folder::new().file("lazy.c", source);
    compile(&folder.path(), "lazy");
    let outcome = folder.main("load_op(std/int/print) < [x] < load_so(lazy/f)");
    assert_eq!(outcome.out, "start\n5\n");
    outcome.says(0, &["warning", "undefined symbol: absent"]);
}

#[test]
fn ddqrun_runs_files_in_order_with_the_installed_library() {
    let folder = Folder::new()
        .file(
            "usr/oplib/ops.so",
            std::fs::read(library().path().join("ops.so")).unwrap(),
        )
        .file("bin/.keep", "")
        .file("a.ddq", r#"f = load_so(ops/say)  f < ["a"]  f.once = TRUE"#)
        .file("b.ddq", "load_op(std/int/print) < [2]");
    let installed = folder.path().join("bin/ddqrun");
    // Another program copies it, since a file that this one has open for writing cannot be run.
    let copied = Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_ddqrun"))
        .arg(&installed)
        .status();
    assert!(copied.unwrap().success());
    outcome(
        Command::new(installed)
            .args(["a.ddq", "b.ddq"])
            .current_dir(folder.path()),
    )
    .prints("a\n2\n");
}

#[test]
fn one_stored_object_as_two_outputs() {
    run("load_op(std/int/print) < [y]\n[y y] < load_so(ops/twice) < [1]")
        .refused(&["has `y` as two outputs", "main.ddq:2"]);
}

#[test]
fn a_variable_is_no_function() {
    for name in ["variable", "table", "own_variable"] {
        run(&format!("load_so(ops/{name}) < [1]")).refused(&[name, "is a variable"]);
    }
    let folder = library().file("odd.ddq", "newtype.new = load_so(ops/variable)");
    folder
        .main("[_a] < load_so(ops/fill) < [1]  _a = load_type(odd)")
        .refused(&["is a variable"]);
}

#[test]
fn a_crash_names_its_operator() {
    for (function, setting, what, status) in [
        ("wild", "", "SIGSEGV", None),
        ("crash", "f.processor = \"pthread\"", "SIGSEGV", None),
        ("aborts", "f.parameters = \"int n\"", "SIGABRT", None),
        ("quits", "", "ended the program", Some(1)),
    ] {
        let outcome = run(&format!("f = load_so(ops/{function})  {setting}\nf < [1]"));
        assert_eq!(outcome.status, status);
        for part in [&format!("error: `{function}` in"), what, "main.ddq:2:1"] {
            assert!(outcome.err.contains(part), "{}", outcome.err);
        }
    }
}
