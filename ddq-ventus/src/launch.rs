//! Launches a kernel on the caller's buffers, as an OpenCL driver would.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::image::{BUFFER_BASE, ENTRY, LOCAL_BASE, Metadata, PAGE};
use crate::sim::{Job, Region, Variables};
use crate::{Error, Options, Program, Stats, file, limits};

/// Unmapped addresses after each buffer, so that an overrun faults before it reaches the next.
const GUARD: u32 = 1 << 20;
const LOCAL_ARGUMENTS_BASE: u32 = 0xe100_0000;
const PRIVATE_BASE: u32 = 0xf400_0000;
const METADATA: u32 = 0xf800_0000;
const ARGUMENTS: u32 = 0xf900_0000;

fn invalid<T>(message: String) -> Result<T, Error> {
    Err(Error::Invalid(message))
}

/// The sizes of a launch, in work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    dimensions: usize,
    global: [u32; 3],
    local: [u32; 3],
    offset: [u32; 3],
    lanes: u32,
}

impl Grid {
    /// A global size of one to three dimensions; with a size of 0, nothing runs. The workgroups
    /// are the longest rows of up to 256 work-items that divide it, and warps have 32 lanes.
    pub fn new(global: &[u32]) -> Result<Self, Error> {
        let divides = |size: &u32| global.first().is_some_and(|x| x.is_multiple_of(*size));
        let local = [(1..=256).rev().find(divides).unwrap_or(1), 1, 1];
        Self::with_local(global, &local[..global.len().min(3)])
    }

    /// A global size and the local size, which must divide it.
    pub fn with_local(global: &[u32], local: &[u32]) -> Result<Self, Error> {
        let dimensions = global.len();
        if !(1..=3).contains(&dimensions) {
            return invalid(format!("a launch has 1 to 3 dimensions, not {dimensions}"));
        }
        let divides = |(global, &local): (&u32, &u32)| local > 0 && global.is_multiple_of(local);
        if local.len() != dimensions || !global.iter().zip(local).all(divides) {
            return invalid(format!(
                "local size {local:?} does not divide global size {global:?}"
            ));
        }
        let pad = |sizes: &[u32]| std::array::from_fn(|i| sizes.get(i).copied().unwrap_or(1));
        let (global, local) = (pad(global), pad(local));
        let grid = Self {
            dimensions,
            global,
            local,
            offset: [0; 3],
            lanes: limits::LANES,
        };
        check_sizes(grid.groups().map(u64::from), &local.map(u64::from)).map_err(Error::Invalid)?;
        Ok(grid)
    }

    /// Sets the global offset, one for each dimension.
    pub fn offset(mut self, offset: &[u32]) -> Result<Self, Error> {
        if offset.len() != self.dimensions {
            return invalid(format!(
                "offset {offset:?} is not of {} dimensions",
                self.dimensions
            ));
        }
        self.offset[..offset.len()].copy_from_slice(offset);
        Ok(self)
    }

    /// Sets the lanes of a warp.
    pub fn lanes(self, lanes: u32) -> Result<Self, Error> {
        check_lanes(lanes.into()).map_err(Error::Invalid)?;
        Ok(Self { lanes, ..self })
    }

    fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|i| self.global[i] / self.local[i])
    }
}

pub(crate) fn check_lanes(lanes: u64) -> Result<(), String> {
    if !(1..=limits::LANES.into()).contains(&lanes) {
        return Err(format!(
            "a warp has 1 to {} lanes, not {lanes}",
            limits::LANES
        ));
    }
    Ok(())
}

/// Checks the number of workgroups, and the factors of their size.
pub(crate) fn check_sizes(groups: [u64; 3], size: &[u64]) -> Result<(), String> {
    let product = |factors: &[u64]| factors.iter().fold(1u64, |all, &n| all.saturating_mul(n));
    if !(1..=limits::GROUP_SIZE.into()).contains(&product(size)) {
        let (limit, size) = (limits::GROUP_SIZE, product(size));
        return Err(format!(
            "a workgroup has 1 to {limit} work-items, not {size}"
        ));
    }
    if product(&groups) > u32::MAX.into() {
        return Err(format!(
            "{groups:?} workgroups are more than the limit of {}",
            u32::MAX
        ));
    }
    Ok(())
}

