//! Runs the `ddq-script` program.

use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Every schedule that a script is tried under.
pub const SCHEDULES: [&[&str]; 6] = [
    &["--threads", "1"],
    &["--threads", "2"],
    &["--threads", "8"],
    &["--threads", "1", "--no-opt"],
    &["--threads", "2", "--no-opt"],
    &["--threads", "8", "--no-opt"],
];

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    /// It finished, with this output and no warning.
    #[track_caller]
    pub fn prints(&self, out: &str) {
        assert_eq!((self.status, &*self.out, &*self.err), (Some(0), out, ""));
    }

    /// It ended with this status, and said all of these.
    #[track_caller]
    pub fn says(&self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.err);
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in:\n{}", self.err);
        }
    }

    /// It was refused before anything fired.
    #[track_caller]
    pub fn refused(&self, parts: &[&str]) {
        self.says(2, parts);
        assert_eq!(self.out, "");
    }
}

/// The variable's value now, so that a prebuilt test can run elsewhere, or else when it was built.
macro_rules! path_from_cargo {
    ($name:literal) => {
        std::env::var_os($name).map_or(PathBuf::from(env!($name)), PathBuf::from)
    };
}

pub fn repository() -> &'static Path {
    static CRATE: LazyLock<PathBuf> = LazyLock::new(|| path_from_cargo!("CARGO_MANIFEST_DIR"));
    CRATE.parent().unwrap()
}

pub fn command(directory: &Path) -> Command {
    let mut command = Command::new(path_from_cargo!("CARGO_BIN_EXE_ddq-script"));
    command
        .current_dir(directory)
        .env_remove("DDQ_PATH")
        .env_remove("DDQ_THREADS");
    // A shell starts background jobs with Ctrl-C ignored, and the program would respect that.
    // SAFETY: `signal` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    };
    command
}

/// Waits for the end, and fails if it hangs.
pub fn wait(child: &mut Child) -> ExitStatus {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(120) {
        match child.try_wait().unwrap() {
            Some(status) => return status,
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    child.kill().unwrap();
    panic!("the program hangs");
}

pub fn outcome(command: &mut Command) -> Outcome {
    let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command
        .stdout(files[0].try_clone().unwrap())
        .stderr(files[1].try_clone().unwrap());
    let status = wait(&mut command.spawn().unwrap()).code();
    let [out, err] = files.map(|mut file| {
        let mut text = String::new();
        file.rewind().unwrap();
        file.read_to_string(&mut text).unwrap();
        text
    });
    Outcome { status, out, err }
}

/// A temporary working directory.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        outcome(command(&self.path()).args(arguments))
    }

    /// Runs a line of the shell, in which `ddq` and `"$DDQ"` are the program.
    pub fn shell(&self, line: &str) -> Outcome {
        let line = format!("ddq() {{ \"$DDQ\" \"$@\"; }}\n{line}");
        let mut shell = Command::new("sh");
        shell.env("DDQ", env!("CARGO_BIN_EXE_ddq-script"));
        outcome(shell.current_dir(self.path()).args(["-c", &line]))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The names of all that is in it.
    pub fn names(&self) -> Vec<String> {
        let entries = self.path().read_dir().unwrap();
        (entries.map(|entry| entry.unwrap().file_name().into_string().unwrap())).collect()
    }

    /// Runs `text` as `main.ddq`.
    pub fn main(self, text: impl AsRef<[u8]>) -> Outcome {
        self.file("main.ddq", text).run(&["main.ddq"])
    }
}

pub fn script(text: impl AsRef<[u8]>) -> Outcome {
    Folder::new().main(text)
}

pub fn send(signal: i32, child: &Child) {
    // SAFETY: it touches no memory.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// Does what Ctrl-C does, and expects the program to end by that signal.
pub fn interrupt(child: &mut Child) {
    send(libc::SIGINT, child);
    assert_eq!(wait(child).signal(), Some(libc::SIGINT));
}

/// The path that an environment variable gives. A test that needs one is marked as ignored.
pub fn outside(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable);
    path.unwrap_or_else(|| panic!("{variable} is not set"))
        .into()
}
