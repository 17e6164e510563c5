use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ddq_core::raw::Shake;
use ddq_trials::{Case, End, Setting, Spec, build};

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

/// The cases whose graphs are small and have this operator.
fn small_cases_with(operator: &str) -> impl Iterator<Item = Case> {
    let is_wanted = move |&seed: &u64| {
        let spec = Spec::random(seed, 100);
        spec.nodes.len() <= 16 && spec.source().contains(operator)
    };
    (0..20_000).filter(is_wanted).map(|it| Case::new(it, 100))
}

#[test]
fn built_graphs_agree_with_the_reference() {
    let shake = Arc::new(Shake::default());
    check_all((0..64).map(|seed| Case::new(seed, 100)), &shake);
    for path in [
        &shake.interpreted,
        &shake.batches,
        &shake.pipelines,
        &shake.rests,
        &shake.overlaps,
    ] {
        assert!(
            path.load(Relaxed) > 100,
            "a path is hardly taken: {shake:?}"
        );
    }
}

#[test]
fn graphs_without_a_result_end_as_the_reference_does() {
    for (end, operator) in [
        (End::Deadlock, "join"),
        (End::Failed, "risky"),
        (End::Finished(None), "filter"),
    ] {
        let cases = small_cases_with(operator).filter(|case| case.end == end);
        assert_eq!(check_all(cases.take(4), &Arc::default()), [end; 4]);
    }
}

/// Only the operators of a counting loop can be fired on a guess.
#[test]
fn guesses_agree_with_the_reference() {
    let shake = Arc::new(Shake::default());
    let [_, _, shaken] = Setting::all(8, &shake);
    let is_covered = small_cases_with("below").any(|case| {
        case.check(&build(&case.spec), &shaken);
        shake.adopted.load(Relaxed) > 100
    });
    assert!(is_covered, "guesses are hardly adopted: {shake:?}");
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