/// One argument of a kernel. Buffers are used in place, and only within their bounds.
pub struct Arg<'a>(Kind<'a>);

enum Kind<'a> {
    Value(Vec<u8>),
    Local(usize),
    Read(&'a [u8]),
    Write(&'a mut [u8]),
    Same(usize),
}

impl<'a> Arg<'a> {
    /// A scalar, vector or struct, passed by value.
    pub fn value<T: Pod>(value: T) -> Self {
        Self::bytes(bytemuck::bytes_of(&value))
    }

    /// The same, given as its bytes.
    pub fn bytes(value: &[u8]) -> Self {
        Self(Kind::Value(value.to_vec()))
    }

    /// A `__local` pointer to this many bytes, which start as zeros in each workgroup.
    pub fn local(bytes: usize) -> Self {
        Self(Kind::Local(bytes))
    }

    /// A buffer that the kernel may only read: a store to it is a fault.
    pub fn read<T: Pod>(buffer: &'a [T]) -> Self {
        Self(Kind::Read(bytemuck::cast_slice(buffer)))
    }

    /// A buffer that the kernel may read and write.
    pub fn write<T: Pod>(buffer: &'a mut [T]) -> Self {
        Self(Kind::Write(bytemuck::cast_slice_mut(buffer)))
    }

    /// The same as an earlier argument, counted from 0. This passes a writable buffer twice.
    pub fn same_as(index: usize) -> Self {
        Self(Kind::Same(index))
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Value(bytes) => write!(f, "value({bytes:02x?})"),
            Kind::Local(size) => write!(f, "local({size} bytes)"),
            Kind::Read(bytes) => write!(f, "read({} bytes)", bytes.len()),
            Kind::Write(bytes) => write!(f, "write({} bytes)", bytes.len()),
            Kind::Same(index) => write!(f, "same_as({index})"),
        }
    }
}

/// A kernel of a [`Program`], which it keeps alive.
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    name: Arc<str>,
    address: u32,
}

impl Program {
    /// Finds a kernel: any symbol or label of the code.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        if let Some(symbol) = self.image().functions().find(|symbol| symbol.name == name) {
            return Ok(Kernel {
                program: self.clone(),
                name: name.into(),
                address: symbol.address,
            });
        }
        let names = self.image().functions().map(|symbol| &*symbol.name);
        let likely = |name: &&str| !name.starts_with('_') && !["spike_end", ENTRY].contains(name);
        let known: Vec<_> = names.filter(likely).take(12).map(file::quote).collect();
        let known = if known.is_empty() {
            "none".into()
        } else {
            known.join(", ")
        };
        Err(Error::Invalid(format!(
            "no kernel {}; the program has {known}",
            file::quote(name)
        )))
    }
}

impl Kernel {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its address in the program.
    pub fn address(&self) -> u32 {
        self.address
    }

    /// Runs the kernel to its end, on this thread and those of the current rayon pool.
    ///
    /// Each launch starts from a fresh copy of the program's data. If several workgroups fail,
    /// the error is that of the first.
    pub fn launch<'a>(
        &self,
        grid: Grid,
        args: impl IntoIterator<Item = Arg<'a>>,
        options: &Options,
    ) -> Result<Stats, Error> {
        let image = self.program.image();
        let mut packer = Packer::default();
        args.into_iter().try_for_each(|arg| packer.add(arg))?;
        let Packer {
            packed,
            regions,
            local,
            ..
        } = packer;

        let metadata = Metadata {
            kernel: self.address,
            arguments: ARGUMENTS,
            dimensions: grid.dimensions as u32,
            global_size: grid.global,
            local_size: grid.local,
            global_offset: grid.offset,
        }
        .words();
        let mut variables = Variables::new(image);
        let mut regions: Vec<Region> = regions;
        regions.push(Region::read_only(ARGUMENTS, &packed));
        regions.push(Region::read_only(METADATA, bytemuck::cast_slice(&metadata)));
        regions.extend(variables.regions(image));

        let items = grid.local.iter().product();
        let job = Job {
            code: self.program.decoded(),
            kernel: &self.name,
            options,
            entry: image.entry,
            groups: grid.groups(),
            warps: u32::div_ceil(items, grid.lanes),
            lanes: grid.lanes,
            items,
            metadata: METADATA,
            private_base: PRIVATE_BASE,
            private_offset: local,
            regions,
        };
        job.run()
    }
}

