//! Kernels. One script runs on every kind of device, with only its loader changed.

mod buffers;
mod cuda;
mod opencl;
mod rodinia;

use crate::program::{Folder, Outcome, SCHEDULES, command, outcome, repository};

const SAXPY: &str = r#"
    saxpy := load_ventus(kernels/samples/saxpy)
    saxpy.parameters = "const float *x, float *y, float a"
    saxpy.global = 3
    parse := load_op(std/buffer/parse)
    [x] < parse < ["1 2 3"]
    [y] < parse < ["10 20 30"]
"#;

/// A folder with the sample kernels.
fn samples() -> Folder {
    ["s", "cl", "cu"]
        .iter()
        .fold(Folder::new(), |folder, extension| {
            let name = format!("kernels/samples.{extension}");
            let text = std::fs::read(repository().join("ddq-devices").join(&name)).unwrap();
            folder.file(&name, text)
        })
}

/// `text` with each loader. CUDA needs a GPU, so it is among them only if `DDQ_TEST_CUDA` is set.
fn on_each_device(text: &str) -> Vec<String> {
    let cuda = std::env::var_os("DDQ_TEST_CUDA").map(|_| "load_cuda");
    let loaders = ["load_ventus", "load_opencl"].into_iter().chain(cuda);
    Vec::from_iter(loaders.map(|loader| text.replace("load_ventus", loader)))
}

fn everywhere(text: &str, check: impl Fn(Outcome)) {
    (on_each_device(text).iter()).for_each(|text| check(samples().main(text)));
}

#[test]
fn a_buffer_goes_from_kernel_to_kernel() {
    let text = format!(
        "{SAXPY} [y1] < saxpy < [x y 2]  [y2] < saxpy < [a:0.5 y:y1 x:x]  load_op(std/buffer/print) < [y2]"
    );
    for text in on_each_device(&text) {
        let folder = samples().file("main.ddq", text);
        for flags in SCHEDULES {
            (folder.run(&[flags, &["main.ddq"]].concat())).prints("12.5 25 37.5\n");
        }
    }
}

#[test]
fn sizes_and_local_memory_can_be_streams() {
    let text = r#"
        reduce = load_ventus(kernels/samples/reduce)
        reduce.parameters = "__global const int* restrict in, global int *sums, __local int *scratch"
        reduce.global = 8
        reduce.local = size
        [size] < load_op(std/int/mul) < [i i]
        [i] < load_op(std/int/range) < [1 3]
        [in] < load_op(std/buffer/parse) < ["1, 2, 3, 4, 5, 6, 7, 8"]
        [groups] < load_op(std/int/div) < [8 size]
        [room] < load_op(std/buffer/new) < [groups 0]
        load_op(std/buffer/print) < [sums] < reduce < [in room size]
    "#;
    everywhere(text, |run| run.prints("1 2 3 4 5 6 7 8\n10 26\n"));
}

#[test]
fn a_launch_has_up_to_three_dimensions() {
    let text = r#"
        f = load_ventus(kernels/samples/coordinates)
        f.parameters = "int *out"
        [room] < load_op(std/buffer/new) < [12 -1]
        load_op(std/buffer/print) < [out] < f < [room global:3 global_y:2 global_z:2 local:1 local_y:2]
    "#;
    everywhere(text, |run| {
        run.prints("0 1 2 10 11 12 100 101 102 110 111 112\n")
    });
    let nothing = text
        .replace("global:3", "global:0")
        .replace("12 -1", "2 -1");
    everywhere(&nothing, |run| run.prints("-1 -1\n"));
}

#[test]
fn scalars_keep_their_widths() {
    let text = r#"
        f = load_ventus(kernels/samples/widths)
        f.parameters = "unsigned char a, const long b, short c, long *out"
        [room] < load_op(std/buffer/new) < [3 0]
        load_op(std/buffer/print) < [out] < f < [255 -5000000000 -7 room global:1]
    "#;
    everywhere(text, |run| run.prints("255 -5000000000 -7\n"));
}

#[test]
fn a_file_declares_a_kernel_once_for_all_its_users() {
    let library = r#"
        newop.f = load_ventus(samples/saxpy)
        newop.parameters = "const float *x, float *y, float a"
    "#;
    let main = r#"
        [x] < load_op(std/buffer/new) < [2 3]
        [y] < load_op(std/clone) < [x]
        [a] < load_op(std/real/to_float) < [half] < load_op(std/real/inv) < [2]
        load_op(std/buffer/print) < [z] < load_op(kernels/saxpy) < [x y a global:2]
    "#;
    for library in on_each_device(library) {
        (samples().file("kernels/saxpy.ddq", library).main(main)).prints("4.5 4.5\n");
    }
}

#[test]
fn an_elf_file_runs_like_its_source() {
    let program = ddq_ventus::Program::load(repository().join("ddq-devices/kernels/samples.s"));
    let folder = Folder::new().file("kernels/samples.riscv", program.unwrap().to_elf());
    let text = format!("{SAXPY} load_op(std/buffer/print) < [z] < saxpy < [x y 2]");
    folder.main(text).prints("12 24 36\n");
}

#[test]
fn bad_sizes_fail_the_run() {
    let call = "[_y] < saxpy < [x y 2]";
    for (from, to, message) in [
        ("global = 3", "global = -3", "`global` cannot be -3"),
        (
            "global = 3",
            "global = 3  saxpy.local = 2",
            "local size [2] does not divide global size [3]",
        ),
        (
            "global = 3",
            "global = 3  saxpy.local = 0",
            "local size [0] does not divide",
        ),
    ] {
        let text = format!("{}{call}", SAXPY.replace(from, to));
        everywhere(&text, |run| run.says(1, &[message, "main.ddq:8"]));
    }
}

