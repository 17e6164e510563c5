//! Ordinary C functions, by their `parameters`. The manual's samples cover Fortran and BLAS.

use super::{always_prints, compile, library, run};
use crate::program::{Folder, SCHEDULES, repository};

const DOT: &str = r#"f = load_so(ops/dot)  f.returns = "double"
    f.parameters = "const double *x, const double y[], int n"
    [x] < load_op(std/buffer/parse) < ["1 2 3"]"#;

#[test]
fn the_return_value_is_an_output() {
    let dot = |rest: &str| format!("{DOT}  load_op(std/real/print) < [r]  {rest}");
    always_prints(&dot("[r] < f < [x x 3]"), "14\n");
    always_prints(&dot("[return:r] < f < [n:2 y:x x:x]"), "5\n");
    let stream = "[r] < f < [x x]  f.n = n  [n] < load_op(std/int/range) < [0 4]";
    for setting in ["", "f.pure = TRUE", "f.processor = \"pthread\""] {
        always_prints(&dot(&format!("{stream}  {setting}")), "0\n1\n5\n14\n");
    }
}

#[test]
fn buffers_change_in_place_and_numbers_by_reference() {
    always_prints(
        r#"f = load_so(ops/scale)  f.parameters = "float *x, float by, uint64_t n"
        load_op(std/buffer/print) < [y] < f < [x 0.5 2]  [x] < load_op(std/buffer/parse) < ["1 2 3"]"#,
        "0.5 1 3\n",
    );
    always_prints(
        r#"f = load_so(ops/halve)  f.parameters = "int &n, double &rest"  f.returns = "int"
        [half rest code] < f < [n 0.5]  [n] < load_op(std/int/range) < [6 8]
        load_op(std/str/print) < [text] < load_op(std/str/printf) < ["%d %g %d" half rest code]"#,
        "3 0.5 -1\n3 1.5 -1\n",
    );
    always_prints(
        r#"f = load_so(ops/length)  f.parameters = "const char *text"  f.returns = "int"
        load_op(std/int/print) < [n] < f < [t] < load_op(std/str/upper) < ["four"]"#,
        "4\n",
    );
}

#[test]
fn arguments_beyond_the_registers() {
    let values =
        "-1 2.5 -3 4.5 -5 6.5 -7 8.5 4000000000 10.5 11 12.5 13 14.5 15 16.5 17 18.5 19 20.5 -21";
    let text = format!(
        r#"f = load_so(ops/digits)  f.returns = "double"  load_op(std/real/print) < [t] < f < [{values}]
        f.parameters = "signed char a, double b, short c, float d, int e, double f, long int g, double h, unsigned i,
            double j, int k, double l, int m, double n, int o, double p, int q, float r, int s, double t, int u""#
    );
    run(&text).prints(&format!("{values}\n20.5\n"));
}

#[test]
fn ports_are_checked_against_the_declaration() {
    for (rest, parts) in [
        ("[_] < f < [x x]", &["takes 3 inputs", "`n` is missing"][..]),
        ("f < [x x 3]", &["has 1 output"]),
        (
            "[_] < f < [x x 2.5]",
            &["`2.5` is not a value of type `std/int`"],
        ),
        (
            "[_] < f < [x 1 3]",
            &["`y` is declared as a buffer", "`&y`"],
        ),
        (
            "[_] < f < [x x 3]  x = load_type(std/buffer/f32)",
            &["cannot be both"],
        ),
        ("[_] < f < [x x m:3]", &["has no input `m`"]),
        (
            "[_] < f < [x x 3]  f.processor = \"fork\"",
            &["cannot run on \"fork\""],
        ),
    ] {
        let folder = library().file("main.ddq", format!("{DOT}  {rest}"));
        folder.run(&["main.ddq"]).refused(parts);
        folder.run(&["check", "main.ddq"]).refused(parts);
    }
    for (settings, part) in [
        (
            r#"f.parameters = "struct s x""#,
            "parameter 1, `struct s x`",
        ),
        (r#"f.parameters = "int **x""#, "only a name may follow"),
        (
            r#"f.parameters = "int x"  f.returns = "int *""#,
            "no pointer",
        ),
        (r#"f.returns = "int""#, "needs its `parameters`"),
        ("f.parameters = 3", "must be a string"),
    ] {
        run(&format!("f = load_so(ops/dot)  f < [1]  {settings}")).refused(&[part]);
    }
}

#[test]
fn the_jacobi_example_converges() {
    let copy = |folder: Folder, name| {
        folder.file(
            name,
            std::fs::read(repository().join("examples/jacobi").join(name)).unwrap(),
        )
    };
    let folder = ["jacobi.c", "jacobi.ddq"]
        .into_iter()
        .fold(Folder::new(), copy);
    compile(&folder.path(), "jacobi");
    for schedule in SCHEDULES {
        let outcome = folder.run(&[&["jacobi.ddq", "n=9", "tolerance=1e-12"], schedule].concat());
        assert_eq!((outcome.status, &*outcome.err), (Some(0), ""));
        // By symmetry, each of the four edges gives the centre a quarter of its temperature.
        assert!((outcome.out.trim().parse::<f64>().unwrap() - 0.25).abs() < 1e-10);
    }
}
