//! The new contents of a regular file, until they are complete.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::system;
use crate::base::sync::lock;

/// The temporary files that exist. The lock is held while one is made or put in place.
static TEMPORARY: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// For a process that is about to end without destructors. It waits for a file that is being put in
/// place, and removes the temporary files of all others, which then cannot be finished.
pub fn discard_unfinished_files() {
    let all = std::mem::take(&mut *lock(&TEMPORARY));
    all.iter().for_each(|path| _ = fs::remove_file(path));
}

/// It keeps no descriptor, so any number can be under way.
pub(super) struct Staged {
    pub(super) target: PathBuf,
    /// It is made at the first write, so that a process that is killed before then leaves nothing.
    temporary: Option<PathBuf>,
}

impl Staged {
    pub(super) fn new(target: PathBuf) -> Self {
        let temporary = None;
        Self { target, temporary }
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.open()?.0.write_all(bytes)
    }

    pub(super) fn commit(mut self, gives_up: &dyn Fn() -> bool) -> io::Result<()> {
        let (mut new, path) = self.open()?;
        let mut old = open_old(&self.target)?;
        let may_rename = path.parent() == self.target.parent()
            && (old.as_ref()).is_none_or(|old| system::make_alike(&new, old));
        sync(&new)?;
        let all = lock(&TEMPORARY);
        if gives_up() || !all.contains(&path) {
            return Err(system::given_up());
        }
        match (
            may_rename.then(|| fs::rename(&path, &self.target)),
            &mut old,
        ) {
            (Some(Ok(())), _) => {}
            // A file that is mounted by itself cannot be renamed over.
            (_, Some(old)) => return overwrite(old, &mut new),
            (Some(Err(cause)), None) => return Err(cause),
            (None, None) => return Err(ErrorKind::NotFound.into()),
        }
        drop(all);
        // A folder that may be written but not read cannot be opened.
        (path.parent().and_then(|folder| File::open(folder).ok())).map_or(Ok(()), |it| sync(&it))
    }

    /// The temporary file, open for appending.
    fn open(&mut self) -> io::Result<(File, PathBuf)> {
        if let Some(path) = &self.temporary {
            let file = File::options().read(true).append(true).open(path)?;
            return Ok((file, path.clone()));
        }
        let exists = open_old(&self.target)?.is_some();
        let mut all = lock(&TEMPORARY);
        let make = |folder: &Path| {
            let mut builder = tempfile::Builder::new();
            (builder.prefix(".ddq-")).make_in(folder, |path| system::create_new(path, exists))
        };
        let made = match make(self.target.parent().unwrap_or(&self.target)) {
            // A file can be writable in a folder that is not.
            Err(_) if exists => make(&std::env::temp_dir()),
            made => made,
        };
        let (file, path) = made?.keep()?;
        all.insert(path.clone());
        self.temporary = Some(path.clone());
        Ok((file, path))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(path) = &self.temporary {
            let _ = fs::remove_file(path);
            lock(&TEMPORARY).remove(path);
        }
    }
}

/// Opening it keeps a rename from getting round its write protection.
fn open_old(target: &Path) -> io::Result<Option<File>> {
    match File::options().write(true).open(target) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// What makes the file longer is written first, so that a full disk leaves the old contents.
fn overwrite(old: &mut File, new: &mut File) -> io::Result<()> {
    let (old_size, new_size) = (old.metadata()?.len(), new.metadata()?.len());
    let mut copy = |mut old: &File, from: u64, to: u64| {
        new.seek(SeekFrom::Start(from))?;
        old.seek(SeekFrom::Start(from))?;
        io::copy(&mut Read::take(&mut *new, to - from), &mut old)
    };
    if new_size > old_size {
        copy(old, old_size, new_size).inspect_err(|_| _ = old.set_len(old_size))?;
    }
    copy(old, 0, old_size.min(new_size))?;
    old.set_len(new_size)?;
    sync(old)
}

/// Some file systems have nothing to sync, and say so with an error.
fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|cause| match cause.kind() {
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(cause),
    })
}
