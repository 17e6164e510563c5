//! What the ranks other than 0 do during a run: fire what they are asked to.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::Scope;
use std::time::{Instant, SystemTime};

use ddq_core::raw::{Outcome, Placement};
use ddq_core::{Context, Error};

use super::execute::Fault;
use super::message::{Failure, Message, Reply, Summary};
use super::pace::Core;
use super::station::{Event, Job, Station};
use super::stored::take_drop_fault;
use super::{lock, spawn};

struct Server<'a> {
    station: &'a Station,
    threads: usize,
    queues: Mutex<Queues>,
    /// There is a job, or the run is over.
    changed: Condvar,
    is_over: AtomicBool,
}

#[derive(Default)]
struct Queues {
    /// For the main thread alone.
    home: VecDeque<Job>,
    pool: VecDeque<Job>,
}

/// Serves until rank 0 says how the run ended.
pub(super) fn serve(station: &Station, threads: usize) -> Result<(), Error> {
    let server = &Server {
        station,
        threads,
        queues: Mutex::default(),
        changed: Condvar::new(),
        is_over: AtomicBool::new(false),
    };
    std::thread::scope(|scope| {
        let watcher = spawn(scope, move || {
            station.watch(&server.is_over, |event| {
                server.act(event, &mut lock(&server.queues), scope);
                server.changed.notify_all();
            })
        });
        (1..threads).for_each(|_| _ = spawn(scope, || server.help()));
        server.lead(scope);
        watcher.unpark();
    });
    let summary = Summary {
        traffic: station.clear(),
        drop_fault: take_drop_fault(),
    };
    station.tell(0, Message::Stopped(station.rank, summary));
    loop {
        if let Message::Verdict(report) = station.next_message() {
            station.conclude(0..0, None);
            return report.map_or(Ok(()), |report| Err(report.into()));
        }
    }
}

impl Server<'_> {
    /// The main thread polls when it has nothing to fire, so a short firing changes no thread.
    fn lead<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        let (mut context, mut events) = (self.context(), Vec::new());
        while !self.is_over.load(Ordering::Acquire) {
            let nap = self.station.poll(Core::Idle, &mut events);
            let mut queues = lock(&self.queues);
            (events.drain(..)).for_each(|event| self.act(event, &mut queues, scope));
            if let Some(job) = (queues.home.pop_front()).or_else(|| queues.pool.pop_front()) {
                let needs_help = self.threads > 1 && !queues.pool.is_empty();
                drop(queues);
                if needs_help {
                    self.changed.notify_all();
                }
                self.fire(job, &mut context);
            } else if !nap.is_zero() && !self.is_over.load(Ordering::Acquire) {
                drop(self.changed.wait_timeout(queues, nap));
            }
        }
    }

    fn help(&self) {
        let mut context = self.context();
        loop {
            let waited = self.changed.wait_while(lock(&self.queues), |queues| {
                queues.pool.is_empty() && !self.is_over.load(Ordering::Acquire)
            });
            let mut queues = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(job) = queues.pool.pop_front() else {
                return;
            };
            drop(queues);
            self.fire(job, &mut context);
        }
    }

    fn context(&self) -> Context {
        Context::ended_by(&self.station.cancel, self.threads)
    }

    fn act<'s>(&'s self, event: Event, queues: &mut Queues, scope: &'s Scope<'s, '_>) {
        match event {
            Event::Ready(job) => {
                match self.station.layout.operators[job.request.operator as usize].placement() {
                    Placement::Pool => queues.pool.push_back(job),
                    Placement::Home => queues.home.push_back(job),
                    Placement::Blocking | Placement::Async => {
                        _ = spawn(scope, || self.fire(job, &mut self.context()))
                    }
                }
            }
            Event::Message(Message::Ending) => self.station.cancel.cancel(),
            Event::Message(Message::Stop) => {
                self.is_over.store(true, Ordering::Release);
                self.changed.notify_all();
            }
            Event::Message(_) => {}
        }
    }

    fn fire(&self, job: Job, context: &mut Context) {
        let ticket = job.request.ticket;
        let start = (job.request.is_timed).then(|| (SystemTime::now(), Instant::now()));
        // SAFETY: rank 0 made the request from a trip, and names cells only in its own.
        let fired = unsafe { self.station.execute(job, &[], context) };
        let failure = fired.fault.map(|fault| match fault {
            Fault::Worded(error) => Failure::Worded((&error).into()),
            Fault::Cause(cause) => Failure::Cause(ddq_core::raw::with_sources(&cause)),
        });
        let reply = Reply {
            ticket,
            outcome: fired.outcome.map(Outcome::to_bits),
            holds: fired.holds,
            values: fired.values,
            failure: failure.map(Box::new),
            time: (start.filter(|_| fired.outcome.is_some()))
                .map(|(start, since)| Box::new((start, since.elapsed()))),
        };
        self.station.tell(0, Message::Fired(reply));
    }
}
