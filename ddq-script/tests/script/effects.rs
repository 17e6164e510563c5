//! Effects and parts as properties, and the warnings of `check`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ddq_core::raw::{Effects, Speculation};
use ddq_core::{Context, Options, ddq_op};
use ddq_script::Loader;

use crate::program::{Folder, Outcome, script};

#[ddq_op(read(source, full), write(target, stage = 1, full))]
fn declared_abs(source: &[f32], #[out] target: &mut Vec<f32>) {
    *target = source.iter().map(|x| x.abs()).collect();
}

#[ddq_op(read(memory))]
fn declared_load(memory: &[f32], index: usize) -> f32 {
    memory[index]
}

#[ddq_op]
fn quotient(a: i32, b: i32) -> i32 {
    a / b
}

/// A folder with `effects.so`, its type `row`, and files for two of its functions.
fn library() -> Folder {
    let folder = Folder::new().file("effects.c", include_str!("effects.c"));
    crate::native::compile(&folder.path(), "effects");
    let row = "newtype.new = load_so(effects/new_row)  newtype.del = load_so(effects/del_row)";
    let abs = r#"[target] < newop < [source]  source = load_type(row)  target = load_type(row)
        newop.f = load_so(effects/absolute)
        newop.effects = "read(source, full), write(target, stage = 1, full)""#;
    let load = r#"[value] < newop < [memory index]  memory = load_type(row)
        index = load_type(std/int)  value = load_type(std/int)
        newop.f = load_so(effects/load)  newop.effects = "read(memory)""#;
    let files = [("row.ddq", row), ("abs.ddq", abs), ("load.ddq", load)];
    (files.into_iter()).fold(folder, |folder, (name, text)| folder.file(name, text))
}

const COLLECT: &str = r#"
    whole = load_type(row)
    for i in 0..4 {
        f(i) = load_so(effects/meet)  f(i).processor = "pthread"  f(i).part = i  f(i).parts = 4
        [piece(i)] < f(i) < [index(i)]
        index(i) = i = load_type(std/int)
        piece(i) ~ whole
    }
    [whole] < load_op(std/noop) < [piece(0..4)]
    [twice] < load_op(abs) < [once] < load_op(abs) < [whole]
    load_op(std/int/print) < [x] < load_op(load) < [twice 3]"#;

/// The effects of each operator that has this name.
fn effects_in(folder: &Folder, name: &str) -> Vec<Effects> {
    // SAFETY: nothing fires.
    let loader = unsafe { Loader::new().allow_native() };
    let graph = loader
        .graph::<(), ()>(folder.path().join("main.ddq"))
        .unwrap();
    let named = graph.draft().signatures().filter(|it| it.name == name);
    named.map(|signature| signature.effects).collect()
}

fn check(text: &str) -> Outcome {
    Folder::new()
        .file("main.ddq", text)
        .run(&["check", "main.ddq"])
}

#[test]
fn a_vector_abs_and_an_indexed_load_declare_the_same_as_in_rust() {
    let folder = library().file("main.ddq", COLLECT);
    let (abs, load) = (declared_abs::SIGNATURE, declared_load::SIGNATURE);
    assert_eq!(effects_in(&folder, "abs"), [abs.effects; 2]);
    assert_eq!(effects_in(&folder, "load"), [load.effects]);
}

#[test]
fn c_operators_write_their_parts_of_one_new_value_at_the_same_time() {
    let count = "load_op(std/int/print) < [n] < load_so(effects/rows_made) < [x]";
    let folder = library().file("main.ddq", format!("{COLLECT}  {count}"));
    // The storage, and the output of each `abs`. Either line may come first.
    folder.run(&["main.ddq"]).prints("3\n3\n");
    let folder = folder.file("main.ddq", COLLECT);
    folder.run(&["check", "main.ddq"]).prints("");

    let folder = folder.file("main.ddq", COLLECT.replace("part = i", "part = 0"));
    (folder.run(&["check", "main.ddq"])).says(0, &["conflict on the storage of"]);
    let forked = r#"f = load_so(effects/meet)  f.processor = "fork"  f.part = 0  f.parts = 2
        [_row] < f < [0]  _row = load_type(std/mem)"#;
    (folder.main(forked)).refused(&["cannot be given a part", "must run in this process"]);
}

