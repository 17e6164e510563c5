//! Writing a whole file for an operator.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ddq_core::Context;
use ddq_core::raw::{WholeFile, check_writable, next_firing_is_prompt};

use crate::reader::BLOCK;
use crate::wait;

/// Writes a file at once. Its errors name the path.
pub(crate) fn replace(path: &Path, bytes: &[u8], context: &Context) -> io::Result<()> {
    let mut file = create(path, context)?;
    if file.target().is_some_and(|it| claimed().contains(it)) {
        return Err(contested(path));
    }
    file.write_all(bytes)?;
    file.finish()
}

/// A file that is written bit by bit. Until it is dropped, no other operator may write that file.
pub(crate) struct Writer {
    file: WholeFile,
    buffer: Vec<u8>,
    _claim: Option<Claim>,
}

impl Writer {
    /// A path that cannot be written fails now, and not after all the work.
    pub(crate) fn start(path: &Path, context: &Context) -> io::Result<Self> {
        check_writable(path)?;
        let file = create(path, context)?;
        let claim = |target| Claim::new(target).ok_or_else(|| contested(path));
        Ok(Self {
            _claim: file.target().map(claim).transpose()?,
            file,
            buffer: Vec::new(),
        })
    }

    /// The pieces reach a stream together, so that nothing else is printed between them.
    pub(crate) fn append(&mut self, pieces: &[&[u8]]) -> io::Result<()> {
        if self.is_full() {
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        (pieces.iter()).for_each(|piece| self.buffer.extend_from_slice(piece));
        Ok(())
    }

    /// Whether the next [`append`](Self::append) writes, and so may wait.
    fn is_full(&self) -> bool {
        self.buffer.len() >= BLOCK
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer)?;
        self.file.finish()
    }
}

/// A [`Writer`] of lines that several operators borrow: one that writes them, and one that then finishes.
pub(crate) struct Unfinished(Mutex<Option<Writer>>);

impl Unfinished {
    pub(crate) fn start(path: &Path, context: &Context) -> io::Result<Self> {
        Ok(Self(Mutex::new(Some(Writer::start(path, context)?))))
    }

    pub(crate) fn write_line(&self, line: &str) -> io::Result<()> {
        let mut writer = lock(&self.0);
        let writer = writer.as_mut().expect("it is finished after its last line");
        writer.append(&[line.as_bytes(), b"\n"])?;
        if !writer.is_full() {
            next_firing_is_prompt();
        }
        Ok(())
    }

    pub(crate) fn finish(&self) -> io::Result<()> {
        lock(&self.0).take().map_or(Ok(()), Writer::finish)
    }
}

fn create(path: &Path, context: &Context) -> io::Result<WholeFile> {
    let ending = context.ending();
    WholeFile::create(path, move || wait::is_signalled() || ending.is_ending())
}

/// A canonical path that is in [`claimed`] until this is dropped.
struct Claim(PathBuf);

impl Claim {
    fn new(target: &Path) -> Option<Self> {
        let is_new = claimed().insert(target.to_owned());
        is_new.then(|| Self(target.to_owned()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        claimed().remove(&self.0);
    }
}

fn claimed() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static CLAIMED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    lock(&CLAIMED)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn contested(path: &Path) -> io::Error {
    let path = path.display();
    io::Error::other(format!(
        "{path} has two writers at once; give each a path of its own"
    ))
}
