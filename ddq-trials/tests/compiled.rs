//! Random graphs that the build script wrote as `ddq!` calls, against the reference interpreter.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ddq_core::ddq;
use ddq_core::raw::Shake;
use ddq_trials::{Case, Fault, Setting, TrialGraph, operators as ops};

include!(concat!(env!("OUT_DIR"), "/graphs.rs"));

fn cases() -> impl Iterator<Item = (Case, TrialGraph)> {
    (0..)
        .zip(GRAPHS)
        .map(|(seed, graph)| (Case::new(seed, LONGEST), graph().lenient()))
}

#[test]
fn compiled_graphs_agree_with_the_reference() {
    let shake = Arc::new(Shake::default());
    for (case, graph) in cases() {
        for setting in [1, 2, 8]
            .iter()
            .flat_map(|&threads| Setting::all(threads, &shake))
        {
            case.check(&graph, &setting);
        }
    }
    for path in [
        &shake.compiled,
        &shake.batches,
        &shake.pipelines,
        &shake.overlaps,
    ] {
        assert!(path.load(Relaxed) > 20, "a path is hardly taken: {shake:?}");
    }
}

#[test]
fn compiled_graphs_survive_faults() {
    let [_, setting, _] = Setting::all(1, &Arc::default());
    for (case, graph) in cases() {
        for fault in [Fault::Fail, Fault::Panic, Fault::Cancel, Fault::PanicInDrop] {
            // Late enough to strike in compiled code.
            for nth in [67, 68, 150] {
                case.survives(&graph, &setting, fault, nth);
            }
        }
        case.check(&graph, &setting);
    }
}
