//! `std/file`
//!
//! A file that these write is whole or untouched, however the run ends. A path means what it does to
//! the shell's `>`, and `-` is standard output.

mod pattern;
mod writer;

use std::path::Path;
use std::{fs, io};

use ddq_core::{Context, Graph, ddq, ddq_op};

use crate::mem::Mem;
use crate::reader::{Blocks, Lines, read_bytes, unreadable};
use crate::wait;

pub(crate) use writer::{Unfinished, Writer, replace};

/// The bytes of the file at `path`.
#[ddq_op(path = "std/file/import", outputs(mem), blocking, read("files"))]
pub fn import(path: &str) -> io::Result<Mem> {
    Ok(Mem::from(&read_bytes(path)?[..]))
}

/// Writes the bytes of `obj` to the file at `path`, whole or not at all. For text, use `std/file/write`.
#[ddq_op(path = "std/file/export", blocking, write("files"), sole_writer(path))]
pub fn export(path: &str, obj: &Mem, context: &Context) -> io::Result<()> {
    replace(Path::new(path), &obj.contents()?, context)
}

/// Generates each line of the file at `path`, without its ending. The path `-` is standard input.
///
/// A byte order mark gives the encoding, or else `encoding` does, such as "latin1" or "gbk", or else
/// it is UTF-8. Lines end in LF, CRLF or CR. Bytes that are not text fail the run, as does a line of
/// more than 256 MiB.
#[ddq_op(
    path = "std/file/lines",
    outputs(line),
    split = lines_of_block,
    read("files"),
    read("stdin"),
    sole_reader("standard input", if path in crate::source::STANDARD_INPUT)
)]
pub fn lines(
    path: &str,
    #[optional] encoding: &str,
    context: &Context,
) -> io::Result<impl Iterator<Item = io::Result<Option<String>>> + use<>> {
    Ok(Blocks::open(path, encoding, context)?.lines(context.wants_blocks()))
}

/// The second step of `std/file/lines`, where that gives blocks.
#[ddq_op(pure)]
#[inline]
fn lines_of_block(text: String) -> impl Iterator<Item = String> {
    Lines::of(text)
}

/// The whole text of the file at `path`, decoded as by `std/file/lines`, with LF for each line ending.
#[ddq_op(
    path = "std/file/read",
    outputs(text),
    blocking,
    read("files"),
    read("stdin"),
    sole_reader("standard input", if path in crate::source::STANDARD_INPUT)
)]
pub fn read(path: &str, #[optional] encoding: &str, context: &Context) -> io::Result<String> {
    let blocks = Blocks::open(path, encoding, context)?;
    let text = blocks.collect();
    if context.is_ending() {
        return Err(wait::given_up());
    }
    text
}

/// Writes each `text` as the whole of the file at its `path`, and then gives that path.
#[ddq_op(
    path = "std/file/write",
    outputs(done),
    blocking,
    write("files"),
    sole_writer(path)
)]
pub fn write(path: &str, text: &str, context: &Context) -> io::Result<String> {
    replace(Path::new(path), text.as_bytes(), context)?;
    Ok(path.to_owned())
}

/// Generates the paths that match `pattern`, sorted by code point. There may be none.
///
/// `*`, `?` and `[a-z]` match within one name, as in the shell, and `**` matches any number of
/// folders. A name that starts with a dot is matched only by a pattern that does.
#[ddq_op(path = "std/file/glob", outputs(path), read("files"))]
pub fn glob(pattern: &str) -> io::Result<impl Iterator<Item = String> + use<>> {
    Ok(pattern::matches(pattern)?.into_iter())
}

/// Whether `path` leads to a file or a folder.
#[ddq_op(path = "std/file/exists", outputs(found), blocking, read("files"))]
pub fn exists(path: &str) -> io::Result<bool> {
    match fs::exists(path) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(false),
        found => found.map_err(|error| unreadable(path, error)),
    }
}

/// Makes the folder at `path` and those above it, unless they are there, and then gives that path.
#[ddq_op(path = "std/file/make_folder", outputs(done), blocking, write("files"))]
pub fn make_folder(path: &str) -> io::Result<String> {
    make_folders(Path::new(path))?;
    Ok(path.to_owned())
}

/// Writes each `line` to the one file at `path`, whole or not at all, and then gives their number.
///
/// The file is replaced when the input ends, with an empty one if there were no lines. A device or a
/// pipe is written to directly, in blocks of 64 KiB.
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

/// The first step of `std/file/write_lines`.
#[ddq_op(
    blocking,
    write("files"),
    sole_writer(path),
    constant(path, "to write one file for each item, use `std/file/write`")
)]
fn start_file(path: &str, context: &Context) -> io::Result<Unfinished> {
    Unfinished::start(Path::new(path), context)
}

/// The second step of `std/file/write_lines`. Nobody can see the file yet, so readers of files
/// need not wait for it.
#[ddq_op(blocking, write("unfinished files", users = 1024), at_end = |count| Ok(Some(*count)), writes_once)]
fn write_line(file: &Unfinished, line: &str, #[state] count: &mut i64) -> io::Result<Option<i64>> {
    file.write_line(line)?;
    *count += 1;
    Ok(None)
}

/// The last step of `std/file/write_lines`.
#[ddq_op(blocking, write("files"))]
fn finish_file(file: &Unfinished, count: i64) -> io::Result<i64> {
    file.finish()?;
    Ok(count)
}

pub(crate) fn make_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).map_err(|error| {
        let message = format!("cannot make the folder {}: {error}", path.display());
        io::Error::new(error.kind(), message)
    })
}
