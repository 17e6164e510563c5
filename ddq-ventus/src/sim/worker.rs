//! One thread's part of a launch: takes workgroups, and gives their warps turns.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use super::access::Private;
use super::execute::{self, Stop, Turn};
use super::host::Host;
use super::lanes::Mask;
use super::memory::Memory;
use super::warp::Warp;
use super::{Job, Progress, Step};
use crate::image::LOCAL_BASE;
use crate::isa::Csr;
use crate::{Cause, Error, Fault, disasm};

/// Words in a turn. A warp that spins until another one writes must let that one run.
const TURN: u64 = 1 << 12;
/// Words between looks at what other threads and the caller have done.
const CHECK: u64 = 1 << 16;
/// A launch of fewer words is over before another thread has woken.
const WORTH_SHARING: u64 = 1 << 14;

pub struct Worker<'a, const N: usize> {
    job: &'a Job<'a>,
    progress: &'a Progress,
    /// Calls in the other threads.
    recruit: Option<&'a dyn Fn()>,
    memory: Memory<'a>,
    /// The warps that have ended lend their registers to the next, which keeps them in cache.
    spare: Vec<Box<Warp<N>>>,
    ready: VecDeque<Box<Warp<N>>>,
    waiting: VecDeque<Box<Warp<N>>>,
    /// The workgroup's index.
    pub group: u64,
    /// The launch's count at the last check, and this worker's since.
    counted: u64,
    uncounted: u64,
}

impl<'a, const N: usize> Worker<'a, N> {
    pub fn new(job: &'a Job<'a>, progress: &'a Progress, recruit: Option<&'a dyn Fn()>) -> Self {
        Self {
            job,
            progress,
            recruit,
            memory: Memory::new(&job.regions),
            spare: Vec::new(),
            ready: VecDeque::new(),
            waiting: VecDeque::new(),
            group: 0,
            counted: 0,
            uncounted: 0,
        }
    }

    pub fn work<const TRACE: bool>(&mut self, host: impl Host) -> Result<(), Error> {
        let mut last = None;
        while let Some(groups) = self.progress.claim() {
            for group in groups {
                self.group = group;
                last = Some(host.call(
                    #[inline(always)]
                    || self.run_group::<TRACE>(host),
                )?);
            }
        }
        self.count();
        match (last, self.spare.last()) {
            (Some(last), Some(warp)) => self.check_budget(warp, last),
            _ => Ok(()),
        }
    }

    /// Returns the index of the last instruction run.
    #[inline(always)]
    fn run_group<const TRACE: bool>(&mut self, host: impl Host) -> Result<usize, Error> {
        let job = self.job;
        let code = job.code;
        let csr = self.group_csrs();
        self.memory.start_group();
        let (mut unstarted, mut last) = (0..job.warps, 0);
        loop {
            let mut warp = if let Some(index) = unstarted.next() {
                let mut warp = self.spare.pop().unwrap_or_else(Warp::new);
                self.start(&mut warp, csr, index);
                warp
            } else if let Some(warp) = self.ready.pop_front() {
                warp
            } else if self.waiting.is_empty() {
                return Ok(last);
            } else {
                std::mem::swap(&mut self.ready, &mut self.waiting);
                continue;
            };

            // A traced warp takes its turn one instruction at a time.
            let mut fuel = TURN
                .min(job.options.budget - self.counted - self.uncounted)
                .max(1);
            let turn = loop {
                let mask = warp.mask.bits;
                let turn = {
                    let (warp, memory) = (&mut *warp, &mut self.memory);
                    host.call(
                        #[inline(always)]
                        move || execute::run::<N, TRACE>(host, warp, code, memory, fuel as u32),
                    )
                };
                if let Stop::Fault((cause, lane)) = turn.stop {
                    return Err(self.fault(cause, &warp, turn.last, lane));
                }
                if TRACE {
                    self.trace(&warp, mask, turn.last);
                }
                self.account(&warp, &turn)?;
                let jumped = TRACE && warp.pc != turn.last + turn.count as usize;
                fuel = fuel.saturating_sub(turn.count);
                if !TRACE || !matches!(turn.stop, Stop::Paused) || (jumped && fuel == 0) {
                    break turn;
                }
            };
            last = turn.last;
            match turn.stop {
                Stop::Paused => self.ready.push_back(warp),
                Stop::Barrier => self.waiting.push_back(warp),
                Stop::Ended | Stop::Fault(_) => self.spare.push(warp),
            }
        }
    }

