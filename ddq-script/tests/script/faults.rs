//! What a faulty script is told, and the less common forms of a good one.

use ddq_script::Loader;
use ddq_script::processor::{Cause, Definition, Fire, Processor};

use crate::program::{Folder, Outcome};

/// Runs a script that has `print`, `add` and `range`, and a few files beside it.
fn script(text: &str) -> Outcome {
    let prelude = "print := load_op(std/int/print)  add := load_op(std/int/add)  range := load_op(std/int/range)";
    Folder::new()
        .file("minus.ddq", "[d] < newop < [from newop.amount]  [d] < load_op(std/int/sub) < [from newop.amount]  newop.dozen = 12")
        .file("flipped.ddq", "newop = load_op(named)  [d] < newop < [y x]").file("named.ddq", "newop = load_op(sub)  [d] < newop < [x y]")
        .file("apply.ddq", "[y] < newop < [f x]  [y] < f < [x]")
        .file("sub.ddq", "newop = load_op(std/int/sub)")
        .file("plain.ddq", "a = 1")
        .file("count.ddq", "newtype = load_type(std/int)")
        .main(format!("{text}\n{prelude}"))
}

#[test]
fn good_forms() {
    for (text, out) in [
        ("print < [y] < load_op(minus) < [amount:1, from:10]", "9\n"),
        (
            "m := load_op(minus)  print < [y] < m < [amount:1 from:10]",
            "9\n",
        ),
        (
            "m := load_op(minus)  m.amount = 2  print < [z] < m < [y] < m < [10]",
            "6\n",
        ),
        (
            "m = load_op(minus)  m.amount = m.dozen  print < [y] < m < [20]",
            "8\n",
        ),
        ("print < [y] < load_op(flipped) < [x:1 y:10]", "9\n"),
        (
            "s := load_op(sub)  print < [z] < s < [y 1]  [y] < s < [b:2 a:10]",
            "7\n",
        ),
        (
            "s = load_op(\"std/int/sub\")  s<1 = 5  s.b = 2  y = 1<s  print < [y]",
            "3\n",
        ),
        (
            "g = load_op(std/int/copy)  print < [y] < load_op(apply) < [x:4 f:g]",
            "4\n",
        ),
        ("for = 1  in = 2  print < [fn] < add < [for in]", "3\n"),
        ("print < [y] < add < [TRUE 2.0]", "3\n"),
        ("print < [y] < add < [0x10 +1_000]", "1016\n"),
        (
            "load_op(std/real/print) < [y] < load_op(std/take) < [3 1]",
            "3\n",
        ),
        (
            "y = load_type(count)  z.type = y.type  print < [z] < add < [y y]  y = 2",
            "4\n",
        ),
        (
            "p = load_op(std/int/print)  p < [7]  p.after = x  [x] < range < [0 2]",
            "7\n7\n",
        ),
        (
            "print < [y] < m < [5 1]  m = load_op(minus)  m.after = x  [x] < range < [0 2]",
            "4\n4\n",
        ),
        (
            "print < [7 after:w(0..2)]  w(0) = x  w(1) = y  [x] < range < [0 3]  [y] < range < [0 2]",
            "7\n7\n",
        ),
        ("print < [x] < range < [0 5]  print.once = 1", "0\n"),
    ] {
        println!("{text}");
        script(text).prints(out);
    }
}

