//! A child process on Unix.
//!
//! It leads a process group, so that what it starts can be stopped with it. Ctrl-C then reaches only
//! this process, and cannot show as the program's failure. No code runs between fork and exec, which
//! lets the standard library use `posix_spawn`, whose cost does not depend on the heap.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::wait::{self, PATIENCE};

/// The time from SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// How often the end of a process is looked for where nothing announces it.
const NAP: Duration = Duration::from_millis(2);

/// Its group is stopped when it is dropped, unless it has been released.
pub(super) struct Process {
    child: Child,
    /// Becomes readable when the process ends.
    exit: Option<File>,
    _tether: Option<linux::Tether>,
    is_released: bool,
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<Self> {
        keep_exit_statuses();
        let child = command.process_group(0).spawn()?;
        drop(command);
        let id = child.id() as libc::pid_t;
        Ok(Self {
            _tether: linux::Tether::new(id),
            exit: linux::exit_of(id),
            child,
            is_released: false,
        })
    }

    pub fn take_output(&mut self) -> Option<File> {
        Some(OwnedFd::from(self.child.stdout.take()?).into())
    }

    /// Waits a moment for it to end or for `output` to be readable, and says whether that is.
    pub fn wait_with(&self, output: Option<&File>) -> bool {
        let time = if self.exit.is_some() { PATIENCE } else { NAP };
        wait::for_input([output, self.exit.as_ref()], time)[0]
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    /// Whether the system has stopped it for using the terminal from the background.
    pub fn wants_terminal(&self) -> bool {
        // SAFETY: zeros are a valid `siginfo_t`, and they stay if the process is not stopped.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let flags = libc::WSTOPPED | libc::WNOHANG;
            libc::waitid(libc::P_PID, self.child.id() as _, &mut info, flags);
            matches!(info.si_status(), libc::SIGTTIN | libc::SIGTTOU)
        }
    }

    /// Leaves alone whatever remains of its group.
    pub fn release(mut self) {
        self.is_released = true;
    }

    /// Says whether the group has a member. While it has, its number cannot be another's.
    fn signal(&self, signal: libc::c_int) -> bool {
        // SAFETY: it touches no memory.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, signal) == 0 }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_released {
            return;
        }
        self.signal(libc::SIGTERM);
        self.signal(libc::SIGCONT);
        let start = Instant::now();
        while matches!(self.status(), Ok(None)) || self.signal(0) {
            if start.elapsed() > GRACE {
                self.signal(libc::SIGKILL);
                // It may have left its group.
                let _ = self.child.kill().and_then(|()| self.child.wait());
                return;
            }
            std::thread::sleep(NAP);
        }
    }
}

/// A process can inherit an ignored SIGCHLD, and the system then discards its children's statuses.
fn keep_exit_statuses() {
    // SAFETY: zeros are a valid `sigaction`. The first call only reads, and the second sets no handler.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}

/// How many programs can run at once within the limit on descriptors. Each takes up to five.
pub(super) fn most_processes() -> usize {
    const FOR_OTHER_USES: usize = 128;
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: it writes one `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let limit = usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX);
    (limit.saturating_sub(FOR_OTHER_USES) / 5).max(4)
}

/// The status as a shell gives it.
pub(super) fn code(status: ExitStatus) -> i32 {
    (status.code()).unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub(super) fn is_broken_pipe(status: ExitStatus) -> bool {
    code(status) == 128 + libc::SIGPIPE
}

pub(super) fn is_not_a_binary(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ENOEXEC)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

    /// From `fcntl.h`.
    const F_SETSIG: libc::c_int = 10;

    /// Has the kernel kill a process group if this process ends without dropping it, even by SIGKILL.
    ///
    /// It is a pipe whose ends both ask for that signal on any event. Whichever end the kernel closes
    /// first is such an event for the other.
    pub struct Tether([OwnedFd; 2]);

    impl Tether {
        pub fn new(group: libc::pid_t) -> Option<Self> {
            let (reader, writer) = std::io::pipe().ok()?;
            let tether = Self([reader.into(), writer.into()]);
            tether.set(libc::F_SETOWN, -group);
            tether.set(F_SETSIG, libc::SIGKILL);
            tether.set(libc::F_SETFL, libc::O_ASYNC);
            Some(tether)
        }

        fn set(&self, setting: libc::c_int, value: libc::c_int) {
            for end in &self.0 {
                // SAFETY: the descriptor is open, and these settings take an integer.
                unsafe { libc::fcntl(end.as_raw_fd(), setting, value) };
            }
        }
    }

    impl Drop for Tether {
        fn drop(&mut self) {
            self.set(libc::F_SETFL, 0);
        }
    }

    /// Kernels before 5.3 have no such descriptor.
    pub fn exit_of(process: libc::pid_t) -> Option<File> {
        // SAFETY: the call touches no memory, and nothing else owns the descriptor that it gives.
        unsafe {
            let number = libc::syscall(libc::SYS_pidfd_open, process, 0);
            (number >= 0).then(|| File::from_raw_fd(number as _))
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod linux {
    pub enum Tether {}

    impl Tether {
        pub fn new(_: libc::pid_t) -> Option<Self> {
            None
        }
    }

    pub fn exit_of(_: libc::pid_t) -> Option<std::fs::File> {
        None
    }
}
