//! `std/process/job`

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::SystemTime;

use ddq_core::raw::{open_in_place, replaced_by, tally};
use ddq_core::{Context, Many, ddq_op};

use super::program::{Program, Sink};
use super::record::Record;
use super::system;
use crate::file::{Writer, make_folders};
use crate::reader::unreadable;
use crate::wait;

/// Runs `program` as one job of a sweep, unless its work is already done, and gives its exit status.
///
/// A job is skipped, with status 0, if the same command made all that it creates and succeeded, and
/// those files are there and no older than what it needs. A job that creates nothing always runs.
///
/// | Input | Meaning |
/// |---|---|
/// | `stdout` | A file for its output, which counts as created. It is written whole, unless the job fails |
/// | `stderr` | A file for its messages, written as they come. It may be the same as `stdout` |
/// | `stdin` | A file for its input, which counts as needed |
/// | `creates` | The files or folders that it must make, one on each line |
/// | `needs` | Those that it reads, one on each line |
/// | `folder` | Where it runs. The paths above start from there, and missing folders are made |
/// | `env` | Variables to add, with one `NAME=value` on each line |
/// | `accept` | Statuses besides 0 to give and not to fail on, such as "1 2" or "any". Such a job runs again next time |
#[ddq_op(
    path = "std/process/job",
    outputs(status),
    blocking,
    may_not_terminate,
    write("programs", users = 256)
)]
#[expect(clippy::too_many_arguments, reason = "each is a port")]
pub fn job(
    program: &str,
    #[optional] stdout: &str,
    #[optional] stderr: &str,
    #[optional] stdin: &str,
    #[optional] creates: &str,
    #[optional] needs: &str,
    #[optional] folder: &str,
    #[optional] env: &str,
    #[optional] accept: &str,
    arguments: Many<String>,
    context: &Context,
) -> io::Result<i32> {
    let path = |path: &str| match path {
        "" => None,
        "-" => Some(path.into()),
        _ => Some(Path::new(folder).join(path)),
    };
    let written = path(stdout).filter(|path| replaced_by(path).is_some());
    let job = Job {
        program: Program::new(program, arguments),
        folder: Path::new(folder),
        variables: variables(env)?,
        accepted: accepted(accept)?,
        stdin: path(stdin),
        stdout: path(stdout),
        stderr: path(stderr),
        creates: creates.lines().filter_map(path).chain(written).collect(),
        needs: needs.lines().chain([stdin]).filter_map(path).collect(),
        record: Record::new(
            [folder, env, stdin, stdout, program]
                .into_iter()
                .chain(arguments.iter().map(String::as_str)),
        ),
    };
    show(RUNNING, 1);
    let status = job.run_unless_done(context);
    show(RUNNING, -1);
    show(
        if matches!(status, Ok(0)) {
            DONE
        } else {
            FAILED
        },
        1,
    );
    status
}

const DONE: &str = "jobs done";
const RUNNING: &str = "running";
const FAILED: &str = "failed";

/// The progress line has all three counts, in this order.
fn show(changed: &str, by: i64) {
    for label in [DONE, RUNNING, FAILED] {
        tally(label, if label == changed { by } else { 0 });
    }
}

struct Job<'a> {
    program: Program<'a>,
    folder: &'a Path,
    variables: Vec<(&'a str, &'a str)>,
    /// `None` if any status is.
    accepted: Option<Vec<i32>>,
    stdin: Option<PathBuf>,
    stdout: Option<PathBuf>,
    stderr: Option<PathBuf>,
    creates: Vec<PathBuf>,
    needs: Vec<PathBuf>,
    record: Record,
}

