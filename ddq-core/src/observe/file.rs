//! Files that are written whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// Writes beside `path`, and then takes its place. A device or a pipe is just written to.
pub fn write_whole(path: &Path, contents: impl Display) -> io::Result<()> {
    let write = |file: &File| {
        let mut writer = BufWriter::new(file);
        write!(writer, "{contents}")?;
        writer.flush()
    };
    let written = Beside::new(path).and_then(|beside| match beside {
        Some(beside) => {
            write(&beside.file)?;
            beside.file.sync_data()?;
            fs::rename(&beside.path, &beside.target)
        }
        None => write(&File::options().append(true).open(path)?),
    });
    written.map_err(|cause| blame(path, cause))
}

/// Whether [`write_whole`] is likely to succeed. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    Beside::new(path).map(drop).map_err(|it| blame(path, it))
}

fn blame(path: &Path, cause: io::Error) -> io::Error {
    io::Error::new(
        cause.kind(),
        format!("cannot write {}: {cause}", path.display()),
    )
}

/// A new file in the directory of `target`, which is removed unless it has been renamed.
struct Beside {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Beside {
    /// `None` for a device or a pipe.
    fn new(path: &Path) -> io::Result<Option<Self>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let old = fs::metadata(path).ok();
        let target = match &old {
            Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            // These stand for a stream even where that leads to a file.
            Some(_) if path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev")) => {
                return Ok(None);
            }
            Some(old) if !old.is_file() => return Ok(None),
            Some(_) => fs::canonicalize(path)?,
            None if path.file_name().is_none() => return Err(io::ErrorKind::InvalidFilename.into()),
            None => path.to_owned(),
        };
        let (file, path) = loop {
            let number = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = target.with_file_name(format!(".ddq-{}-{number}", std::process::id()));
            match File::create_new(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                file => break (file?, path),
            }
        };
        let beside = Self { file, path, target };
        if let Some(old) = old {
            beside.file.set_permissions(old.permissions())?;
        }
        Ok(Some(beside))
    }
}

impl Drop for Beside {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
