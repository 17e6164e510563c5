//! One run on one rank: its part of the graph, and then an outcome that all ranks share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{Scope, ScopedJoinHandle};

use ddq_core::observe::Recorder;
use ddq_core::raw::{Cause, ObjectId, Problem, Program, catch};
use ddq_core::{Error, ErrorKind, Options};

use crate::job::{self, Job, Rank};
use crate::judge::Judge;
use crate::message::Failure;
use crate::plan::Plan;
use crate::station::Station;

/// What all ranks together sent during one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The messages, apart from those of waves.
    pub messages: u64,
    /// The most of them that one rank sent and received.
    pub busiest: u64,
    /// The values that went from rank to rank. A chunk of small ones counts as one.
    pub values: u64,
    /// The bytes of the messages.
    pub bytes: u64,
    /// The waves that looked for the end of the run. In each, a rank sends and receives at most six messages.
    pub waves: u64,
}

pub(crate) struct Run<'a> {
    pub job: &'a Job,
    pub plan: &'a Plan<'a>,
    pub station: Arc<Station>,
    /// This rank's part.
    pub program: Program,
    /// If rank 0 records the run, the time of its recorder at the start.
    pub recorded_from: Option<u64>,
}

impl Run<'_> {
    /// # Safety
    /// As for [`Program::run`] on the whole program. Every rank must make this call.
    pub unsafe fn run(&self, ports: &[*mut u8], options: &Options) -> (Result<(), Error>, Traffic) {
        let _guard = AbortOnUnwind;
        let main = self.plan.graphs[0].draft();
        let (arguments, rooms) = ports.split_at(main.parameters().len());
        let results = || main.results().iter().copied().zip(rooms.iter().copied());
        let is_own = |result| self.plan.owner(result) == self.job.rank;
        let own = results().filter(|it| is_own(it.0)).map(|it| it.1);
        let ports = Vec::from_iter(arguments.iter().copied().chain(own));
        let recorder = (self.recorded_from.filter(|_| self.job.rank != 0)).map(|_| Recorder::new());
        let own_options = match self.job.rank {
            0 => options.clone(),
            _ => options.for_other_rank(recorder.clone()),
        };
        // SAFETY: the part has all the parameters, and those results.
        let (ended, waves) = unsafe { self.run_part(&ports, own_options) };
        let mut is_full = Vec::from_iter(results().map(|it| ended.is_ok() && is_own(it.0)));
        if let Err(error) = &ended {
            self.station.fail(error);
        }
        if let Some((recorder, start)) = recorder.zip(self.recorded_from) {
            let excerpt = recorder
                .recording()
                .excerpt(self.job.rank, self.job.count, start);
            self.station.lock().post.send_excerpt(excerpt);
        }
        let traffic = self.fall_silent(waves);
        for excerpt in std::mem::take(&mut self.station.lock().post.excerpts).into_values() {
            (options.recorder().iter()).for_each(|recorder| recorder.add_excerpt(&excerpt));
        }

        let mut ended = agree(self.job, self.station.error().cloned());
        if ended.is_ok() && !rooms.is_empty() {
            let mut fault = None;
            for ((result, room), is_full) in results().zip(&mut is_full) {
                // SAFETY: the room is for this result, and is full on its owner alone.
                let shared = unsafe { self.share(result, room, is_full) };
                fault = fault.or(shared.err());
            }
            let error = |cause: Cause| {
                Error::new(
                    ErrorKind::Operator,
                    vec![Problem::new(cause.to_string())],
                    None,
                )
            };
            ended = agree(self.job, fault.map(error));
        }
        for ((result, room), _) in results().zip(is_full).filter(|it| it.1 && ended.is_err()) {
            // SAFETY: the room is full, and a run that fails gives no results.
            let _ = catch(|| unsafe { main.type_of(result).drop_in_place(room) });
        }
        (ended, traffic)
    }

    /// Also gives the number of waves, on rank 0.
    unsafe fn run_part(&self, ports: &[*mut u8], options: Options) -> (Result<(), Error>, u64) {
        let (station, is_over) = (&*self.station, &AtomicBool::new(false));
        let (idle, ending) = (self.station.clone(), self.station.clone());

        let options = (options.while_idle(move || idle.while_idle()))
            .on_ending(move |error| ending.fail(error));
        let (reports, waves) = mpsc::channel();
        station.lock().waves.judge = Some(reports);
        std::thread::scope(|scope| {
            let poller = spawn(scope, || station.poll_until(is_over));
            let judge = (station.rank == 0).then(|| Judge::new(self.plan));
            let judge = judge.map(|judge| spawn(scope, || judge.preside(station, waves)));
            // SAFETY: as the caller promises.
            let ended = unsafe { self.program.run(ports, &options) };
            station.lock().waves.judge = None;
            is_over.store(true, Relaxed);
            poller.thread().unpark();
            (
                ended,
                judge.map_or(0, |judge| judge.join().expect("it does not unwind")),
            )
        })
    }

    /// Receives what is still on its way, so that none of it reaches the next run.
    fn fall_silent(&self, waves: u64) -> Traffic {
        let post = &mut self.station.lock().post;
        post.is_closed = true;
        loop {
            let [sent, received] = post.messages;
            let own = [
                post.wire.sent,
                post.wire.received,
                sent,
                sent + received,
                post.values,
                post.bytes,
                waves,
            ];
            let all = self.job.gather(own, || post.drain());
            let sum = |column: usize| all.iter().map(|it| it[column]).sum();
            if sum(0) == sum(1) {
                post.wire.close();
                return Traffic {
                    messages: sum(2),
                    busiest: all.iter().map(|it| it[3]).max().unwrap_or(0),
                    values: sum(4),
                    bytes: sum(5),
                    waves: sum(6),
                };
            }
            post.drain();
        }
    }

    /// Copies a result from its owner to the other ranks.
    unsafe fn share(
        &self,
        result: ObjectId,
        room: *mut u8,
        is_full: &mut bool,
    ) -> Result<(), Cause> {
        let kind = self.plan.kind(self.plan.graphs[0], result);
        let kind = kind.expect("a result that cannot travel is refused");
        // SAFETY: the room has a value of this kind if it is full, and all ranks have the same kind.
        unsafe {
            let own = is_full.then(|| kind.encode(room)).transpose();
            let shared = first_of(self.job, own.as_ref().ok().and_then(|it| it.as_deref()));
            if let (None, Some((_, bytes))) = (own?, shared) {
                kind.decode(&bytes, room)?;
                *is_full = true;
            }
        }
        Ok(())
    }
}

