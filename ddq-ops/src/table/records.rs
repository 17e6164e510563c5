//! Splits text into records and cells.

use std::io::{self, BufRead};

use csv_core::ReadFieldResult;

use super::escape;

/// The longest record, in MiB.
pub(super) const LONGEST_MIB: usize = 256;

/// The cells of one record, without their quotes and the spaces around them.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<usize>,
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Whether its first cell is a word such as `Total`, not in quotes.
    pub is_total: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        Some(&self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

/// The records of a text that are not empty.
pub(super) struct Records<'a, R> {
    /// The file's name in messages.
    name: std::borrow::Cow<'a, str>,
    input: R,
    parser: csv_core::Reader,
    /// The bytes of the latest cell as they were written, and without their quotes.
    written: Vec<u8>,
    unquoted: Vec<u8>,
    lines: LineCount,
}

#[derive(Default)]
struct LineCount {
    ended: u64,
    after_cr: bool,
}

impl LineCount {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_cr));
            self.after_cr = byte == b'\r';
        }
    }
}

impl<'a, R: BufRead> Records<'a, R> {
    pub fn new(name: impl Into<std::borrow::Cow<'a, str>>, input: R, separator: u8) -> Self {
        Self {
            name: name.into(),
            input,
            parser: csv_core::ReaderBuilder::new().delimiter(separator).build(),
            written: Vec::new(),
            unquoted: Vec::new(),
            lines: LineCount::default(),
        }
    }

    pub fn fault(&self, line: u64, what: &str) -> io::Error {
        crate::reader::bad_line(line, &self.name, what)
    }

    /// The next record that has something in it.
    pub fn read(&mut self) -> io::Result<Option<Record>> {
        while self.skip(b" \r\n")? {
            let mut record = Record {
                line: self.lines.ended + 1,
                ..Record::default()
            };
            while self.cell(&mut record)? {}
            if !record.text.is_empty() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Passes over any of `bytes`. Returns whether something follows.
    fn skip(&mut self, bytes: &[u8]) -> io::Result<bool> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            if !bytes.contains(&byte) {
                return Ok(true);
            }
            self.lines.pass(&[byte]);
            self.input.consume(1);
        }
        Ok(false)
    }

    /// Adds a cell to `record`. Returns whether another follows.
    fn cell(&mut self, record: &mut Record) -> io::Result<bool> {
        // The parser sees a quote only at the very start of a cell.
        self.skip(b" ")?;
        let is_last = self.parse(record)?;
        let text = str::from_utf8(&self.unquoted)
            .map_err(|_| self.fault(record.line, "is not UTF-8; save the table as UTF-8"))?;
        if self.written.starts_with(b"\"") {
            let quotes = self.written.iter().filter(|&&byte| byte == b'"').count();
            if quotes % 2 == 1 {
                let what = "has a quote that is never closed; inside quotes, write `\"\"` for one";
                return Err(self.fault(record.line, what));
            }
            // The parser adds what follows the closing quote to the cell.
            let after = self.written.iter().rev().take_while(|&&byte| byte != b'"');
            let spaces = after.filter(|&&byte| byte == b' ').count();
            let (inside, after) = text
                .split_at_checked(text.len() - spaces)
                .unwrap_or((text, ""));
            record.text += escape::read(if after.trim().is_empty() {
                inside
            } else {
                text
            });
        } else {
            record.is_total |= record.text.is_empty() && escape::is_total(text.trim());
            record.text += text.trim();
        }
        record.ends.push(record.text.len());
        Ok(!is_last)
    }

    /// Fills `written` and `unquoted`. Returns whether the cell ends its record.
    fn parse(&mut self, record: &Record) -> io::Result<bool> {
        self.written.clear();
        self.unquoted.clear();
        let mut room = [0; 128];
        loop {
            let input = self.input.fill_buf()?;
            let (result, read, made) = self.parser.read_field(input, &mut room);
            self.lines.pass(&input[..read]);
            self.written.extend(&input[..read]);
            self.unquoted.extend(&room[..made]);
            self.input.consume(read);
            if record.text.len() + size_of_val(&*record.ends) + self.written.len()
                > LONGEST_MIB << 20
            {
                let what = format!("starts a row that goes past the limit of {LONGEST_MIB} MiB");
                return Err(self.fault(record.line, &what));
            }
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => return Ok(record_end),
                ReadFieldResult::End => return Ok(true),
            }
        }
    }
}
