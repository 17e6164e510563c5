//! `std/file`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ddq_core::ddq_op;

use crate::mem::Mem;

/// The contents of the file at `path`.
#[ddq_op(path = "std/file/import", outputs(mem), blocking, read("files"))]
pub fn import(path: &str) -> io::Result<Mem> {
    Ok(Mem::from(&read(path)?[..]))
}

/// Writes `obj` to the file at `path`, whole or not at all.
#[ddq_op(path = "std/file/export", blocking, write("files"))]
pub fn export(path: &str, obj: &Mem) -> io::Result<()> {
    replace(Path::new(path), &obj.contents()?).map_err(|error| about("write", path, error))
}

pub(crate) fn read(path: &str) -> io::Result<Vec<u8>> {
    fs::read(path).map_err(|error| about("read", path, error))
}

fn about(verb: &str, path: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {path}: {error}"))
}

/// Writes a new file beside the old, and renames it over that.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe must not be renamed away.
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if old.is_some() {
        // Renaming would get round a file's write protection.
        File::options().write(true).open(&path)?;
    }
    let (draft, mut file) = create_beside(&path)?;
    let written = (old.map_or(Ok(()), |old| file.set_permissions(old.permissions())))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, &path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}

fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0;
    loop {
        let draft = path.with_file_name(format!(".ddq-{}-{attempt}", std::process::id()));
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok((draft, created?)),
        }
    }
}
