//! A stream through a chain of trivial operators in a script, written in Rust and in C.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use ddq_core::{Graph, ddq_op};
use ddq_script::Loader;

use super::Family;
use crate::bench::{Bench, THREADS};
use crate::goals::Goal;

pub const FAMILY: Family = Family {
    workloads: &["native"],
    run: |bench, workload| run(bench, workload).expect("the C operator is built and loaded"),
};

const STAGES: i32 = 16;
const ITEMS: i32 = 200_000;

const SOURCE: &str = "int bump(void **in, void **out, void **attribute) {
    *(int *)out[0] = *(int *)in[0] + 1;
    return 0;
}
int next(int x) { return x + 1; }";

#[ddq_op(path = "bench/bump")]
fn bump(x: i32) -> i32 {
    x.wrapping_add(1)
}

#[ddq_op(path = "bench/sum")]
fn sum(x: i32, #[state] total: &mut u64) -> u64 {
    *total += x as u64;
    *total
}

fn chain(directory: &Path, stage: &str) -> Result<Graph<i32, u64>, Box<dyn Error>> {
    let text = format!(
        "[total] < newop < [n]
        [x(0)] < load_op(std/int/range) < [0 n]
        for i in 0..{STAGES} {{ [x(i + 1)] < load_op({stage}) < [x(i)] }}
        [total] < load_op(bench/sum) < [x({STAGES})]"
    );
    let path = directory.join("chain.ddq");
    fs::write(&path, text)?;
    // SAFETY: the only library is that of `SOURCE`, whose ports are declared as they are used.
    let loader = unsafe { Loader::new().allow_native() };
    Ok(loader.graph::<(i32,), (u64,)>(path)?)
}

fn run(bench: &mut Bench, workload: &str) -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let directory = directory.path();
    fs::write(directory.join("bump.c"), SOURCE)?;
    let flags = ["-O2", "-shared", "-fPIC", "bump.c", "-o", "bump.so"];
    let compiled = Command::new("cc")
        .args(flags)
        .current_dir(directory)
        .status()?;
    compiled.success().then_some(()).ok_or("cc failed")?;

    for (engine, stage) in [
        ("rust", "bench/bump"),
        ("c-direct", "direct"),
        ("c-call", "call"),
        ("c-plain", "plain"),
    ] {
        if engine == "c-plain" {
            let definition =
                r#"newop = load_so(bump/next)  newop.parameters = "int x"  newop.returns = "int""#;
            fs::write(directory.join("plain.ddq"), definition)?;
        } else if engine != "rust" {
            let definition = format!(
                "newop = load_so(bump/bump)  newop.processor = \"{stage}\"
                [load_type(std/int)] < newop < [load_type(std/int)]"
            );
            fs::write(directory.join(stage).with_extension("ddq"), definition)?;
        }
        let graph = chain(directory, stage)?;
        bench.time(workload, engine, (STAGES * ITEMS) as usize, |options| {
            graph.run_with(ITEMS, options).unwrap()
        });
    }
    bench.expect(workload, (0..ITEMS).map(|x| (x + STAGES) as u64).sum());
    for (engine, threads) in ["c-direct", "c-call"]
        .into_iter()
        .flat_map(|e| THREADS.map(|t| (e, t)))
    {
        let [c, rust] = [engine, "rust"].map(|engine| bench.ns(workload, engine, threads));
        let what = format!("{engine} - rust in ns, threads: {threads}");
        let extra = c.zip(rust).map(|(c, rust)| c - rust);
        bench.goal(workload, what, extra, Goal::AtMost(10.0));
    }
    Ok(())
}
