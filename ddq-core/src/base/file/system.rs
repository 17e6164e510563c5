//! What writing a file needs from Unix.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;
use std::time::Duration;

/// How often a wait for a pipe asks whether to give up.
const PATIENCE_MS: u8 = 20;

pub(super) fn given_up() -> io::Error {
    io::Error::other("the run is ending")
}

pub(super) fn is_standard_output(file: &Metadata) -> bool {
    let output =
        (io::stdout().as_fd().try_clone_to_owned()).and_then(|it| File::from(it).metadata());
    output.is_ok_and(|output| (output.dev(), output.ino()) == (file.dev(), file.ino()))
}

/// The descriptor that `name` stands for, if the canonical `folder` lists those of this process.
pub(super) fn descriptor(folder: &Path, name: &OsStr) -> Option<i32> {
    let number = name.to_str()?.parse().ok()?;
    let is_folder = |list| fs::canonicalize(list).is_ok_and(|list| list == folder);
    (["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"]
        .into_iter()
        .any(is_folder))
    .then_some(number)
}

/// Unlike opening its path, this shares the descriptor's offset and its mode of appending.
pub(super) fn duplicate(number: i32) -> io::Result<File> {
    // SAFETY: any number may be asked for, and nothing else owns the copy.
    unsafe {
        match libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 0) {
            -1 => Err(io::Error::last_os_error()),
            copy => Ok(File::from_raw_fd(copy)),
        }
    }
}

/// Opens a device, or a named pipe once it has a reader.
pub(super) fn open_special(path: &Path, gives_up: &dyn Fn() -> bool) -> io::Result<File> {
    let is_pipe = fs::metadata(path)?.file_type().is_fifo();
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    while !gives_up() {
        match File::options().write(true).custom_flags(flags).open(path) {
            Err(cause) if is_pipe && cause.raw_os_error() == Some(libc::ENXIO) => {}
            opened => return opened,
        }
        std::thread::sleep(Duration::from_millis(PATIENCE_MS.into()));
    }
    Err(given_up())
}

/// Writes as soon as there is room.
pub(super) fn write_patiently(
    file: &mut File,
    bytes: &[u8],
    gives_up: &dyn Fn() -> bool,
) -> io::Result<usize> {
    loop {
        match file.write(bytes) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            written => return written,
        }
        if gives_up() {
            return Err(given_up());
        }
        let (fd, events, revents) = (file.as_raw_fd(), libc::POLLOUT, 0);
        // SAFETY: it is one valid request.
        unsafe {
            libc::poll(
                &mut libc::pollfd {
                    fd,
                    events,
                    revents,
                },
                1,
                PATIENCE_MS.into(),
            )
        };
    }
}

/// A `private` file is for contents whose permissions are set later.
pub(super) fn create_new(path: &Path, private: bool) -> io::Result<File> {
    let mode = if private { 0o600 } else { 0o666 };
    (File::options()
        .read(true)
        .append(true)
        .create_new(true)
        .mode(mode))
    .open(path)
}

/// Gives `new` the owner and permissions of `old`, and says whether it can then take its place.
pub(super) fn make_alike(new: &File, old: &File) -> bool {
    old.metadata().is_ok_and(|was| {
        was.nlink() == 1
            && attribute_names(old) == attribute_names(new)
            && fchown(new, Some(was.uid()), Some(was.gid())).is_ok()
            && new.set_permissions(was.permissions()).is_ok()
    })
}

/// The length of the names of its extended attributes, which include an access control list.
#[cfg(target_os = "linux")]
fn attribute_names(file: &File) -> isize {
    // SAFETY: with no room, the call only measures.
    unsafe { libc::flistxattr(file.as_raw_fd(), std::ptr::null_mut(), 0) }
}

#[cfg(not(target_os = "linux"))]
fn attribute_names(_: &File) -> isize {
    0
}
