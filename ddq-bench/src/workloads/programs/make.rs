//! Builds 60 targets in layers that share what they need, beside rayon.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;
use std::{fs, io};

use ddq_core::Options;
use examples::make::{build, make, needs};

use super::{ENGINE, checksum, contest, pool, timed};
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};

/// A target's users, how many files it needs, and the times of those that are built.
type Targets = HashMap<PathBuf, (Vec<PathBuf>, usize, Mutex<Vec<SystemTime>>)>;

/// A task that waited for a shared target could deadlock a pool that steals work. So this finds
/// the whole graph first, and the last of a target's needs to be built starts it.
fn with_rayon(goal: &Path) -> io::Result<()> {
    fn start<'a>(scope: &rayon::Scope<'a>, targets: &'a Targets, target: &'a Path) {
        scope.spawn(move |scope| {
            let (users, _, times) = &targets[target];
            let time = make(target, &times.lock().unwrap()).unwrap();
            for user in users {
                let (_, count, times) = &targets[user];
                let mut times = times.lock().unwrap();
                times.push(time);
                if times.len() == *count {
                    start(scope, targets, user);
                }
            }
        });
    }
    let (mut targets, mut pending) = (Targets::new(), vec![goal.to_owned()]);
    while let Some(target) = pending.pop() {
        let needed = needs(&target)?;
        targets.entry(target.clone()).or_default().1 = needed.len();
        for needed in needed {
            pending.extend((!targets.contains_key(&needed)).then(|| needed.clone()));
            targets.entry(needed).or_default().0.push(target.clone());
        }
    }
    let sources = targets.iter().filter(|(_, (_, count, _))| *count == 0);
    rayon::scope(|scope| sources.for_each(|(target, _)| start(scope, &targets, target)));
    Ok(())
}

fn project() -> tempfile::TempDir {
    const WIDTH: usize = 10;
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, needed: &mut dyn Iterator<Item = usize>| {
        let needed = String::from_iter(needed.map(|it| format!(" {it}")));
        let recipe = format!("# needs{needed}\nsleep 0.005; echo {name} | cat - {needed} | cksum");
        fs::write(folder.path().join(format!("{name}.do")), recipe).unwrap();
    };
    for target in 0..6 * WIDTH {
        let below = (target / WIDTH).checked_sub(1);
        let three = |layer| (0..3).map(move |step| layer * WIDTH + (target + 3 * step) % WIDTH);
        write(&target.to_string(), &mut below.into_iter().flat_map(three));
    }
    write("all", &mut (5 * WIDTH..6 * WIDTH));
    folder
}

pub fn run(bench: &mut Bench, workload: &str) {
    contest(bench, workload, &["rayon", ENGINE], 3, |engine, threads| {
        let (folder, pool) = (project(), pool(threads));
        let (goal, options) = (folder.path().join("all"), Options::new().threads(threads));
        let (time, ()) = timed(|| match engine {
            "rayon" => pool.install(|| with_rayon(&goal)).unwrap(),
            _ => drop(build().run_with(goal.clone(), &options).unwrap()),
        });
        (time, checksum(fs::read(goal).unwrap()))
    });
    for threads in THREADS {
        let [ours, theirs] = [ENGINE, "rayon"].map(|engine| bench.ns(workload, engine, threads));
        let what = format!("{ENGINE} / rayon, threads: {threads}");
        bench.goal(workload, what, ratio(ours, theirs), Goal::AtMost(1.1));
    }
}
