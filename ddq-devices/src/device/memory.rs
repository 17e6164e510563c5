//! A device's copies of buffers, and the blocks of its memory that they are in.
//!
//! A copy gets a block when a command first needs it. When the device is full, the copy that was
//! needed longest ago gives its block up, and is kept on the host until it is needed again.

use std::io;
use std::sync::Arc;

use ddq_ops::buffer::Host;
use slab::Slab;

use super::driver::{Bound, Driver, Fault};
use super::pinned::Pool;
use super::spares::Spares;
use super::timeline::Timeline;
use crate::runner::{Few, Sizes};

/// The index of a copy.
pub(super) type Key = usize;

/// A buffer that is an argument of a launch.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub key: Key,
    pub is_written: bool,
}

pub(super) struct Memory<D: Driver> {
    driver: &'static D,
    host_memory: &'static Pool<D>,
    pub timeline: Timeline<D>,
    copies: Slab<Entry<D>>,
    spares: Spares<Block<D>>,
    capacity: usize,
    /// The bytes of all blocks, the spare ones included.
    taken: usize,
}

struct Block<D: Driver> {
    memory: Arc<D::Memory>,
    size: usize,
    /// The last command that uses it.
    used: u64,
}

/// One copy.
struct Entry<D: Driver> {
    size: usize,
    contents: Contents,
    /// It has the contents, once the commands so far have ended.
    block: Option<Block<D>>,
    /// Where the contents came from or last went. A download uses it again if it is not shared.
    host: Option<Host>,
    /// The last command that reads `host`.
    uploaded: u64,
}

#[derive(Clone, PartialEq)]
enum Contents {
    Zeros,
    /// `host` has them.
    OnHost,
    /// Only the block has them, and this command wrote them.
    Written(u64),
}

/// A download that is ready to start, and needs no lock while it runs.
pub(super) struct Download<D: Driver> {
    from: Arc<D::Memory>,
    to: Host,
    after: Option<Arc<D::Event>>,
    /// The command that wrote the contents.
    pub written: u64,
}

impl<D: Driver> Download<D> {
    pub fn run(&mut self, driver: &D) -> Result<(), Fault> {
        let to = Arc::get_mut(&mut self.to).expect("it is not shared");
        // SAFETY: both were made for the size of one copy.
        unsafe { driver.download(&self.from, to.bytes_mut(), self.after.as_deref()) }
    }
}

impl<D: Driver> Memory<D> {
    pub fn new(driver: &'static D, host_memory: &'static Pool<D>, capacity: usize) -> Self {
        Self {
            driver,
            host_memory,
            timeline: Timeline::new(driver),
            copies: Slab::new(),
            spares: Spares::new(),
            capacity,
            taken: 0,
        }
    }

    /// A copy of `host`, or else of `size` zeros.
    pub fn add(&mut self, size: usize, host: Option<Host>) -> Key {
        assert!(host.as_ref().is_none_or(|host| host.bytes().len() == size));
        self.copies.insert(Entry {
            size,
            contents: host.as_ref().map_or(Contents::Zeros, |_| Contents::OnHost),
            block: None,
            host,
            uploaded: 0,
        })
    }

    pub fn remove(&mut self, key: Key) {
        let copy = self.copies.remove(key);
        if let Some(host) = copy.host {
            self.timeline.keep(host, copy.uploaded);
        }
        if let Some(block) = copy.block {
            self.spares.put(block.size, block);
        }
    }

    /// Gives these copies blocks, or returns `false` for want of room. With `may_evict`, which
    /// requires that no [`Download`] is under way, it takes the blocks of others.
    pub fn place(&mut self, keys: &[Key], may_evict: bool) -> io::Result<bool> {
        for &key in keys {
            while !self.fill(key)? {
                if !may_evict {
                    return Ok(false);
                }
                let others = self.copies.iter().filter(|(key, _)| !keys.contains(key));
                let by_age =
                    others.filter_map(|(key, copy)| Some((copy.block.as_ref()?.used, key)));
                match by_age.min() {
                    Some((_, oldest)) => self.evict(oldest)?,
                    // Those of `keys` may be in blocks that are larger than they need.
                    None => match keys.iter().find(|&&key| self.copies[key].has_slack()) {
                        Some(&roomy) => return self.place_exactly(roomy, keys),
                        None => return Ok(false),
                    },
                }
            }
        }
        Ok(true)
    }

