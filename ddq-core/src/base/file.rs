//! Files that are written whole or not at all.
//!
//! A path means what it does to the shell's `>`. The new contents go to a temporary file, which is
//! then renamed over the old one, or copied into it where a rename would change more than its contents.

mod staged;
#[cfg_attr(not(unix), path = "file/portable.rs")]
mod system;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use staged::Staged;
pub use staged::discard_unfinished_files;

/// A file that takes the place of the old one when it is finished, and otherwise leaves no trace.
/// A device, a pipe or an open descriptor is just written to. Its errors name the path.
pub struct WholeFile {
    path: PathBuf,
    sink: Sink,
    gives_up: Box<dyn Fn() -> bool + Send + Sync>,
}

enum Sink {
    /// It shares the lock and the offset of all else that prints.
    StandardOutput,
    Stream(File),
    Staged(Staged),
}

/// What a path leads to.
enum Destination {
    StandardOutput,
    Descriptor(i32),
    /// A device or a named pipe.
    Special,
    /// A regular file, which may not exist yet, by its canonical path.
    Regular(PathBuf),
}

impl WholeFile {
    /// Starts a file for `path`. Once `gives_up` holds, it waits for no pipe and replaces no file.
    pub fn create(
        path: &Path,
        gives_up: impl Fn() -> bool + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let sink = Destination::of(path).and_then(|destination| match destination {
            Destination::StandardOutput => Ok(Sink::StandardOutput),
            Destination::Descriptor(number) => system::duplicate(number).map(Sink::Stream),
            Destination::Special => system::open_special(path, &gives_up).map(Sink::Stream),
            Destination::Regular(target) => Ok(Sink::Staged(Staged::new(target))),
        });
        Ok(Self {
            sink: sink.map_err(|cause| blame(path, cause))?,
            path: path.to_owned(),
            gives_up: Box::new(gives_up),
        })
    }

    /// The canonical path of the file that it replaces or makes, unless it is a stream.
    pub fn target(&self) -> Option<&Path> {
        match &self.sink {
            Sink::Staged(staged) => Some(&staged.target),
            _ => None,
        }
    }

    /// Puts it in place.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        let Sink::Staged(staged) = self.sink else {
            return Ok(());
        };
        (staged.commit(&self.gives_up)).map_err(|cause| blame(&self.path, cause))
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.sink {
            Sink::StandardOutput => io::stdout().write_all(bytes).map(|()| bytes.len()),
            Sink::Stream(file) => system::write_patiently(file, bytes, &self.gives_up),
            Sink::Staged(staged) => staged.append(bytes).map(|()| bytes.len()),
        };
        written.map_err(|cause| blame(&self.path, cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.sink {
            Sink::StandardOutput => (io::stdout().flush()).map_err(|it| blame(&self.path, it)),
            _ => Ok(()),
        }
    }
}

impl Destination {
    /// Links are followed one at a time, since the last may lead to no file yet, or to a descriptor.
    fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::StandardOutput);
        }
        let is_special = match fs::metadata(path) {
            Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(old) if system::is_standard_output(&old) => return Ok(Self::StandardOutput),
            Ok(old) => !old.is_file(),
            Err(cause) if cause.kind() == ErrorKind::NotFound => false,
            // This includes links that go round in a circle.
            Err(cause) => return Err(cause),
        };
        let mut path = std::path::absolute(path)?;
        loop {
            let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_folder)
            else {
                return Err(ErrorKind::IsADirectory.into());
            };
            let folder = fs::canonicalize(folder)?;
            if let Some(number) = system::descriptor(&folder, name) {
                return Ok(Self::Descriptor(number));
            }
            match fs::read_link(&path) {
                Ok(next) => path = folder.join(next),
                Err(_) if is_special => return Ok(Self::Special),
                Err(_) => return Ok(Self::Regular(folder.join(name))),
            }
        }
    }
}

/// The file that writing `path` replaces or makes, by its canonical path if its folder is there.
/// It is `None` for a device, a pipe or an open descriptor.
pub fn replaced_by(path: &Path) -> Option<PathBuf> {
    match Destination::of(path) {
        Ok(Destination::Regular(target)) => Some(target),
        Ok(_) => None,
        Err(_) => std::path::absolute(path).ok(),
    }
}

/// Opens `path` as the shell's `>` does, for a log that is read while it grows.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    let opened = Destination::of(path).and_then(|destination| match destination {
        Destination::StandardOutput => system::duplicate(1),
        Destination::Descriptor(number) => system::duplicate(number),
        _ => File::create(path),
    });
    opened.map_err(|cause| blame(path, cause))
}

/// Writes `contents` as a [`WholeFile`].
pub fn write_whole(path: &Path, contents: impl Display) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(64 << 10, WholeFile::create(path, || false)?);
    write!(writer, "{contents}")?;
    writer.into_inner()?.finish()
}

/// Whether a [`WholeFile`] is likely to succeed. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let checked = Destination::of(path).and_then(|destination| match destination {
        Destination::Regular(target) => Staged::new(target).append(&[]),
        _ => Ok(()),
    });
    checked.map_err(|cause| blame(path, cause))
}

fn blame(path: &Path, cause: io::Error) -> io::Error {
    let message = format!("cannot write {}: {cause}", path.display());
    io::Error::new(cause.kind(), message)
}
