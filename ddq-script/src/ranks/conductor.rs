//! What rank 0 does beside running the engine: send firings out, and bring their trips back.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ddq_core::raw::{Arrival, Elsewhere, Idle, Outcome, Placement, Program, Returned, Trip};
use ddq_core::{Error, Options};
use rustc_hash::FxHashMap;

use super::execute::{Fault, Fired, drop_error};
use super::message::{Failure, Message, Rank, Reply, Request, ValueId};
use super::pace::Core;
use super::proxy::{self, Firing};
use super::station::{Event, Job, Station};
use super::stored::take_drop_fault;
use super::{Traffic, lock, spawn};

pub(super) struct Conductor {
    pub station: Arc<Station>,
    /// By rank.
    threads: Vec<u32>,
    next_ticket: AtomicU64,
    away: Mutex<FxHashMap<ValueId, (Firing, Trip)>>,
    farm: Mutex<Farm>,
    /// Such calls keep all of rank 0's cores busy.
    is_crowded: AtomicBool,
}

/// The calls that may go to any rank.
struct Farm {
    /// By rank, how many it has.
    load: Vec<u32>,
    /// Those that wait until a rank has room, so that a slow one gets fewer.
    backlog: VecDeque<(u32, Trip)>,
}

impl Conductor {
    pub fn new(station: Station, threads: Vec<u32>) -> Arc<Self> {
        Arc::new(Self {
            station: Arc::new(station),
            next_ticket: AtomicU64::new(0),
            away: Mutex::default(),
            is_crowded: AtomicBool::new(false),

            farm: Mutex::new(Farm {
                load: vec![0; threads.len()],
                backlog: VecDeque::new(),
            }),
            threads,
        })
    }

    fn others(&self) -> std::ops::Range<Rank> {
        1..self.threads.len() as Rank
    }

    /// Runs a program whose proxies are this conductor's, and then ends the run on every rank.
    pub fn conduct(
        self: &Arc<Self>,
        program: Result<Program, Error>,
        options: &Options,
    ) -> (Result<(), Error>, Traffic) {
        let (idle, ending) = (self.clone(), self.clone());
        let options = (options.clone())
            .while_idle(move || idle.poll())
            .on_ending(move |_| {
                ending.station.cancel.cancel();
                (ending.others()).for_each(|rank| _ = ending.station.tell(rank, Message::Ending));
            });
        let is_over = AtomicBool::new(false);
        let ended = std::thread::scope(|scope| {
            // The engine's threads may all be firing, so these trips return on threads of their own.
            let watcher = spawn(scope, || {
                self.station.watch(&is_over, |event| {
                    if let Some(returned) = self.act(event) {
                        returned.arrive(Placement::Blocking);
                    }
                })
            });
            // SAFETY: a script that runs has no parameters and no results.
            let ended = program.and_then(|program| unsafe { program.run(&[], &options) });
            is_over.store(true, Ordering::Release);
            watcher.unpark();
            ended
        });
        self.stop(ended)
    }

    /// What the engine's first thread does when it has no job.
    fn poll(self: &Arc<Self>) -> Idle {
        let core = match self.is_crowded.load(Ordering::Relaxed) {
            true => Core::Shared,
            false => Core::Idle,
        };
        let mut events = Vec::new();
        let mut idle = Idle::Nap(self.station.poll(core, &mut events));
        for returned in events.into_iter().filter_map(|event| self.act(event)) {
            match idle {
                Idle::Nap(_) => idle = Idle::Complete(returned),
                Idle::Complete(_) => returned.arrive(Placement::Home),
            }
        }
        idle
    }

    fn stop(&self, mut ended: Result<(), Error>) -> (Result<(), Error>, Traffic) {
        let station = &self.station;
        let mut traffic = station.clear();
        let mut fault = take_drop_fault().map(|fault| drop_error(0, &fault));
        (self.others()).for_each(|rank| _ = station.tell(rank, Message::Stop));
        for _ in self.others() {
            if let Message::Stopped(rank, summary) = station.next_message() {
                traffic.add(summary.traffic);
                fault = fault.or(summary.drop_fault.map(|fault| drop_error(rank, &fault)));
            }
        }
        ended = ended.and(fault.map_or(Ok(()), Err));
        station.conclude(self.others(), ended.as_ref().err());
        (ended, traffic)
    }

    /// Twice what can fire at once, so that the next firing is there when one ends.
    pub fn lanes(&self, rank: Option<Rank>) -> u32 {
        2 * match rank {
            Some(rank) => self.threads[rank as usize],
            None => self.threads.iter().map(|threads| threads + 1).sum(),
        }
    }

    pub fn depart(self: &Arc<Self>, operator: u32, trip: Trip) {
        match self.station.layout.operators[operator as usize].rank {
            Some(rank) => _ = self.send(operator, trip, rank),
            None => {
                lock(&self.farm).backlog.push_back((operator, trip));
                self.spread(None);
            }
        }
    }

