//! Return codes, pointers and shared storage.

use super::{always_prints, library, run, under_valgrind};

const PROCESSORS: [&str; 5] = ["direct", "call", "pthread", "pthread_pool", "fork"];

/// Prints what `function` makes of 1, 2, 3 and 4.
fn stream(function: &str, processor: &str) -> String {
    format!(
        "load_op(std/int/print) < [y] < f < [x] < load_op(std/int/range) < [1 5]
        f = load_so(ops/{function})  f.processor = \"{processor}\""
    )
}

#[test]
fn each_return_code_on_each_processor() {
    for processor in PROCESSORS {
        let prints = |function, out| always_prints(&stream(function, processor), out);
        prints("twice", "2\n4\n6\n8\n");
        prints("countdown", "1\n2\n1\n3\n2\n1\n4\n3\n2\n1\n");
        prints("sum_pairs", "3\n7\n");
        prints("hesitate", "1\n2\n3\n4\n");
        prints("until_two", "1\n2\n");
        for code in [5, 6, -1] {
            let text =
                format!("f < [{code}]\nf = load_so(ops/returns)  f.processor = \"{processor}\"");
            run(&text).says(
                1,
                &[&format!("error code {code}"), "`returns`", "main.ddq:1"],
            );
        }
    }
}

#[test]
fn again_does_not_spin() {
    let outcome = run("f = load_so(ops/poll_clock)  f < [0]");
    let calls: u32 = outcome.out.trim().parse().expect(&outcome.err);
    // It sleeps for a millisecond after every 64 calls, and polls for 300.
    assert!(calls <= 64 * 302, "{calls} calls");
}

#[test]
fn literals_repeat_unless_once_or_pure() {
    let text = "load_op(std/int/print) < [z] < load_op(std/take) < [y 3]  [y] < f < [4]  f = load_so(ops/twice)";
    always_prints(text, "8\n8\n8\n");
    always_prints(&format!("{text}  f.once = TRUE"), "8\n");
    let text = "load_op(std/int/print) < [y] < f < [4]  f = load_so(ops/twice)  f.pure = TRUE";
    always_prints(text, "8\n");
}

#[test]
fn undeclared_ports_take_the_types_of_literals() {
    always_prints(
        r#"load_so(ops/untyped) < [1 2.5 "three" TRUE]"#,
        "1 2.5 three 1\n",
    );
}

fn in_place(processor: &str) -> String {
    format!(
        "load_so(ops/show) < [b] < f < [a] < load_so(ops/fill) < [x] < load_op(std/int/range) < [1 3]
        a = load_type(row)  b ~ a  f = load_so(ops/negate)  f.processor = \"{processor}\""
    )
}
const NEGATED: &str = "-1 -2 -3 -4\n-2 -3 -4 -5\n";

#[test]
fn input_and_output_have_one_pointer() {
    for processor in PROCESSORS {
        always_prints(&in_place(processor), NEGATED);
        let counter = format!(
            "load_op(std/int/print) < [x] < f < [x]  x = 0  x.consumable = TRUE
            f = load_so(ops/increment)  f.processor = \"{processor}\""
        );
        always_prints(&counter, "0\n1\n2\n3\n");
    }
}

const COLLECTED: &str = "
    [left] < load_so(ops/set_cell) < [0 5]  [right] < load_so(ops/set_cell) < [3 7]
    load_so(ops/show) < [whole] < load_op(std/noop) < [left right]
    whole = load_type(row)  whole ~ left ~ right";

#[test]
fn a_result_is_collected_from_parts() {
    always_prints(COLLECTED, "5 0 0 7\n");
    let builtin = COLLECTED.replace("load_op(std/noop)", "load_builtin(op_noop)");
    always_prints(&builtin, "5 0 0 7\n");
    let forked = COLLECTED.replace("load_so(ops/set_cell)", "set")
        + "  set := load_so(ops/set_cell)  set.processor = \"fork\"";
    always_prints(&forked, "5 0 0 7\n");
}

#[test]
fn a_socket_has_two_ends() {
    let text = "
        [sending] < load_so(ops/ask) < [x] < load_op(std/int/range) < [1 4]
        load_so(ops/show) < [receiving] < load_so(ops/answer) < [sending]
        sending = load_type(row)  sending ~ receiving";
    always_prints(text, "1 10 0 0\n2 20 0 0\n3 30 0 0\n");
}

#[test]
fn a_pool_lends_and_takes_back() {
    let text = "
        [free] < load_so(ops/set_cell) < [1 100]
        [lent] < load_so(ops/acquire) < [free job]  [job] < load_op(std/int/range) < [0 3]
        [free] < load_so(ops/release) < [lent]
        free = load_type(row)  free ~ lent";
    always_prints(text, "101\n102\n103\n");
}

