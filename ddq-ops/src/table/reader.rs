//! The rows below a header.

use std::borrow::Cow;
use std::io::{self, BufRead, Chain, Cursor, Read};
use std::sync::Arc;

use super::header::{Header, has_thousands_point};
use super::records::{LONGEST_MIB, Record, Records};
use crate::parse::{THOUSANDS, has_number_comma, quoted};

/// The header is sought in this many lines.
const SAMPLED_LINES: usize = 200;

/// A row of a table, whose cells are found by their columns' names.
#[derive(Clone, Debug)]
pub struct Row {
    header: Arc<Header>,
    decimal: Decimal,
    cells: Record,
}

/// What a comma in a number is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Decimal {
    Comma,
    /// No part of the number: the cell is text.
    Point,
    Unknown,
}

/// `cell` with a decimal point and no mark between thousands, if it is a number with a decimal comma.
fn with_point(cell: &str) -> Option<String> {
    let (whole, _) = cell.split_once(',').unwrap_or((cell, ""));
    let are_thousands = whole.split(THOUSANDS).skip(1).all(|group| group.len() == 3);
    let number = cell.replace(THOUSANDS, "").replace(',', ".");
    (are_thousands && number.parse::<f64>().is_ok()).then_some(number)
}

impl Row {
    /// The cell under the name `column`, as [`get`](super::get()) describes.
    pub fn get(&self, column: &str) -> Result<Cow<'_, str>, String> {
        let index = self.header.column(column)?;
        let Some(cell) = self.cells.get(index) else {
            let (own, wanted) = (self.cells.len(), self.header.names.len());
            let cause = format!(
                "the row has only {own} of the header's {wanted} cells; fill it, or delete it if it is a note"
            );
            return Err(self.blame(column, &cause));
        };
        // Spreadsheets write semicolons where the decimal mark is a comma.
        let may_group = self.header.separator == b';' && !self.header.has_points[index];
        match self.decimal {
            Decimal::Comma if let Some(number) = with_point(cell) => Ok(number.into()),
            Decimal::Unknown
                if has_number_comma(cell) || (may_group && has_thousands_point(cell)) =>
            {
                let cause = format!(
                    "{} may be written with a decimal comma and points between thousands; if so, \
                     give `std/table/rows` the input \
                     `decimal:\",\"`, and otherwise `decimal:\".\"`",
                    quoted(cell)
                );
                Err(self.blame(column, &cause))
            }
            _ => Ok(cell.into()),
        }
    }

    pub(super) fn blame(&self, column: &str, cause: &str) -> String {
        let (line, path) = (self.cells.line, &self.header.path);
        format!("line {line} of {path}, column {}: {cause}", quoted(column))
    }
}

pub(super) struct Rows<R> {
    header: Arc<Header>,
    decimal: Decimal,
    records: Records<'static, Chain<Cursor<Vec<u8>>, R>>,
    /// A record that was read to see whether the one before it is the last.
    ahead: Option<Record>,
}

impl<R: BufRead> Rows<R> {
    pub fn new(path: &str, decimal: &str, mut input: R) -> io::Result<Self> {
        let (mut sample, mut start) = (Vec::new(), input.by_ref().take((LONGEST_MIB as u64) << 20));
        for _ in 0..SAMPLED_LINES {
            start.read_until(b'\n', &mut sample)?;
        }
        let header = Header::find(path, &sample[..sample.len().min(4 << 20)]);
        let separator = header.as_ref().map_or(b',', |header| header.separator);
        let decimal = match (decimal, separator) {
            (",", _) => Decimal::Comma,
            (".", _) | ("", b',') => Decimal::Point,
            ("", _) => Decimal::Unknown,
            _ => return Err(io::Error::other(r#"`decimal` is "," or ".""#)),
        };
        let mut records =
            Records::new(path.to_owned(), Cursor::new(sample).chain(input), separator);
        // Where no header was found because of a fault, this reports it.
        for _ in 0..=header.as_ref().map_or(0, |header| header.title.len()) {
            records.read()?;
        }
        let empty = || io::Error::other(format!("{path} is empty, so it has no header"));
        let header = Arc::new(header.ok_or_else(empty)?);
        Ok(Self {
            header,
            decimal,
            records,
            ahead: None,
        })
    }

    fn read(&mut self) -> io::Result<Option<Row>> {
        let Some(cells) = self
            .ahead
            .take()
            .map_or_else(|| self.records.read(), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        let (own, wanted) = (cells.len(), self.header.names.len());
        if cells.cells().skip(wanted).any(|cell| !cell.is_empty()) {
            let what = format!(
                "has {own} cells, and the header on line {} has {wanted}; \
                 put a cell that has a separator in quotes, and write a decimal comma as a point",
                self.header.names.line
            );
            return Err(self.records.fault(cells.line, &what));
        }
        if cells.is_total {
            self.ahead = self.records.read()?;
            if self.ahead.is_none() {
                let what = "seems to be a row of totals; delete it, or put its first cell in quotes if it is data";
                return Err(self.records.fault(cells.line, what));
            }
        }
        let (header, decimal) = (self.header.clone(), self.decimal);
        Ok(Some(Row {
            header,
            decimal,
            cells,
        }))
    }
}

impl<R: BufRead> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