    fn coordinates(&self) -> [u32; 3] {
        let (group, [x, y, _]) = (self.group as u32, self.job.groups);
        [group % x, group / x % y, group / x / y]
    }

    fn group_csrs(&self) -> [u32; Csr::SCALARS] {
        let (job, [x, y, z]) = (self.job, self.coordinates());
        let mut values = [0; _];
        for (csr, value) in [
            (Csr::Numw, job.warps),
            (Csr::Numt, job.lanes),
            (Csr::Knl, job.metadata),
            (Csr::Wgid, self.group as u32),
            (Csr::Lds, LOCAL_BASE),
            (Csr::Pds, job.private_base),
            (Csr::Gidx, x),
            (Csr::Gidy, y),
            (Csr::Gidz, z),
        ] {
            values[csr as usize] = value;
        }
        values
    }

    #[inline(always)]
    fn start(&self, warp: &mut Warp<N>, csr: [u32; Csr::SCALARS], index: u32) {
        let (job, code) = (self.job, self.job.code);
        let first = index * job.lanes;
        warp.clear(code);
        warp.csr = csr;
        (warp.csr[Csr::Wid as usize], warp.csr[Csr::Tid as usize]) = (index, first);
        warp.mask = Mask::new(!0 >> (32 - job.lanes.min(job.items - first)));
        warp.pc = code.index(job.entry);
        warp.private = Private {
            first_lane: job.private_offset + 4 * first as usize,
            row: 4 * (job.warps * job.lanes) as usize,
        };
    }

    #[inline(always)]
    fn account(&mut self, warp: &Warp<N>, turn: &Turn) -> Result<(), Error> {
        self.uncounted += turn.count;
        if let Some(recruit) = self.recruit {
            let warps = self.progress.groups * u64::from(self.job.warps);
            if self.uncounted.max(turn.count.saturating_mul(warps)) >= WORTH_SHARING {
                self.recruit = None;
                recruit();
            }
        }
        if self.uncounted >= CHECK {
            self.count();
            // The launch reports the failure of its lowest workgroup, so higher ones can stop.
            if self.progress.failed.load(Relaxed) < self.group || self.job.options.is_cancelled() {
                return Err(Error::Cancelled);
            }
        }
        self.check_budget(warp, turn.last)
    }

    fn count(&mut self) {
        let count = std::mem::take(&mut self.uncounted);
        self.counted = self.progress.instructions.fetch_add(count, Relaxed) + count;
    }

    #[inline(always)]
    fn check_budget(&self, warp: &Warp<N>, last: usize) -> Result<(), Error> {
        let budget = self.job.options.budget;
        if self.counted + self.uncounted > budget {
            return Err(self.fault(Cause::BudgetSpent(budget), warp, last, warp.mask.first()));
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, cause: Cause, warp: &Warp<N>, index: usize, lane: usize) -> Error {
        let code = self.job.code;
        Error::Fault(Box::new(Fault {
            cause,
            kernel: self.job.kernel.to_owned(),
            pc: code.address(index),
            instruction: code.text(index),
            workgroup: self.coordinates(),
            warp: warp.csr[Csr::Wid as usize],
            lane: lane as u32,
        }))
    }

    fn trace(&self, warp: &Warp<N>, mask: u32, index: usize) {
        let (Some(trace), code) = (self.job.options.trace, self.job.code) else {
            return;
        };
        let written = code.instruction(index).and_then(|(inst, _)| {
            let register = disasm::register(&inst, inst.def.destination()?);
            match usize::from(register.number()) {
                n if register.is_vector() => {
                    Some((register, &warp.v[n].0[..self.job.lanes as usize]))
                }
                0 => None,
                n => Some((register, &warp.x[n..=n])),
            }
        });
        let (workgroup, pc) = (self.coordinates(), code.address(index));
        trace(&Step {
            workgroup,
            warp: warp.csr[Csr::Wid as usize],
            pc,
            mask,
            written,
            code,
        });
    }
}
