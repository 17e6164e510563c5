//! Files that are written whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// A file that takes the place of the old one when it is finished, and otherwise leaves no trace.
/// A device or a pipe is just written to. Its errors name the path.
pub struct WholeFile {
    path: PathBuf,
    place: Place,
}

enum Place {
    Beside(Beside),
    Stream(File),
}

impl WholeFile {
    /// Starts a file for `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let place = Beside::new(path).and_then(|beside| match beside {
            Some(beside) => Ok(Place::Beside(beside)),
            None => File::options().append(true).open(path).map(Place::Stream),
        });
        Ok(Self {
            place: place.map_err(|cause| blame(path, cause))?,
            path: path.to_owned(),
        })
    }

    /// Puts it in place.
    pub fn finish(&mut self) -> io::Result<()> {
        let Place::Beside(beside) = &self.place else {
            return Ok(());
        };
        (beside.file.sync_all())
            .and_then(|()| fs::rename(&beside.path, &beside.target))
            .map_err(|cause| blame(&self.path, cause))
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (Place::Beside(Beside { file, .. }) | Place::Stream(file)) = &mut self.place;
        file.write(bytes).map_err(|cause| blame(&self.path, cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes `contents` as a [`WholeFile`].
pub fn write_whole(path: &Path, contents: impl Display) -> io::Result<()> {
    let mut writer = BufWriter::new(WholeFile::create(path)?);
    write!(writer, "{contents}")?;
    writer.flush()?;
    writer.get_mut().finish()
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
            Some(_) => {
                // Renaming would get round a file's write protection.
                File::options().write(true).open(path)?;
                fs::canonicalize(path)?
            }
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
