//! The scripts of the original C program, unmodified. `DDQ_ORIGINAL` names a checkout of it.

use std::path::{Path, PathBuf};

use ddq_syntax::{Found, Input, Resolver, Wanted};

use crate::program::{SCHEDULES, command, outcome, outside};

/// The lines that a script prints under each schedule. Two printers may interleave, so they are sorted.
fn sorted_lines(original: &Path, name: &str) -> impl Iterator<Item = Vec<String>> {
    SCHEDULES.into_iter().map(move |schedule| {
        let outcome = outcome(
            command(&original.join("tests/script"))
                .arg(name)
                .args(schedule),
        );
        assert_eq!(
            outcome.status,
            Some(0),
            "{name} {schedule:?}: {}",
            outcome.err
        );
        let mut lines: Vec<String> = outcome.out.lines().map(str::to_owned).collect();
        lines.sort_by(|a, b| a.parse::<f64>().unwrap().total_cmp(&b.parse().unwrap()));
        lines
    })
}

#[test]
#[ignore = "needs DDQ_ORIGINAL"]
fn arithmetic() {
    let original = outside("DDQ_ORIGINAL");
    sorted_lines(&original, "test_int.ddq").for_each(|lines| assert_eq!(lines, ["8"]));
    sorted_lines(&original, "test_real.ddq")
        .for_each(|lines| assert_eq!(lines, ["0.59999999999999998", "1.8221188003905089"]));
}

#[test]
#[ignore = "needs DDQ_ORIGINAL"]
fn fibonacci() {
    let original = outside("DDQ_ORIGINAL");
    let numbers =
        std::iter::successors(Some((1, 1)), |&(a, b)| Some((b, a + b))).map(|pair| pair.0);
    let expected: Vec<String> = numbers
        .take_while(|&number| number <= 6765)
        .map(|number| number.to_string())
        .collect();
    for name in [
        "fib_dup_call.ddq",
        "fib_dup_wrap.ddq",
        "fib_dup_wrap_call.ddq",
    ] {
        sorted_lines(&original, name).for_each(|lines| assert_eq!(lines, expected, "{name}"));
    }
}

fn scripts_under(directory: &Path) -> Vec<PathBuf> {
    let paths = directory
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| {
        if path.is_dir() {
            scripts_under(&path)
        } else {
            vec![path]
        }
    });
    found
        .filter(|path| path.extension().is_some_and(|extension| extension == "ddq"))
        .collect()
}

/// Finds files where the original's build would install them.
struct Installed(PathBuf);

impl Resolver for Installed {
    fn find(&mut self, wanted: Wanted, path: &str, from: Option<&Path>) -> Found {
        let rest = path.strip_prefix("std/").unwrap_or(path);
        let standard = if wanted == Wanted::Type {
            format!("std/std_types/{rest}/{rest}")
        } else {
            format!("std/std_types/{rest}")
        };
        let places = [
            from.unwrap().with_file_name(path),
            self.0.join(path),
            self.0.join(standard),
            self.0.join(format!("std/std_ops/ops/{rest}")),
        ];
        places
            .into_iter()
            .map(|place| place.with_extension("ddq"))
            .find(|file| file.is_file())
            .map_or(Found::External, Found::File)
    }
}

#[test]
#[ignore = "needs DDQ_ORIGINAL"]
fn every_file_parses_and_unifies() {
    let original = outside("DDQ_ORIGINAL");
    let scripts: Vec<_> = ["tests", "operators"]
        .iter()
        .flat_map(|folder| scripts_under(&original.join(folder)))
        .collect();
    assert!(scripts.len() > 50);
    // `wrap.ddq` takes an operator, so it can only be included, as `fib_dup_wrap.ddq` does.
    for path in scripts.iter().filter(|path| !path.ends_with("wrap.ddq")) {
        let input = Input::Script {
            path,
            bytes: &std::fs::read(path).unwrap(),
            arguments: &[],
        };
        let loaded = ddq_syntax::load(input, &mut Installed(original.join("operators")));
        assert!(
            loaded.diagnostics.is_empty(),
            "{}: {:?}",
            path.display(),
            loaded.diagnostics
        );
    }
}
