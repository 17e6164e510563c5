//! What only `load_opencl` has: drivers, devices and a compiler.

use super::*;

fn saxpy(more: &str) -> String {
    format!("{SAXPY}load_op(std/buffer/print) < [z] < saxpy < [x y 2]  {more}")
        .replace("load_ventus", "load_opencl")
}

#[test]
fn devices_are_listed_and_chosen() {
    let devices = ddq_devices::opencl_devices().unwrap();
    let all = ddq_devices::cuda_devices().unwrap_or_default();
    let lines: String = (all.iter().chain(&devices))
        .map(|device| format!("{device}\n"))
        .collect();
    samples().run(&["devices"]).prints(&lines);
    let (first, sums) = (&devices[0], "12 24 36\n");
    for choice in [
        "0".into(),
        format!("{:?}", first.kind),
        format!("{:?}", first.platform),
    ] {
        samples()
            .main(saxpy(&format!("saxpy.device = {choice}")))
            .prints(sums);
    }
    let absent = ["no OpenCL device matches", &first.name, "main.ddq:8"];
    samples()
        .main(saxpy("saxpy.device = 1000"))
        .refused(&absent);

    let with_variable = |text| {
        let folder = samples().file("main.ddq", text);
        outcome(
            command(&folder.path())
                .env("DDQ_OPENCL_DEVICE", "1000")
                .arg("main.ddq"),
        )
    };
    with_variable(saxpy("")).refused(&["\"1000\" of DDQ_OPENCL_DEVICE"]);
    with_variable(saxpy("saxpy.device = 0")).prints(sums);
}

#[test]
fn a_kernel_that_does_not_compile_gives_the_log_and_the_line() {
    let source =
        "kernel void saxpy(global const float *x, global float *y, float a) {\n y[0] = FIRST;\n}";
    let folder = || Folder::new().file("kernels/samples.cl", source);
    (folder().main(saxpy(""))).refused(&[
        "does not compile",
        "samples.cl:2",
        "FIRST",
        "main.ddq:8",
    ]);
    (folder().main(saxpy(r#"saxpy.options = "-DFIRST=7""#))).prints("7 20 30\n");
}

#[test]
fn the_parameter_list_must_match_the_source() {
    for (from, to, message) in [
        (
            "float a",
            "int a",
            "`a` does not match the source of `saxpy`, where it is `float`",
        ),
        ("float a", "local float *a", "`a` does not match"),
        (
            "const float *x",
            "const int *x",
            "where it is `const global float*`",
        ),
        (
            "float a\"",
            "float a, int b\"  saxpy.b = 1",
            "`saxpy` has 3 parameters, and the list has 4",
        ),
    ] {
        samples()
            .main(saxpy("").replace(from, to))
            .refused(&[message]);
    }
    let text = saxpy("").replace("load_op(std/buffer/print) < [z] <", "");
    (samples().main(text.replace("float *y", "const float *y"))).refused(&["`y` does not match"]);
}

/// A folder whose sample kernel has this head, and sets `y[0]` to `value`.
fn with_kernel(head: &str, value: &str) -> Folder {
    let source = format!("{head} {{ if (get_global_id(0) == 0) y[0] = {value}; }}");
    Folder::new().file("kernels/samples.cl", source)
}

const HEAD: &str = "void saxpy(global const float *x, global float *y, float a)";

#[test]
fn a_pointer_to_size_t_is_not_one_to_floats() {
    let head = format!("kernel {}", HEAD.replace("const float", "const size_t"));
    let run = with_kernel(&head, "x[0]").main(saxpy(""));
    run.refused(&["`x` does not match", "size_t*"]);
}

#[test]
fn a_header_is_found_beside_its_kernel() {
    let source = format!("#include \"first.h\"\nkernel {HEAD} {{ y[0] = FIRST; }}");
    let text = saxpy("").replace("kernels/samples/saxpy", "\"my kernels/samples/saxpy\"");
    let folder = Folder::new().file("my kernels/samples.cl", source);
    let folder = folder.file("my kernels/first.h", "#define FIRST 7");
    folder.main(text).prints("7 20 30\n");
}

#[test]
fn a_required_workgroup_size_is_used_and_kept_to() {
    let head = format!("kernel __attribute__((reqd_work_group_size(3, 1, 1))) {HEAD}");
    let run = |text| with_kernel(&head, "get_local_size(0)").main(text);
    run(saxpy("").replace("global = 3", "global = 48")).prints("3 20 30\n");
    run(saxpy("saxpy.local = 3")).prints("3 20 30\n");
    run(saxpy("saxpy.local = 1")).says(1, &["requires the local size [3, 1, 1]"]);
    run(saxpy("").replace("global = 3", "global = 4")).says(1, &["[3] does not divide"]);
}

#[test]
fn a_launch_beyond_the_device_fails_the_run() {
    let run = |scratch: i32, size: i32| {
        samples().main(format!(
            r#"f = load_opencl(kernels/samples/reduce)
            f.parameters = "const int *in, int *sums, local int *scratch"
            [in] < load_op(std/buffer/new) < [{size} 0]  [room] < load_op(std/clone) < [in]
            [_] < f < [in room {scratch} global:{size} local:{size}]"#
        ))
    };
    run(1 << 30, 1).says(1, &["bytes of local memory"]);
    run(0, 1).says(1, &["`scratch` cannot have 0 elements"]);
    run(1, 1 << 20).says(
        1,
        &["could not launch the kernel: CL_INVALID_WORK", "SIZE (-5"],
    );
}

#[test]
fn a_loader_takes_ventus_kernels_but_no_opencl_ones_unless_it_allows_native_code() {
    let folder = samples();
    let load = |text| {
        ddq_script::Loader::new()
            .library(folder.path())
            .load_text("main.ddq", text)
    };
    let error = load(saxpy("")).unwrap_err().to_string();
    assert!(error.contains("allow_native"), "{error}");
    load(saxpy("").replace("load_opencl", "load_ventus")).unwrap();
}

/// An empty folder of vendors hides the drivers from the loader, and an empty library hides the loader.
#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_or_a_loader_the_error_says_what_to_install_and_the_rest_works() {
    let ventus = saxpy("").replace("load_opencl", "load_ventus");
    let (folder, empty) = (
        samples().file("cl.ddq", saxpy("")).file("v.ddq", ventus),
        Folder::new(),
    );
    let broken = Folder::new().file("libOpenCL.so.1", "");
    for (variable, path) in [
        ("OCL_ICD_VENDORS", empty.path()),
        ("LD_LIBRARY_PATH", broken.path()),
    ] {
        let run = |arguments: &[&str]| {
            let mut command = command(&folder.path());
            command.env(variable, &path).env_remove("OCL_ICD_FILENAMES");
            command.env("CUDA_VISIBLE_DEVICES", "");
            outcome(command.args(arguments))
        };
        run(&["cl.ddq"]).refused(&["pocl-opencl-icd", "cl.ddq:8"]);
        run(&["devices"]).says(1, &["pocl-opencl-icd", "nvidia-driver"]);
        run(&["check", "cl.ddq"]).prints("");
        run(&["v.ddq"]).prints("12 24 36\n");
    }
}

#[test]
fn an_interrupt_is_handled_though_the_driver_has_a_handler() {
    let folder = samples().file("main.ddq", saxpy("load_op(std/time/sleep) < [600]"));
    let mut program = command(&folder.path());
    program.arg("main.ddq").stdout(std::process::Stdio::piped());
    let mut child = program.spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    crate::program::interrupt(&mut child);
}
