//! Reads the launch dumps that the Ventus OpenCL driver writes.

use std::fmt;
use std::path::Path;

use crate::image::{BUFFER_BASE, Image, LOCAL_BASE, PAGE, PROGRAM_BASE, Segment};
use crate::launch::{check_lanes, check_sizes};
use crate::{Error, Program, file, limits, sim};

/// Zeroed memory after the code of a dump that comes without its ELF file.
const BARE_DATA: usize = 16 * PAGE as usize;

/// The record of one launch: its sizes, and the buffers that were new to it.
#[derive(Clone)]
pub struct Dump {
    pub(crate) entry: u32,
    pub(crate) groups: [u32; 3],
    pub(crate) lanes: u32,
    pub(crate) warps: u32,
    pub(crate) metadata: u32,
    pub(crate) private_base: u32,
    pub(crate) code: Option<Vec<u8>>,
    pub(crate) buffers: Vec<Buffer>,
}

#[derive(Clone)]
pub(crate) struct Buffer {
    pub base: u32,
    pub bytes: Vec<u8>,
    pub size: usize,
}

impl Buffer {
    /// The driver allots whole pages, and the surplus lanes of a warp rely on it.
    pub fn mapped_size(&self) -> usize {
        self.size.next_multiple_of(PAGE as usize)
    }
}

impl Dump {
    /// Reads a `.metadata` file and the `.data` file beside it.
    pub fn load(metadata: impl AsRef<Path>) -> Result<Self, Error> {
        let path = metadata.as_ref();
        let read = |path: &Path| file::read(path).map(|bytes| file::text(&bytes));
        let (metadata, data) = (read(path)?, read(&path.with_extension("data"))?);
        Self::parse(&metadata, &data).map_err(|error| error.in_file(path))
    }

    /// Parses the texts of the two files.
    pub fn parse(metadata: &str, data: &str) -> Result<Self, Error> {
        Self::from_texts(metadata, data).map_err(Error::Dump)
    }

    /// The code that the dump holds, for when there is no ELF file. It lacks the program's
    /// constants, which read as zero.
    pub fn program(&self) -> Result<Program, Error> {
        let usable = |bytes: &Vec<u8>| (4..=limits::CODE).contains(&bytes.len());
        let bytes = self.code.clone().filter(usable).ok_or_else(|| {
            Error::Dump(format!(
                "it holds no code of up to {} MiB",
                limits::CODE >> 20
            ))
        })?;
        let code = Segment {
            address: PROGRAM_BASE,
            bytes,
            writable: false,
        };
        let address = code.end().next_multiple_of(4);
        let data = vec![Segment {
            address,
            bytes: vec![0; BARE_DATA],
            writable: true,
        }];
        Ok(Program::new(Image {
            entry: PROGRAM_BASE,
            code,
            data,
            symbols: Vec::new(),
        }))
    }

    fn from_texts(metadata: &str, data: &str) -> Result<Self, String> {
        let (metadata, data) = (words(metadata, "metadata")?, words(data, "data")?);
        let values: Vec<u64> = metadata
            .as_chunks()
            .0
            .iter()
            .map(|&[low, high]| u64::from(high) << 32 | u64::from(low))
            .collect();
        let Some((&[entry, _, x, y, z, lanes, warps, knl, _, _, _, _, pds, count], table)) =
            values.split_first_chunk()
        else {
            return Err(format!(
                "the metadata ends after {} of its first 28 words",
                metadata.len()
            ));
        };
        if count > limits::DUMP_BUFFERS as u64 {
            return Err(format!(
                "{count} buffers are more than the limit of {}",
                limits::DUMP_BUFFERS
            ));
        }
        let count = count as usize;
        if metadata.len() != 28 + 6 * count {
            let (has, needs) = (metadata.len(), 28 + 6 * count);
            return Err(format!(
                "the metadata has {has} words, but {count} buffers need {needs}"
            ));
        }
        check_lanes(lanes)?;
        check_sizes([x, y, z], &[warps, lanes])?;
        let narrow =
            |n: u64| u32::try_from(n).map_err(|_| format!("{n:#x} does not fit in 32 bits"));
        let mut dump = Self {
            entry: narrow(entry)?,
            groups: [narrow(x)?, narrow(y)?, narrow(z)?],
            lanes: lanes as u32,
            warps: warps as u32,
            metadata: narrow(knl)?,
            private_base: narrow(pds)?,
            code: None,
            buffers: Vec::new(),
        };

        let mut rest: &[u8] = bytemuck::cast_slice(&data);
        for i in 0..count {
            let (base, len) = (narrow(table[i])?, narrow(table[count + i])? as usize);
            let Some((bytes, after)) = rest.split_at_checked(len.div_ceil(4).saturating_mul(4))
            else {
                return Err(format!("the data ends inside the buffer at {base:#x}"));
            };
            rest = after;
            let bytes = bytes[..len].to_vec();
            if base == PROGRAM_BASE {
                dump.code = Some(bytes);
            } else if (LOCAL_BASE..PROGRAM_BASE).contains(&base) {
                // A `__local` argument, which each workgroup has to itself.
            } else if base != dump.private_base || len > 0 {
                let size = table[2 * count + i].max(len as u64);
                if size > limits::DEVICE_MEMORY as u64 {
                    return Err(too_large());
                }
                dump.buffers.push(Buffer {
                    base,
                    bytes,
                    size: size as usize,
                });
            }
        }
        if !rest.is_empty() {
            return Err(format!(
                "the data has {} words after its last buffer",
                rest.len() / 4
            ));
        }
        dump.check_spans()?;
        Ok(dump)
    }

    /// The address ranges of the buffers and of one workgroup's private memory.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (u64, u64)> {
        let private = (
            self.private_base,
            sim::private_size(self.warps, self.lanes).into(),
        );
        let buffers = self
            .buffers
            .iter()
            .map(|b| (b.base, b.mapped_size() as u64));
        buffers
            .chain([private])
            .map(|(base, size)| (base.into(), u64::from(base) + size))
    }

    fn check_spans(&self) -> Result<(), String> {
        let mut spans: Vec<_> = self.spans().collect();
        spans.sort_unstable();
        let mut free = BUFFER_BASE.into();
        for (start, end) in spans {
            if start < BUFFER_BASE.into() || end > 1 << 32 || !start.is_multiple_of(PAGE.into()) {
                return Err(format!(
                    "the buffer at {start:#x} is not whole pages from {BUFFER_BASE:#x} up to 4 GiB"
                ));
            }
            if start < free {
                return Err(format!("the buffer at {start:#x} overlaps another"));
            }
            free = end;
        }
        Ok(())
    }
}

pub(crate) fn too_large() -> String {
    format!(
        "its buffers pass the limit of {} MiB of device memory",
        limits::DEVICE_MEMORY >> 20
    )
}

fn words(text: &str, which: &str) -> Result<Vec<u32>, String> {
    let lines = file::lines(text)
        .map(|(n, line)| (n, line.trim()))
        .filter(|(_, l)| !l.is_empty());
    let word = |(n, line): (usize, &str)| {
        u32::from_str_radix(line, 16).map_err(|_| {
            format!(
                "line {n} of the {which} is {}, not a 32-bit hex word",
                file::quote(line)
            )
        })
    };
    lines.map(word).collect()
}

impl fmt::Debug for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Dump");
        f.field("groups", &self.groups)
            .field("warps", &self.warps)
            .field("lanes", &self.lanes);
        f.finish_non_exhaustive()
    }
}
