//! Files and places in them.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// A file in [`Sources`], or the tokens of a macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(crate) u32);

impl FileId {
    /// The tokens of a macro. Spans in it count tokens, not bytes.
    pub const TOKENS: FileId = FileId(u32::MAX);
}

/// A range of bytes in a file's decoded text, or of a macro's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte or token.
    pub start: u32,
    /// One past the last.
    pub end: u32,
}

impl Span {
    /// The span of a macro's token, by its index in the macro's own table of spans.
    pub fn token(index: u32) -> Span {
        Span {
            file: FileId::TOKENS,
            start: index,
            end: index + 1,
        }
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(self, last: Span) -> Span {
        Span {
            end: last.end.max(self.end),
            ..self
        }
    }
}

/// A value and the place that gave it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spanned<T> {
    /// The value.
    pub value: T,
    /// The place.
    pub span: Span,
}

/// A file that was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct SourceFile {
    /// The path that the resolver gave.
    pub path: PathBuf,
    /// The decoded text, with `\n` ending its lines.
    pub text: String,
    /// The loader that first named this file. The main script has none.
    loaded_at: Option<Span>,
    line_starts: Vec<u32>,
    /// The characters before each block of bytes, so that a column is cheap on a very long line.
    block_starts: Vec<u32>,
}

const BLOCK: usize = 128;

fn characters(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u32
}

impl SourceFile {
    /// The bytes of a line, counted from 1, without its line break.
    pub fn line(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts.get(line.checked_sub(1)?)? as usize;
        Some(
            start
                ..self
                    .line_starts
                    .get(line)
                    .map_or(self.text.len(), |&next| next as usize - 1),
        )
    }

    fn characters_before(&self, offset: usize) -> Option<u32> {
        let rest = self.text.as_bytes().get(offset - offset % BLOCK..offset)?;
        Some(self.block_starts[offset / BLOCK] + characters(rest))
    }
}

/// Every file of one load.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    /// Adds a file of less than 4 GiB.
    pub(crate) fn add(&mut self, path: PathBuf, text: String, loaded_at: Option<Span>) -> FileId {
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let mut block_starts = vec![0];
        for block in text.as_bytes().chunks(BLOCK) {
            block_starts.push(block_starts[block_starts.len() - 1] + characters(block));
        }
        self.files.push(SourceFile {
            block_starts,
            path,
            text,
            loaded_at,
            line_starts,
        });
        FileId(self.files.len() as u32 - 1)
    }

    /// All files, in the order of reading.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// A file, or `None` for [`FileId::TOKENS`].
    pub fn file(&self, id: FileId) -> Option<&SourceFile> {
        self.files.get(id.0 as usize)
    }

    /// Where a span starts, or `None` for a macro's tokens.
    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let file = self.file(span.file)?;
        let line = file
            .line_starts
            .partition_point(|&start| start <= span.start);
        let before = file.characters_before(span.start as usize)?
            - file.characters_before(file.line(line)?.start)?;
        Some(Location {
            file,
            line,
            column: before as usize + 1,
        })
    }

    /// The place at a line and column of the file that displays as `path`: the reverse of `locate`.
    /// The span is empty.
    pub fn find(&self, path: &str, line: usize, column: usize) -> Option<Span> {
        let id = self
            .files
            .iter()
            .position(|file| file.path.to_string_lossy() == path)?;
        let line = self.files[id].line(line)?;
        let (offset, _) = self.files[id].text[line.clone()]
            .char_indices()
            .nth(column.checked_sub(1)?)?;
        let start = (line.start + offset) as u32;
        Some(Span {
            file: FileId(id as u32),
            start,
            end: start,
        })
    }

    /// `span` itself if it is in the main input, or else the loader there that led to its file.
    pub fn anchor(&self, mut span: Span) -> Span {
        while let Some(outer) = self.file(span.file).and_then(|file| file.loaded_at) {
            span = outer;
        }
        span
    }
}

/// A place in a file. It displays as `path:line:column`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The file.
    pub file: &'a SourceFile,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}",
            self.file.path.display(),
            self.line,
            self.column
        )
    }
}
