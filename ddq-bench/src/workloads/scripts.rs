//! Scripts that stand in for awk: per-key statistics of a log, and a formula.

use std::error::Error;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use ddq_core::ddq;
use ddq_script::Loader;

use super::Family;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &["log-stats", "formula"],
    run: |bench, workload| {
        let run = if workload == "formula" {
            formula
        } else {
            log_stats
        };
        if let Err(cause) = run(bench, workload) {
            bench.fault(format!("{workload}: {cause}"));
        }
    },
};

const LOG_BYTES: usize = 100_000_000;

const AWK: &str = r#"{ k = $2; x = $NF + 0; if (!n[k]++) lo[k] = hi[k] = x
        else if (x < lo[k]) lo[k] = x; else if (x > hi[k]) hi[k] = x
        sum[k] += x }
    END { for (k in n) printf "%s %d %.3f %g %g\n", k, n[k], sum[k] / n[k], lo[k], hi[k] }"#;

/// Gives the number of lines. Their numbers are quarters, so any order of adding gives one sum.
pub fn write_log(path: &Path) -> std::io::Result<usize> {
    let mut file = BufWriter::new(File::create(path)?);
    let (mut lines, mut bytes, mut random) = (0, 0, 1_u64);
    while bytes < LOG_BYTES {
        random = crate::work::work(random, 1);
        let (second, host, page) = (lines % 60, (random >> 8) % 100, (random >> 20) % 100_000);
        let time = ((random >> 40) % 8000) as f64 / 4.0;
        let line = format!(
            "2025-03-14T09:26:{second:02}Z node{host:02} GET /api/v1/items/{page} 200 {time:.2}\n"
        );
        file.write_all(line.as_bytes())?;
        (lines, bytes) = (lines + 1, bytes + line.len());
    }
    file.flush()?;
    Ok(lines)
}

fn checksum(text: &str) -> u64 {
    let (mut lines, mut hasher) = (Vec::from_iter(text.lines()), DefaultHasher::new());
    lines.sort_unstable();
    lines.hash(&mut hasher);
    hasher.finish()
}

/// The time for each line, loading the script included.
fn log_stats(bench: &mut Bench, workload: &str) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let [log, script, out] = ["log", "main.ddq", "out"].map(|name| folder.path().join(name));
    let lines = write_log(&log)?;
    // The example's lines go to a file, away from the figures.
    let to_file = format!("[_] < load_op(std/file/write_lines) < [{out:?} text]");
    let example = include_str!("../../../examples/log_stats.ddq");
    fs::write(
        &script,
        example.replace("load_op(std/str/print) < [text]", &to_file),
    )?;
    bench.time(workload, "ddq", lines, |options| {
        let graph: ddq_core::Graph<String, ()> =
            Loader::new().graph::<(String,), ()>(&script).unwrap();
        graph.run_with(log.display().to_string(), options).unwrap();
        checksum(&fs::read_to_string(&out).unwrap())
    });

    let mut mawk = Command::new("mawk");
    mawk.arg(AWK).arg(&log).env("LC_ALL", "C");
    mawk.output()
        .map_err(|cause| format!("cannot run mawk: {cause}"))?;
    bench.time_on(workload, "mawk", 1, lines, || {
        checksum(&String::from_utf8_lossy(&mawk.output().unwrap().stdout))
    });
    let ratio = ratio(bench.ns(workload, "ddq", 2), bench.ns(workload, "mawk", 1));
    bench.goal(
        workload,
        "ddq on two threads / mawk",
        ratio,
        Goal::AtMost(1.0),
    );
    Ok(())
}

/// The time for each item of a stream, through a formula of 12 terms or through `real(i)` alone.
fn formula(bench: &mut Bench, workload: &str) -> Result<(), Box<dyn Error>> {
    const ITEMS: i32 = 4_000_000;
    const TERMS: f64 = 12.0;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("main.ddq");
    let mut script = |workload: &str, formula: &str| {
        let text = format!(
            r#"[total] < newop < [n]
            [total] < load_op(std/real/sum) < [y] < load_expr("{formula}") < [i]
            [i] < load_op(std/int/range) < [0 n]"#
        );
        fs::write(&path, text)?;
        let graph: ddq_core::Graph<i32, f64> = Loader::new().graph::<(i32,), (f64,)>(&path)?;
        bench.time(workload, "script", ITEMS as usize, |options| {
            graph.run_with(ITEMS, options).unwrap().to_bits()
        });
        Ok::<_, Box<dyn Error>>(())
    };
    script("formula/bare", "real(i)")?;
    script(workload, "sqrt(0.5*i*i + i % 7 + 1)")?;
    let graph = ddq! {
        [total] < newop < [n]
        [total] < load_op(std/real/sum) < [y] < load_expr("sqrt(0.5*i*i + i % 7 + 1)") < [i]
        [i] < load_op(std/int/range) < [0 n]
    };
    bench.time(workload, "ddq!", ITEMS as usize, |options| {
        graph.run_with(ITEMS, options).unwrap().to_bits()
    });
    let [whole, bare] = [workload, "formula/bare"].map(|workload| bench.ns(workload, "script", 1));
    let each = whole.zip(bare).map(|(whole, bare)| (whole - bare) / TERMS);
    bench.goal(
        workload,
        "ns for each term in a script",
        each,
        Goal::AtMost(3.0),
    );
    Ok(())
}
