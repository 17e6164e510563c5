//! Tests the layer on a device that runs a command only when it must, or by chance. A missing
//! dependency then gives a wrong result, and one too many shows in what has run.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use ddq_core::raw::Backlog;
use ddq_ops::Buffer;
use ddq_syntax::launch::{Launch, Target};
use smallvec::smallvec;

use super::driver::{Bound, Driver, Fault};
use super::kernel::Loaded;
use super::open::Open;
use crate::runner::{Argument, File, Sizes};

const UPLOAD: usize = 0;
const COMPUTE: usize = 1;

struct Lazy {
    queues: Mutex<Queues>,
    /// The bytes that are not allocated.
    free: Arc<AtomicUsize>,
}

type Work = Box<dyn FnOnce() -> Result<(), Fault> + Send>;

#[derive(Default)]
struct Queues {
    /// Each command has the number of the other queue's that must run first.
    waiting: [VecDeque<(usize, Work)>; 2],
    ran: [usize; 2],
    /// It also runs commands by chance.
    chance: Option<fastrand::Rng>,
    failure: Option<Fault>,
    allocations: usize,
    marks: usize,
}

impl Queues {
    fn given(&self, queue: usize) -> usize {
        self.ran[queue] + self.waiting[queue].len()
    }

    fn add(&mut self, queue: usize, after: usize, work: Work) -> Result<(), Fault> {
        self.waiting[queue].push_back((after, work));
        let chance = self.chance.as_mut().map(|rng| rng.usize(..8));
        match chance {
            Some(queue @ (UPLOAD | COMPUTE)) => self.run(queue, self.given(queue)),
            _ => Ok(()),
        }
    }

    fn run(&mut self, queue: usize, count: usize) -> Result<(), Fault> {
        while self.ran[queue] < count {
            let (after, work) = self.waiting[queue].pop_front().unwrap();
            self.run(1 - queue, after)?;
            self.failure = self.failure.take().or(work().err());
            self.ran[queue] += 1;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

type Bytes = Arc<Mutex<Vec<u8>>>;

struct Block(Bytes, Arc<AtomicUsize>);

/// A command that uses it later finds it empty, and panics.
impl Drop for Block {
    fn drop(&mut self) {
        let bytes = std::mem::take(&mut *self.0.lock().unwrap());
        self.1.fetch_add(bytes.len(), Relaxed);
    }
}

/// The numbers of uploads and of other commands that it covers.
type Event = [usize; 2];

impl Lazy {
    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap()
    }

    fn compute(
        &self,
        work: impl FnOnce() -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        let mut queues = self.queues();
        let uploads = queues.given(UPLOAD);
        queues.add(COMPUTE, uploads, Box::new(work))
    }
}

/// What a kernel does to each of the first `global` bytes. It has `const *x, *y`.
fn step(x: u8, y: u8) -> u8 {
    y.wrapping_mul(5).wrapping_add(x).wrapping_add(1)
}

impl Driver for Lazy {
    const API: &str = "lazy";

    type Memory = Block;
    type Pinned = Vec<u64>;
    /// Whether it fails.
    type Kernel = bool;
    type Event = Event;

    fn capacity(&self) -> usize {
        usize::MAX
    }

    fn allocate(&self, size: usize) -> Result<Option<Block>, Fault> {
        self.queues().allocations += 1;
        let taken = (self.free).fetch_update(Relaxed, Relaxed, |free| free.checked_sub(size));
        let block = |_| Block(Arc::new(Mutex::new(vec![0xa5; size])), self.free.clone());
        Ok(taken.ok().map(block))
    }

    fn pin(&self, size: usize) -> Option<(NonNull<u8>, Vec<u64>)> {
        let mut words = vec![0; size.div_ceil(8)];
        Some((NonNull::new(words.as_mut_ptr().cast())?, words))
    }

    unsafe fn upload(&self, from: &[u8], to: &Block, after: Option<&Event>) -> Result<(), Fault> {
        let (start, size, to) = (from.as_ptr() as usize, from.len(), to.0.clone());
        let work = move || {
            // SAFETY: the caller keeps it until now.
            let from = unsafe { std::slice::from_raw_parts(start as *const u8, size) };
            to.lock().unwrap()[..size].copy_from_slice(from);
            Ok(())
        };
        (self.queues()).add(
            UPLOAD,
            after.map_or(0, |event| event[COMPUTE]),
            Box::new(work),
        )
    }

    unsafe fn clear(&self, to: &Block, size: usize) -> Result<(), Fault> {
        let to = to.0.clone();
        self.compute(move || {
            to.lock().unwrap()[..size].fill(0);
            Ok(())
        })
    }

    unsafe fn copy(&self, from: &Block, to: &Block, size: usize) -> Result<(), Fault> {
        let (from, to) = (from.0.clone(), to.0.clone());
        self.compute(move || {
            to.lock().unwrap()[..size].copy_from_slice(&from.lock().unwrap()[..size]);
            Ok(())
        })
    }

    unsafe fn launch(
        &self,
        &fails: &bool,
        arguments: &[Bound<&Block>],
        sizes: &Sizes,
    ) -> Result<(), Fault> {
        let [Bound::Buffer(x), Bound::Buffer(y)] = arguments else {
            unreachable!()
        };
        let (x, y, size) = (x.0.clone(), y.0.clone(), sizes.global[0] as usize);
        self.compute(move || {
            let (x, mut y) = (x.lock().unwrap(), y.lock().unwrap());
            (0..size).for_each(|i| y[i] = step(x[i], y[i]));
            if fails { Err("fault 7".into()) } else { Ok(()) }
        })
    }

    fn mark(&self) -> Result<Event, Fault> {
        let mut queues = self.queues();
        queues.marks += 1;
        Ok([queues.given(UPLOAD), queues.given(COMPUTE)])
    }

    fn has_ended(&self, event: &Event) -> bool {
        (self.queues().ran.iter().zip(event)).all(|(ran, needed)| ran >= needed)
    }

    fn wait(&self, event: &Event) -> Result<(), Fault> {
        let mut queues = self.queues();
        queues.run(COMPUTE, event[COMPUTE])?;
        queues.run(UPLOAD, event[UPLOAD])
    }

    unsafe fn download(
        &self,
        from: &Block,
        to: &mut [u8],
        after: Option<&Event>,
    ) -> Result<(), Fault> {
        after.map_or(Ok(()), |event| self.wait(event))?;
        std::thread::yield_now();
        to.copy_from_slice(&from.0.lock().unwrap()[..to.len()]);
        Ok(())
    }
}

/// Its driver has `memory` bytes, of which the layer may take `limit`.
fn device(memory: usize, limit: usize, seed: Option<u64>) -> &'static Open<Lazy> {
    let queues = Mutex::new(Queues {
        chance: seed.map(fastrand::Rng::with_seed),
        ..Queues::default()
    });
    let free = Arc::new(memory.into());
    Box::leak(Box::new(Open::new(Lazy { queues, free }, limit)))
}

fn roomy() -> &'static Open<Lazy> {
    device(1 << 30, usize::MAX, None)
}

