use std::fs;
use std::time::{Duration, SystemTime};

use examples::make::build;

use crate::schedules;

/// Each target needs the two before it, so without `memo` the first would be reached 10,946 times.
#[test]
fn each_target_is_built_once_and_again_only_if_what_it_needs_has_changed() {
    for options in schedules() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::write(path("0"), "0").unwrap();
        fs::write(path("1"), "1").unwrap();
        for n in 2..=21 {
            let (a, b) = (n - 1, n - 2);
            let recipe =
                format!("# needs {a} {b}\necho {n} >> log\necho $(($(cat {a}) + $(cat {b})))");
            fs::write(path(&format!("{n}.do")), recipe).unwrap();
        }
        let log = || {
            fs::write(path("log"), "").unwrap();
            build().run_with(path("21"), &options).unwrap();
            fs::read_to_string(path("log")).unwrap()
        };
        assert_eq!(log(), String::from_iter((2..=21).map(|n| format!("{n}\n"))));
        assert_eq!(fs::read_to_string(path("21")).unwrap(), "10946\n");
        assert_eq!(log(), "");
        fs::remove_file(path("20")).unwrap();
        let soon = SystemTime::now() + Duration::from_secs(60);
        let recipe = fs::File::options().write(true).open(path("21.do"));
        recipe.unwrap().set_modified(soon).unwrap();
        assert_eq!(log(), "20\n21\n");
    }
}

#[test]
fn a_cycle_a_missing_source_and_a_failing_recipe_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    let recipes = [
        ("a", "# needs b"),
        ("b", "# needs a"),
        ("c", "# needs gone"),
        ("d", "echo half; false"),
    ];
    for (name, recipe) in recipes {
        fs::write(folder.path().join(format!("{name}.do")), recipe).unwrap();
    }
    for (name, words) in [
        ("a", "form a cycle"),
        ("c", "gone: "),
        ("d", "d.do: exit status: 1"),
    ] {
        let error = build().run(folder.path().join(name)).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), recipes.len());
}
