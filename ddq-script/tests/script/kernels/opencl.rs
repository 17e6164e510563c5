//! What only `load_opencl` has: drivers, devices and a compiler.

use super::*;

fn saxpy(more: &str) -> String {
    format!("{SAXPY}load_op(std/buffer/print) < [z] < saxpy < [x y 2]  {more}")
        .replace("load_ventus", "load_opencl")
}

#[test]
fn devices_are_listed_and_chosen() {
    if !has_opencl() {
        return;
    }
    let devices = ddq_devices::opencl_devices().unwrap();
    let lines: String = devices.iter().map(|device| format!("{device}\n")).collect();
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
    if !has_opencl() {
        return;
    }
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
    if !has_opencl() {
        return;
    }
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

#[test]
fn a_launch_beyond_the_device_fails_the_run() {
    if !has_opencl() {
        return;
    }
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
    run(1, 1 << 20).says(1, &["could not launch the kernel: CL_INVALID_WORK"]);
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
            outcome(command.args(arguments))
        };
        run(&["cl.ddq"]).refused(&["pocl-opencl-icd", "cl.ddq:8"]);
        run(&["devices"]).says(1, &["pocl-opencl-icd"]);
        run(&["check", "cl.ddq"]).prints("");
        run(&["v.ddq"]).prints("12 24 36\n");
    }
}

#[test]
fn an_interrupt_is_handled_though_the_driver_has_a_handler() {
    if !has_opencl() {
        return;
    }
    let folder = samples().file("main.ddq", saxpy("load_op(std/time/sleep) < [600]"));
    let mut program = command(&folder.path());
    program.arg("main.ddq").stdout(std::process::Stdio::piped());
    let mut child = program.spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    crate::program::interrupt(&mut child);
}
