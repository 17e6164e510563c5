//! Running other programs.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use crate::program::{Folder, Outcome, command, outcome, script, send, wait};

fn run(inputs: &str) -> Outcome {
    script(format!(
        "load_op(std/str/print) < [y] < load_op(std/process/run) < [{inputs}]"
    ))
}

#[test]
fn arguments_arrive_as_they_are() {
    run(r#""printf" "[%s]\r\n" "a b" "" "$HOME; * `x`""#).prints("[a b]\n[]\n[$HOME; * `x`]\n");
    run(r#""true""#).prints("\n");
}

#[test]
fn a_status_can_be_read() {
    for (code, given) in [
        ("echo hi; exit 3", "hi 3\n"),
        (r"printf 'caf\\351'; exit 2", "caf\u{fffd} 2\n"),
        ("echo hi; kill -9 $$", "hi 137\n"),
    ] {
        script(format!(
            r#"[out status] < load_op(std/process/status) < ["sh" "-c" "{code}"]
            [code] < load_op(std/int/to_str) < [status]
            load_op(std/str/print) < [y] < load_op(std/str/join) < [" " out code]"#
        ))
        .prints(given);
    }
    run(r#""printf" "caf\\351" encoding:"latin1""#).prints("café\n");
}

#[test]
fn failures_name_the_program() {
    run(r#""no-such-program""#).says(1, &[r#"cannot run "no-such-program""#]);
    run(r#""ls -l""#).says(1, &["each argument"]);
    run(r#""sh" "-c" "echo why >&2; exit 3""#).says(1, &["why\n", r#""sh""#, "exit status: 3"]);
    run(r#""printf" "a\n\377""#).says(1, &[r#"line 2 of the output of "printf""#]);
}

/// Standard error ends only when the program and its own child have both gone.
#[test]
fn a_program_is_stopped_with_the_run() {
    for (first, signal, last_words) in [
        ("", libc::SIGINT, ""),
        ("exec >&-;", libc::SIGTERM, ""),
        ("trap 'echo tidied >&2' TERM;", libc::SIGINT, "tidied\n"),
        ("trap '' TERM;", libc::SIGINT, ""),
    ] {
        let text = format!(
            r#"[_] < load_op(std/process/run) < ["sh" "-c" "{first} (echo started; sleep 60; echo survived) >&2 & wait"]"#
        );
        let folder = Folder::new().file("main.ddq", text);
        let mut child = (command(&folder.path())
            .arg("main.ddq")
            .stderr(Stdio::piped()))
        .spawn()
        .unwrap();
        let (mut err, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        err.read_line(&mut said).unwrap();
        send(signal, &child);
        assert_eq!(wait(&mut child).signal(), Some(signal));
        err.read_to_string(&mut said).unwrap();
        assert_eq!(said, format!("started\n{last_words}"));
    }
}

fn running(code: &str) -> Folder {
    let text = r#"load_op(std/str/print) < [y] < load_op(std/process/run) < ["./program"]"#;
    let folder = Folder::new().file("main.ddq", text).file("text", code);
    // A copy that this process has never had open for writing cannot be found busy.
    folder.shell("cp text program; chmod +x program").prints("");
    folder
}

#[test]
fn what_holds_the_output_open_ends_with_the_program() {
    (running("(sleep 60; echo survived >&2) & echo started").shell("ddq main.ddq 2>&1 | cat"))
        .prints("started\n");
    (running("(sleep 0.4; echo survived >&2) > /dev/null & echo started")
        .shell("ddq main.ddq 2>&1 > /dev/null | cat"))
    .prints("survived\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_asks_for_the_terminal_fails() {
    (running("read answer < /dev/tty").shell(r#"script -qec '"$DDQ" main.ddq' /dev/null >&2"#))
        .says(1, &["asked for the terminal"]);
}

#[test]
fn an_ignored_sigchld_loses_no_status() {
    let folder = running("echo fine");
    let mut command = command(&folder.path());
    // SAFETY: `signal` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            Ok(())
        })
    };
    outcome(command.arg("main.ddq")).prints("fine\n");
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_launcher_is_noticed_and_not_passed_on() {
    let folder = running("echo $PMI_RANK$PMIX_X$OMPI_X.");
    folder.shell("OMPI_X=1 ddq main.ddq").prints("1.\n");
    folder
        .shell("PMI_RANK=0 PMIX_X=1 OMPI_X=1 ddq main.ddq")
        .prints(".\n");
    folder
        .shell("SLURM_PROCID=0 SLURM_NTASKS=4 ddq main.ddq")
        .prints(".\n");
    for rank in ["SLURM_PROCID=1", "PMIX_RANK=1"] {
        (folder.shell(&format!("{rank} ddq main.ddq")))
            .says(0, &["each rank runs the whole script"]);
    }
}