fn kernel(device: &'static Open<Lazy>, name: &str) -> Loaded<Lazy> {
    let properties = [("parameters", Some("")), ("global", None)];
    let launch = Launch::new(Target::Cuda, &format!("k/{name}"), &properties).unwrap();
    let file = File {
        name: "k.cu",
        folder: "",
        bytes: &[],
    };
    // SAFETY: this device checks every access.
    unsafe { Loaded::new(device, name == "bad", &launch, file) }
}

/// Gives the command to wait for, if the host is too far ahead.
fn fire(kernel: &Loaded<Lazy>, x: &Buffer<u8>, y: &mut Buffer<u8>) -> std::io::Result<Option<u64>> {
    let (global, local) = (smallvec![x.len().min(y.len()) as u32], None);
    let arguments = &mut [Argument::Read(x), Argument::Write(y)];
    Ok(kernel.enqueue(arguments, &Sizes { global, local })?.1)
}

fn ones(len: usize) -> Buffer<u8> {
    vec![1; len].into()
}

/// Makes, clones, writes, reads and drops buffers, and fires kernels, beside the same on vectors.
fn exercise(kernels: &[Loaded<Lazy>], seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut all: Vec<(Buffer<u8>, Vec<u8>)> = vec![Default::default(); 8];
    for _ in 0..300 {
        let (i, j, len) = (
            rng.usize(..8),
            rng.usize(..8),
            rng.choice([0, 40, 48, 50]).unwrap(),
        );
        match rng.usize(..12) {
            0 => all[i] = (Buffer::zeroed(len), vec![0; len]),
            1 | 2 => {
                let bytes = Vec::from_iter((0..len).map(|_| rng.u8(..)));
                all[i] = (bytes.clone().into(), bytes);
            }
            3 => all[i] = all[j].clone(),
            4 => assert_eq!(all[i].0.read().unwrap(), all[i].1, "seed {seed}"),
            5 => {
                all[i].0.write().unwrap().reverse();
                all[i].1.reverse();
            }
            _ => {
                let (x, (buffer, model)) = (all[j].clone(), &mut all[i]);
                fire(&kernels[rng.usize(..kernels.len())], &x.0, buffer).unwrap();
                (model.iter_mut().zip(x.1)).for_each(|(y, x)| *y = step(x, *y));
            }
        }
    }
    for (buffer, model) in all {
        assert_eq!(buffer.into_vec().unwrap(), model, "seed {seed}");
    }
}

