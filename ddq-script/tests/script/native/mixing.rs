//! C, Rust and scripts in one graph.

use std::path::Path;
use std::process::Command;

use ddq_core::{Graph, ddq, ddq_op};
use ddq_ops::mem::Mem;
use ddq_ops::str::Text;
use ddq_script::{Error, Loader, Types};

use super::library;
use crate::program::Folder;

fn graph<I: Types, O: Types>(text: &str) -> Result<Graph<I::Shape, O::Shape>, Error> {
    let folder = library().file("main.ddq", text);
    // SAFETY: each test gives the functions of `ops.c` the ports that they expect.
    let loader = unsafe { Loader::new().allow_native() };
    loader.graph::<I, O>(folder.path().join("main.ddq"))
}

/// Where a C function finds the data of `value`.
fn address_in_c<T: Send + 'static>(function: &str, value: T) -> usize {
    let text = format!("[address] < newop < [x]  [address] < load_so(ops/{function}) < [x]");
    graph::<(T,), (usize,)>(&text).unwrap().run(value).unwrap()
}

#[test]
fn c_reads_strings_and_buffers_where_they_are() {
    let (bytes, mem, text) = (vec![1u8; 9], Mem::zeroed(9), Text::from(c"text"));
    let string = String::with_capacity(9) + "string";
    assert_eq!(bytes.as_ptr().addr(), address_in_c("mem_address", bytes));
    assert_eq!(mem.as_ptr().addr(), address_in_c("mem_address", mem));
    assert_eq!(text.as_ptr().addr(), address_in_c("text_address", text));
    assert_eq!(string.as_ptr().addr(), address_in_c("text_address", string));
}

#[test]
fn rust_gets_a_buffer_where_c_wrote_it() {
    let text = "[m] < newop  [m] < load_so(ops/stamp)  m = load_type(std/mem)";
    let mem = graph::<(), (Mem,)>(text).unwrap().run(()).unwrap();
    assert_eq!(*mem, mem.as_ptr().addr().to_ne_bytes());
    let copy = graph::<(), (Vec<u8>,)>(text).unwrap().run(()).unwrap();
    assert_eq!(copy.len(), size_of::<usize>());
}

#[test]
fn strings_come_back() {
    let text = "[y] < newop < [x]  [y] < load_so(ops/exclaim) < [x]";
    let exclaim = graph::<(String,), (String,)>(text).unwrap();
    assert_eq!(exclaim.run("né".to_owned()).unwrap(), "né!");
    let error = exclaim.run("a\0b".to_owned()).unwrap_err();
    assert!(error.to_string().contains("zero byte"), "{error}");
    let exclaim = graph::<(Text,), (Text,)>(text).unwrap();
    assert_eq!(&*exclaim.run(Text::from(c"\xff")).unwrap(), c"\xff!");
    let exclaim = graph::<(Text,), (String,)>(text).unwrap();
    assert!(
        exclaim
            .run(Text::from(c"\xff"))
            .unwrap_err()
            .to_string()
            .contains("UTF-8")
    );
}

#[ddq_op(path = "mixing/length")]
fn length(text: &str) -> i32 {
    text.len() as i32
}

#[test]
fn types_are_checked_at_load() {
    fn refusal<G: std::fmt::Debug>(graph: Result<G, Error>, part: &str) {
        let error = graph.unwrap_err().to_string();
        assert!(
            error.contains(part) && error.contains("main.ddq:1"),
            "{error}"
        );
    }
    let text = "[y] < newop < [x]  [y] < load_op(mixing/length) < [x]  x = load_type(std/str)";
    assert_eq!(
        graph::<(String,), (i32,)>(text)
            .unwrap()
            .run("abc".to_owned())
            .unwrap(),
        3
    );
    refusal(graph::<(String,), (f64,)>(text), "cannot be both");
    refusal(graph::<(Text,), (i32,)>(text), "cannot be both");
    refusal(graph::<(), (i32,)>(text), "number of parameters");
    refusal(graph::<(String,), (i32, i32)>(text), "number of results");
    let text = "newop < [x]  load_so(ops/show) < [x]";
    refusal(graph::<(Vec<String>,), ()>(text), "a C function cannot use");
}

#[test]
fn a_script_is_an_operator_in_the_macro() {
    let twice =
        graph::<(i32,), (i32,)>("[y] < newop < [x]  [y] < load_so(ops/twice) < [x]").unwrap();
    let outer = ddq! {
        [d] < newop < [a]
        call := { &twice }
        [d] < call < [c] < { &twice } < [b] < length < [a]
    };
    assert_eq!(outer.run("abc".to_owned()).unwrap(), 12);
}

#[test]
fn a_cdylib_exports_its_operators() {
    let examples = Path::new(env!("CARGO_BIN_EXE_ddq-script")).with_file_name("examples");
    if !examples.join("libexported.so").exists() {
        // Cargo builds the examples only if no single test is chosen.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--example", "exported"]);
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(cargo.status().unwrap().success());
    }
    let text = "newop < [text]  [word] < load_so(libexported/words) < [text]
        load_op(std/int/print) < [n] < load_so(libexported/letters) < [word]";
    let folder = Folder::new().file("main.ddq", text);
    let run = |text| folder.run(&["-L", examples.to_str().unwrap(), "main.ddq", text]);
    run("text=one three").prints("3\n8\n");
    run("text=one 2").says(1, &["2 is no word", "main.ddq:2"]);
}

const COPY: &str = r#"load_op(std/file/export) < ["to" b]
    [b] < load_op(std/obj/copy) < [a] < load_op(std/file/import) < ["from"]"#;

#[test]
fn files_are_copied_whole_or_not_at_all() {
    let folder = Folder::new().file("main.ddq", COPY).file("to", "old");
    folder.run(&["main.ddq"]).says(1, &["cannot read from"]);
    let folder = folder.file("from", vec![0xff; 100_000]);
    // The write fails part of the way through, at the limit on a file's size.
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 8; exec \"$0\" main.ddq",
        env!("CARGO_BIN_EXE_ddq-script"),
    ]);
    crate::program::outcome(limited.current_dir(folder.path())).says(1, &["cannot write to"]);
    assert_eq!(std::fs::read(folder.path().join("to")).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    folder.run(&["main.ddq"]).prints("");
    assert_eq!(
        std::fs::read(folder.path().join("to")).unwrap(),
        vec![0xff; 100_000]
    );
}

#[test]
fn strings_and_data_are_joined() {
    let text = r#"[a] < load_op(std/str/2obj) < ["a"]  [b] < load_op(std/mem/from_str) < ["b"]
        load_op(std/file/export) < ["to" all]  [all] < load_op(std/str/obj_cat) < [3 a b c]
        c = load_data("c.txt")"#;
    let folder = Folder::new().file("main.ddq", text);
    folder
        .run(&["main.ddq"])
        .refused(&["cannot find c.txt", "main.ddq:3"]);
    let folder = folder.file("c.txt", "c");
    folder.run(&["main.ddq"]).prints("");
    assert_eq!(std::fs::read(folder.path().join("to")).unwrap(), b"abc\0");
    folder.main(text.replace("[3 ", "[4 ")).says(1, &["4 of 3"]);
}
