//! The record that a file was made by a job that succeeded.
//!
//! The record of `out/a.txt` is `out/.ddq-jobs/a.txt`. It is removed before a job that creates the
//! file starts, and written once that job has succeeded, so it never vouches for a file that was cut
//! off or that another command has rewritten. It is `ddq job 1`, which gives the format's version,
//! and then the command's fields. A zero byte ends each of these.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

const FORMAT: &str = "ddq job 1";

/// All that makes one command differ from another.
pub(super) struct Record(Vec<u8>);

impl Record {
    pub fn new<'a>(fields: impl IntoIterator<Item = &'a str>) -> Self {
        let fields = std::iter::once(FORMAT).chain(fields);
        Self(fields.flat_map(|field| field.bytes().chain([0])).collect())
    }

    /// A record that is damaged, or in another format, only makes its job run again.
    pub fn is_of(&self, output: &Path) -> bool {
        fs::read(place(output)).is_ok_and(|found| found == self.0)
    }

    pub fn write_for(&self, output: &Path) -> io::Result<()> {
        let path = place(output);
        let mut options = File::options();
        // A command may hold a secret.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| options.write(true).create(true).truncate(true).open(&path))
            .and_then(|mut file| file.write_all(&self.0))
            .map_err(|error| blame(&path, error))
    }

    pub fn remove_for(output: &Path) -> io::Result<()> {
        let path = place(output);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(blame(&path, error)),
            _ => Ok(()),
        }
    }
}

fn place(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or(".self".as_ref());
    output.with_file_name(".ddq-jobs").join(name)
}

fn blame(path: &Path, error: io::Error) -> io::Error {
    let message = format!("cannot change the job's record {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}
