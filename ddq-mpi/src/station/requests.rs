//! Firings away from their scheduler: those that this rank has asked for, and those asked of it.

use std::collections::{HashMap, VecDeque};

use ddq_core::raw::{Placement, Returned};

use super::post::{Post, Ready};
use crate::job::Rank;
use crate::message::{Act, Argument, AwayId, Fired, Message, Request};

#[derive(Default)]
pub(crate) struct Requests {
    /// By rank, how many threads it has and how many calls it has been given.
    pub threads: Vec<u32>,
    load: HashMap<Rank, u32>,
    /// Calls that wait until some rank has room, so that a slow one gets fewer.
    backlog: VecDeque<Request>,
    /// By ticket, each proxy's trip and whether it adds to a rank's load.
    asked: HashMap<u64, (Returned, bool)>,
    replies: HashMap<u64, Result<Fired, String>>,
    servers: HashMap<AwayId, Servers>,
    /// How many requests have been accepted here and not answered.
    unanswered: usize,
}

/// The operators that fire one operator here, for any rank.
#[derive(Default)]
struct Servers {
    parked: Vec<Ready>,
    /// Each with the rank that asked. A server has been released for the first `promised`.
    queue: VecDeque<(Rank, Request)>,
    promised: usize,
    is_dismissed: bool,
}

impl Requests {
    /// Sends a request to `rank`, or else to one that has room.
    pub fn ask(&mut self, post: &mut Post, rank: Option<Rank>, request: Request, trip: Returned) {
        self.asked.insert(request.ticket, (trip, rank.is_none()));
        match rank {
            Some(rank) => self.send(post, rank, request),
            None => {
                self.backlog.push_back(request);
                self.spread(post);
            }
        }
    }

    fn send(&mut self, post: &mut Post, rank: Rank, request: Request) {
        if rank == post.rank {
            return self.accept(post, rank, request);
        }
        let values = (request.arguments.iter()).filter(|it| matches!(it, Argument::Value(_)));
        post.values += values.count() as u64;
        post.tell(rank, Message::Request(request));
    }

    fn spread(&mut self, post: &mut Post) {
        while !self.backlog.is_empty() {
            // Other ranks get one call ahead, to hide the way there and back. The last few calls
            // go to whichever rank is free first instead.
            let ahead = self.backlog.len() >= self.threads.len();
            let share = |(rank, &threads): (Rank, &u32)| {
                let (load, is_here) = (*self.load.get(&rank).unwrap_or(&0), rank == post.rank);
                let has_room = load < threads + u32::from(ahead && !is_here);
                has_room.then_some(((load << 12) / threads, is_here, rank))
            };
            let Some((.., rank)) = (0..).zip(&self.threads).filter_map(share).min() else {
                return;
            };
            *self.load.entry(rank).or_default() += 1;
            let request = self.backlog.pop_front().expect("it is not empty");
            self.send(post, rank, request);
        }
    }

    pub(super) fn accept(&mut self, post: &mut Post, from: Rank, request: Request) {
        self.unanswered += usize::from(request.act != Act::Retire);
        let servers = self.servers.entry(request.operator).or_default();
        servers.queue.push_back((from, request));
        servers.settle(post);
    }

    /// Whether a server is firing, or needs a core to do so.
    pub(super) fn is_serving(&self) -> bool {
        self.unanswered > 0
    }

    /// A server is free. It fires on threads of this kind.
    pub fn park(&mut self, post: &mut Post, id: AwayId, trip: Returned, placement: Placement) {
        let (servers, placement) = (self.servers.entry(id).or_default(), Some(placement));
        servers.parked.push(Ready { trip, placement });
        servers.settle(post);
    }

    /// The request for a server that was released, unless it is dismissed.
    pub fn next(&mut self, id: AwayId) -> Option<(Rank, Request)> {
        let servers = self.servers.get_mut(&id)?;
        servers.promised = servers.promised.checked_sub(1)?;
        servers.queue.pop_front()
    }

    pub fn reply(&mut self, post: &mut Post, to: Rank, ticket: u64, reply: Result<Fired, String>) {
        self.unanswered -= 1;
        if to == post.rank {
            return self.end(post, to, ticket, reply);
        }
        post.values += reply.iter().flat_map(|it| &it.values).flatten().count() as u64;
        post.tell(to, Message::Reply(ticket, reply));
    }

    pub(super) fn end(
        &mut self,
        post: &mut Post,
        from: Rank,
        ticket: u64,
        reply: Result<Fired, String>,
    ) {
        let Some((trip, is_spread)) = self.asked.remove(&ticket) else {
            return;
        };
        self.replies.insert(ticket, reply);
        post.release(Some(trip));
        if is_spread {
            *self.load.entry(from).or_default() -= 1;
            self.spread(post);
        }
    }

    /// The reply for a proxy that was released.
    pub fn take_reply(&mut self, ticket: u64) -> Result<Fired, String> {
        self.replies
            .remove(&ticket)
            .expect("the reply released the trip")
    }

    /// Says that an operator has servers here.
    pub fn serve(&mut self, id: AwayId) {
        self.servers.entry(id).or_default();
    }

    /// Has the servers of one operator retire, or those of all.
    pub(super) fn dismiss(&mut self, post: &mut Post, only: Option<AwayId>) {
        let mut dismiss = |servers: &mut Servers| {
            servers.is_dismissed = true;
            servers.settle(post);
        };
        match only {
            Some(id) => self.servers.get_mut(&id).into_iter().for_each(&mut dismiss),
            None => self.servers.values_mut().for_each(&mut dismiss),
        }
    }

    pub(super) fn release_all(&mut self, post: &mut Post) {
        self.backlog.clear();
        (self.asked.drain()).for_each(|(_, (trip, _))| post.release(Some(trip)));
        self.dismiss(post, None);
    }
}

impl Servers {
    fn settle(&mut self, post: &mut Post) {
        while self.promised < self.queue.len()
            && let Some(server) = self.parked.pop()
        {
            self.promised += 1;
            post.ready.push(server);
        }
        if self.is_dismissed {
            (self.parked.drain(..)).for_each(|server| post.release(Some(server.trip)));
        }
    }
}
