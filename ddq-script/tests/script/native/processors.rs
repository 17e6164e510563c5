//! Where operators run.

use ddq_core::Options;
use ddq_script::Loader;
use ddq_script::processor::{Cause, Definition, Fire, Processor};

use super::{always_prints, library, run};
use crate::program::Folder;

#[test]
fn direct_operators_run_on_the_first_thread() {
    let text = "[x] < load_op(std/int/range) < [0 50]
        for i in 0..4 { load_so(ops/on_main_thread) < [y(i)] < load_so(ops/alone) < [x]  y(i) = load_type(std/int) }";
    always_prints(text, "");
}

#[test]
fn concurrent_runs_do_not_overlap_direct_operators() {
    let text = "[y] < newop < [n]  [y] < load_so(ops/alone) < [x] < load_op(std/int/range) < [0 n]";
    let folder = library().file("main.ddq", text);
    // SAFETY: `alone` takes and gives an int.
    let loader = unsafe { Loader::new().allow_native() };
    let graph = loader
        .graph::<(i32,), (i32,)>(folder.path().join("main.ddq"))
        .unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(graph.run(30).unwrap(), 29));
        }
    });
}

#[test]
fn threads_run_at_once_and_may_block() {
    for processor in ["pthread", "pthread_pool"] {
        let text =
            format!("f := load_op(meet)  f.processor = \"{processor}\"  f < [3]  f < [3]  f < [3]");
        let folder = library().file(
            "meet.ddq",
            "newop = load_so(ops/meet)  newop < [load_type(std/int)]",
        );
        let outcome = folder
            .file("main.ddq", text)
            .run(&["--threads", "1", "main.ddq"]);
        outcome.prints("met\nmet\nmet\n");
    }
}

#[test]
fn call_is_the_processor_of_a_called_composite() {
    let folder = library().file(
        "double.ddq",
        "[y] < newop < [x]  [y] < load_so(ops/twice) < [x]",
    );
    let text =
        "f := load_op(double)  f.processor = \"call\"  load_op(std/int/print) < [y] < f < [4]";
    folder.main(text).prints("8\n");
}

#[test]
fn fork_runs_in_another_process_of_any_host_program() {
    let text = "[id] < newop  [id] < f  f = load_so(ops/process)  f.processor = \"fork\"";
    let folder = library().file("main.ddq", text);
    // SAFETY: `process` gives an int.
    let loader = unsafe { Loader::new().allow_native() };
    let graph = loader.graph::<(), (i32,)>(folder.path().join("main.ddq"));
    let id = graph.unwrap().run(()).unwrap();
    assert!(id > 0 && id as u32 != std::process::id());
}

#[test]
fn strings_and_sized_types_travel() {
    let text = r#"load_so(ops/say) < [t] < f < ["far"]  t = load_type(std/str)
        f = load_so(ops/exclaim)  f.processor = "fork"  f.once = TRUE"#;
    run(text).prints("far!\n");
    let text = r#"load_op(std/int/print) < [z] < load_so(ops/twice) < [y] < f < [3]  y = load_type(word)
        f = load_so(ops/twice)  f.processor = "fork"  f.once = TRUE"#;
    library()
        .file("word.ddq", "newtype.size = 4")
        .main(text)
        .prints("12\n");
}

#[test]
fn a_crash_names_its_signal() {
    run("f < [1]\nf = load_so(ops/crash)  f.processor = \"fork\"")
        .says(1, &["SIGSEGV", "main.ddq:1"]);
}

#[test]
fn a_failed_run_ends_a_process_that_hangs() {
    let text = "f < [1]  f = load_so(ops/hang)  f.processor = \"fork\"";
    let folder = library();
    // SAFETY: `hang` touches no port.
    let loader = unsafe { Loader::new().allow_native() };
    let script = loader
        .load_text(folder.path().join("main.ddq"), text)
        .unwrap();
    let error = script.run(&Options::new().timeout(std::time::Duration::from_millis(200)));
    assert_eq!(error.unwrap_err().kind(), ddq_core::ErrorKind::TimedOut);
}

