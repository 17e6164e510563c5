use std::fs;
use std::sync::Mutex;

use examples::search::search;
use regex::bytes::Regex;

use crate::schedules;

#[test]
fn matches_come_in_the_order_of_files_and_lines() {
    let (folder, mut expected) = (tempfile::tempdir().unwrap(), Vec::new());
    fs::create_dir(folder.path().join("inner")).unwrap();
    for index in 0..40 {
        let path = folder.path().join(format!("inner/{index:02}"));
        // Earlier files are longer, so they finish later.
        let misses = 200 * (40 - index);
        fs::write(
            &path,
            [&b"no\n".repeat(misses)[..], b"\xff hit\r\nhit"].concat(),
        )
        .unwrap();
        for (number, line) in [(1, &b"\xff hit\n"[..]), (2, b"hit\n")] {
            expected.extend(format!("{}:{}:", path.display(), misses + number).bytes());
            expected.extend(line);
        }
    }
    let regex = Regex::new("hit$").unwrap();
    for options in schedules() {
        let printed = Mutex::new(Vec::new());
        let print = |found: &[u8]| std::io::Write::write_all(&mut *printed.lock().unwrap(), found);
        search(folder.path(), &regex, print, &options).unwrap();
        assert!(
            printed.into_inner().unwrap() == expected,
            "with {options:?}"
        );

        let missing = folder.path().join("missing");
        let error = search(&missing, &regex, |_| Ok(()), &options).unwrap_err();
        assert!(error.to_string().contains("missing"), "{error}");
    }
}