const REPLACED: &str = "
    load_so(ops/show) < [a] < load_so(ops/replace_row) < [y] < load_so(ops/replace_int) < [x]
    [x] < load_op(std/int/range) < [1 3]  a = load_type(row)  y = load_type(std/int)";

#[test]
fn a_function_may_replace_an_output() {
    always_prints(REPLACED, "2 3 4 5\n4 5 6 7\n");
    always_prints(&format!("{REPLACED}  a.depth = 3"), "2 3 4 5\n4 5 6 7\n");
    always_prints(&stream("forward", "direct"), "1\n2\n3\n4\n");
}

#[test]
fn nodel_keeps_a_value_from_being_deleted() {
    let loud = "newtype.new = load_so(ops/new_row)  newtype.del = load_so(ops/loud_del_row)";
    let text = "load_so(ops/show) < [a] < load_so(ops/set_cell) < [1 1]  a = load_type(loud)";
    let run = |text: &str| library().file("loud.ddq", loud).main(text);
    run(text).prints("0 1 0 0\ndeleted\n");
    run(&format!("{text}  a.nodel = TRUE")).prints("0 1 0 0\n");
    run("load_so(ops/show) < [a] < load_so(ops/lend_static)").prints("9 8 7 6\n");
}

#[test]
fn an_input_cannot_be_owned_twice() {
    let text =
        "load_so(ops/show) < [b] < load_so(ops/forward) < [a] < load_so(ops/set_cell) < [0 1]
        a = load_type(row)  b = load_type(row)";
    run(text).says(1, &["deleted twice", "nodel"]);
}

const STRINGS: &str = r#"
    f = load_so(ops/exclaim)  f.once = TRUE  [t] < f < ["hi"]  t = load_type(std/str)
    [u] < load_so(ops/exclaim) < [t]  [m] < load_op(std/str/2obj) < [u]
    [n] < load_builtin(str2obj) < [t]  n = load_type(std/mem)
    load_builtin(obj_print) < [both] < load_builtin(obj_cat) < [2 m n]  both = load_type(std/mem)"#;

#[test]
fn strings_and_buffers_pass_between_c_and_rust() {
    always_prints(STRINGS, "hi!!hi!");
}

#[test]
fn valgrind_finds_nothing() {
    let scripts = [
        ("replaced.ddq", REPLACED),
        ("collected.ddq", COLLECTED),
        ("thread.ddq", &in_place("pthread")),
        ("process.ddq", &in_place("fork")),
        ("strings.ddq", STRINGS),
    ];
    let folder = (scripts.iter()).fold(library(), |folder, (name, text)| folder.file(name, text));
    let outcome = under_valgrind(&folder, &scripts.map(|(name, _)| name));
    outcome.prints(&format!(
        "2 3 4 5\n4 5 6 7\n5 0 0 7\n{NEGATED}{NEGATED}hi!!hi!"
    ));
}

#[test]
fn valgrind_finds_nothing_when_a_run_fails_midway() {
    let text = "load_so(ops/fail_at_two) < [a] < load_so(ops/replace_row) < [x]
        [x] < load_op(std/int/range) < [0 100]  a = load_type(row)  a.depth = 4
        [_b] < f < [x]  _b = load_type(row)  f = load_so(ops/fill)  f.processor = \"pthread\"";
    let outcome = under_valgrind(&library().file("main.ddq", text), &["main.ddq"]);
    outcome.says(1, &["error code 5"]);
    assert!(!outcome.err.contains("=="), "{}", outcome.err);
}

const ONE_TO_FOUR: &str = "[x] < load_op(std/int/range) < [1 5]  last := load_op(std/last)";

#[test]
fn a_function_finds_in_its_output_what_it_left_there() {
    for processor in ["direct", "call", "fork"] {
        let prints = |text: &str, out| {
            always_prints(
                &format!("{ONE_TO_FOUR}  f.processor = \"{processor}\"  {text}"),
                out,
            )
        };
        let sum = "[y] < f < [x]  f = load_so(ops/running_sum)";
        prints(
            &format!("{sum}  load_op(std/int/print) < [z] < last < [y]"),
            "10\n",
        );
        prints(
            &format!("{sum}  load_op(std/int/print) < [y]  y.depth = 3"),
            "1\n3\n6\n10\n",
        );
        prints(
            "[y _n] < f < [x]  f = load_so(ops/running_real)  _n = load_type(std/int)
            load_op(std/real/print) < [z] < last < [y]",
            "10\n",
        );
        let row = "[y] < f < [x]  f = load_so(ops/running_row)  y = load_type(row)";
        prints(
            &format!("{row}  load_so(ops/show) < [z] < last < [y]"),
            "10 0 0 0\n",
        );
        prints(
            &format!("{row}  load_so(ops/show) < [y]  y.depth = 2"),
            "1 0 0 0\n3 0 0 0\n6 0 0 0\n10 0 0 0\n",
        );
    }
}

