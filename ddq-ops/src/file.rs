//! `std/file`

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ddq_core::raw::{WholeFile, next_firing_is_prompt};
use ddq_core::{Graph, ddq, ddq_op};

use crate::mem::Mem;
use crate::reader::Reader;

/// The contents of the file at `path`.
#[ddq_op(path = "std/file/import", outputs(mem), blocking, read("files"))]
pub fn import(path: &str) -> io::Result<Mem> {
    Ok(Mem::from(&read(path)?[..]))
}

/// Writes `obj` to the file at `path`, whole or not at all.
#[ddq_op(path = "std/file/export", blocking, write("files"))]
pub fn export(path: &str, obj: &Mem) -> io::Result<()> {
    replace(Path::new(path), &obj.contents()?)
}

/// Its errors name the path.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = WholeFile::create(path)?;
    file.write_all(bytes)?;
    file.finish()
}

/// Generates each line of the file at `path`, without its ending. The path `-` is standard input.
#[ddq_op(
    path = "std/file/lines",
    outputs(line),
    blocking,
    read("files"),
    read("stdin"),
    sole_reader("standard input", if path == "-")
)]
pub fn lines(path: &str) -> io::Result<impl Iterator<Item = io::Result<Option<String>>> + use<>> {
    if path == "-" {
        return crate::stdin::reader();
    }
    let file = crate::wait::open(path).map_err(|error| unreadable(path, error))?;
    Ok(Reader::new(path.into(), file))
}

/// Writes each `line` to the file at `path`, whole or not at all, and then gives their number.
#[ddq_op(path = "std/file/write_lines", inputs(path, line), outputs(count))]
pub fn write_lines() -> Graph<(String, String), i64> {
    // It takes three operators, since a stream of no lines must make a file too.
    ddq! {
        [count] < newop < [path line]
        [file] < start_file < [path]
        file.consumable = FALSE
        [written] < write_line < [file line]
        [count] < finish_file < [file written]
    }
}

const BLOCK: usize = 64 << 10;

struct Unfinished(Mutex<(WholeFile, Vec<u8>)>);

impl Unfinished {
    fn lock(&self) -> MutexGuard<'_, (WholeFile, Vec<u8>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The first step of `std/file/write_lines`.
#[ddq_op(
    blocking,
    write("files"),
    constant(path, "to write one file for each item, use `std/file/write`")
)]
fn start_file(path: &str) -> io::Result<Unfinished> {
    let file = WholeFile::create(Path::new(path))?;
    Ok(Unfinished(Mutex::new((file, Vec::new()))))
}

/// The second step of `std/file/write_lines`. Nobody can see the file yet, so readers of files
/// need not wait for it.
#[ddq_op(blocking, write("unfinished files", users = 1024), at_end = |count| Ok(Some(*count)), writes_once)]
fn write_line(file: &Unfinished, line: &str, #[state] count: &mut i64) -> io::Result<Option<i64>> {
    let (file, buffer) = &mut *file.lock();
    if buffer.len() >= BLOCK {
        file.write_all(buffer)?;
        buffer.clear();
    }
    buffer.extend_from_slice(line.as_bytes());
    buffer.push(b'\n');
    *count += 1;
    if buffer.len() < BLOCK {
        next_firing_is_prompt();
    }
    Ok(None)
}

/// The last step of `std/file/write_lines`.
#[ddq_op(blocking, write("files"))]
fn finish_file(file: &Unfinished, count: i64) -> io::Result<i64> {
    let (file, buffer) = &mut *file.lock();
    file.write_all(buffer)?;
    file.finish()?;
    Ok(count)
}

pub(crate) fn read(path: &str) -> io::Result<Vec<u8>> {
    fs::read(path).map_err(|error| unreadable(path, error))
}

pub(crate) fn unreadable(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot read {name}: {error}"))
}
