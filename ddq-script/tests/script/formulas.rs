//! `load_expr`, in scripts and in `ddq!`.

use ddq_core::ddq;

use crate::program::{Folder, Outcome, script};

fn shown(formula: &str, inputs: &str) -> Outcome {
    script(format!(
        r#"[r] < load_expr("{formula}") < [{inputs}]
        load_op(std/str/print) < [text] < load_op(std/str/printf) < ["%s" r]"#
    ))
}

/// Each formula gives its text in a script and in the macro alike. The text shows the type too.
macro_rules! both_give {
    ($($formula:literal [$($input:tt)*] $text:literal)*) => {$(
        shown($formula, stringify!($($input)*)).prints(concat!($text, "\n"));
        let graph = ddq! { [r] < newop  [r] < load_expr($formula) < [$($input)*] };
        assert_eq!(format!("{:?}", graph.run(()).unwrap()), $text, $formula);
    )*};
}

#[test]
fn a_formula_means_the_same_in_a_script_and_in_the_macro() {
    both_give! {
        "sqrt(a*a + b*b)" [3 4.0] "5.0"
        "b - a - 1" [10 3] "6"
        "b - a" [a:10 b:3] "-7"
        "a / b * 10 + a % b" [-7 2] "-31"
        "real(a) / b" [7 2] "3.5"
        "a * 3000000000" [2] "6000000000"
        "-x^2 + 2**3**2 + 2^-1" [3] "503.5"
        "1.5d1 + .5 + 1_000" [] "1015.5"
        "n != 0 && 6 / n > 1 || !(n >= 0)" [0] "false"
        "(a < b) == (b <= a) || a != 1" [1 2] "false"
        "x < 0 ? -1 : x == 0 ? 1 / x : 2.5" [4] "2.5"
        "on ? abs(n) : 0" [TRUE -4] "4"
        "max(a, 2) + min(a, 2) + int(a > 0) + long(-2.9)" [5] "6"
        "isnan(max(1, x / x)) && isinf(1 / x) && !isfinite(log(x)) && fmax(1, x / x) == 1" [0.0] "true"
        "round(1000 * (erf(x) + lgamma(x) + tgamma(x) + atan2(x, 0) / pi + fma(x, 2, 3)))" [0.5] "7365.0"
        "Δt * 2" [0.25] "0.5"
    }
}

#[test]
fn each_function_gives_what_c_does() {
    // Each is for 0.5, to six digits.
    let table = "sqrt 0.707107 cbrt 0.793701 exp 1.64872 exp2 1.41421 expm1 0.648721 log -0.693147 log2 -1 \
        log10 -0.30103 log1p 0.405465 sin 0.479426 cos 0.877583 tan 0.546302 asin 0.523599 acos 1.0472 \
        atan 0.463648 sinh 0.521095 cosh 1.12763 tanh 0.462117 asinh 0.481212 atanh 0.549306 erf 0.5205 \
        erfc 0.4795 tgamma 1.77245 lgamma 0.572365 floor 0 ceil 1 round 1 rint 0 trunc 0 fabs 0.5";
    let words: Vec<_> = table.split(' ').collect();
    let mut cases: Vec<_> = words
        .chunks(2)
        .map(|it| (format!("{}(x)", it[0]), it[1]))
        .collect();
    let others = [
        ("acosh(x + 1)", "0.962424"),
        ("pow(x, 3)", "0.125"),
        ("hypot(x, 1.2)", "1.3"),
        ("fmod(-x, 0.375)", "-0.125"),
        ("fmin(x, 0)", "0"),
        ("copysign(x, -1)", "-0.5"),
    ];
    cases.extend(others.map(|(formula, value)| (formula.to_owned(), value)));
    let lines = (cases.iter().enumerate())
        .map(|(i, it)| format!("[y({i})] < load_expr(\"{}\") < [0.5]\n", it.0));
    let (count, template) = (cases.len(), "%g ".repeat(cases.len()));
    let print = format!(
        r#"load_op(std/str/print) < [all] < load_op(std/str/printf) < ["{template}" y(0..{count})]"#
    );
    let expected: String = cases.iter().flat_map(|case| [case.1, " "]).collect();
    script(String::from_iter(lines) + &print).prints(&(expected + "\n"));
}

