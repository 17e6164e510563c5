//! Statistics, order, regular expressions and `printf`.

use crate::program::{Folder, Outcome, SCHEDULES, repository, script};

#[test]
fn the_statistics_example_gives_each_key_in_order() {
    let lines =
        (0..3000).map(|i| format!("t{i} {} GET {}\n", ["b", "é", "a"][i % 3], i as f64 / 2.0));
    let example = repository()
        .join("examples/log_stats.ddq")
        .display()
        .to_string();
    let folder = Folder::new()
        .file("log", String::from_iter(lines))
        .file("empty", "");
    for schedule in SCHEDULES {
        folder
            .run(&[&[&example, "log=log"], schedule].concat())
            .prints("a 1000 750.250 1 1499.5\nb 1000 749.250 0 1498.5\né 1000 749.750 0.5 1499\n");
    }
    folder.run(&[&example, "log=empty"]).prints("");
}

/// Prints what `middle` writes to `y`, given `word` for each of `words`.
fn through(words: &str, middle: &str) -> Outcome {
    script(format!(
        r#"[word] < load_op(std/str/split) < ["{words}" ""]
        {middle}
        load_op(std/str/print) < [text] < load_op(std/str/printf) < ["%s" y]"#
    ))
}

#[test]
fn order_is_that_of_the_type() {
    for (words, parse, operator, expected) in [
        ("10 9 -1", "int/parse", "sort", "-1\n9\n10\n"),
        ("10 9 -1", "str/trim", "sort", "-1\n10\n9\n"),
        ("2 nan 1", "real/parse", "sort", "1.0\n2.0\nNaN\n"),
        ("", "real/parse", "sort", ""),
        ("9 10 3", "long/parse", "maximum", "10\n"),
        ("9 10 3", "str/trim", "minimum", "10\n"),
        ("2 nan 1", "real/parse", "minimum", "NaN\n"),
        ("", "real/parse", "maximum", ""),
    ] {
        let middle = format!("[y] < load_op(std/{operator}) < [x] < load_op(std/{parse}) < [word]");
        through(words, &middle).prints(expected);
    }
    let by_length = "[y] < load_op(std/sort_by) < [n word]  [n] < load_op(std/str/len) < [word]";
    through("ccc b aa a", by_length).prints("b\na\naa\nccc\n");
    let by_number = r#"[n] < load_op(std/int/parse) < [word]  [x] < load_expr("n * 0.5") < [n]
        [key _ sum _ _] < load_op(std/group/stats) < [n x]
        [y] < load_op(std/str/printf) < ["%d: %g" key sum]"#;
    through("10 9 10", by_number).prints("9: 4.5\n10: 10\n");
}

#[test]
fn captures_give_their_groups_and_skip_what_does_not_match() {
    let captures = |pattern: &str| {
        let middle = format!(
            r#"[a b] < load_op(std/regex/captures) < [word "{pattern}"]
            [y] < load_op(std/str/join) < ["|" b a]"#
        );
        through("é=12 none k=", &middle)
    };
    captures(r"(\w)=(\d+)?").prints("12|é\n|k\n");
    captures(r"(\w)=").says(1, &["has 1 groups for 2 outputs"]);
    captures(r"(\w").says(1, &["unclosed group"]);
    through("a1 b", r#"[y] < load_op(std/regex/matches) < [word "\d$"]"#).prints("true\nfalse\n");
    through(
        "a1b2",
        r#"[y] < load_op(std/regex/replace) < [word "(\d)" "<${1}>"]"#,
    )
    .prints("a<1>b<2>\n");
}

#[test]
fn printf_checks_each_value() {
    let printf = |inputs: &str| {
        script(format!(
            "load_op(std/str/print) < [y] < load_op(std/str/printf) < [{inputs}]"
        ))
    };
    printf(r#""%-3s|%3.1s|%c|%x|%d|%.1f|%s|%03d" "é" "ab" 65 -1 2.0 "1.26D0" TRUE "7""#)
        .prints("é  |  a|A|ffffffff|2|1.3|true|007\n");
    for (inputs, says) in [
        (r#""%d" 2.5"#, "takes an integer, not 2.5"),
        (r#""%f" "1,5""#, "decimal comma"),
        (r#""%d %d" 1"#, "more conversions"),
        (r#""%d" 1 2"#, "fewer conversions"),
        (r#""%n" 1"#, "no conversion"),
        (r#""%999999999d" 1"#, "no conversion"),
        (r#""50%""#, "write `%%`"),
    ] {
        printf(inputs).says(1, &[says]);
    }
    script(r#"[m] < load_op(std/str/2obj) < ["a"]  [_] < load_op(std/str/printf) < ["%s" m]"#)
        .refused(&["takes numbers and text, not `std/mem`"]);
}
