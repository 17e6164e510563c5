//! All that one rank knows of a run beside its scheduler, behind one lock.
//!
//! The ends of channels exchange messages here themselves while they need not wait.
//! An operator that waits for another rank parks its trip here. Whichever thread receives the
//! message releases the trip, and the trip's arrival then fetches what came. Trips arrive only after
//! the lock is given up, because the scheduler takes this lock while it holds its own.

mod channel;
mod post;
mod requests;
mod wave;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use ddq_core::raw::{Idle, Outcome, Placement, Returned, Trip};
use ddq_core::{Context, Error};

pub(crate) use channel::{Ends, Inlet, Outlet, Parcel};
pub(crate) use post::Post;
use post::Ready;
use requests::Requests;
use wave::Waves;

use crate::job::{Rank, children, parent};
use crate::message::{ChannelId, Failure, Message, Order};
use crate::pace::{Core, LONGEST_NAP, SHARED_NAP, STANDBY_NAP};
use crate::wire::Address;

pub(crate) struct Station {
    pub rank: Rank,
    state: Mutex<State>,
    /// The first error that this rank has heard of.
    error: OnceLock<Error>,
    /// A worker has emptied the wire since the polling thread last looked.
    was_polled: AtomicBool,
}

pub(crate) struct State {
    pub post: Post,
    pub outlets: Ends<Outlet>,
    pub inlets: Ends<Inlet>,
    /// The outlets whose value is still leaving.
    pub transferring: Vec<ChannelId>,
    pub requests: Requests,
    pub waves: Waves,
}

impl Station {
    pub fn new(post: Post) -> Arc<Self> {
        Arc::new(Self {
            rank: post.rank,
            state: Mutex::new(State {
                post,
                outlets: Ends::default(),
                inlets: Ends::default(),
                transferring: Vec::new(),
                requests: Requests::default(),
                waves: Waves::default(),
            }),
            error: OnceLock::new(),
            was_polled: AtomicBool::new(false),
        })
    }

