//! The commands that a device has been given, and which of them are known to have ended.
//!
//! Commands are numbered from 1, and 0 stands for none. An event costs about as much as a small
//! kernel, so one *mark* serves a batch of commands.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use ddq_ops::buffer::Host;

use super::driver::{Driver, Fault};

/// The commands in a batch. Whatever waits for one of them waits for all.
const BATCH: usize = 8;
/// A command counts once more for each of these that it writes, so a large one ends its batch.
const BYTES_PER_COMMAND: usize = 128 << 10;
/// The batches under way. They hide the cost of launching, and are so few that a run can end soon.
const AHEAD: usize = 8;

pub(super) struct Timeline<D: Driver> {
    driver: &'static D,
    issued: u64,
    ended: u64,
    /// The last command and the event of each batch that is not known to have ended, in order.
    marks: VecDeque<(u64, Arc<D::Event>)>,
    /// The weight of the commands since the last mark.
    unmarked: usize,
    /// The kernels that are not known to have ended, each with its latest command.
    kernels: Vec<(u64, Arc<str>)>,
    /// Host memory that nothing else needs, each with the upload that reads it.
    lent: Vec<(u64, Host)>,
    /// Both APIs leave a context unusable after a command has failed, so this stays.
    failure: Option<String>,
}

impl<D: Driver> Timeline<D> {
    pub fn new(driver: &'static D) -> Self {
        Self {
            driver,
            issued: 0,
            ended: 0,
            marks: VecDeque::new(),
            unmarked: 0,
            kernels: Vec::new(),
            lent: Vec::new(),
            failure: None,
        }
    }

    /// The number of the latest command.
    pub fn issued(&self) -> u64 {
        self.issued
    }

    /// Fails if a command is known to have failed.
    pub fn check(&self) -> io::Result<()> {
        (self.failure.clone()).map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }

    /// Gives the driver a command that does `what` and writes this many bytes. Returns its number.
    pub fn issue(
        &mut self,
        what: &str,
        written: usize,
        enqueue: impl FnOnce(&D) -> Result<(), Fault>,
    ) -> io::Result<u64> {
        self.check()?;
        if self.unmarked >= BATCH {
            self.mark()?;
        }
        enqueue(self.driver).map_err(|fault| self.refusal(what, fault))?;
        self.unmarked += 1 + written / BYTES_PER_COMMAND;
        self.issued += 1;
        Ok(self.issued)
    }

    /// Ends the batch, so that what waits for its commands does not wait for later ones too.
    pub fn mark(&mut self) -> io::Result<()> {
        if self.unmarked > 0 {
            let event = self.driver.mark().map_err(|fault| self.fail(fault))?;
            self.marks.push_back((self.issued, Arc::new(event)));
            self.unmarked = 0;
        }
        Ok(())
    }

    /// Notes that the latest command is this kernel.
    pub fn name(&mut self, kernel: &Arc<str>) {
        match self.kernels.iter_mut().find(|(_, name)| name == kernel) {
            Some((command, _)) => *command = self.issued,
            None => self.kernels.push((self.issued, kernel.clone())),
        }
    }

    /// Keeps `host` as it is until `upload` has ended.
    pub fn keep(&mut self, host: Host, upload: u64) {
        if upload > self.ended {
            self.lent.push((upload, host));
        }
    }

    /// The event to wait for before `command` has surely ended, if there is need of one.
    pub fn event(&mut self, command: u64) -> io::Result<Option<Arc<D::Event>>> {
        self.check()?;
        if command <= self.ended {
            return Ok(None);
        }
        if self.marks.back().is_none_or(|last| last.0 < command) {
            self.mark()?;
        }
        let mark = self.marks.iter().find(|mark| mark.0 >= command);
        Ok(mark.map(|mark| mark.1.clone()))
    }

    /// Waits with the device locked, which suits only a command that has ended, and the rare cases.
    pub fn wait(&mut self, command: u64) -> io::Result<()> {
        self.event(command)?;
        while self.ended < command {
            let (last, event) = self.marks.pop_front().expect("the command has a mark");
            self.driver.wait(&event).map_err(|fault| self.fail(fault))?;
            self.ended = last;
            self.kernels.retain(|kernel| kernel.0 > last);
            self.lent.retain(|lent| lent.0 > last);
        }
        Ok(())
    }

    /// The last command that has ended, as far as can be told without waiting.
    pub fn poll(&mut self) -> io::Result<u64> {
        while let Some(&(last, ref event)) = self.marks.front()
            && self.driver.has_ended(event)
        {
            self.wait(last)?;
        }
        Ok(self.ended)
    }

    /// The command that the host should wait for, if it is too far ahead. Waiting for half of the
    /// batches, and not for one, makes it wait seldom.
    pub fn overdue(&self) -> Option<u64> {
        (self.marks.len() > AHEAD).then(|| self.marks[self.marks.len() - AHEAD / 2 - 1].0)
    }

    /// The error of a call that should have done `what`. It may only be the echo of a kernel's.
    pub fn refusal(&mut self, what: &str, fault: Fault) -> io::Error {
        let earlier = self.wait(self.issued).err();
        earlier.unwrap_or_else(|| io::Error::other(format!("{} could not {what}: {fault}", D::API)))
    }

    /// A driver does not say which command failed, so this names every kernel that may have.
    fn fail(&mut self, fault: Fault) -> io::Error {
        let names = Vec::from_iter(self.kernels.iter().map(|(_, name)| &**name));
        let (who, help) = match names[..] {
            [] => ("a transfer".to_owned(), ""),
            [name] => (name.to_owned(), ""),
            _ => (names.join(" or "), "\nDDQ_WAIT_FOR_KERNELS=1 tells which"),
        };
        let message = format!("{who} failed on its {} device: {fault}{help}", D::API);
        io::Error::other(self.failure.get_or_insert(message).clone())
    }
}
