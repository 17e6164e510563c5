//! Reads text: [`Blocks`] cuts a source into blocks of whole lines, and [`Lines`] cuts up a block.

use std::io::{self, ErrorKind};

use ddq_core::{Context, Ending};
use memchr::{memchr, memchr_iter, memrchr};

use crate::decode::Decoder;
use crate::source::Source;

/// How much is read at once. A block fits in a core's own cache.
pub(crate) const BLOCK: usize = 64 << 10;

/// The longest line, and the longest output of a program.
pub(crate) const LONGEST_MIB: usize = 256;

/// Gives blocks of whole lines, each ending in LF but perhaps the last of all. It gives each as soon
/// as it has come, and an empty one after waiting a while in vain. It ends early if the run does.
pub(crate) struct Blocks {
    name: String,
    /// `None` once it has ended.
    source: Option<Source>,
    ending: Ending,
    decoder: Decoder,
    /// The start of a line whose end has not come.
    partial: String,
    next_line: u64,
    /// What is wrong with `next_line`.
    fault: Option<String>,
}

impl Blocks {
    /// The path `-` is standard input.
    pub(crate) fn open(path: &str, encoding: &str, context: &Context) -> io::Result<Self> {
        let name = if path == "-" { "standard input" } else { path };
        Ok(Self {
            name: name.to_owned(),
            decoder: Decoder::new(encoding)?,
            source: Some(Source::open(path).map_err(|it| unreadable(name, it))?),
            ending: context.ending(),
            partial: String::new(),
            next_line: 1,
            fault: None,
        })
    }

    /// With `in_blocks`, each item is a block instead of a line.
    pub(crate) fn lines(self, in_blocks: bool) -> AllLines {
        AllLines {
            blocks: self,
            lines: Lines::default(),
            has_begun: false,
            in_blocks,
        }
    }

    /// The text as UTF-8, with its line endings as they are. A read waits until there is some.
    pub(crate) fn into_read(mut self) -> impl io::BufRead + Send {
        self.decoder.keep_line_endings();
        Text {
            blocks: self,
            block: io::Cursor::default(),
        }
    }

    pub(crate) fn may_wait(&self) -> bool {
        matches!(self.source, Some(Source::Stream(..)))
    }

    /// Reads once, and gives the length of the whole lines that `partial` then starts with.
    fn fill(&mut self, mut source: Source) -> io::Result<usize> {
        let mut bytes = [0; BLOCK];
        let Some(size) = (source.read(&mut bytes)).map_err(|it| unreadable(&self.name, it))? else {
            self.source = Some(source);
            return Ok(0);
        };
        let known = self.partial.len();
        self.fault = self.decoder.feed(&bytes[..size], &mut self.partial).err();
        let end = memrchr(b'\n', &self.partial.as_bytes()[known..]).map(|at| known + at + 1);
        if end.is_none() && self.partial.len() > LONGEST_MIB << 20 {
            self.fault = Some(format!("goes past the limit of {LONGEST_MIB} MiB"));
        }
        match (&self.fault, size) {
            (Some(_), _) => {}
            (None, 0) => return Ok(self.partial.len()),
            (None, _) => self.source = Some(source),
        }
        Ok(end.unwrap_or(0))
    }
}

impl Iterator for Blocks {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ending.is_ending() {
            return None;
        }
        let Some(source) = self.source.take() else {
            let fault = self.fault.take()?;
            return Some(Err(bad_line(self.next_line, &self.name, &fault)));
        };
        Some(self.fill(source).map(|end| {
            let mut text = String::new();
            if end > 0 {
                let rest = self.partial.split_off(end);
                text = std::mem::replace(&mut self.partial, rest);
            }
            self.next_line += count_endings(&text);
            text
        }))
    }
}

/// The lines of one block, without their endings.
#[derive(Default)]
pub(crate) struct Lines {
    text: String,
    start: usize,
}

impl Lines {
    pub(crate) fn of(text: String) -> Self {
        Self { text, start: 0 }
    }
}

impl Iterator for Lines {
    type Item = String;

    #[inline]
    fn next(&mut self) -> Option<String> {
        let rest = self.text.get(self.start..).filter(|it| !it.is_empty())?;
        let length = memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
        self.start += length + 1;
        Some(rest[..length].to_owned())
    }
}

/// The lines of all blocks. After the first, it gives `None` whenever it has waited in vain, so that
/// the scheduler can abandon a source whose readers have retired.
pub(crate) struct AllLines {
    blocks: Blocks,
    lines: Lines,
    has_begun: bool,
    in_blocks: bool,
}

impl AllLines {
    /// For a blocking operator, whose skips do not count as its firing `once`.
    pub(crate) fn skipping_from_the_start(self) -> Self {
        let has_begun = true;
        Self { has_begun, ..self }
    }

    pub(crate) fn has_one_ready(&self) -> bool {
        self.lines.start < self.lines.text.len()
    }

    #[cold]
    fn first_of_next_block(&mut self) -> Option<io::Result<Option<String>>> {
        loop {
            match self.blocks.next()? {
                Ok(block) if self.in_blocks => {
                    return Some(Ok(Some(block).filter(|it| !it.is_empty())));
                }
                Ok(block) => self.lines = Lines::of(block),
                Err(error) => return Some(Err(error)),
            }
            let line = self.lines.next();
            self.has_begun |= line.is_some();
            if line.is_some() || (self.has_begun && self.blocks.may_wait()) {
                return Some(Ok(line));
            }
        }
    }
}

impl Iterator for AllLines {
    type Item = io::Result<Option<String>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.lines.next() {
            None => self.first_of_next_block(),
            line => Some(Ok(line)),
        }
    }
}

struct Text {
    blocks: Blocks,
    block: io::Cursor<String>,
}

impl io::BufRead for Text {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.block.fill_buf()?.is_empty()
            && let Some(block) = self.blocks.next()
        {
            self.block = io::Cursor::new(block?);
        }
        self.block.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.block.consume(amount);
    }
}

impl io::Read for Text {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        io::BufRead::fill_buf(self)?;
        self.block.read(bytes)
    }
}

pub(crate) fn count_endings(text: &str) -> u64 {
    memchr_iter(b'\n', text.as_bytes()).count() as u64
}

pub(crate) fn bad_line(line: u64, name: &str, fault: &str) -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        format!("line {line} of {name} {fault}"),
    )
}

pub(crate) fn read_bytes(path: &str) -> io::Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| unreadable(path, error))
}

pub(crate) fn unreadable(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot read {name}: {error}"))
}