/// Gives buffers their addresses, and packs the arguments as the Ventus driver does.
#[derive(Default)]
struct Packer<'a> {
    packed: Vec<u8>,
    /// Where each argument lies in `packed`.
    places: Vec<std::ops::Range<usize>>,
    regions: Vec<Region<'a>>,
    /// Bytes of buffers and of local arguments so far.
    global: usize,
    local: usize,
}

impl<'a> Packer<'a> {
    fn add(&mut self, arg: Arg<'a>) -> Result<(), Error> {
        let index = self.places.len();
        if index == limits::ARGUMENTS {
            return invalid(format!(
                "a launch has at most {} arguments",
                limits::ARGUMENTS
            ));
        }
        // Adds to a total, and returns an address past all the earlier arguments and their guards.
        let reserve = |total: &mut usize, size: usize, base: u32, limit: usize, what: &str| {
            if size > limit - *total {
                let limit = limit >> 20;
                return invalid(format!(
                    "argument {index} passes the limit of {limit} MiB of {what}"
                ));
            }
            let address = base + (*total as u32).next_multiple_of(PAGE) + index as u32 * GUARD;
            *total += size;
            Ok(address)
        };
        let mut buffer = |size| {
            reserve(
                &mut self.global,
                size,
                BUFFER_BASE,
                limits::DEVICE_MEMORY,
                "device memory",
            )
        };
        let region = match arg.0 {
            Kind::Read(bytes) => Region::read_only(buffer(bytes.len())?, bytes),
            Kind::Write(bytes) => Region::writable(buffer(bytes.len())?, bytes),
            Kind::Local(size) => {
                let (offset, base) = (self.local, LOCAL_ARGUMENTS_BASE);
                let base = reserve(
                    &mut self.local,
                    size,
                    base,
                    limits::LOCAL_MEMORY,
                    "local memory",
                )?;
                // Some compilers take the argument as an address, and others as an offset in local
                // memory. The same bytes lie at both places.
                let from_offset = LOCAL_BASE.wrapping_add(base);
                self.regions
                    .push(Region::per_group(from_offset, size as u32, offset));
                Region::per_group(base, size as u32, offset)
            }
            Kind::Value(bytes) => return self.pack(&bytes),
            Kind::Same(earlier) => {
                let Some(place) = self.places.get(earlier) else {
                    return invalid(format!("argument {earlier} is not before argument {index}"));
                };
                let bytes = self.packed[place.clone()].to_vec();
                return self.pack(&bytes);
            }
        };
        self.regions.push(region);
        self.pack(&region.base.to_le_bytes())
    }

    fn pack(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !(1..=limits::VALUE).contains(&bytes.len()) {
            let (index, size) = (self.places.len(), bytes.len());
            return invalid(format!(
                "argument {index} has {size} bytes, not 1 to {}",
                limits::VALUE
            ));
        }
        let start = self
            .packed
            .len()
            .next_multiple_of(bytes.len().next_power_of_two().max(4));
        self.packed.resize(start, 0);
        self.packed.extend(bytes);
        self.places.push(start..self.packed.len());
        self.packed.resize(self.packed.len().next_multiple_of(4), 0);
        Ok(())
    }
}
