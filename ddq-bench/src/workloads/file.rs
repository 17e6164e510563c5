//! Adds up the last field of each line of a log of 100 MB.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::num::ParseFloatError;

use ddq_core::{Graph, ddq, ddq_op};
use ddq_ops::{file, real};
use ddq_script::Loader;

use super::Family;
use super::scripts::write_log;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &["file"],
    run: |bench, workload| {
        if let Err(cause) = run(bench, workload) {
            bench.fault(format!("{workload}: {cause}"));
        }
    },
};

#[ddq_op(pure)]
fn last_field(line: &str) -> Result<f64, ParseFloatError> {
    line.rsplit(' ').next().unwrap_or(line).parse()
}

const SCRIPT: &str = r#"[sum] < newop < [path]
    [field] < load_op(std/str/field) < [line " " -1]
    [line] < load_op(std/file/lines) < [path]
    [sum] < load_op(std/real/sum) < [x] < load_op(std/real/parse) < [field]"#;

fn run(bench: &mut Bench, workload: &str) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let [log, script] = ["log", "main.ddq"].map(|name| folder.path().join(name));
    let lines = write_log(&log)?;
    bench.time_on(workload, "BufReader", 1, lines, || {
        let lines = BufReader::new(File::open(&log).unwrap()).lines();
        let fields = lines.map(|line| last_field(&line.unwrap()).unwrap());
        fields.sum::<f64>().to_bits()
    });
    let compiled: Graph<String, f64> = ddq! {
        [sum] < newop < [path]
        [sum] < real::sum < [x] < last_field < [line] < file::lines < [path]
    };
    fs::write(&script, SCRIPT)?;
    let loaded = Loader::new().graph::<(String,), (f64,)>(&script)?;
    for (engine, graph) in [("ddq!", compiled), ("script", loaded)] {
        bench.time(workload, engine, lines, |options| {
            (graph.run_with(log.display().to_string(), options).unwrap()).to_bits()
        });
    }
    let share = ratio(
        bench.ns(workload, "ddq!", 2),
        bench.ns(workload, "BufReader", 1),
    );
    bench.goal(
        workload,
        "ddq! on two threads / BufReader",
        share,
        Goal::AtMost(0.7),
    );
    Ok(())
}
