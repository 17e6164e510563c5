//! What a graph costs besides its firings: memory, idle time, loading and compiling.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ddq_core::{Graph, Options, ddq, ddq_op};

use super::Family;
use super::streams::{build_pipeline, numbers, stage, step, total};
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};
use crate::heap;

pub const FAMILY: Family = Family {
    workloads: &["memory", "idle", "load", "compile"],
    run: |bench, workload| match workload {
        "memory" => memory(bench),
        "idle" => idle(bench),
        "load" => load(bench),
        _ => compile(bench),
    },
};

#[ddq_op]
fn megabyte(x: u64) -> Vec<u8> {
    vec![x as u8; 1 << 20]
}

#[ddq_op]
fn slow_digest(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .step_by(8)
        .fold(0, |all, &byte| step(all ^ u64::from(byte)))
}

/// The heap of a short stream and of one ten times as long.
fn memory(bench: &mut Bench) {
    let costly = build_pipeline(|graph, x| {
        let rounds = graph.constant(512);
        graph.map(stage::op(), (x, rounds))
    });
    let big: Graph<u64, u64> = ddq! {
        [sum] < newop < [n]
        [sum] < total < [y] < slow_digest < [bytes] < megabyte < [x] < numbers < [n]
    };
    let cheap = build_pipeline(|graph, x| graph.map(step::op(), x));
    for (name, graph, items, operators) in [
        ("memory/cheap", cheap, 1_000_000, 8),
        ("memory/costly", costly, 10_000, 8),
        ("memory/big", big, 100, 4),
    ] {
        for threads in THREADS {
            let options = Options::new().threads(threads);
            let [_, short, long] = [items, items, 10 * items]
                .map(|items| heap::measure(|| drop(graph.run_with(items, &options))));
            println!(
                "{name:<16} ddq        {threads} peak of {} and {} bytes, {} and {} allocations",
                short.peak, long.peak, short.allocations, long.allocations
            );
            let growth = long.peak as f64 / short.peak as f64;
            bench.goal(
                name,
                format!("peak at ten times the items, threads: {threads}"),
                Some(growth),
                Goal::AtMost(1.5),
            );
            if name != "memory/big" {
                let more = long.allocations.saturating_sub(short.allocations) as f64
                    / (9 * items * operators) as f64;
                bench.goal(
                    name,
                    format!("allocations a firing, threads: {threads}"),
                    Some(more),
                    Goal::AtMost(0.001),
                );
            }
        }
    }
}

/// The seconds that this process's threads have run, as Linux counts them.
fn processor_time() -> Option<f64> {
    let threads = std::fs::read_dir("/proc/self/task").ok()?;
    let nanoseconds = |thread: std::io::Result<std::fs::DirEntry>| {
        std::fs::read_to_string(thread.ok()?.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<f64>()
            .ok()
    };
    Some(threads.filter_map(nanoseconds).sum::<f64>() / 1e9)
}

/// A graph that waits for a sleeping operator: one that says it blocks, and one that does not.
fn idle(bench: &mut Bench) {
    let declared: Graph<(), ()> = ddq! { ddq_ops::time::sleep < [0.9] };
    let undeclared: Graph<(), ()> =
        ddq! { { || std::thread::sleep(std::time::Duration::from_millis(900)) } < [] };
    for (name, graph) in [("blocking", declared), ("undeclared", undeclared)] {
        // Threads that end take their time with them, so those of earlier runs must have gone.
        std::thread::sleep(std::time::Duration::from_millis(2500));
        let (start, before) = (Instant::now(), processor_time());
        graph.run_with((), &Options::new().threads(2)).unwrap();
        let used = processor_time()
            .zip(before)
            .map(|(after, before)| 100.0 * (after - before) / start.elapsed().as_secs_f64());
        bench.goal(
            "idle",
            format!("percent of a core, {name}"),
            used,
            Goal::AtMost(2.0),
        );
    }
}

/// From the text of a chain of additions to a checked graph.
fn load(bench: &mut Bench) {
    let [small, large] = [10_000, 100_000].map(|operators| {
        let mut text = "newop < [x0]  x0 = 0\n".to_owned();
        for index in 0..operators {
            writeln!(
                text,
                "[x{}] < load_op(std/int/add) < [x{index} 1]",
                index + 1
            )
            .unwrap();
        }
        writeln!(text, "load_op(std/int/print) < [x{operators}]").unwrap();
        let workload = format!("load/{operators}");
        bench.time_on(&workload, "script", 1, operators, || {
            let script = ddq_script::Loader::new()
                .load_text("chain.ddq", text.as_str())
                .unwrap();
            script.warnings().len() as u64
        });
        bench
            .ns(&workload, "script", 1)
            .map(|ns| ns * operators as f64 / 1e9)
    });
    bench.goal(
        "load",
        "seconds for 100,000 operators",
        large,
        Goal::AtMost(1.0),
    );
    bench.goal(
        "load",
        "100,000 operators / 10,000",
        ratio(large, small),
        Goal::AtMost(12.0),
    );
}

/// Debug builds of a crate with one pipeline in `ddq!`.
fn compile(bench: &mut Bench) {
    let folder = std::env::current_exe().unwrap().with_file_name("compile");
    let seconds = [1, 10, 100, 1000].map(|operators| {
        let seconds = (0..2)
            .filter_map(|_| build_seconds(&folder, operators))
            .min_by(f64::total_cmp);
        println!(
            "compile/{operators:<8} ddq!       {:.2} s",
            seconds.unwrap_or(f64::NAN)
        );
        seconds
    });
    let added = |index: usize| Some(seconds[index]? - seconds[0]?);
    bench.goal(
        "compile",
        "seconds that 100 operators add",
        added(2),
        Goal::AtMost(2.0),
    );
    bench.goal(
        "compile",
        "what 1,000 add / what 100 add",
        ratio(added(3), added(2)),
        Goal::AtMost(12.0),
    );
}

fn build_seconds(folder: &Path, operators: usize) -> Option<f64> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent()?;
    let manifest = format!(
        "[package]\nname = \"one\"\nedition = \"2024\"\n[dependencies]\nddq-core.path = {:?}\n[workspace]\n",
        workspace.join("ddq-core")
    );
    let stages: String = (0..operators)
        .map(|index| format!("[x{}] < step < [x{index}]\n", index + 1))
        .collect();
    let source = format!(
        "use ddq_core::{{ddq, ddq_op}};
        #[ddq_op] fn numbers(n: u64) -> impl Iterator<Item = u64> {{ 0..n }}
        #[ddq_op] fn step(x: u64) -> u64 {{ x + 1 }}
        fn main() {{ ddq! {{ [x{operators}] < newop < [n]  [x0] < numbers < [n] {stages} }}.run(1).unwrap(); }}"
    );
    std::fs::create_dir_all(folder.join("src")).ok()?;
    std::fs::write(folder.join("Cargo.toml"), manifest).ok()?;
    std::fs::copy(workspace.join("Cargo.lock"), folder.join("Cargo.lock")).ok()?;
    std::fs::write(folder.join("src/main.rs"), source).ok()?;
    let start = Instant::now();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--offline", "--target-dir", "target"])
        .env("CARGO_INCREMENTAL", "0")
        .current_dir(folder);
    cargo
        .status()
        .ok()?
        .success()
        .then(|| start.elapsed().as_secs_f64())
}