#[test]
fn faults() {
    for (text, parts) in [
        ("print < x", &["expected a list of inputs, found `x`"][..]),
        ("[x] print", &["expected `<`"]),
        ("print < [1] /* no end", &["comment is never closed"]),
        ("a = \"no end", &["string is never closed"]),
        ("print < [2x]", &["`2x` is not a number"]),
        ("a = 1e999", &["too large"]),
        ("f.0 = x", &["`0` is not a port's number"]),
        ("f := g", &["expected `load_op(..)` after `:=`"]),
        ("print := load_op(minus)", &["declared twice"]),
        ("a::b < [1]", &["only in `ddq!`"]),
        ("print < [&x]  x = 1", &["`&` can mark only"]),
        ("laod_op(std/int/print) < [1]", &["did you mean `load_op`?"]),
        ("f = load_magic(a)  f < [1]", &["load_magic"]),
        ("load_op(/etc/x) < [1]", &["may not be absolute"]),
        ("load_op(\"a\\\\..\\\\b\") < [1]", &["may not contain `..`"]),
        ("load_op(minus.ddq) < [1]", &["did you mean `minus`?"]),
        ("load_op(minsu) < [1]", &["did you mean `minus`?"]),
        ("load_op(mine/op) < [1]", &["use that_crate as _"]),
        ("load_op(plain) < [1]", &["has no `newop`"]),
        (
            "x = load_type(minus)",
            &["has no `newtype`", "load it with `load_op`"],
        ),
        ("x = load_type(std/itn)", &["did you mean `std/int`?"]),
        ("newop < [x]  newtype.size = 1", &["not both"]),
        (
            "print < [1 2]",
            &["takes 1 input but was given 2", "one too many"],
        ),
        ("add < [1 2]", &["has 1 output but was given 0", "`_`"]),
        (
            "print < [y] < add < [1 c:2]",
            &["has no input `c`", "its inputs: a, b"],
        ),
        (
            "print < [y] < add < [1 2 a:3]",
            &["`a` of `std/int/add` is given twice"],
        ),
        (
            "print < [y] < load_op(minus) < [1]",
            &["`minus` takes 2 inputs, and `amount` is not given"],
        ),
        (
            "print < [y] < load_op(minus) < [1 2 3]",
            &["`minus` has 2 inputs but is given 3"],
        ),
        (
            "print < [y] < load_op(minus) < [1 2 amuont:3]",
            &["has no port `amuont`", "did you mean `amount`?"],
        ),
        (
            "m := load_op(minus)  print < [y] < m < [1]",
            &["`minus` takes 2 inputs but was given 1"],
        ),
        (
            "m := load_op(apply)  print < [y] < m < [1 2]",
            &["the input `f` is an operator"],
        ),
        (
            "print < [y] < load_op(apply) < [3 4]",
            &["`3` is a value, not an operator"],
        ),
        (
            "print < [f]  f = load_op(minus)",
            &["`f` is an operator, not an object"],
        ),
        ("prnt < [1]", &["`prnt` is not a known operator"]),
        (
            "load_op(minus) = load_op(apply)",
            &["two operators are made equal"],
        ),
        (
            "load_op(minus) = load_op(std/int/sub)",
            &["two operators are made equal"],
        ),
        (
            "f = load_op(std/int/add) = load_op(std/int/sub)",
            &["cannot be both `std/int/add` and `std/int/sub`"],
        ),
        ("print < [1.5]", &["`1.5` is not a value of type `std/int`"]),
        (
            "print < [3000000000]",
            &["`3000000000` is not a value of type `std/int`"],
        ),
        (
            "print < [x]  x = 1 = load_type(std/real)",
            &["declared as `std/real`", "takes `std/int`"],
        ),
        (
            "[x] < range < [0 3]  load_op(std/real/print) < [y] < load_op(std/last) < [x]",
            &["must have one type", "passes its type on"],
        ),
        (
            "[x] < range < [0 3]  x ~ y  [y] < load_op(std/real/init) < [1]",
            &["must have one type", "`~`"],
        ),
        (
            "m := load_op(minus)  load_op(std/real/print) < [y] < m < [1 2]",
            &["must have one type", "minus.ddq:1:"],
        ),
        (
            "print < [x]  x = 1  x.depth = 0",
            &["`depth` must be a positive integer, not `0`"],
        ),
        (
            "print < [x]  x = 1  x.consumable = true",
            &["`consumable` has no value"],
        ),
        (
            "print < [1]  print.once = 1  print.repeat = 1",
            &["both fire once and repeat"],
        ),
        (
            "print < [x] < add < [1 2]  [x] < add < [3 4]  x.consumable = FALSE",
            &["two operators write it"],
        ),
        (
            "[a] < add < [b 1]  [b] < add < [c 1]  [c] < add < [a 1]",
            &["the loop: `b` < `c` < `a` < `b`"],
        ),
        ("[y] < newop", &["nothing writes `y`"]),
    ] {
        println!("{text}");
        script(text).refused(parts);
    }
}

#[test]
fn warnings() {
    for (text, parts) in [
        (
            "print < [x]  x = 1  x.consumible = TRUE",
            &[
                "nothing reads the property `consumible`",
                "did you mean `consumable`?",
            ][..],
        ),
        ("print < [1]  print.onec = TRUE", &["did you mean `once`?"]),
        (
            "print < [y] < m < [2 1]  m = load_op(minus)  m.amont = 1",
            &["did you mean `amount`?"],
        ),
        (
            "print < [total]  total = 1  totl.consumable = TRUE",
            &["nothing is connected to it", "did you mean `total`?"],
        ),
    ] {
        let outcome = script(text);
        outcome.says(0, parts);
        assert_eq!(outcome.out, "1\n");
    }
    script("print < [x]  x = 1  x.colour = \"red\"  [_y] < add < [1 2]").prints("1\n");
}