    /// Hands out calls while a rank has room. `freed` has just ended one.
    fn spread(self: &Arc<Self>, mut freed: Option<Rank>) {
        loop {
            let mut farm = lock(&self.farm);
            if let Some(rank) = freed.take() {
                farm.load[rank as usize] -= 1;
            }
            (self.is_crowded).store(farm.load[0] >= self.threads[0], Ordering::Relaxed);
            // Other ranks get one call ahead, to hide the way there and back. The last few calls
            // go to whichever rank is free first instead.
            let ahead = farm.backlog.len() >= self.threads.len();
            let room = |rank: usize| self.threads[rank] + u32::from(ahead && rank != 0);
            let ranks = (0..self.threads.len()).filter(|&rank| farm.load[rank] < room(rank));
            let least =
                ranks.min_by_key(|&rank| ((farm.load[rank] << 12) / self.threads[rank], rank == 0));
            let Some(rank) = least else { return };
            let Some((operator, trip)) = farm.backlog.pop_front() else {
                return;
            };
            farm.load[rank] += 1;
            drop(farm);
            if !self.send(operator, trip, rank as Rank) {
                freed = Some(rank as Rank);
            }
        }
    }

    /// Returns whether the firing is on its way.
    fn send(self: &Arc<Self>, index: u32, trip: Trip, rank: Rank) -> bool {
        let operator = &self.station.layout.operators[index as usize];
        let arguments = match trip.is_ending() {
            true => Err(None),
            false => proxy::arguments(&self.station, operator, &trip, rank).map_err(Some),
        };
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(cause) => {
                let error = cause.map(|cause| operator.cannot_fire(0, &cause));
                let arrival: Arrival = Box::new(move |_, _, context| {
                    error.into_iter().for_each(|error| context.end_run(error));
                    None
                });
                // SAFETY: it changes nothing, and the run is ending.
                unsafe { trip.turn_back(arrival) }.arrive(Placement::Pool);
                return false;
            }
        };
        let ticket = (self.next_ticket).fetch_add(arguments.len() as u64 + 1, Ordering::Relaxed);
        let firing = Firing {
            operator: index,
            ticket,
            rank,
            fates: Firing::fates(&arguments),
        };
        let request = Request {
            operator: index,
            ticket,
            emits: trip.emits(),
            is_timed: trip.is_recorded(),
            arguments,
        };
        lock(&self.away).insert(ticket, (firing, trip));
        if let Some(Event::Ready(job)) = self.station.tell(rank, Message::Fire(request)) {
            self.fire_here(job);
        }
        true
    }

    /// Gives the trip that a reply ends.
    fn act(self: &Arc<Self>, event: Event) -> Option<Returned> {
        match event {
            Event::Ready(job) => self.fire_here(job),
            Event::Message(Message::Fired(reply)) => return Some(self.bring_back(reply)),
            Event::Message(_) => {}
        }
        None
    }

    fn recall(&self, ticket: ValueId) -> (Firing, Trip, bool) {
        let (firing, trip) = (lock(&self.away).remove(&ticket)).expect("a firing returns once");
        let operator = &self.station.layout.operators[firing.operator as usize];
        (firing, trip, operator.rank.is_none())
    }

    fn fire_here(self: &Arc<Self>, job: Job) {
        let (firing, trip, is_spread) = self.recall(job.request.ticket);
        // A call on the engine's own thread would keep the other ranks from getting theirs.
        let placement = match is_spread {
            true => Placement::Blocking,
            false => self.station.layout.operators[firing.operator as usize].placement(),
        };
        let conductor = self.clone();
        // SAFETY: the job and the firing were made from this trip.
        let arrival: Arrival = Box::new(move |state, ports, context| unsafe {
            let fired = conductor.station.execute(job, ports, context);
            let outcome = firing.complete(&conductor.station, fired, state, ports, context);
            if is_spread {
                conductor.spread(Some(0));
            }
            outcome
        });
        // SAFETY: the operator's own kernel fires.
        unsafe { trip.turn_back(arrival) }.arrive(placement)
    }

    fn bring_back(self: &Arc<Self>, reply: Reply) -> Returned {
        let (firing, trip, is_spread) = self.recall(reply.ticket);
        if is_spread {
            self.spread(Some(firing.rank));
        }
        let fired = Fired {
            outcome: reply.outcome.map(Outcome::from_bits),
            holds: reply.holds,
            values: reply.values,
            fault: reply.failure.map(|failure| match *failure {
                Failure::Cause(cause) => Fault::Cause(cause.into()),
                Failure::Worded(report) => Fault::Worded(report.into()),
            }),
        };
        let (station, rank, time) = (self.station.clone(), firing.rank, reply.time);
        let arrival: Arrival = Box::new(move |state, ports, context| {
            if let Some(&(start, length)) = time.as_deref() {
                context.fired_elsewhere(Elsewhere {
                    rank,
                    start,
                    length,
                });
            }
            // SAFETY: the firing was made from this trip.
            unsafe { firing.complete(&station, fired, state, ports, context) }
        });
        // SAFETY: the operator's own kernel has fired.
        unsafe { trip.turn_back(arrival) }
    }
}
