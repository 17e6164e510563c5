use std::sync::Arc;

use ddq_core::raw::Shake;
use ddq_trials::{Case, Fault, Setting, build};

/// Strikes each event of each graph in turn. `survives` checks the error and that all is dropped once.
fn strike_every_event(fault: Fault) {
    let shake = Arc::new(Shake::default());
    let mut strikes = 0;
    for seed in 0..24 {
        let case = Case::new(seed, 24);
        let graph = build(&case.spec);
        for setting in [1, 2]
            .iter()
            .flat_map(|&threads| Setting::all(threads, &shake))
        {
            strikes += (0..)
                .take_while(|&nth| case.survives(&graph, &setting, fault, nth))
                .count();
            case.check(&graph, &setting);
        }
    }
    assert!(strikes > 500, "only {strikes} faults struck");
}

#[test]
fn any_firing_can_fail() {
    strike_every_event(Fault::Fail);
}

#[test]
fn any_firing_can_panic() {
    strike_every_event(Fault::Panic);
}

#[test]
fn any_firing_can_cancel() {
    strike_every_event(Fault::Cancel);
}

#[test]
fn any_drop_can_panic() {
    strike_every_event(Fault::PanicInDrop);
}
