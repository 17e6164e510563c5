//! Files: finding them, and writing them as the shell would, but whole or not at all.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use crate::program::{Folder, SCHEDULES};

const WRITE: &str = r#"newop < [to n]  n = 3
    [line] < load_op(std/long/to_str) < [x] < load_op(std/long/range) < [0 n]
    [count] < load_op(std/file/write_lines) < [to line]
    load_op(std/long/print) < [count]"#;

fn writer() -> Folder {
    Folder::new().file("w.ddq", WRITE)
}

#[test]
fn a_descriptor_is_shared_and_not_opened_again() {
    let folder = writer();
    symlink("/dev/stdout", folder.path().join("link")).unwrap();
    for to in ["-", "/dev/stdout", "/proc/self/fd/1", "link", "log"] {
        let line = format!("ddq w.ddq to={to} > log; ddq w.ddq to={to} n=1 >> log; cat log");
        folder.shell(&line).prints("0\n1\n2\n3\n0\n1\n");
    }
    for to in ["/dev/stderr", "/dev/fd/3", "/proc/self/fd/3"] {
        let line = format!("echo old > log; ddq w.ddq to={to} n=1 3>> log 2>&3; cat log");
        folder.shell(&line).prints("1\nold\n0\n");
    }
}

#[test]
fn only_a_closed_standard_output_is_quiet() {
    let folder = writer();
    (folder.shell("mkfifo pipe; head -c 1 pipe > /dev/null & ddq w.ddq to=pipe n=1000000"))
        .says(1, &["cannot write pipe", "w.ddq:3"]);
    (folder.shell("(ddq w.ddq to=- n=1000000; echo $? > status) | head -n 1; cat status"))
        .prints("0\n0\n");
}

#[test]
fn links_and_permissions_stay() {
    let folder = writer()
        .file("old", "a longer text than the new one")
        .file("short", "a");
    let at = |name| folder.path().join(name);
    symlink("later", at("dangling")).unwrap();
    fs::hard_link(at("old"), at("twin")).unwrap();
    fs::hard_link(at("short"), at("short twin")).unwrap();
    for (to, other) in [
        ("dangling", "later"),
        ("old", "twin"),
        ("short", "short twin"),
    ] {
        folder.run(&["w.ddq", &format!("to={to}")]).prints("3\n");
        assert_eq!([folder.read(to), folder.read(other)], ["0\n1\n2\n"; 2]);
    }
    assert!(at("dangling").is_symlink());

    // Only a privileged user can give a file away. For any other, the owner stays the same anyway.
    let _ = chown(at("later"), Some(1234), Some(5678));
    fs::set_permissions(at("later"), Permissions::from_mode(0o640)).unwrap();
    let facts = || {
        fs::metadata(at("later"))
            .map(|it| (it.uid(), it.gid(), it.mode()))
            .unwrap()
    };
    let before = facts();
    folder.run(&["w.ddq", "to=later", "n=1"]).prints("1\n");
    assert_eq!((facts(), &*folder.read("later")), (before, "0\n"));
    folder
        .shell("umask 027; ddq w.ddq to=new; stat -c %a new")
        .prints("3\n640\n");
    assert_eq!(
        folder
            .names()
            .iter()
            .filter(|it| it.starts_with('.'))
            .count(),
        0
    );
}

#[test]
fn a_writable_file_in_a_read_only_folder_is_written() {
    let folder = writer()
        .file("locked/out", "old")
        .file("locked/kept", "old");
    // A privileged user must give up the right to ignore permissions.
    let line = r#"chmod 444 locked/kept; chmod 555 locked
        [ $(id -u) = 0 ] && as="setpriv --bounding-set -dac_override --inh-caps -dac_override"
        $as "$DDQ" w.ddq to=locked/out; $as "$DDQ" w.ddq to=locked/kept; chmod 755 locked"#;
    folder
        .shell(line)
        .says(0, &["cannot write locked/kept: Permission denied"]);
    assert_eq!(
        [folder.read("locked/out"), folder.read("locked/kept")],
        ["0\n1\n2\n", "old"]
    );
}

#[test]
fn a_limit_on_size_leaves_the_old_file() {
    let folder = writer().file("out", "old");
    (folder.shell("ulimit -f 100; ddq w.ddq to=out n=100000")).says(1, &["ulimit -f"]);
    assert_eq!((&*folder.read("out"), folder.names().len()), ("old", 2));
}

#[test]
fn a_failure_points_at_the_script() {
    let outcome = writer().run(&["w.ddq", "to=no/out"]);
    outcome.says(1, &["`std/file/write_lines` failed", "w.ddq:3"]);
    assert!(!outcome.err.contains(".rs"), "{}", outcome.err);
}

#[test]
fn a_large_family_needs_few_descriptors() {
    let text = r#"for i in 0..150 {
        [line(i)] < load_op(std/file/lines) < ["in"]
        [name(i)] < load_op(std/long/to_str) < [i]
        [_] < load_op(std/file/write_lines) < [name(i) line(i)]
    }"#;
    let lines = format!("{}\n", "x".repeat(999)).repeat(70);
    let folder = Folder::new().file("main.ddq", text).file("in", &lines);
    folder.shell("ulimit -n 128; ddq main.ddq").prints("");
    assert!((0..150).all(|i| folder.read(&i.to_string()) == lines));
}

