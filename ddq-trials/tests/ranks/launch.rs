//! Starts jobs, whose traffic stays in shared memory or on the loopback interface.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use ddq_core::Options;
use ddq_script::{Loader, Ranks, Script};

/// Set in a test program that is a rank.
const IS_RANK: &str = "DDQ_TEST_RANK";

/// How many ranks, and Open MPI's transport between them.
pub type Job = (usize, &'static str);
pub const TWO: Job = (2, "vader");
pub const FOUR: Job = (4, "vader");
pub const TWO_OVER_TCP: Job = (2, "tcp");

pub struct Ended {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn scripts() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ranks/scripts")
}

/// Runs `mpirun` with what `programs` adds. A job that hangs is ended, and fails the test.
pub fn mpirun(transport: &str, programs: impl FnOnce(&mut Command) -> &mut Command) -> Ended {
    // Open MPI's launchers race to make one directory if they start together.
    static TURN: Mutex<()> = Mutex::new(());
    let mut command = Command::new("mpirun");
    command
        .args(["--allow-run-as-root", "--oversubscribe", "--timeout", "200"])
        .args(["--mca", "pml", "ob1", "--mca", "osc", "sm", "--mca", "btl"])
        .arg(format!("self,{transport}"))
        .args(["--mca", "btl_tcp_if_include", "lo"])
        .args(["--mca", "oob_tcp_if_include", "lo"])
        .args(["--mca", "odls_base_sigkill_timeout", "0"])
        .args(["--bind-to", "none"]);
    let turn = TURN.lock();
    let output = programs(&mut command)
        .output()
        .expect("mpirun is installed");
    drop(turn);
    let [out, err] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(
        !err.contains("time limit for job execution"),
        "it hung:\n{out}{err}"
    );
    Ended {
        status: output.status.code(),
        out,
        err,
    }
}

/// Starts this test again as each of `jobs`, and there calls `body` on every rank.
pub fn on_ranks(jobs: &[Job], body: impl FnOnce(&mut Ranks)) {
    const PASSED: &str = "this rank has passed";
    if std::env::var_os(IS_RANK).is_some() {
        let mut ranks = Ranks::join().unwrap();
        body(&mut ranks);
        return eprintln!("{PASSED}");
    }
    let thread = std::thread::current();
    for &(count, transport) in jobs {
        let Ended { status, out, err } = mpirun(transport, |command| {
            command.env(IS_RANK, "1").args(["-n", &count.to_string()]);
            command.arg(std::env::current_exe().unwrap());
            // With more threads, the harness would print a note on a slow test into its output.
            command.args(["--test-threads", "1"]);
            command.args([
                "--exact",
                thread.name().unwrap(),
                "--nocapture",
                "--include-ignored",
            ])
        });
        let passed = (status, err.matches(PASSED).count());
        assert_eq!(
            passed,
            (Some(0), count),
            "{count} ranks, {transport}:\n{out}{err}"
        );
    }
}

/// Loads a script beside those in `scripts/`.
pub fn load(text: &str) -> Script {
    let script = Loader::new()
        .load_text(scripts().join("test.ddq"), text)
        .unwrap();
    assert_eq!(script.warnings(), [""; 0]);
    script
}

pub fn one_thread() -> Options {
    Options::new().threads(1)
}

/// What `work` writes to standard output in this process.
pub fn printed(work: impl FnOnce()) -> String {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let file = tempfile::NamedTempFile::new().unwrap();
    std::io::stdout().flush().unwrap();
    // SAFETY: these only duplicate descriptors that are open.
    let saved = unsafe {
        let saved = libc::dup(1);
        libc::dup2(file.as_raw_fd(), 1);
        saved
    };
    work();
    std::io::stdout().flush().unwrap();
    // SAFETY: as above, and `saved` is ours.
    unsafe {
        libc::dup2(saved, 1);
        libc::close(saved);
    }
    std::fs::read_to_string(file.path()).unwrap()
}
