//! The NERSC archive format for gauge fields.
//!
//! A header of `KEY = value` lines between `BEGIN_HEADER` and `END_HEADER` is followed by the links:
//! sites with x fastest, then the directions x, y, z, t, then two or three rows of three complex numbers.

use std::array::from_fn;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use num_complex::Complex64 as C;

use super::su3::Su3;
use super::{Gauge, Lattice};

/// Headers round the plaquette and the link trace, and may have them from before the links were rounded.
const HEADER_TOLERANCE: f64 = 1e-5;

/// Reads a file, and checks it against its header.
pub fn load(path: &Path) -> Result<Gauge, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string());
    (bytes.and_then(|bytes| parse(&bytes))).map_err(|cause| format!("{}: {cause}", path.display()))
}

/// Reads the contents of a file, and checks them against their header.
pub fn parse(bytes: &[u8]) -> Result<Gauge, String> {
    let (header, data) = Header::split(bytes)?;
    let extent = |mu: usize| header.number(&format!("DIMENSION_{mu}"));
    let lattice = Lattice::new([extent(1)?, extent(2)?, extent(3)?, extent(4)?])?;
    let rows = match header.text("DATATYPE")? {
        "4D_SU3_GAUGE" => 2,
        "4D_SU3_GAUGE_3x3" => 3,
        other => return Err(format!("DATATYPE {other:?} is not an SU(3) gauge field")),
    };
    // Programs disagree on the byte order of a bare `IEEE32`, so there the checksum decides.
    let (width, orders): (usize, &[Order]) = match header.text("FLOATING_POINT") {
        Ok("IEEE32BIG") | Err(_) => (4, &[Order::Big]),
        Ok("IEEE64BIG") => (8, &[Order::Big]),
        Ok("IEEE32LITTLE") => (4, &[Order::Little]),
        Ok("IEEE64LITTLE") => (8, &[Order::Little]),
        Ok("IEEE32") => (4, &[Order::Big, Order::Little]),
        Ok("IEEE64") => (8, &[Order::Big, Order::Little]),
        Ok(other) => return Err(format!("FLOATING_POINT {other:?} is unknown")),
    };
    let link_size = rows * 6 * width;
    let (found, needed) = (
        data.len() as u64,
        lattice.volume() as u64 * 4 * link_size as u64,
    );
    if found != needed {
        return Err(format!(
            "the header calls for {needed} bytes of links, but {found} follow it"
        ));
    }
    let stated = header.text("CHECKSUM")?;
    let checksum = u32::from_str_radix(stated.trim_start_matches("0x"), 16).ok();
    let Some(order) = orders
        .iter()
        .find(|order| Some(order.checksum(data)) == checksum)
    else {
        let found = orders[0].checksum(data);
        return Err(format!(
            "CHECKSUM is {stated:?}, but the links give {found:x}"
        ));
    };

    let link = |bytes: &[u8]| {
        let real = |i: usize| order.real(&bytes[i * width..][..width]);
        let row = |r: usize| from_fn(|c| C::new(real(6 * r + 2 * c), real(6 * r + 2 * c + 1)));
        match rows {
            2 => Su3::from_two_rows(row(0), row(1)),
            _ => Su3(from_fn(row)),
        }
    };
    let sites = data.chunks(4 * link_size);
    let links = sites.map(|site| from_fn(|mu| link(&site[mu * link_size..])));
    let gauge = Gauge::new(lattice, links.collect());
    header.confirm("LINK_TRACE", gauge.link_trace())?;
    header.confirm("PLAQUETTE", gauge.plaquette())?;
    Ok(gauge)
}

/// Writes all three rows, as big-endian doubles.
pub fn write(gauge: &Gauge, mut output: impl Write) -> io::Result<()> {
    let entries = gauge
        .links
        .iter()
        .flatten()
        .flat_map(|link| link.0.as_flattened());
    let data = Vec::from_iter(
        entries
            .flat_map(|z| [z.re, z.im])
            .flat_map(f64::to_be_bytes),
    );
    let mut header = String::from(
        "BEGIN_HEADER\nHDR_VERSION = 1.0\nDATATYPE = 4D_SU3_GAUGE_3x3\nSTORAGE_FORMAT = 1.0\n",
    );
    for (mu, extent) in (1..).zip(gauge.lattice.extents()) {
        header += &format!("DIMENSION_{mu} = {extent}\nBOUNDARY_{mu} = PERIODIC\n");
    }
    header += &format!(
        "LINK_TRACE = {:.10}\nPLAQUETTE = {:.10}\nCHECKSUM = {:x}\nSEQUENCE_NUMBER = 0\n",
        gauge.link_trace(),
        gauge.plaquette(),
        Order::Big.checksum(&data),
    );
    header += "FLOATING_POINT = IEEE64BIG\nEND_HEADER\n";
    output.write_all(header.as_bytes())?;
    output.write_all(&data)
}

struct Header<'a>(HashMap<&'a str, &'a str>);

impl<'a> Header<'a> {
    /// The header, and what follows it.
    fn split(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), String> {
        if !bytes.starts_with(b"BEGIN_HEADER") {
            return Err("not a NERSC file: it does not start with BEGIN_HEADER".into());
        }
        let (mut fields, mut length) = (HashMap::new(), 0);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            length += line.len();
            let line = str::from_utf8(line).unwrap_or_default();
            if line.trim() == "END_HEADER" {
                return Ok((Self(fields), &bytes[length..]));
            }
            fields.extend(
                line.split_once('=')
                    .map(|(key, value)| (key.trim(), value.trim())),
            );
        }
        Err("the header has no END_HEADER".into())
    }

    fn text(&self, key: &str) -> Result<&'a str, String> {
        (self.0.get(key).copied()).ok_or_else(|| format!("the header has no {key}"))
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<T, String> {
        let text = self.text(key)?;
        text.parse()
            .map_err(|_| format!("{key} cannot be {text:?}"))
    }

    fn confirm(&self, key: &str, found: f64) -> Result<(), String> {
        let stated: f64 = self.number(key)?;
        if (stated - found).abs() < HEADER_TOLERANCE {
            return Ok(());
        }
        Err(format!("{key} is {stated}, but the links give {found}"))
    }
}

#[derive(Clone, Copy)]
enum Order {
    Big,
    Little,
}

impl Order {
    /// The sum of the stored numbers' 32-bit words.
    fn checksum(self, data: &[u8]) -> u32 {
        let words = data.chunks(4).map(|word| self.bits(word) as u32);
        words.fold(0, u32::wrapping_add)
    }

    fn real(self, bytes: &[u8]) -> f64 {
        match bytes.len() {
            4 => f32::from_bits(self.bits(bytes) as u32).into(),
            _ => f64::from_bits(self.bits(bytes)),
        }
    }

    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        match self {
            Self::Big => bytes.iter().fold(0, append),
            Self::Little => bytes.iter().rfold(0, append),
        }
    }
}