    /// Trips that this releases stay here until the next poll or change.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.get()
    }

    /// Has `park` keep a trip until `finish` can complete it.
    ///
    /// # Safety
    /// `finish` keeps to the kernel's signature.
    pub unsafe fn wait(
        self: &Arc<Self>,
        trip: Trip,
        park: impl FnOnce(&mut State, Returned),
        finish: impl FnOnce(&Arc<Self>, *mut u8, &[*mut u8], &mut Context) -> Outcome + Send + 'static,
    ) {
        let station = self.clone();
        let arrival = move |state, ports: &[_], context: &mut Context| match station.error() {
            Some(error) => {
                context.end_run(error.clone());
                None
            }
            None => Some(context.guard(|context| finish(&station, state, ports, context))),
        };
        // SAFETY: as the caller promises, and otherwise the arrival ends the run.
        let returned = unsafe { trip.turn_back(Box::new(arrival)) };
        self.change(Placement::Pool, |state| park(state, returned));
    }

    /// Has `finish` complete a trip that could not set out.
    ///
    /// # Safety
    /// As for [`wait`](Self::wait).
    pub unsafe fn turn_back(
        self: &Arc<Self>,
        trip: Trip,
        finish: impl FnOnce(&[*mut u8], &mut Context) -> Outcome + Send + 'static,
    ) {
        let release = |state: &mut State, trip| state.post.release(Some(trip));
        // SAFETY: the promise is the same.
        unsafe { self.wait(trip, release, |_, _, ports, context| finish(ports, context)) }
    }

    /// Has the trips that `change` releases arrive at once.
    #[inline]
    pub fn change<T>(&self, usual: Placement, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        if !state.post.ready.is_empty() || self.error().is_some() {
            (self.unlock(state, usual).into_iter()).for_each(|kept| kept.arrive(usual));
        }
        result
    }

    /// For a worker that would rather not wait: acts on messages until it has `enough`, or none is left.
    #[inline]
    pub fn catch_up(&self, state: &mut State, enough: impl Fn(&mut State) -> bool) {
        if !self.receive_until(state, enough) {
            self.was_polled.store(true, Relaxed);
        }
    }

    /// Has the released trips arrive, on threads of the `usual` kind unless they need another.
    /// It keeps one back that can arrive anywhere.
    fn unlock(&self, mut state: MutexGuard<State>, usual: Placement) -> Option<Returned> {
        if self.error().is_some() {
            state.release_all();
        }
        let kept = state.post.ready.pop_if(|it| it.placement.is_none());
        let others = match state.post.ready.is_empty() {
            true => Vec::new(),
            false => std::mem::take(&mut state.post.ready),
        };
        drop(state);

        for Ready { trip, placement } in others {
            trip.arrive(placement.unwrap_or(usual));
        }
        kept.map(|it| it.trip)
    }

    /// Ends the run on all ranks, unless it is ending.
    pub fn fail(&self, error: &Error) {
        let failure = Failure::new(error, self.rank);
        // Rank 0 keeps the operator's own error, for its caller to downcast.
        let own = if self.rank == 0 {
            error.clone()
        } else {
            failure.clone().into()
        };
        self.spread(&mut self.lock().post, own, failure, self.rank);
    }

    /// A failure goes to all neighbours in the tree but the one that it came `from`.
    fn spread(&self, post: &mut Post, error: Error, failure: Failure, from: Rank) {
        if self.error.set(error).is_ok() {
            let neighbours = children(self.rank, post.count).chain(parent(self.rank));
            for rank in neighbours.filter(|&rank| rank != from) {
                post.tell(rank, Message::Fail(failure.clone()));
            }
        }
    }

    /// What the scheduler's first thread does when it has no job.
    pub fn while_idle(&self) -> Idle {
        self.was_polled.store(true, Relaxed);
        match self.poll(Core::Idle, Placement::Pool) {
            (Some(returned), _) => Idle::Complete(returned),
            (None, nap) => Idle::Nap(nap),
        }
    }

    /// Keeps messages moving while the scheduler's first thread is firing.
    pub fn poll_until(&self, is_over: &AtomicBool) {
        let mut nap = SHARED_NAP;
        while !is_over.load(Relaxed) {
            if self.was_polled.swap(false, Relaxed) {
                let is_transferring = self.change(Placement::Blocking, |state| {
                    state.waves.consider(&mut state.post, false);
                    !state.transferring.is_empty()
                });
                nap = (nap * 2).min(if is_transferring {
                    LONGEST_NAP
                } else {
                    STANDBY_NAP
                });
            } else {
                // Every worker may be firing, so trips arrive on threads of their own.
                let (kept, advised) = self.poll(Core::Shared, Placement::Blocking);
                kept.into_iter()
                    .for_each(|it| it.arrive(Placement::Blocking));
                nap = advised;
            }
            std::thread::park_timeout(nap);
        }
    }

    fn poll(&self, core: Core, usual: Placement) -> (Option<Returned>, Duration) {
        let mut state = self.lock();
        // An idle core acts on a message at once, and polls again soon enough.
        self.receive_until(&mut state, |it| {
            core == Core::Idle && !it.post.ready.is_empty()
        });
        let is_transferring = state.post.wire.is_busy() || !state.transferring.is_empty();
        let State {
            post,
            requests,
            waves,
            ..
        } = &mut *state;
        let core = if requests.is_serving() {
            Core::Shared
        } else {
            core
        };
        let nap = post.lull.nap(core, is_transferring);
        waves.consider(post, core == Core::Idle && !nap.is_zero());
        (self.unlock(state, usual), nap)
    }

    /// Returns whether it had enough, and so may have left messages on the wire.
    #[inline]
    fn receive_until(&self, state: &mut State, enough: impl Fn(&mut State) -> bool) -> bool {
        let had_enough = loop {
            if enough(state) {
                break true;
            } else if !self.receive(state) {
                break false;
            }
        };
        if !state.transferring.is_empty() {
            let (post, outlets) = (&mut state.post, &mut state.outlets);
            (state.transferring).retain(|&id| outlets.get(id).is_some_and(|it| it.settle(post)));
        }
        had_enough
    }

    /// Acts on the next message, if one has come.
    fn receive(&self, state: &mut State) -> bool {
        let Some(envelope) = state.post.receive() else {
            return false;
        };
        let from = envelope.from;
        if let Address::Value(id) | Address::Chunk(id) = envelope.address {
            let (inlet, post) = state.inlet(id);
            post.count_received();
            inlet.receive(post, envelope);
            return true;
        }
        let message = Message::from_bytes(state.post.wire.read(envelope));
        if !post::is_of_wave(&message) {
            state.post.count_received();
        }
        match message {
            Message::Close(id) => {
                let (inlet, post) = state.inlet(id);
                inlet.close(post);
            }
            Message::Credit(id, amount) => {
                let (outlet, post) = state.outlet(id);
                outlet.credit(post, amount);
            }
            Message::Cancel(id) => state.stop_sending(id, false),
            Message::Request(request) => state.requests.accept(&mut state.post, from, request),
            Message::Reply(ticket, reply) => {
                state.requests.end(&mut state.post, from, ticket, reply)
            }
            Message::Probe(orders) => state.probe(orders),
            Message::Reports(reports) => state.waves.add(&mut state.post, reports),
            Message::Finish => state.finish(),
            Message::Fail(it) => self.spread(&mut state.post, it.clone().into(), it, from),
        }
        true
    }
}

impl State {
    #[inline]
    pub fn outlet(&mut self, id: ChannelId) -> (&mut Outlet, &mut Post) {
        let outlet = self.outlets.get(id).expect("the channel starts here");
        (outlet, &mut self.post)
    }

    #[inline]
    pub fn inlet(&mut self, id: ChannelId) -> (&mut Inlet, &mut Post) {
        let inlet = self.inlets.get(id).expect("the channel ends here");
        (inlet, &mut self.post)
    }

    fn stop_sending(&mut self, id: ChannelId, is_cut: bool) {
        if let Some(outlet) = self.outlets.get(id)
            && let Some(sender) = outlet.stop(&mut self.post, is_cut)
        {
            self.waves.abandon(&mut self.post, sender);
        }
    }

    /// Passes a wave down, and obeys what it carries.
    pub fn probe(&mut self, orders: Vec<Order>) {
        for &order in &orders {
            match order {
                Order::Cut(id) => {
                    self.stop_sending(id, true);
                    (self.inlets.get(id).into_iter()).for_each(|it| it.close(&mut self.post));
                }
                Order::Dismiss(operator) => self.requests.dismiss(&mut self.post, Some(operator)),
            }
        }
        (self.outlets.all()).for_each(|outlet| outlet.count_wave(&mut self.post));
        self.post.tell_children(|| Message::Probe(orders.clone()));
        self.waves.begin(&self.post);
    }

    pub fn finish(&mut self) {
        self.post.tell_children(|| Message::Finish);
        self.requests.dismiss(&mut self.post, None);
        self.waves.finish(&mut self.post);
    }

    fn release_all(&mut self) {
        let post = &mut self.post;
        (self.outlets.all()).for_each(|outlet| _ = outlet.stop(post, true));
        self.inlets.all().for_each(|inlet| inlet.close(post));
        self.requests.release_all(post);
        self.waves.finish(post);
    }
}