#[test]
fn an_output_that_cannot_be_copied_is_taken_only_if_it_is_overwritten() {
    let run = |setting: &str| {
        let text = format!(
            "{ONE_TO_FOUR}  load_so(ops/show) < [z] < last < [y] < f < [x]
            f = load_so(ops/fill)  y = load_type(bare)  {setting}"
        );
        let bare = "newtype.new = load_so(ops/new_row)  newtype.del = load_so(ops/del_row)";
        library().file("bare.ddq", bare).main(text)
    };
    run("").refused(&["output 1 is taken or queued", "f.overwrites = TRUE"]);
    run("f.overwrites = TRUE").prints("4 5 6 7\n");
}

#[test]
fn outputs_that_are_kept_back_at_the_end() {
    for processor in ["direct", "pthread", "fork"] {
        let text = |finish: &str| format!("{}  {finish}", stream("quiet_sum", processor));
        always_prints(&text("f.finish = TRUE"), "10\n");
        always_prints(&text("f.finish = load_so(ops/mean)"), "2\n");
        run(&text("f.finish = load_so(ops/mean)").replace("[1 5]", "[1 1]")).prints("");
        run(&text("f.finish = FALSE")).prints("");
        run(&text("")).says(
            0,
            &[
                "warning: `quiet_sum`",
                "dropped",
                "f.finish = TRUE",
                "main.ddq:1",
            ],
        );
        run(&format!(
            "{}  f.finish = TRUE",
            stream("sum_pairs", processor)
        ))
        .prints("3\n7\n");
    }
    run(&format!("{}  f.finish = 7", stream("twice", "call"))).refused(&["`finish` must be"]);
}

#[test]
fn a_pure_function_keeps_nothing_between_firings() {
    let text = |function| format!("{}  f.pure = TRUE", stream(function, "call"));
    always_prints(&text("twice"), "2\n4\n6\n8\n");
    for function in ["until_two", "sum_pairs"] {
        run(&text(function)).says(1, &["is declared pure", "no_effects"]);
    }
}

#[test]
fn a_parameter_has_the_type_of_its_default() {
    let text = r#"newop < [n x s t]  n = 1  x = 1.5  s = "a"  t = FALSE  load_so(ops/untyped) < [n x s t]"#;
    let folder = library().file("main.ddq", text);
    folder
        .run(&["main.ddq", "n=7", "x=2", "s=3", "t=TRUE"])
        .prints("7 2 3 1\n");
    folder
        .run(&["main.ddq", "n=2.5"])
        .refused(&["`2.5` is not a value of type `std/int`"]);
}

#[test]
fn appending_to_an_empty_buffer_is_done() {
    let text = r#"load_builtin(obj_print) < [m] < load_builtin(strcat2obj) < ["a"]  m = load_type(std/mem)"#;
    always_prints(text, "a");
}

/// The shape of the original's library: types and operators are files, with `newop.f` and built-ins.
#[test]
fn the_conventions_of_the_original() {
    let int = "newtype.new = load_builtin(new_int)  newtype.del = load_builtin(del_int)
        newtype.ser = load_builtin(op_ser_int)  newtype.deser = load_builtin(op_deser_int)";
    let unary = |function| {
        format!(
            "[load_type(std/int)] < newop < [load_type(std/int)]  newop.f = load_so(ops/{function})  newop.processor = \"direct\""
        )
    };
    let main = "op = load_op(std/int/twice)  op<1 = x  y = 1<op
        [x] < load_op(std/int/until) < [i] < load_op(std/int/range) < [1 9]
        f := load_op(wrapped)  f.processor = \"call\"  load_op(std/int/print) < [z] < f < [y]";
    library()
        .file("oplib/std/int.ddq", int)
        .file("oplib/std/int/twice.ddq", unary("twice"))
        .file("oplib/std/int/until.ddq", unary("until_two"))
        .file(
            "wrapped.ddq",
            "newop<1 = newop.x  [1<newop] < load_op(std/int/twice) < [newop.x]",
        )
        .file("main.ddq", main)
        .run(&["-L", "oplib", "main.ddq"])
        .prints("4\n8\n");
}