#[test]
fn a_bad_declaration_is_refused() {
    for (from, to, message) in [
        (
            "kernels/samples/saxpy",
            "saxpy",
            "needs a file and a kernel",
        ),
        (
            "samples/saxpy",
            "sample/saxpy",
            "cannot find kernels/sample.",
        ),
        ("samples/saxpy", "samples/daxpy", "no kernel `daxpy`"),
        (
            "saxpy.parameters",
            "saxpy.unknown",
            "needs its parameter list",
        ),
        ("saxpy.global = 3", "", "needs a launch size"),
        ("global = 3", "global = nowhere", "nothing writes `nowhere`"),
        (
            "global = 3",
            "global = 3 saxpy.local_y = 1",
            "`local_y` is given without `local`",
        ),
        (
            "global = 3",
            "global = 3 saxpy.device = x",
            "`device` must be a literal",
        ),
        (
            "float a",
            "float4 a",
            "parameter 3, `float4 a`: the type must be one of",
        ),
        (
            "float a",
            "float",
            "parameter 3, `float`: write a type and then a name",
        ),
        ("float a", "float **a", "only a name may follow"),
        ("float a", "float x", "an earlier one has that name"),
        ("float a", "float lanes", "`lanes` is a property"),
        ("float a", "float a,", "parameter 4"),
        ("float a", "int a", "`2.5` is not a value of type `std/int`"),
        (
            "float *y",
            "const float *y",
            "has 0 outputs but was given 1",
        ),
        (
            "parse < [\"1 2 3\"]",
            "load_op(std/int/copy) < [1]",
            "cannot be both `std/int` and `std/buffer/f32`",
        ),
    ] {
        let text = format!("{}[_y] < saxpy < [x y 2.5]", SAXPY.replace(from, to));
        everywhere(&text, |run| run.refused(&[message, "main.ddq:"]));
    }
}

#[test]
fn a_ventus_fault_names_the_instruction_and_the_line() {
    let text = format!("{SAXPY}[_y] < saxpy < [x y 2]");
    let run = |from, to| samples().main(text.replace(from, to));
    let parts = [
        "load out of bounds",
        "vluxei32.v",
        "warp 0, lane 3",
        "main.ddq:8",
    ];
    run("global = 3", "global = 4").says(1, &parts);
    run("global = 3", "global = 4 saxpy.lanes = 2").says(1, &["warp 1, lane 1"]);
    run("global = 3", "global = 3 saxpy.budget = 5").says(1, &["budget of 5"]);
    run("global = 3", "global = 3 saxpy.lanes = 64")
        .refused(&["`lanes` must be an integer from 1 to 32"]);
    let read_only = text
        .replace("float *y", "const float *y")
        .replace("[_y] <", "");
    samples()
        .main(read_only)
        .says(1, &["store to read-only memory"]);
}

#[test]
fn check_reads_a_ventus_file_and_runs_nothing() {
    let text = r#"f = load_ventus(k/spin)  f.parameters = ""  f < [global:1]"#;
    let check = |name, contents: &[u8]| {
        (Folder::new().file("main.ddq", text).file(name, contents)).run(&["check", "main.ddq"])
    };
    check("k.s", b"spin: j spin").prints("");
    check("k.s", b"spin:\n jump spin").refused(&["k.s: line 2", "main.ddq:1"]);
    check("k.riscv", b"\x7fELF\x01").refused(&["k.riscv: not a usable Ventus ELF file"]);
}

#[test]
fn a_full_device_sends_buffers_back_to_the_host() {
    // Each buffer has 400 kB, so only two of the four fit.
    let text = r#"
        saxpy := load_ventus(kernels/samples/saxpy)
        saxpy.parameters = "const float *x, float *y, float a"
        saxpy.global = 100000
        new := load_op(std/buffer/new)
        for i in 0..4 { [a(i)] < new < [100000 i] }
        [b(0)] < saxpy < [a(3) a(0) 1]
        [b(1)] < saxpy < [b(0) a(1) 10]
        [b(2)] < saxpy < [b(1) a(2) 10]
        [b(3)] < saxpy < [b(0) b(2) 1000]
        load_op(std/real/print) < [last] < load_op(std/buffer/get) < [b(3) 99999]
    "#;
    for text in &on_each_device(text)[1..] {
        let run = |text: &str, mebibytes| {
            let folder = samples().file("main.ddq", text);
            let mut command = command(&folder.path());
            outcome(command.env("DDQ_DEVICE_MIB", mebibytes).arg("main.ddq"))
        };
        assert_eq!(run(text, "1").out.trim().parse(), Ok(3312.0));
        let larger = text.replace("100000", "200000");
        run(&larger, "1").says(1, &["1600000 bytes, which do not fit"]);
        run(text, "1G").refused(&["DDQ_DEVICE_MIB must be a whole number"]);
    }
}

#[test]
fn the_manual_s_scripts_run() {
    run_scripts("docs/gpu.md");
    run_scripts("ddq-manual/released/kernels.md");
    run_scripts("ddq-manual/released/opencl.md");
}

/// A `ddq,ignore` block of the page runs beside the sample kernels, and prints the next block.
fn run_scripts(page: &str) {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks: Vec<_> = text.split("```").skip(1).step_by(2).collect();
    let pairs = Vec::from_iter(blocks.windows(2).filter_map(|pair| {
        let script = pair[0].strip_prefix("ddq,ignore\n")?;
        Some((script, pair[1].strip_prefix("text\n").unwrap()))
    }));
    assert!(!pairs.is_empty());
    for (script, output) in pairs {
        let script = script.replace("load_cuda", "load_ventus");
        everywhere(&script, |run| run.prints(output));
    }
}