impl Job<'_> {
    fn run_unless_done(&self, context: &Context) -> io::Result<i32> {
        if self.is_done()? {
            return Ok(0);
        }
        make_folders(self.folder)?;
        (self
            .creates
            .iter()
            .chain(&self.stderr)
            .filter_map(|path| path.parent()))
        .try_for_each(make_folders)?;
        (self.creates.iter()).try_for_each(|path| Record::remove_for(path))?;

        let own_output = (self.stdout.as_ref()).filter(|_| self.stdout != self.stderr);
        let mut writer = (own_output.map(|path| Writer::start(path, context))).transpose()?;
        let status = self.run(writer.as_mut(), context)?;
        // A batch system signals every process, and a program may answer that with status 0.
        if wait::is_signalled() {
            return Err(wait::given_up());
        }
        let code = system::code(status);
        if code != 0 && self.accepted.as_ref().is_some_and(|it| !it.contains(&code)) {
            return Err(self.program.failure(status));
        }
        writer.map_or(Ok(()), Writer::finish)?;
        if code == 0 {
            self.record_success()?;
        }
        Ok(code)
    }

    fn is_done(&self) -> io::Result<bool> {
        let mut newest = None;
        for path in &self.needs {
            let missing = |error| unreadable(&format!("{}, which it needs", path.display()), error);
            newest = newest.max(Some(last_change(path).map_err(missing)?));
        }
        let is_current = |path: &PathBuf| {
            self.record.is_of(path) && modified(path).is_ok_and(|time| Some(time) >= newest)
        };
        Ok(!self.creates.is_empty() && self.creates.iter().all(is_current))
    }

    fn run(&self, writer: Option<&mut Writer>, context: &Context) -> io::Result<ExitStatus> {
        let mut append = writer.map(|writer| |bytes: &[u8]| writer.append(&[bytes]));
        let sink = append.as_mut().map(|append| append as Sink);
        (self.program).run(|command| self.set_up(command), sink, context)
    }

    fn set_up(&self, command: &mut Command) -> io::Result<()> {
        command.envs(self.variables.iter().copied());
        if self.folder != Path::new("") {
            command.current_dir(self.folder);
        }
        if let Some(path) = &self.stdin {
            let named = |error| unreadable(&path.display().to_string(), error);
            command.stdin(File::open(path).map_err(named)?);
        }
        if let Some(path) = &self.stderr {
            let log = open_in_place(path)?;
            if self.stdout == self.stderr {
                command.stdout(log.try_clone()?);
            }
            command.stderr(log);
        }
        Ok(())
    }

    fn record_success(&self) -> io::Result<()> {
        if let Some(missing) = self.creates.iter().find(|path| !path.exists()) {
            let (name, missing) = (self.program.name, missing.display());
            return Err(io::Error::other(format!(
                "{name:?} succeeded, but did not create {missing}"
            )));
        }
        (self.creates.iter()).try_for_each(|path| self.record.write_for(path))
    }
}

fn modified(path: &Path) -> io::Result<SystemTime> {
    fs::metadata(path)?.modified()
}

/// For a folder, that of anything in it. Links to further folders are not followed.
fn last_change(path: &Path) -> io::Result<SystemTime> {
    let mut latest = modified(path)?;
    for entry in (path.is_dir().then(|| fs::read_dir(path)).transpose()?)
        .into_iter()
        .flatten()
    {
        let entry = entry?;
        latest = latest.max(match entry.file_type()?.is_dir() {
            true => last_change(&entry.path())?,
            // A link that leads nowhere holds nothing that a job could have read.
            false => modified(&entry.path()).unwrap_or(latest),
        });
    }
    Ok(latest)
}

#[test]
fn a_folder_changes_with_a_file_deep_inside_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    let later = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 32);
    let file = File::create(folder.path().join("inner/a")).unwrap();
    file.set_modified(later).unwrap();
    assert_eq!(last_change(folder.path()).unwrap(), later);
}

fn variables(env: &str) -> io::Result<Vec<(&str, &str)>> {
    let bad = |line| io::Error::other(format!("`env` takes NAME=value, and not {line:?}"));
    let lines = env.lines().filter(|line| !line.is_empty());
    (lines.map(|line| line.split_once('=').ok_or_else(|| bad(line)))).collect()
}

fn accepted(accept: &str) -> io::Result<Option<Vec<i32>>> {
    if accept == "any" {
        return Ok(None);
    }
    let bad = |_| {
        io::Error::other(format!(
            "`accept` takes statuses or \"any\", and not {accept:?}"
        ))
    };
    let words = accept.split([' ', ',']).filter(|word| !word.is_empty());
    (words.map(str::parse).collect::<Result<_, _>>().map(Some)).map_err(bad)
}