    /// Starts again without the block of `roomy`. Each time there is one such block less.
    fn place_exactly(&mut self, roomy: Key, keys: &[Key]) -> io::Result<bool> {
        self.evict(roomy)?;
        while self.free_a_spare()? {}
        self.place(keys, true)
    }

    /// The error for copies that do not fit on the device together.
    pub fn too_large(&self, keys: &[Key]) -> io::Error {
        let sizes = keys.iter().map(|&key| self.copies[key].size);
        let (size, capacity) = (sizes.fold(0, usize::saturating_add), self.capacity);
        let message = format!(
            "the kernel's buffers have {size} bytes, which do not fit on its {} device; \
             that has {capacity} bytes, of which other programs may hold some",
            D::API
        );
        io::Error::new(io::ErrorKind::OutOfMemory, message)
    }

    /// # Safety
    /// As for [`Driver::launch`]. The buffers were just placed.
    pub unsafe fn launch(
        &mut self,
        kernel: &D::Kernel,
        arguments: &[Bound<Operand>],
        sizes: &Sizes,
    ) -> io::Result<u64> {
        let command = {
            let mut written = 0;
            let mut bound = Few::new();
            bound.extend(arguments.iter().map(|argument| match *argument {
                Bound::Value(bytes) => Bound::Value(bytes),
                Bound::Local(size) => Bound::Local(size),
                Bound::Buffer(Operand { key, is_written }) => {
                    written += self.copies[key].size * usize::from(is_written);
                    Bound::Buffer(self.copies[key].memory())
                }
            }));
            // SAFETY: the caller vouches for the kernel.
            let launch = |driver: &D| unsafe { driver.launch(kernel, &bound, sizes) };
            self.timeline.issue("launch the kernel", written, launch)?
        };
        for argument in arguments {
            if let Bound::Buffer(operand) = argument {
                self.copies[operand.key].touch(command, operand.is_written);
            }
        }
        Ok(command)
    }

    /// Another copy with the same contents, or `None` if there is no room to make it here.
    pub fn duplicate(&mut self, key: Key) -> io::Result<Option<Key>> {
        let Entry { size, contents, .. } = &self.copies[key];
        let size = *size;
        if *contents == Contents::Zeros {
            return Ok(Some(self.add(size, None)));
        }
        let block = self.fill(key)?.then(|| self.block(size, false));
        let Some(block) = block.transpose()?.flatten() else {
            return Ok(None);
        };
        let (from, to) = (self.copies[key].memory(), &*block.memory);
        // SAFETY: both blocks were made for this size.
        let copy = |driver: &D| unsafe { driver.copy(from, to, size.max(1)) };
        let command = match self.timeline.issue("copy a buffer", size, copy) {
            Ok(command) => command,
            Err(error) => return Err(self.give_back(block, error)),
        };
        self.copies[key].touch(command, false);
        let twin = self.add(size, None);
        self.copies[twin].block = Some(block);
        self.copies[twin].touch(command, true);
        Ok(Some(twin))
    }

    /// What must run, and then go to [`end_download`](Self::end_download), before the host has a
    /// copy's contents. Meanwhile nothing may write or evict that copy.
    pub fn begin_download(&mut self, key: Key) -> io::Result<Option<Download<D>>> {
        let copy = &mut self.copies[key];
        let (&Contents::Written(written), Some(block), 1..) =
            (&copy.contents, &copy.block, copy.size)
        else {
            return Ok(None);
        };
        let after = self.timeline.event(written)?;
        // The download comes after this copy's upload, so it may write where that reads.
        let to = match copy.host.take_if(|host| Arc::get_mut(host).is_some()) {
            Some(host) => host,
            None => self.host_memory.any(copy.size)?,
        };
        Ok(Some(Download {
            from: block.memory.clone(),
            to,
            after,
            written,
        }))
    }

    pub fn end_download(
        &mut self,
        key: Key,
        download: Download<D>,
        outcome: Result<(), Fault>,
    ) -> io::Result<()> {
        let copy = &mut self.copies[key];
        if let Some(shared) = copy.host.replace(download.to) {
            self.timeline.keep(shared, copy.uploaded);
        }
        outcome.map_err(|fault| self.timeline.refusal("download a buffer", fault))?;
        self.timeline.wait(download.written)?;
        copy.contents = Contents::OnHost;
        Ok(())
    }

    /// The contents of a copy that needs no download.
    pub fn on_host(&self, key: Key) -> io::Result<Host> {
        let copy = &self.copies[key];
        if let (Contents::OnHost, Some(host)) = (&copy.contents, &copy.host) {
            return Ok(host.clone());
        }
        let mut zeros = self.host_memory.any(copy.size)?;
        let unshared = Arc::get_mut(&mut zeros).expect("it is new");
        unshared.bytes_mut().fill(0);
        Ok(zeros)
    }

