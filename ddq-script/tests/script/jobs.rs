//! Jobs, and resuming them.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::program::{Folder, command, repository, wait};

/// A script of one job, which runs `sh job.sh` and counts its runs in `ran`.
fn job(ports: &str, code: &str) -> Folder {
    let text = format!(
        r#"newop < [word]  word = "a"
        load_op(std/int/print) < [status] < load_op(std/process/job) < ["sh" "job.sh" word {ports}]"#
    );
    (Folder::new().file("main.ddq", text)).file("job.sh", format!("printf x >> ran; {code}"))
}

/// Runs it, and gives how often it has run in all.
fn runs(folder: &Folder, word: &str) -> usize {
    folder
        .run(&["main.ddq", &format!("word={word}")])
        .prints("0\n");
    folder.read("ran").len()
}

fn date(folder: &Folder, name: &str, time: SystemTime) {
    let file = std::fs::File::open(folder.path().join(name)).unwrap();
    file.set_modified(time).unwrap();
}

#[test]
fn a_job_is_skipped_only_while_its_work_stands() {
    let folder = job(
        r#"creates:"out/a\nout/b" needs:"in""#,
        "echo $1 | tee out/a > out/b",
    )
    .file("in", "")
    .file("out/a", "made by hand")
    .file("out/b", "made by hand");
    assert_eq!([runs(&folder, "a"), runs(&folder, "a")], [1, 1]);
    assert_eq!([runs(&folder, "b"), runs(&folder, "a")], [2, 3]);
    std::fs::remove_file(folder.path().join("out/b")).unwrap();
    assert_eq!(runs(&folder, "a"), 4);
    date(
        &folder,
        "out/a",
        SystemTime::now() - Duration::from_secs(3600),
    );
    assert_eq!([runs(&folder, "a"), runs(&folder, "a")], [5, 5]);
    assert_eq!(
        folder.read("out/.ddq-jobs/a"),
        "ddq job 1\0\0\0\0\0sh\0job.sh\0a\0"
    );

    let folder = job("", "");
    assert_eq!([runs(&folder, "a"), runs(&folder, "a")], [1, 2]);
}

#[test]
fn a_job_that_failed_runs_again_and_leaves_the_old_output() {
    let code = "echo new; echo why >&2; exit 3";
    let folder = job(r#"stdout:"out" stderr:"logs/err""#, code).file("out", "old");
    for _ in 0..2 {
        folder
            .run(&["main.ddq"])
            .says(1, &["exit status: 3", "main.ddq:2"]);
    }
    assert_eq!(
        ["ran", "out", "logs/err"].map(|it| folder.read(it)),
        ["xx", "old", "why\n"]
    );

    let folder = job(r#"stdout:"log" stderr:"log" accept:"1 3""#, code);
    (0..2).for_each(|_| folder.run(&["main.ddq"]).prints("3\n"));
    assert_eq!(
        ["ran", "log"].map(|it| folder.read(it)),
        ["xx", "new\nwhy\n"]
    );

    (job(r#"creates:"out""#, "").run(&["main.ddq"])).says(1, &["did not create out"]);
    (job(r#"needs:"in""#, "").run(&["main.ddq"])).says(1, &["in, which it needs"]);
}

#[test]
fn a_job_gets_its_folder_input_and_variables() {
    let ports = r#"folder:"work" stdin:"in" stdout:"new/out" env:"A=1\nB=x=y""#;
    let folder = job(ports, "")
        .file("work/in", "input\n")
        .file("work/job.sh", "cat; echo $A $B");
    folder.run(&["main.ddq"]).prints("0\n");
    assert_eq!(folder.read("work/new/out"), "input\n1 x=y\n");
}

/// Standard error ends only when the job and its own child have gone.
#[test]
#[cfg(target_os = "linux")]
fn a_job_that_is_cut_off_by_sigkill_dies_too_and_runs_again() {
    let code = "echo half > out; [ -e slow ] || exit 0; (sleep 0.1; echo started; sleep 60; echo survived) >&2";
    let folder = job(r#"creates:"out""#, code);
    assert_eq!(runs(&folder, "a"), 1);
    folder.shell("rm out; touch slow").prints("");
    let mut child = (command(&folder.path())
        .arg("main.ddq")
        .stderr(Stdio::piped()))
    .spawn()
    .unwrap();
    let (mut err, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    err.read_line(&mut said).unwrap();
    child.kill().unwrap();
    wait(&mut child);
    err.read_to_string(&mut said).unwrap();
    assert_eq!(said, "started\n");
    folder.shell("rm slow").prints("");
    assert_eq!([runs(&folder, "a"), runs(&folder, "a")], [3, 3]);
}

#[test]
fn the_example_sums_up_and_resumes() {
    let copy = |folder: Folder, name| {
        folder.file(
            name,
            std::fs::read(repository().join("examples/sweep").join(name)).unwrap(),
        )
    };
    let folder = ["sweep.ddq", "model.sh", "plan.csv"]
        .into_iter()
        .fold(Folder::new(), copy);
    let identities = || {
        folder.run(&["sweep.ddq"]).prints("");
        let summary = "name,status,result\nslow,0,69.66\nsteady,0,14.21\nflat,3,\n\
            \"fast, early\",0,7.27\nshrinking,3,\nboom,0,1.71\n";
        assert_eq!(folder.read("summary.csv"), summary);
        ["out/slow.txt", "out/flat.txt"].map(|it| folder.path().join(it).metadata().unwrap().ino())
    };
    let (first, second) = (identities(), identities());
    assert!(
        first[0] == second[0] && first[1] != second[1],
        "only a job that failed runs again"
    );
}
