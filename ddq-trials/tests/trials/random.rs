use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ddq_core::raw::Shake;
use ddq_trials::{Case, End, Setting, build};

/// Checks each case under every setting, and gives their ends.
fn check_all(cases: impl Iterator<Item = Case>, shake: &Arc<Shake>) -> Vec<End> {
    let mut ends = Vec::new();
    for case in cases {
        let graph = build(&case.spec);
        for setting in [1, 2, 8]
            .iter()
            .flat_map(|&threads| Setting::all(threads, shake))
        {
            case.check(&graph, &setting);
        }
        ends.push(case.end);
    }
    ends
}

#[test]
fn built_graphs_agree_with_the_reference() {
    let shake = Arc::new(Shake::default());
    let ends = check_all((0..150).map(|seed| Case::new(seed, 100)), &shake);
    for end in [End::Deadlock, End::Failed, End::Finished(None)] {
        assert!(ends.contains(&end), "no graph ends with {end:?}");
    }
    for path in [
        &shake.interpreted,
        &shake.batches,
        &shake.pipelines,
        &shake.rests,
        &shake.overlaps,
        &shake.guesses,
        &shake.adopted,
    ] {
        assert!(
            path.load(Relaxed) > 100,
            "a path is hardly taken: {shake:?}"
        );
    }
}

#[test]
fn fire_once_graphs_agree_with_the_reference() {
    const GRAPHS: u64 = 200;
    let shake = Arc::new(Shake::default());
    let ends = check_all((0..GRAPHS).map(Case::fire_once), &shake);
    assert!(ends.contains(&End::Finished(None)), "no result starves");
    assert_eq!(
        shake.lists.load(Relaxed),
        3 * GRAPHS,
        "each runs as a list of steps"
    );
    assert!(
        shake.shared.load(Relaxed) > GRAPHS,
        "frames are hardly shared: {shake:?}"
    );
}
