//! The same as `system`, where there are no descriptors, owners or named pipes to care for.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::Path;

pub(super) fn given_up() -> io::Error {
    io::Error::other("the run is ending")
}

pub(super) fn is_standard_output(_: &Metadata) -> bool {
    false
}

pub(super) fn descriptor(_: &Path, _: &OsStr) -> Option<i32> {
    None
}

pub(super) fn duplicate(_: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn open_special(path: &Path, _: &dyn Fn() -> bool) -> io::Result<File> {
    File::options().write(true).open(path)
}

pub(super) fn write_patiently(
    file: &mut File,
    bytes: &[u8],
    _: &dyn Fn() -> bool,
) -> io::Result<usize> {
    file.write(bytes)
}

pub(super) fn create_new(path: &Path, _: bool) -> io::Result<File> {
    File::create_new(path)
}

pub(super) fn make_alike(_: &File, _: &File) -> bool {
    true
}
