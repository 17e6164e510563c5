//! Checks many random graphs against the reference interpreter: `soak [COUNT [FIRST_SEED]]`.

use std::sync::Arc;
use std::time::Instant;

use ddq_core::raw::Shake;
use ddq_trials::{Case, End, Setting, build};

fn main() -> Result<(), std::num::ParseIntError> {
    let mut arguments = std::env::args()
        .skip(1)
        .map(|argument| argument.parse::<u64>());
    let count = arguments.next().transpose()?.unwrap_or(100_000);
    let first = arguments.next().transpose()?.unwrap_or(0);
    let (start, shake) = (Instant::now(), Arc::new(Shake::default()));
    let (mut runs, mut once, mut deadlocks, mut failures) = (0, 0, 0, 0);
    for seed in first..first + count {
        let fires_once = seed % 4 == 3;
        let case = match fires_once {
            true => Case::fire_once(seed),
            false => Case::new(seed, 100),
        };
        once += u64::from(fires_once);
        let graph = build(&case.spec);
        for (turn, threads) in [1, 2, 8, 64].into_iter().enumerate() {
            // Each graph meets every thread count, and every kind of setting.
            case.check(
                &graph,
                &Setting::all(threads, &shake)[(seed as usize + turn) % 3],
            );
            runs += 1;
        }
        deadlocks += u64::from(case.end == End::Deadlock);
        failures += u64::from(case.end == End::Failed);
    }
    println!(
        "{count} graphs ({once} fire once; {deadlocks} deadlock and {failures} fail, as they should), {runs} runs, no wrong result, in {:.0?}",
        start.elapsed()
    );
    println!("{shake:?}");
    Ok(())
}
