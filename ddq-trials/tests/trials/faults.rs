use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ddq_core::raw::Shake;
use ddq_trials::{Case, Fault, Setting, build};

/// Strikes the events of each graph in turn, the later ones by ever longer steps. `survives` checks the
/// error and that all is dropped once.
fn strike_streams(fault: Fault) {
    let shake = strike(fault, (0..24).map(|seed| Case::new(seed, 24)), 500);
    for path in [&shake.batches, &shake.pipelines, &shake.rests] {
        assert!(
            path.load(Relaxed) > 100,
            "a path is hardly taken: {shake:?}"
        );
    }
}

fn strike(fault: Fault, cases: impl Iterator<Item = Case>, least: usize) -> Arc<Shake> {
    let shake = Arc::new(Shake::default());
    let mut strikes = 0;
    for case in cases {
        let graph = build(&case.spec);
        for setting in [1, 2]
            .iter()
            .flat_map(|&threads| Setting::all(threads, &shake))
        {
            strikes += std::iter::successors(Some(0), |nth| Some(nth + 1 + nth / 6))
                .take_while(|&nth| case.survives(&graph, &setting, fault, nth))
                .count();
            case.check(&graph, &setting);
        }
    }
    assert!(strikes > least, "only {strikes} faults struck");
    shake
}

#[test]
fn any_firing_can_fail() {
    strike_streams(Fault::Fail);
}

#[test]
fn any_firing_can_panic() {
    strike_streams(Fault::Panic);
}

#[test]
fn any_firing_can_cancel() {
    strike_streams(Fault::Cancel);
}

#[test]
fn any_drop_can_panic() {
    strike_streams(Fault::PanicInDrop);
}

#[test]
fn fire_once_graphs_survive_every_fault() {
    for fault in [Fault::Fail, Fault::Panic, Fault::Cancel, Fault::PanicInDrop] {
        let shake = strike(fault, (0..16).map(Case::fire_once), 100);
        assert!(
            shake.shared.load(Relaxed) > 100,
            "frames are hardly shared: {shake:?}"
        );
    }
}
