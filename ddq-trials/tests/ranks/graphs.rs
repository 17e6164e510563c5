//! The rules of one process hold wherever the operators are.

use std::path::{Path, PathBuf};

use ddq_core::{ErrorKind, Options};
use ddq_script::{Loader, Ranks};
use ddq_trials::{Case, End, Fault, Setting};

use crate::launch::{FOUR, TWO, TWO_OVER_TCP, on_ranks, printed};

fn cases(kind: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ddq-script/tests/cases");
    let entries = folder.join(kind).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "ddq"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn scripts_that_run(ranks: &mut Ranks) {
    let mut messages = 0;
    for path in cases("run") {
        let script = Loader::new().load(&path).unwrap();
        let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
        for seed in 0..6 {
            ranks.scatter((seed > 0).then_some(seed));
            let options = Options::new()
                .threads(1 + seed as usize % 2)
                .optimize(seed % 3 != 1);
            let text = printed(|| ranks.run(&script, &options).unwrap());
            let expected = if ranks.rank() == 0 { &*expected } else { "" };
            assert_eq!(text, expected, "{} with seed {seed}", path.display());
            messages += ranks.traffic().messages;
        }
    }
    assert!(
        ranks.rank() != 0 || messages > 5000,
        "only {messages} messages"
    );
}

/// The report is that of one process, but for the rank of a failure.
fn scripts_that_fail(ranks: &mut Ranks) {
    let options = Options::new().threads(1).optimize(false);
    for path in cases("fail") {
        let script = Loader::new().load(&path).unwrap();
        printed(|| {
            let alone = script.run(&options).unwrap_err();
            assert_ne!(alone.kind(), ErrorKind::Load);
            for seed in 1..6 {
                ranks.scatter(Some(seed));
                let error = ranks.run(&script, &options).unwrap_err();
                let text = (1..ranks.count()).fold(error.to_string(), |text, rank| {
                    text.replace(&format!(" (on rank {rank})"), "")
                });
                assert_eq!((error.kind(), text), (alone.kind(), alone.to_string()));
            }
        });
    }
}

#[test]
fn the_cases_give_what_one_process_gives() {
    on_ranks(&[TWO, FOUR, TWO_OVER_TCP], |ranks| {
        scripts_that_run(ranks);
        scripts_that_fail(ranks);
    });
}

/// `DDQ_SEEDS` asks for more.
#[test]
fn random_graphs_agree_with_the_reference() {
    on_ranks(&[TWO, FOUR, TWO_OVER_TCP], |ranks| {
        let seeds = std::env::var("DDQ_SEEDS").map_or(120, |text| text.parse().unwrap());
        let mut ends = Vec::new();
        // Few graphs fail, so one is looked for.
        let is_risky = |&seed: &u64| {
            ddq_trials::Spec::random(seed, 30)
                .source()
                .contains("risky")
        };
        let failing = (seeds..)
            .filter(is_risky)
            .find(|&seed| Case::new(seed, 30).end == End::Failed);
        for seed in (0..seeds).chain(failing) {
            let case = Case::new(seed, 30);
            let setting = Setting {
                threads: 1 + seed as usize % 3 / 2,
                optimize: seed % 2 == 0,
                shake: None,
            };
            case.check_on(ranks, &setting);
            ends.push(case.end);
        }
        for end in [End::Deadlock, End::Failed, End::Finished(None)] {
            assert!(ends.contains(&end), "no graph ends with {end:?}");
        }
    });
}

#[test]
fn a_fault_on_any_rank_ends_the_run_and_all_is_dropped_once() {
    on_ranks(&[TWO], |ranks| {
        for fault in [Fault::Fail, Fault::Panic, Fault::PanicInDrop] {
            let mut strikes = 0;
            for seed in 0..24 {
                let case = Case::new(seed, 12);
                let events = [0, 1, 3, 7, 15].into_iter();
                strikes += events
                    .take_while(|&nth| case.survives_on(ranks, seed as usize % 2, fault, nth))
                    .count();
            }
            assert!(strikes > 20, "only {strikes} of {fault:?} struck");
        }
    });
}
