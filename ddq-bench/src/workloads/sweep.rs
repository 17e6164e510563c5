//! The sweep example on uneven jobs, beside `xargs -P2` on the same commands.

use std::fs;
use std::process::Command;

use ddq_core::Options;

use super::Family;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &["sweep"],
    run,
};

const SCRIPT: &str = include_str!("../../../examples/sweep/sweep.ddq");
const MODEL: &str = include_str!("../../../examples/sweep/model.sh");
const XARGS: &str = r#"mkdir out; tail -n +2 plan.csv | tr , ' ' |
    xargs -P2 -L1 sh -c 'exec sh model.sh $1 $2 > out/$0.txt'"#;
const JOBS: usize = 24;

fn run(bench: &mut Bench, workload: &str) {
    let (home, folder) = (
        std::env::current_dir().unwrap(),
        tempfile::tempdir().unwrap(),
    );
    std::env::set_current_dir(&folder).unwrap();
    // The first job outlasts the ten behind it, and every seventh fails.
    let row = |job| format!("{job},0.{},{}\n", job % 7, if job == 0 { 1.0 } else { 0.1 });
    let rows = String::from_iter((0..JOBS).map(row));
    fs::write("plan.csv", format!("name,rate,seconds\n{rows}")).unwrap();
    fs::write("model.sh", MODEL).unwrap();

    bench.time_on(workload, "xargs", 2, JOBS, || {
        Command::new("sh").args(["-c", XARGS]).status().unwrap();
        take_results()
    });
    bench.time_on(workload, "script", 2, JOBS, || {
        let script = ddq_script::Loader::new().load_text("sweep.ddq", SCRIPT);
        script.unwrap().run(&Options::new().threads(2)).unwrap();
        take_results()
    });
    std::env::set_current_dir(home).unwrap();
    let ratio = ratio(
        bench.ns(workload, "script", 2),
        bench.ns(workload, "xargs", 2),
    );
    bench.goal(workload, "script / xargs -P2", ratio, Goal::AtMost(1.05));
}

/// Gives a checksum of the jobs' outputs, and removes them so that no job is skipped next time.
fn take_results() -> u64 {
    let bytes = (0..JOBS).flat_map(|job| fs::read(format!("out/{job}.txt")).unwrap());
    let checksum = bytes.fold(0, |sum: u64, byte| sum.wrapping_mul(31) ^ u64::from(byte));
    fs::remove_dir_all("out").unwrap();
    checksum
}