#[test]
fn every_declaration_describes_an_operator_that_has_none() {
    let declared = |setting: &str| {
        let text = format!("f = load_op(effects/quotient)  [_] < f < [6 3]  f.{setting}");
        effects_in(&Folder::new().file("main.ddq", text), "quotient")[0]
    };
    assert_eq!(declared("pure = TRUE"), Effects::PURE);
    assert_eq!(declared("pure = FALSE"), Effects::UNDECLARED);
    assert_eq!(declared(r#"effects = "pure""#), Effects::PURE);
    assert_eq!(
        declared(r#"effects = "speculatable(always)""#),
        Effects::PURE
    );
    for divisor in ["b", "-2"] {
        let setting = format!(r#"effects = "speculatable(unless {divisor} in [0, -1])""#);
        assert_eq!(declared(&setting), ddq_ops::int::div::SIGNATURE.effects);
    }
    let endless = declared(r#"effects = "no_effects, may_not_terminate, speculatable(never)""#);
    assert!(endless.is_empty() && endless.may_not_terminate);
    assert_eq!(endless.speculation, Speculation::Never);

    #[ddq_op(
        allocate(c),
        free(a, stage = 2),
        write("磁盘 1", partial, users = 4),
        outputs(c)
    )]
    fn model(a: i32) -> i32 {
        a
    }
    let text = "allocate(1) free(-1, stage = 2) write('磁盘 1', partial, users = 4)";
    assert_eq!(
        declared(&format!("effects = {text:?}")),
        model::SIGNATURE.effects
    );
}

#[test]
fn a_contradiction_is_an_error_at_its_word() {
    // The place is marked with `@`.
    let cases = [
        ("pure, @write('log')", "`write` contradicts `pure`"),
        ("no_effects @read(a)", "`read` contradicts `no_effects`"),
        ("read(@sorce)", "has no port `sorce`"),
        ("read(@-3)", "has no port `-3`"),
        ("write(@0)", "has no port `0`"),
        ("speculatable(unless @1 in [0])", "has no input `1`"),
        ("speculatable, @free('log')", "cannot be undone"),
        ("pure, @may_not_terminate", "cannot be fired on a guess"),
        ("pure, @speculatable(never)", "is always speculatable"),
        ("read(a, full, @partial)", "has already said whether"),
        ("read(a, @users = 2)", "only a named resource"),
        ("read('x', @users = 0)", "at least one user"),
        (
            "read('x', users = 2), write('x', @users = 3)",
            "with `users = 2`",
        ),
        ("free(a), @read(a, stage = 1)", "has a later stage"),
        ("@wirte(a)", "did you mean `write`?"),
        ("pure @pure", "given twice"),
        ("read(a, stage = @-1)", "expected a count"),
        ("read(@'log)", "a resource in quotes"),
        ("read(a@", "expected `)`"),
        ("speculatable(unless b in [0, @", "expected an integer"),
    ];
    for (marked, message) in cases {
        let effects = marked.replace('@', "");
        let text = format!("f.effects = \"{effects}\"\nf = load_op(std/int/add)  [_] < f < [1 2]");
        let column = "f.effects = \"".len() + marked.find('@').unwrap() + 1;
        script(text).refused(&[message, &format!("main.ddq:1:{column}\n")]);
    }
    script("f.pure = TRUE  f.effects = \"write('x')\"  f = load_op(std/int/add)  [_] < f < [1 2]")
        .refused(&["`write` contradicts `pure`"]);
    script("f.effects = 3  f = load_op(std/int/add)  [_] < f < [1 2]")
        .refused(&["`effects` must be a string"]);
}

#[test]
fn a_script_cannot_deny_what_an_operator_declares() {
    let denial = "contradicts what the operator declares itself";
    script("f = load_op(std/int/print)  f < [1]\nf.pure = TRUE")
        .refused(&[denial, "main.ddq:2:10"]);
    script("f = load_op(std/int/div)  [_] < f < [1 2]  f.effects = \"speculatable\"")
        .refused(&[denial]);
}

#[test]
fn a_composite_has_no_effects_or_part_of_its_own() {
    for (loader, setting) in [
        ("=", "effects = \"pure\""),
        (":=", "pure = TRUE"),
        ("=", "part = 0"),
    ] {
        Folder::new()
            .file(
                "inner.ddq",
                "[y] < newop < [x]  [y] < load_op(std/int/copy) < [x]",
            )
            .main(format!(
                "f {loader} load_op(inner)  f.{setting}  [_] < f < [1]"
            ))
            .refused(&["a composite has no"]);
    }
}

static INSIDE: AtomicUsize = AtomicUsize::new(0);

#[ddq_op]
fn enter_alone(_: i32) {
    assert_eq!(INSIDE.fetch_add(1, SeqCst), 0);
    std::thread::sleep(Duration::from_millis(1));
    INSIDE.fetch_sub(1, SeqCst);
}

fn run(text: &str) {
    let script = Loader::new().load_text("main.ddq", text).unwrap();
    for optimize in [false, true] {
        let options = Options::new().threads(8).optimize(optimize);
        script.run(&options).unwrap();
    }
}

#[test]
fn a_resource_that_a_script_declares_keeps_firings_apart() {
    run(
        r#"f := load_op(effects/enter_alone)  f.effects = "write('door')"  for i in 0..16 { f < [i] }"#,
    );
}

#[ddq_op]
fn blank(length: usize) -> Vec<usize> {
    vec![0; length]
}

#[ddq_op]
fn sign(v: &mut [usize], name: usize, context: &Context) {
    v.fill(10 * name + context.offset());
}

#[ddq_op]
fn expect_signatures(v: &[usize]) {
    assert_eq!(v, [0, 0, 12, 12, 24, 24, 24]);
}

#[test]
fn a_script_divides_a_vector_among_rust_operators() {
    run("[v] < load_op(effects/blank) < [7]
        for i in 0..3 { f(i) = load_op(effects/sign)  f(i).part = i  f(i).parts = 3  [done(i)] < f(i) < [v i] }
        load_op(effects/expect_signatures) < [whole] < load_op(std/noop) < [done(0..3)]
        whole ~ v");
}

#[test]
fn a_part_needs_an_operator_that_can_keep_to_it() {
    let with = |setting| {
        script(format!(
            "f = load_op(std/int/add)  [_] < f < [1 2]  {setting}"
        ))
    };
    with("f.part = 0  f.parts = 2").refused(&["cannot be given a part", "main.ddq:1:"]);
    with("f.part = -1  f.parts = 2").refused(&["cannot have part -1 of 2"]);
    with("f.parts = 2").refused(&["must be set together"]);
    with("f.part = \"a\"  f.parts = 2").refused(&["`part` must be an integer"]);
}

#[test]
fn only_check_warns_of_effects_that_nothing_orders() {
    let text = "load_op(std/int/print) < [1]\nload_op(std/int/print) < [1]";
    let words = [
        "warning",
        "conflict on the resource \"stdout\"",
        "main.ddq:1:",
        ".after =",
    ];
    check(text).says(0, &words);
    script(text).prints("1\n1\n");
}

#[test]
fn check_warns_of_a_use_after_a_free() {
    let text = r#"close = load_op(std/int/copy)  close.effects = "free('stdout')"
        load_op(std/int/print) < [x] < close < [1]"#;
    check(text).says(
        0,
        &["uses the resource \"stdout\" after `std/int/copy` has freed it"],
    );
}