#[test]
fn types_flow_through_formulas_loops_and_parameters() {
    let folder = Folder::new().file(
        "main.ddq",
        r#"newop < [a b n twice]
        [q] < load_expr("twice ? 2 * a / b : a / b") < [twice a b]
        [i] < load_op(std/int/range) < [0 end]
        [end] < load_expr("n + 1") < [n]
        x = 0  x.consumable = TRUE
        [x] < load_expr("x + step") < [x step]
        [step] < load_expr("i * q") < [i q]
        load_op(std/str/print) < [text] < load_op(std/str/printf) < ["%s" total]
        [total] < load_op(std/last) < [x]"#,
    );
    folder
        .run(&["main.ddq", "a=1", "b=4", "n=3", "twice=false"])
        .prints("1.5\n");
    assert_eq!(folder.run(&["check", "main.ddq"]).err, "");
    script(r#"load_op(std/real/print) < [y] < load_expr("n + 1") < [2]"#).prints("3\n");

    let graph = ddq! {
        [total] < newop < [n scale]
        [i] < load_op(std/int/range) < [0 n]
        [y] < load_expr("x * x") < [x] < load_expr("i * scale") < [i scale]
        [total] < load_op(std/real/sum) < [y]
    };
    assert_eq!(graph.run((4, 0.5)).unwrap(), 3.5);
}

#[test]
fn an_error_points_into_the_formula() {
    // The formula starts in column 18.
    for (formula, inputs, column, says) in [
        ("a + * b", "1 2", 22, "expected a number, a name or `(`"),
        ("(a + b", "1 2", 24, "expected `)`"),
        ("a = b", "1 2", 20, "did you mean `==`?"),
        ("1 + sqr(a)", "1", 22, "did you mean `sqrt`?"),
        ("2x", "1", 18, "a product needs its `*`"),
        ("pow(a)", "1", 18, "takes 2 arguments"),
        ("a^(1/3)", "8", 21, "write `1.0/3`"),
        (
            "1 + (a < 2)",
            "1",
            22,
            "expected a number, found a truth value",
        ),
        ("a < 1 && a + 1", "1", 27, "expected a truth value"),
    ] {
        shown(formula, inputs).refused(&[says, &format!("main.ddq:1:{column}")]);
    }
    shown("a + b", "1").refused(&["`b` is missing"]);
    shown("a + 1", "\"2\"").refused(&["is `std/str`", "std/real/parse"]);
    shown(&"(".repeat(4000), "").refused(&["more than 250 terms"]);
    for (text, says) in [
        (
            r#"load_op(std/int/print) < [y] < load_expr("x / 2.0") < [1]"#,
            "`int(…)`",
        ),
        (
            r#"load_op(std/real/print) < [y] < load_expr("a / b") < [1 2]"#,
            "`real(a) / b`",
        ),
        (
            r#"a = 1  b = 2  [_] < load_expr("b - a") < [a b]"#,
            "write `[b a]`",
        ),
    ] {
        script(text).refused(&[says]);
    }
}

#[test]
fn integers_fail_and_do_not_wrap() {
    shown("a * a", "65536").says(1, &["32-bit overflow in 65536 * 65536"]);
    shown("1 % a", "0").says(1, &["division by zero"]);
    shown("int(x)", "3.0e9").says(1, &["does not fit in a 32-bit integer"]);
    let graph = ddq! { [y] < newop < [n]  [y] < load_expr("abs(n)") < [n] };
    assert!(
        graph
            .run(i64::MIN)
            .unwrap_err()
            .to_string()
            .contains("64-bit overflow")
    );
}
