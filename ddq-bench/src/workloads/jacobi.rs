//! The script of `examples/jacobi`, beside the C program that calls the same function.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use ddq_script::Loader;

use super::Family;
use crate::bench::{Bench, THREADS};
use crate::goals::Goal;

pub const FAMILY: Family = Family {
    workloads: &["jacobi/64", "jacobi/256"],
    run: |bench, workload| run(bench, workload).expect("the example is built and loaded"),
};

const FILES: [(&str, &str); 2] = [
    (
        "jacobi.c",
        include_str!("../../../examples/jacobi/jacobi.c"),
    ),
    ("main.c", include_str!("../../../examples/jacobi/main.c")),
];
const SCRIPT: &str = include_str!("../../../examples/jacobi/jacobi.ddq");

fn cc(directory: &Path, arguments: &str) -> Result<(), Box<dyn Error>> {
    let status = Command::new("cc")
        .args(arguments.split(' '))
        .current_dir(directory)
        .status()?;
    Ok(status.success().then_some(()).ok_or("cc failed")?)
}

fn run(bench: &mut Bench, workload: &str) -> Result<(), Box<dyn Error>> {
    // Each runs long enough for the start of the C program not to count.
    let (n, tolerance) = if workload == "jacobi/64" {
        ("64", "1e-12")
    } else {
        ("256", "1")
    };
    let directory = tempfile::tempdir()?;
    let directory = directory.path();
    for (name, text) in FILES {
        fs::write(directory.join(name), text)?;
    }
    cc(directory, "-O2 -shared -fPIC jacobi.c -o jacobi.so")?;
    cc(directory, "-O2 main.c jacobi.c -o jacobi")?;
    // The script gives its number as a result, where the example prints it.
    let script = SCRIPT
        .replace("load_op(std/real/print) <", "")
        .replace("\nnewop <", "\n[t] < newop <");
    let path = directory.join("jacobi.ddq");
    fs::write(&path, script)?;
    // SAFETY: the script declares the functions as `jacobi.c` defines them.
    let loader = unsafe { Loader::new().allow_native() };
    let graph =
        (loader.argument("n", n).argument("tolerance", tolerance)).graph::<(), (f64,)>(path)?;

    bench.time_on(workload, "c", 1, 1, || {
        let output = Command::new(directory.join("jacobi"))
            .args([n, tolerance])
            .output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        text.trim().parse::<f64>().unwrap().to_bits()
    });
    bench.time(workload, "script", 1, |options| {
        graph.run_with((), options).unwrap().to_bits()
    });
    for threads in THREADS {
        let times = bench
            .ns(workload, "script", threads)
            .zip(bench.ns(workload, "c", 1));
        let what = format!("script / C program, threads: {threads}");
        bench.goal(
            workload,
            what,
            times.map(|(script, c)| script / c),
            Goal::AtMost(1.1),
        );
    }
    Ok(())
}
