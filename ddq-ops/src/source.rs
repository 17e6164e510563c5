//! The bytes of a file, a pipe or a terminal.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use crate::budget::{Budget, Permit};
use crate::wait;

/// The paths that lead to standard input.
pub(crate) const STANDARD_INPUT: [&str; 4] = ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// The readers of regular files that keep their descriptors.
static KEPT: Budget = Budget::new();
const MOST_KEPT: usize = 64;

pub(crate) enum Source {
    /// Standard input, a pipe or a device, which may have to be waited for.
    Stream(
        File,
        #[expect(dead_code, reason = "it is held")] Option<Claim>,
    ),
    Kept {
        file: File,
        _permit: Permit,
    },
    /// A regular file that is opened for each read, so that a graph can have any number of readers.
    Reopened {
        path: String,
        identity: (u64, u64),
        offset: u64,
    },
}

/// The only right to read a pipe, or a file that is standard input. Two readers would each get an
/// arbitrary part of it. This finds those that load-time checks cannot, such as computed paths.
pub(crate) struct Claim((u64, u64));

static CLAIMED: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());

impl Claim {
    /// A device such as `/dev/null` needs none.
    fn new(file: &Metadata) -> io::Result<Option<Self>> {
        #[cfg(unix)]
        let is_free = std::os::unix::fs::FileTypeExt::is_char_device(&file.file_type());
        // Elsewhere nothing tells one pipe from another.
        #[cfg(not(unix))]
        let is_free = true;
        if is_free {
            return Ok(None);
        }
        let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        if claimed.contains(&identity(file)) {
            return Err(io::Error::other(
                "another operator is reading it, and each would get only a part; \
                 read it with one operator, and read that object twice",
            ));
        }
        claimed.push(identity(file));
        Ok(Some(Self(identity(file))))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        (CLAIMED.lock().unwrap_or_else(PoisonError::into_inner)).retain(|&other| other != self.0);
    }
}

impl Source {
    /// The path `-` is standard input.
    pub(crate) fn open(path: &str) -> io::Result<Self> {
        if path == "-" {
            let file = standard_input()?;
            // On Windows a console or a pipe may have no metadata.
            let claim = file.metadata().map_or(Ok(None), |file| Claim::new(&file))?;
            return Ok(Self::Stream(file, claim));
        }
        let file = open(path)?;
        let metadata = file.metadata()?;
        Ok(if !metadata.is_file() {
            Self::Stream(file, Claim::new(&metadata)?)
        } else if let Some(_permit) = KEPT.take(MOST_KEPT) {
            Self::Kept { file, _permit }
        } else {
            Self::Reopened {
                path: path.to_owned(),
                identity: identity(&metadata),
                offset: 0,
            }
        })
    }

    /// Gives the number of bytes: 0 at the end, and `None` if it has waited a while in vain.
    pub(crate) fn read(&mut self, bytes: &mut [u8]) -> io::Result<Option<usize>> {
        match self {
            Self::Stream(file, _) => read_stream(file, bytes),
            Self::Kept { file, .. } => file.read(bytes).map(Some),
            Self::Reopened {
                path,
                identity: first,
                offset,
            } => {
                let mut file = open(path)?;
                if identity(&file.metadata()?) != *first {
                    return Err(io::Error::other("it was replaced while it was being read"));
                }
                file.seek(SeekFrom::Start(*offset))?;
                let size = file.read(bytes)?;
                *offset += size as u64;
                Ok(Some(size))
            }
        }
    }
}

fn read_stream(file: &mut File, bytes: &mut [u8]) -> io::Result<Option<usize>> {
    if wait::for_input([Some(file)], wait::PATIENCE) == [false] {
        return Ok(None);
    }
    match file.read(bytes) {
        Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {
            Ok(None)
        }
        // Ctrl-C ends the writer of a pipe too, and what it had written is not the whole input.
        Ok(0) if wait::is_signalled() => Err(wait::given_up()),
        read => read.map(Some),
    }
}

/// Opens a file to read, without waiting for the writer of a named pipe.
fn open(path: &str) -> io::Result<File> {
    let mut options = File::options();
    // Other systems report the end of a pipe that has had no writer yet.
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

/// Standard input, without the buffer that would hide input from a wait.
fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    copy.map(File::from)
}

#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

#[cfg(windows)]
fn identity(file: &Metadata) -> (u64, u64) {
    (0, std::os::windows::fs::MetadataExt::creation_time(file))
}
