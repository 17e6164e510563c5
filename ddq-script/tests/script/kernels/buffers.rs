//! `std/buffer`

use crate::program::{Folder, Outcome};

/// Runs `text`, in which `b` is a buffer of `ty` and the operators have their short names.
fn run_in(folder: &Folder, ty: &str, text: &str) -> Outcome {
    let names = ["new", "parse", "load", "save", "get", "set", "print"].into_iter();
    let loaders: String = (names.filter(|name| text.contains(&format!("{name} <"))))
        .map(|name| format!("{name} := load_op(std/buffer/{name})\n"))
        .collect();
    let text = format!("{loaders} b = load_type(std/buffer/{ty})  {text}");
    std::fs::write(folder.path().join("main.ddq"), text).unwrap();
    folder.run(&["main.ddq"])
}

fn run(ty: &str, text: &str) -> Outcome {
    run_in(&Folder::new(), ty, text)
}

#[test]
fn every_type_keeps_its_extremes_through_a_file() {
    macro_rules! extremes {
        ($($t:ident)*) => { [$((stringify!($t), size_of::<$t>(), format!("{} 0 {}", $t::MIN, $t::MAX))),*] };
    }
    for (ty, size, text) in extremes!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64) {
        let folder = Folder::new().file("data", "older");
        run_in(
            &folder,
            ty,
            &format!(r#"[b] < parse < ["{text}"]  save < ["data" b]"#),
        )
        .prints("");
        assert_eq!(
            std::fs::read(folder.path().join("data")).unwrap().len(),
            3 * size
        );
        run_in(&folder, ty, r#"print < [b] < load < ["data"]"#).prints(&format!("{text}\n"));
    }
}

#[test]
fn elements_are_set_and_read() {
    run("f32", "[b] < new < [3 0.1]  print < [c] < set < [b 1 -2]").prints("0.1 -2 0.1\n");
    run("u8", "print < [b] < new < [0 0]").prints("\n");
    let text = r#"[b] < parse < ["4,5"]  load_op(std/real/print) < [x] < get < [b 1]"#;
    run("i16", text).prints("5\n");
}

#[test]
fn what_does_not_fit_fails_the_run() {
    let folder = Folder::new().file("odd", "12345");
    for (ty, text, message) in [
        (
            "u8",
            "print < [b] < new < [1 256]",
            "`256` is not a value of type `u8`",
        ),
        (
            "i32",
            "print < [b] < new < [1 0.5]",
            "`0.5` is not a value of type `i32`",
        ),
        (
            "i32",
            "print < [b] < new < [-1 0]",
            "cannot have -1 elements",
        ),
        (
            "i32",
            r#"print < [b] < parse < ["1 x"]"#,
            "`x` is not a value of type `i32`",
        ),
        (
            "i32",
            r#"print < [b] < load < ["odd"]"#,
            "odd: its 5 bytes are not a whole number of `i32`",
        ),
        ("i32", r#"print < [b] < load < ["absent"]"#, "absent: "),
        (
            "i32",
            r#"[b] < new < [1 0]  save < ["absent/file" b]"#,
            "absent/file: ",
        ),
        (
            "i32",
            "[b] < new < [2 0]  [_] < get < [b 2]",
            "index 2 is outside a buffer of 2 elements",
        ),
        (
            "i32",
            "[b] < new < [2 0]  [_] < set < [b -1 0]",
            "index -1 is outside",
        ),
        (
            "i64",
            r#"[b] < parse < ["9007199254740993"]  [_] < get < [b 0]"#,
            "is not a value of type `f64`",
        ),
    ] {
        run_in(&folder, ty, text).says(1, &[message]);
    }
}

#[test]
fn a_buffer_without_a_type_is_told_to_get_one() {
    let text = "load_op(std/buffer/print) < [b] < load_op(std/buffer/new) < [2 3]";
    Folder::new().main(text).refused(&["`load_type`"]);
}