#[test]
fn a_named_pipe_is_read_as_its_lines_come() {
    let text = r#"read = load_op(std/file/lines)  read.once = TRUE
        load_op(std/str/print) < [line] < read < ["pipe"]"#;
    let stdin =
        "read = load_op(std/stdin/lines)  read.once = TRUE  load_op(std/str/print) < [x] < read";
    let folder = Folder::new()
        .file("pipe.ddq", text)
        .file("stdin.ddq", stdin);
    let late = "(sleep 0.1; printf 'a\\nb\\n')";
    folder
        .shell(&format!("mkfifo pipe; {late} > pipe & ddq pipe.ddq"))
        .prints("a\n");
    folder
        .shell(&format!("{late} | ddq stdin.ddq"))
        .prints("a\n");
}

#[test]
fn readers_take_an_encoding() {
    let text = r#"newop < [as]
        load_op(std/str/print) < [line] < load_op(std/file/lines) < ["in" encoding:as]"#;
    let folder = Folder::new()
        .file("main.ddq", text)
        .file("in", b"tea\r\ncaf\xe9");
    folder.run(&["main.ddq", "as=latin1"]).prints("tea\ncafé\n");
    (folder.run(&["main.ddq", "as="])).says(1, &["line 2 of in is not text in UTF-8", "encoding:"]);
    (folder.run(&["main.ddq", "as=runes"])).says(1, &["\"runes\" is not a known encoding"]);
    let misspelt = r#"[_] < load_op(std/file/lines) < ["in" encodin:"gbk"]"#;
    folder.main(misspelt).refused(&["did you mean `encoding`"]);
}

#[test]
fn each_file_that_matches_is_read_and_written() {
    let text = r#"[path] < load_op(std/file/glob) < ["in/**/*.txt"]
        [upper] < load_op(std/str/upper) < [text] < load_op(std/file/read) < [path]
        [name] < load_op(std/str/replace) < [path "/" "-"]
        [out] < load_op(std/file/make_folder) < ["made/here"]
        [to] < load_op(std/str/join) < ["/" out name]
        load_op(std/str/print) < [done] < load_op(std/file/write) < [to upper]"#;
    let files = [
        "b.txt",
        "a/c.txt",
        "a.txt",
        ".hidden.txt",
        ".git/d.txt",
        "e.csv",
    ];
    let folder = (files.iter()).fold(Folder::new().file("main.ddq", text), |folder, name| {
        folder.file(&format!("in/{name}"), format!("\u{feff}{name}\r\nend"))
    });
    for schedule in SCHEDULES {
        (folder.run(&[&["main.ddq"], schedule].concat()))
            .prints("made/here/in-a.txt\nmade/here/in-a-c.txt\nmade/here/in-b.txt\n");
        assert_eq!(folder.read("made/here/in-b.txt"), "B.TXT\nEND");
    }
    let text = r#"[path] < load_op(std/str/split) < ["in in/a.txt in/z in/a.txt/z" ""]
        load_op(std/bool/print) < [found] < load_op(std/file/exists) < [path]"#;
    folder.main(text).prints("true\ntrue\nfalse\nfalse\n");
}

#[test]
fn two_writers_of_one_file_must_be_ordered() {
    let folder = || {
        let folder = Folder::new().file("out", "old");
        symlink("out", folder.path().join("link")).unwrap();
        folder
    };
    let first = r#"[done] < load_op(std/file/write) < [p "a"]"#;
    let computed = r#"[p] < load_op(std/str/lower) < ["OUT"]"#;
    for second in [
        r#"p = "out"  [_] < load_op(std/file/write_lines) < ["./out" "b"]"#,
        r#"p = "out"  load_op(std/file/export) < ["link" m]  [m] < load_op(std/str/2obj) < ["b"]"#,
        &format!(r#"{computed}  [_] < load_op(std/file/write) < [p "b"]"#),
    ] {
        (folder().main(format!("{first}\n{second}"))).refused(&["two operators write the file"]);
    }

    let second =
        r#"p = "out"  w = load_op(std/file/write_lines)  w.after = done  [_] < w < [p "b"]"#;
    let ordered = folder().file("main.ddq", format!("{first}\n{second}"));
    ordered.shell("ddq main.ddq; cat out").prints("b\n");
    let stream = r#"[_] < load_op(std/file/write) < ["-" "a"]"#;
    folder().main([stream; 2].join(" ")).prints("aa");

    // Only the run can tell that these paths are one. The lines wait for both writers to start.
    let text = format!(
        r#"{computed}  [line] < load_op(std/stdin/lines)
        [_] < load_op(std/file/write_lines) < [p line]  [_] < load_op(std/file/write_lines) < ["link" line]"#
    );
    let folder = folder().file("main.ddq", text);
    (folder.shell("mkfifo open; ddq main.ddq <> open")).says(1, &["two writers at once"]);
    assert_eq!(folder.read("out"), "old");
}

#[test]
fn a_pattern_means_what_it_does_to_the_shell() {
    let text = "newop < [p]  load_op(std/str/print) < [path] < load_op(std/file/glob) < [p]";
    let folder = Folder::new()
        .file("g.ddq", text)
        .file("d/a1", "")
        .file("d/e/a2", "")
        .file("d/.a3", "");
    symlink("..", folder.path().join("d/up")).unwrap();
    for (pattern, paths) in [
        ("**/a?", "d/a1 d/e/a2 "),
        ("d/**", "d/a1 d/e d/e/a2 d/up "),
        ("./d/.a[1-3]", "./d/.a3 "),
        ("*/*/", "d/e d/up "),
        ("*/e/a2", "d/e/a2 "),
        ("missing/*", ""),
    ] {
        (folder.run(&["g.ddq", &format!("p={pattern}")])).prints(&paths.replace(' ', "\n"));
    }
    folder
        .run(&["g.ddq", "p=[a"])
        .says(1, &["is not a pattern"]);
    (folder.shell(r#"touch "$(printf 'caf\351')"; ddq g.ddq 'p=c*'"#)).says(1, &["is not UTF-8"]);
}
