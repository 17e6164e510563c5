//! The same as `system`, where there are no signals or process groups.

use std::fs::File;
use std::io;
use std::os::windows::io::OwnedHandle;
use std::process::{Child, Command, ExitStatus};

use crate::wait::{self, PATIENCE};

/// It is killed when it is dropped.
pub(super) struct Process(Child);

impl Process {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    pub fn take_output(&mut self) -> Option<File> {
        Some(OwnedHandle::from(self.0.stdout.take()?).into())
    }

    pub fn wait_with(&self, output: Option<&File>) -> bool {
        wait::for_input([output], PATIENCE)[0]
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    pub fn wants_terminal(&self) -> bool {
        false
    }

    pub fn release(self) {}
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) fn most_processes() -> usize {
    usize::MAX
}

pub(super) fn code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-1)
}

pub(super) fn is_broken_pipe(_: ExitStatus) -> bool {
    false
}

pub(super) fn is_not_a_binary(_: &io::Error) -> bool {
    false
}