    /// Frees the spare blocks that are too many and idle.
    pub fn trim(&mut self) -> io::Result<()> {
        let ended = self.timeline.poll()?;
        while let Some(block) = self.spares.take_excess(|block| block.used <= ended) {
            self.taken -= block.size;
        }
        Ok(())
    }

    /// Puts a copy's contents in a block, or returns `false` for want of room.
    fn fill(&mut self, key: Key) -> io::Result<bool> {
        let copy = &self.copies[key];
        if copy.block.is_some() {
            return Ok(true);
        }
        let size = copy.size;
        let is_upload = copy.contents == Contents::OnHost && size > 0;
        let host = copy.host.clone().filter(|_| is_upload);
        if is_upload {
            // A download of an earlier item should not have to wait for this upload.
            self.timeline.mark()?;
        }
        let Some(block) = self.block(size, is_upload)? else {
            return Ok(false);
        };
        let to = &*block.memory;
        let command = match &host {
            Some(host) => self.timeline.event(block.used).and_then(|after| {
                // SAFETY: the block was made for this size, and `uploaded` keeps `host` as it is.
                let upload =
                    |driver: &D| unsafe { driver.upload(host.bytes(), to, after.as_deref()) };
                self.timeline.issue("upload a buffer", 0, upload)
            }),
            None => {
                // SAFETY: the block was made for this size.
                let clear = |driver: &D| unsafe { driver.clear(to, size.max(1)) };
                self.timeline.issue("clear a buffer", 0, clear)
            }
        };
        let command = match command {
            Ok(command) => command,
            Err(error) => return Err(self.give_back(block, error)),
        };
        let copy = &mut self.copies[key];
        copy.block = Some(block);
        copy.touch(command, false);
        if is_upload {
            copy.uploaded = command;
        }
        Ok(true)
    }

    /// A block for `size` bytes, if there is room. Only an upload can overtake the commands that
    /// still use a spare block, so for one a busy block is the last choice.
    fn block(&mut self, size: usize, for_upload: bool) -> io::Result<Option<Block<D>>> {
        // Neither API has empty blocks.
        let size = size.max(1);
        let idle = match for_upload {
            true => self.timeline.poll()?,
            false => u64::MAX,
        };
        if let Some(block) = self.spares.take(size, |block| block.used <= idle) {
            return Ok(Some(block));
        }
        self.trim()?;
        loop {
            if size <= self.capacity - self.taken {
                let refused = |fault| {
                    let what = format!("allocate {size} bytes");
                    self.timeline.refusal(&what, fault)
                };
                if let Some(memory) = self.driver.allocate(size).map_err(refused)? {
                    self.taken += size;
                    let (memory, used) = (Arc::new(memory), 0);
                    return Ok(Some(Block { memory, size, used }));
                }
            }
            let busy = self.spares.take(size, |_| true);
            if busy.is_some() || !self.free_a_spare()? {
                return Ok(busy);
            }
        }
    }

    /// Returns whether there was one.
    fn free_a_spare(&mut self) -> io::Result<bool> {
        let Some(block) = self.spares.take_oldest() else {
            return Ok(false);
        };
        if let Err(error) = self.timeline.wait(block.used) {
            return Err(self.give_back(block, error));
        }
        self.taken -= block.size;
        Ok(true)
    }

    fn give_back(&mut self, block: Block<D>, error: io::Error) -> io::Error {
        self.spares.put(block.size, block);
        error
    }

    /// Makes a copy's block spare.
    fn evict(&mut self, key: Key) -> io::Result<()> {
        if let Some(mut download) = self.begin_download(key)? {
            let outcome = download.run(self.driver);
            self.end_download(key, download, outcome)?;
        }
        if let Some(block) = self.copies[key].block.take() {
            self.spares.put(block.size, block);
        }
        Ok(())
    }
}

impl<D: Driver> Entry<D> {
    fn memory(&self) -> &D::Memory {
        &self.block.as_ref().expect("it was placed").memory
    }

    fn has_slack(&self) -> bool {
        (self.block.as_ref()).is_some_and(|block| block.size > self.size.max(1))
    }

    /// Notes that `command` uses its block.
    fn touch(&mut self, command: u64, writes: bool) {
        self.block.as_mut().expect("it was placed").used = command;
        if writes {
            self.contents = Contents::Written(command);
        }
    }
}
