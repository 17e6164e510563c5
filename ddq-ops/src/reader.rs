//! Reads text from a file, a pipe or a terminal.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use ddq_core::raw::next_firing_is_prompt;

use crate::decode::Decoder;
use crate::wait;

const BLOCK: usize = 64 << 10;

/// The longest line, and the longest output of a program.
const LONGEST_MIB: usize = 256;

/// As an iterator it gives lines, and `None` whenever it has waited for a while in vain.
pub(crate) struct Reader {
    name: String,
    /// `None` once it has ended.
    file: Option<File>,
    block: Vec<u8>,
    decoder: Decoder,
    /// `text[start..whole]` is whole lines that have not been given out.
    text: String,
    start: usize,
    whole: usize,
    lines_given: u64,
    /// Why the text cannot go on.
    fault: Option<String>,
}

impl Reader {
    pub(crate) fn new(name: String, file: File) -> Self {
        Self {
            name,
            file: Some(file),
            block: vec![0; BLOCK],
            decoder: Decoder::default(),
            text: String::new(),
            start: 0,
            whole: 0,
            lines_given: 0,
            fault: None,
        }
    }

    /// Reads once, if something comes soon.
    fn fill(&mut self) -> io::Result<()> {
        if let Some(fault) = &self.fault {
            let line = self.lines_given + self.text[self.start..].split('\n').count() as u64;
            let message = format!("line {line} of {} {fault}", self.name);
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
        let Some(file) = self.file.as_mut().filter(|file| wait::is_readable(file)) else {
            return Ok(());
        };
        let size = match file.read(&mut self.block) {
            Ok(size) => size,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::Interrupted | ErrorKind::WouldBlock => Ok(()),
                    _ => Err(crate::file::unreadable(&self.name, error)),
                };
            }
        };
        self.text.drain(..self.start);
        (self.start, self.whole) = (0, self.whole - self.start);
        let known = self.text.len();
        if let Err(fault) = self.decoder.feed(&self.block[..size], &mut self.text) {
            self.fault = Some(format!("is not text in UTF-8 or UTF-16: {fault}"));
        } else if self.text.len() > LONGEST_MIB << 20 {
            self.fault = Some(format!("goes past the limit of {LONGEST_MIB} MiB"));
        } else if size == 0 {
            self.file = None;
            if self.text.len() > self.whole {
                self.text.push('\n');
            }
        }
        if let Some(last) = self.text[known..].rfind('\n') {
            self.whole = known + last + 1;
        }
        Ok(())
    }

    /// All of the text but its last line ending, or `None` if `gives_up` came to hold first.
    pub(crate) fn read_all(mut self, gives_up: impl Fn() -> bool) -> io::Result<Option<String>> {
        while self.file.is_some() {
            if gives_up() {
                return Ok(None);
            }
            self.fill()?;
        }
        self.text.pop();
        Ok(Some(self.text))
    }
}

impl Iterator for Reader {
    type Item = io::Result<Option<String>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.start == self.whole
            && let Err(error) = self.fill()
        {
            return Some(Err(error));
        }
        let Some((line, rest)) = self.text[self.start..self.whole].split_once('\n') else {
            return self.file.is_some().then_some(Ok(None));
        };
        if !rest.is_empty() {
            next_firing_is_prompt();
        }
        self.start += line.len() + 1;
        self.lines_given += 1;
        Some(Ok(Some(line.to_owned())))
    }
}
