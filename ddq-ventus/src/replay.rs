//! Runs launch dumps in order over one memory.

use std::collections::BTreeMap;
use std::fmt;

use crate::dump::too_large;
use crate::sim::{Job, Storage, Variables};
use crate::{Dump, Error, Options, Program, Stats, limits};

/// A device's memory, kept from one launch dump to the next.
pub struct Replay {
    program: Program,
    variables: Variables,
    buffers: BTreeMap<u32, Buffer>,
}

struct Buffer {
    storage: Storage,
    size: usize,
    /// Until a later dump gives some of its addresses to another buffer.
    mapped: bool,
}

impl Replay {
    /// A device that holds the program and no buffers.
    pub fn new(program: &Program) -> Self {
        let variables = Variables::new(program.image());
        Self {
            program: program.clone(),
            variables,
            buffers: BTreeMap::new(),
        }
    }

    /// Loads the dump's buffers and runs its launch. As on the hardware, the surplus lanes of a
    /// partly filled warp run too.
    pub fn run(&mut self, dump: &Dump, options: &Options) -> Result<Stats, Error> {
        self.load(dump).map_err(Error::Dump)?;
        let kernel = self.kernel_name(dump);
        let mapped = self.buffers.values_mut().filter(|buffer| buffer.mapped);
        let regions = mapped.map(|buffer| buffer.storage.region());
        let job = Job {
            code: self.program.decoded(),
            kernel: &kernel,
            options,
            entry: dump.entry,
            groups: dump.groups,
            warps: dump.warps,
            lanes: dump.lanes,
            items: dump.warps * dump.lanes,
            metadata: dump.metadata,
            private_base: dump.private_base,
            private_offset: 0,
            regions: self
                .variables
                .regions(self.program.image())
                .chain(regions)
                .collect(),
        };
        job.run()
    }

    /// The last buffer that was loaded at an address.
    pub fn buffer(&self, address: u32) -> Option<&[u8]> {
        self.buffers
            .get(&address)
            .map(|buffer| &buffer.storage.bytes()[..buffer.size])
    }

    /// Every such address and buffer, in address order.
    pub fn buffers(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.buffers
            .keys()
            .filter_map(|&address| Some((address, self.buffer(address)?)))
    }

    fn load(&mut self, dump: &Dump) -> Result<(), String> {
        let code = &self.program.image().code;
        if dump
            .code
            .as_ref()
            .is_some_and(|own| !code.bytes.starts_with(own))
        {
            return Err("it was made from another program: its code differs".into());
        }
        if !code.has_word_at(dump.entry) {
            return Err(format!(
                "it starts at {:#x}, which holds no instruction",
                dump.entry
            ));
        }
        let replaced = |base: u32| dump.buffers.iter().any(|new| new.base == base);
        let kept = self
            .buffers
            .values()
            .filter(|old| !replaced(old.storage.base));
        let sizes = kept
            .map(|old| old.size)
            .chain(dump.buffers.iter().map(|new| new.size));
        if sizes.fold(0, usize::saturating_add) > limits::DEVICE_MEMORY {
            return Err(too_large());
        }
        for (start, end) in dump.spans() {
            for old in self.buffers.values_mut() {
                let base = u64::from(old.storage.base);
                old.mapped &= end <= base || base + old.storage.bytes().len() as u64 <= start;
            }
        }
        for new in &dump.buffers {
            let storage = Storage::new(new.base, &new.bytes, new.mapped_size());
            self.buffers.insert(
                new.base,
                Buffer {
                    storage,
                    size: new.size,
                    mapped: true,
                },
            );
        }
        Ok(())
    }

    fn kernel_name(&self, dump: &Dump) -> String {
        let metadata = self.buffer(dump.metadata).and_then(<[u8]>::first_chunk);
        let address = metadata.map_or(dump.entry, |&word| u32::from_le_bytes(word));
        let symbol = self
            .program
            .image()
            .functions()
            .find(|symbol| symbol.address == address);
        symbol.map_or_else(|| format!("{address:#x}"), |symbol| symbol.name.clone())
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("buffers", &self.buffers.len())
            .finish_non_exhaustive()
    }
}