#[test]
fn a_type_that_cannot_travel_is_refused() {
    let text =
        "[_a] < f < [1]  _a = load_type(bare)  f = load_so(ops/fill)  f.processor = \"fork\"";
    let folder = library().file("bare.ddq", "newtype.new = load_so(ops/new_row)");
    folder
        .main(text)
        .refused(&["output 1 is a `bare`", "`ser` and `deser`"]);
}

#[test]
fn an_unknown_processor_lists_the_others() {
    let known = "direct, call, pthread, pthread_pool, pthread_mpi, fork";
    run("f < [1]\nf = load_so(ops/twice)  f.processor = \"abacus\"").refused(&[
        "`abacus`",
        "main.ddq:2",
        known,
        "Processor",
    ]);
    run("load_tianhe(a/b) < [1]").refused(&["`tianhe`", known, "Processor"]);
}

/// Appends `f.suffix` to a string in place, `f.times` times.
struct Appender;

impl Processor for Appender {
    fn declare(&self, operator: &mut Definition) -> Result<(), Cause> {
        operator.inputs[0].require::<String>();
        operator
            .add_input("times")
            .ok_or("it needs `times`")?
            .require::<usize>();
        operator.in_place = vec![(0, 0)];
        Ok(())
    }

    fn load(&self, operator: &Definition) -> Result<Fire, Cause> {
        assert_eq!(operator.loader(), "load_tianhe");
        assert!(operator.outputs[0].is::<String>());
        let suffix = std::fs::read_to_string(operator.find(&[operator.path()])?)?
            + &operator.property("suffix").unwrap_or_default();
        Ok(Box::new(move |inputs, outputs, _| {
            assert!(inputs[0].get::<String>().is_err() && inputs[1].get::<i32>().is_err());
            *outputs[0].get_mut::<String>()? += &suffix.repeat(*inputs[1].get()?);
            Ok(())
        }))
    }
}

#[test]
fn another_crate_adds_a_device() {
    let load = |folder: Folder, settings: &str| {
        let text = format!("[y] < newop < [x n]  [y] < f < [x]  f = load_tianhe(dash)  {settings}");
        let folder = folder.file("main.ddq", text);
        let loader = Loader::new().processor("tianhe", Appender);
        loader.graph::<(String, usize), (String,)>(folder.path().join("main.ddq"))
    };
    let graph = load(
        Folder::new().file("dash", "-"),
        "f.times = n  f.suffix = \"o\"",
    );
    assert_eq!(graph.unwrap().run(("go".to_owned(), 2)).unwrap(), "go-o-o");
    let refusal = |settings| load(Folder::new(), settings).unwrap_err().to_string();
    assert!(refusal("").contains("it needs `times`"));
    assert!(refusal("f.times = n").contains("cannot find dash"));
}

#[test]
fn a_closed_output_ends_a_run_of_c_quietly() {
    for processor in ["direct", "fork"] {
        let text = format!(
            r#"f < ["word"]  f = load_so(ops/say)  f.processor = "{processor}"  f.repeat = TRUE"#
        );
        (library().file("main.ddq", text))
            .shell("(ddq main.ddq; echo $? > status) | head -n 1; cat status")
            .prints("word\n0\n");
    }
}

#[test]
fn a_process_starts_after_the_program_has_been_replaced() {
    let text = r#"[word] < load_op(std/process/run) < ["sh" "-c" "rm copy; touch copy; echo gone"]
        f < [word]  f = load_so(ops/say)  f.processor = "fork"  word = load_type(std/str)"#;
    (library().file("main.ddq", text))
        .shell(r#"cp "$DDQ" copy; ./copy main.ddq"#)
        .prints("gone\n");
}

#[test]
fn a_process_works_and_its_crash_is_noticed_where_sigchld_is_ignored() {
    let run = |text: &str| {
        (library().file(
            "main.ddq",
            format!("{text}  f.processor = \"fork\"  f.once = TRUE"),
        ))
        .shell(r#"env --ignore-signal=CHLD "$DDQ" main.ddq"#)
    };
    run("load_op(std/int/print) < [y] < f < [2]  f = load_so(ops/twice)").prints("4\n");
    run("f < [2]  f = load_so(ops/crash)").says(1, &["its process ended", "main.ddq:1"]);
}