#[test]
fn all_errors_come_in_one_go_and_none_follows_from_another() {
    let count = |outcome: &Outcome| {
        outcome
            .err
            .lines()
            .filter(|line| line.starts_with("error"))
            .count()
    };
    let outcome = script("print < [1\na = = 2\nprint < [2]\nload_op(absent) < [x];");
    outcome.refused(&[
        "main.ddq:1:9",
        "main.ddq:2:5",
        "cannot find the operator `absent`",
        "semicolon",
    ]);
    assert_eq!(count(&outcome), 4, "{}", outcome.err);

    let outcome = script(
        "print < [y] < load_op(absent) < [1]\nprint < [z]\nload_op(std/real/print) < [w] < add < [1 2]\nprint < []\nprint < [0.5]",
    );
    outcome.refused(&[
        "`absent`",
        "nothing writes `z`",
        "`w` cannot be both",
        "given 0",
        "`0.5` is not",
    ]);
    assert_eq!(count(&outcome), 5, "{}", outcome.err);

    for (text, part) in [
        ("[x] > range < [0 3]  print < [x]", "from right to left"),
        ("[3] < add < [1 2]", "give the output a name"),
        (
            "m := load_op(apply)  n = load_op(std/int/copy)  print < [y] < m < [n 3]",
            "the input `f` is an operator",
        ),
        (
            "m := load_op(minus)  n = load_op(std/int/copy)  print < [y] < m < [n 3]",
            "`n` is an operator, not an object",
        ),
        (
            "[n] < add < [1 2]  print < [x] < range < [0 3]  x.depth = n",
            "`depth` must be known at load time",
        ),
    ] {
        let outcome = script(text);
        outcome.refused(&[part]);
        assert_eq!(count(&outcome), 1, "{}", outcome.err);
        assert!(!outcome.err.contains("warning"), "{}", outcome.err);
    }
}

#[test]
fn a_property_that_would_be_ignored_is_refused() {
    for loader in ["= load_op(sub)", "= load_op(minus)", ":= load_op(minus)"] {
        for (setting, owner) in [
            ("depth", "objects"),
            ("consumable", "objects"),
            ("nodel", "objects"),
            ("finish", "C operators"),
            ("parameters", "C functions and kernels"),
            ("global", "kernels"),
        ] {
            script(&format!(
                "f {loader}  f.{setting} = 1  print < [y] < f < [5 3]"
            ))
            .refused(&[&format!("`{setting}` is a property of {owner}")]);
        }
    }
    for setting in ["once", "pure", "rank", "retry"] {
        script(&format!("print < [x]  x = 1  x.{setting} = 1"))
            .refused(&["is a property of operators"]);
    }
    for setting in ["capacity", "latency"] {
        script(&format!(
            "print < [d] < m < [2 1]  m = load_op(minus)  m.{setting} = 2"
        ))
        .refused(&["has no effect on a composite"]);
    }
    script("print < [y]  [y] < g < [x]  [y] < add < [x 1]  x = 1  g.pure = TRUE")
        .refused(&["this has no effect"]);
}

#[test]
fn a_second_after_is_refused() {
    for text in [
        "print < [1]  print.after = x  print.after = y  [x] < range < [0 1]  [y] < range < [0 0]",
        "print < [d] < m < [2 1]  m = load_op(minus)  m.after = x  m.after = y  x = 1",
    ] {
        script(text).refused(&["makes `x` and `y` one object", "after:w(0..2)"]);
    }
}

#[test]
fn an_ownership_error_names_the_type_as_scripts_do() {
    let take = "load_op(std/str/print) < [a] < load_op(std/filter) < [TRUE s]";
    let text = format!(
        "[s] < load_op(std/int/to_str) < [1]  {take}  {}",
        take.replace("[a]", "[b]")
    );
    script(&text).refused(&["`std/str` is not `Copy`"]);
}

#[test]
fn a_processor_may_have_a_depth_of_its_own() {
    struct Dive;
    impl Processor for Dive {
        fn load(&self, operator: &Definition) -> Result<Fire, Cause> {
            operator.property("depth").ok_or("it has no depth")?;
            Ok(Box::new(|_, _, _| Ok(())))
        }
    }
    let loader = Loader::new().processor("dive", Dive);
    let script = loader.load_text("dive.ddq", "f = load_dive(a)  f.depth = 3  f < [1]");
    assert_eq!(script.unwrap().warnings(), [""; 0]);
}