#[test]
fn any_use_of_buffers_on_two_devices_gives_the_right_contents_however_little_memory_they_have() {
    for seed in 0..120 {
        // The least is just enough for one kernel.
        let (size, chance) = (
            [100, 160, 1 << 20][seed as usize % 3],
            (seed % 2 == 0).then_some(seed),
        );
        let devices = [
            device(size, usize::MAX, chance),
            device(1 << 20, size, chance),
        ];
        exercise(&devices.map(|device| kernel(device, "good")), seed);
    }
}

#[test]
fn threads_share_a_device_that_is_full() {
    let kernels = &[kernel(device(160, usize::MAX, Some(1)), "good")];
    std::thread::scope(|scope| {
        for seed in 0..8 {
            scope.spawn(move || exercise(kernels, seed));
        }
    });
}

#[test]
fn an_item_downloads_without_waiting_for_the_next_which_uploads_without_waiting_for_it() {
    let device = roomy();
    let (kernel, x) = (kernel(device, "good"), ones(4));
    let mut items = [ones(4), ones(4), ones(4)];
    (items.iter_mut()).for_each(|item| assert_eq!(fire(&kernel, &x, item).unwrap(), None));
    assert_eq!(device.driver.queues().ran, [0, 0]);

    assert_eq!(items[0].read().unwrap(), [7; 4]);
    assert_eq!(device.driver.queues().ran, [2, 1]);
    device.driver.queues().run(UPLOAD, 4).unwrap();
    assert_eq!(device.driver.queues().ran, [4, 1]);
}

#[test]
fn a_loop_of_kernels_makes_few_events_and_stays_a_bounded_way_ahead() {
    let device = roomy();
    let (kernel, x, mut y) = (kernel(device, "good"), ones(4), ones(4));
    for turn in 1..=800 {
        if let Some(command) = fire(&kernel, &x, &mut y).unwrap() {
            device.wait(command).unwrap();
        }
        let ahead = device.driver.queues().waiting[COMPUTE].len();
        assert!((turn.min(32)..=72).contains(&ahead), "{ahead} at {turn}");
    }
    assert!(device.driver.queues().marks <= 102);
    assert_eq!((y.transfers().uploads, y.transfers().downloads), (1, 0));
}

#[test]
fn a_stream_reuses_its_memory_on_the_device_and_on_the_host() {
    let device = roomy();
    let (kernel, x) = (kernel(device, "good"), ones(4));
    let addresses = (0..20).map(|_| {
        let mut item = Buffer::zeroed(1 << 20);
        fire(&kernel, &x, &mut item).unwrap();
        assert_eq!(item.read().unwrap()[..5], [2, 2, 2, 2, 0]);
        assert_eq!(item.transfers().uploads, 0);
        item.read().unwrap().as_ptr()
    });
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(addresses).len(),
        1
    );
    assert_eq!(device.driver.queues().allocations, 2);

    let vector = vec![1; 4];
    let (address, mut y) = (vector.as_ptr(), Buffer::from(vector));
    fire(&kernel, &x, &mut y).unwrap();
    let vector = y.into_vec().unwrap();
    assert_eq!((vector.as_ptr(), &*vector), (address, &[7; 4][..]));
}

#[test]
fn buffers_that_cannot_fit_together_fail_their_kernel_and_keep_their_contents() {
    let (kernel, mut y) = (kernel(device(100, usize::MAX, None), "good"), ones(60));
    let error = fire(&kernel, &ones(60), &mut y).unwrap_err().to_string();
    assert!(
        error.contains("have 120 bytes, which do not fit"),
        "{error}"
    );
    fire(&kernel, &ones(1), &mut y).unwrap();
    assert_eq!(y.read().unwrap()[..2], [7, 1]);
}

#[test]
fn a_failure_names_the_kernels_under_way_and_stays() {
    for (waits_between, blamed) in [
        (
            true,
            "kernel `bad` of k.cu failed on its lazy device: fault 7",
        ),
        (
            false,
            "kernel `good` of k.cu or kernel `bad` of k.cu failed",
        ),
    ] {
        let (device, x, mut y) = (roomy(), ones(4), ones(4));
        fire(&kernel(device, "good"), &x, &mut y).unwrap();
        if waits_between {
            device.finish().unwrap();
        }
        fire(&kernel(device, "bad"), &x, &mut y).unwrap();
        let error = y.read().unwrap_err().to_string();
        assert!(error.starts_with(blamed), "{error}");
        assert_eq!(device.finish().unwrap_err().to_string(), error);
        let later = fire(&kernel(device, "good"), &x, &mut ones(4));
        assert_eq!(later.unwrap_err().to_string(), error);
    }
}
