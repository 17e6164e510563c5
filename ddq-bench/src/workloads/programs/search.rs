//! Searches 2,000 files of uneven sizes for a regular expression, beside rayon.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use ddq_core::Options;
use examples::gzip::sample;
use examples::search::{files, matches, search};
use rayon::prelude::*;
use regex::bytes::Regex;

use super::{ENGINE, checksum, contest, pool, timed};
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};

/// Rayon has no ordered `for_each`, so it gathers all matches and then prints them.
fn with_rayon(
    folder: &Path,
    regex: &Regex,
    print: impl Fn(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let paths: Vec<_> = files(folder).collect::<io::Result<_>>()?;
    let found = paths.par_iter().map(|path| matches(regex, path));
    let found: Vec<_> = found.collect::<io::Result<_>>()?;
    found.iter().try_for_each(|found| print(found))
}

pub fn run(bench: &mut Bench, workload: &str) {
    let (folder, text) = (tempfile::tempdir().unwrap(), sample(1 << 20));
    for index in 0..2000_usize {
        let inner = folder.path().join((index % 40).to_string());
        fs::create_dir_all(&inner).unwrap();
        let size = 512 << (index * 7 % 9);
        fs::write(inner.join(index.to_string()), &text[index * 400..][..size]).unwrap();
    }
    let regex = Regex::new(r"\b[a-e]\w{6,}[st]\b").unwrap();
    contest(bench, workload, &["rayon", ENGINE], 5, |engine, threads| {
        let (printed, pool) = (Mutex::new(Vec::new()), pool(threads));
        let print = |found: &[u8]| printed.lock().unwrap().write_all(found);
        let (time, ()) = timed(|| match engine {
            "rayon" => (pool.install(|| with_rayon(folder.path(), &regex, print))).unwrap(),
            _ => search(
                folder.path(),
                &regex,
                print,
                &Options::new().threads(threads),
            )
            .unwrap(),
        });
        let printed = printed.into_inner().unwrap();
        assert!(!printed.is_empty(), "nothing matches");
        // The folder has another name in each round.
        let printed =
            String::from_utf8_lossy(&printed).replace(&*folder.path().to_string_lossy(), "");
        (time, checksum([printed]))
    });
    for threads in THREADS {
        let [ours, theirs] = [ENGINE, "rayon"].map(|engine| bench.ns(workload, engine, threads));
        let what = format!("{ENGINE} / rayon, threads: {threads}");
        bench.goal(workload, what, ratio(ours, theirs), Goal::AtMost(1.1));
    }
}