/// Gives every rank the error of the lowest that has one.
pub(crate) fn agree(job: &Job, own: Option<Error>) -> Result<(), Error> {
    let failure = own
        .as_ref()
        .map(|error| Failure::new(error, job.rank).to_bytes());
    let Some((rank, failure)) = first_of(job, failure.as_deref()) else {
        return Ok(());
    };
    let original = own.filter(|_| rank == 0 && job.rank == 0);
    Err(original.unwrap_or_else(|| Failure::from_bytes(&failure).into()))
}

/// The lowest rank that has bytes, and those.
fn first_of(job: &Job, own: Option<&[u8]>) -> Option<(Rank, Vec<u8>)> {
    let lengths = job.gather([own.map_or(0, |it| it.len() as u64 + 1)], || {});
    let (rank, [length]) = (0..).zip(lengths).find(|it| it.1[0] > 0)?;
    Some((
        rank,
        job.broadcast(rank, length as usize - 1, own.unwrap_or_default()),
    ))
}

/// The operators' panics are caught. After one of our own, other ranks would wait for ever.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        if std::thread::panicking() {
            job::abort();
        }
    }
}

/// Starts a thread. A rank that cannot ends the job, since others are counting on it.
fn spawn<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> ScopedJoinHandle<'s, T> {
    let builder = std::thread::Builder::new().name("ddq-rank".into());
    let started = builder.spawn_scoped(scope, || {
        let _guard = AbortOnUnwind;
        work()
    });
    started.unwrap_or_else(|cause| {
        eprintln!("error: a rank could not start a thread: {cause}");
        job::abort()
    })
}
