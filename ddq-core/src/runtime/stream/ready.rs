//! The work of a frame that has started and waits for a worker: who does what, and who is woken.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::pace::COSTLY;
use super::state::Work;
use crate::graph::draft::NodeId;
use crate::operator::signature::Placement;
use crate::plan::Claim;
use crate::plan::stream::{Body, Plan};
use crate::runtime::suspended::Suspended;
use crate::runtime::worker::{Role, Worker};

/// Less work than this, in nanoseconds, is over before a helper arrives.
const WORTH_WAKING: u64 = 20_000;

/// One in this many picks goes to the nodes in turn, so that none waits for ever.
const IN_TURN_EVERY: u32 = 32;

/// The depth of a node, the node, and the number of its task. The greatest goes first.
type Priority = (u32, Reverse<(NodeId, u64)>);

#[derive(Default)]
pub(super) struct Ready {
    /// What any worker of the pool can take.
    work: BTreeMap<Priority, Work>,
    /// The tasks of polled nodes come before all else, since another process may be waiting. No offer is made for them:
    /// the worker that leaves one here is doing another, and comes back after it.
    polls: Vec<Work>,
    picks: u32,
    /// The next pick in turn is the first below this.
    turn: Priority,
    /// Whether the executor has a job for the frame among its jobs, and among the deferred ones.
    pub(super) is_offered: bool,
    pub(super) is_deferred: bool,
}

/// How others get to hear of the work that a worker leaves behind.
#[derive(PartialEq)]
pub(super) enum Offer {
    /// Only if the worker is held up.
    Deferred,
    /// It wakes nobody before the next heartbeat.
    Quiet,
    Urgent,
    /// The worker turns to other jobs first.
    Last,
}

impl Work {
    /// Where it runs. A call begins on any worker, and a trip on any thread.
    pub(super) fn placement(&self, plan: &Plan) -> Placement {
        match self {
            Self::Task(task) => plan.node(task.node).signature.placement,
            Self::Sweep(sweep) => sweep.placement,
        }
    }

    pub(super) fn claims<'a>(&'a self, plan: &'a Plan) -> &'a [Claim] {
        match self {
            Self::Task(task) => plan.claims(task.node),
            Self::Sweep(sweep) => &sweep.claims,
        }
    }

    fn estimate(&self) -> Option<u64> {
        match self {
            Self::Task(task) => task.estimate,
            Self::Sweep(sweep) => sweep.estimate,
        }
    }

    pub(super) fn is_poll(&self) -> bool {
        matches!(self, Self::Task(task) if task.is_poll)
    }

    /// Whether it is a call, a future or a trip, which a worker only begins.
    pub(super) fn is_suspended(&self, plan: &Plan) -> bool {
        let Self::Task(task) = self else { return false };
        let node = plan.node(task.node);
        match &node.body {
            _ if task.is_poll => false,
            Body::Kernel(kernel) => {
                Suspended::is_needed(&**kernel, node.signature.placement, task.emits)
            }
            body => matches!(body, Body::Call(_)),
        }
    }

    /// Readers go before writers, and otherwise what was written first.
    fn priority(&self, plan: &Plan) -> Priority {
        let (node, id) = match self {
            Self::Task(task) => (task.node, task.id),
            Self::Sweep(sweep) => (sweep.first, 0),
        };
        (plan.node(node).depth, Reverse((node, id)))
    }
}

impl Ready {
    fn pop(&mut self) -> Option<Work> {
        self.picks = self.picks.wrapping_add(1);
        if !self.picks.is_multiple_of(IN_TURN_EVERY) {
            return self.work.pop_last().map(|(_, work)| work);
        }
        let next = self.work.range(..self.turn).next_back();
        let key @ (depth, Reverse((node, _))) = *next.or(self.work.last_key_value())?.0;
        // The turn passes to another node, however much this one has ready.
        self.turn = (depth, Reverse((node, u64::MAX)));
        self.work.remove(&key)
    }

    /// Takes the work that this worker does next, and says how others are to hear of the rest. What
    /// needs a thread of another kind goes `elsewhere`.
    pub(super) fn distribute(
        &mut self,
        worker: &mut Worker,
        plan: &Plan,
        started: &mut Vec<Work>,
        elsewhere: &mut Vec<Work>,
    ) -> (Option<Work>, Option<Offer>) {
        let (run, is_home) = (worker.run, worker.role == Role::Caller);
        for mut work in started.drain(..) {
            if let (Some(observer), Work::Task(task)) = (&run.observer, &mut work) {
                task.since = observer.now();
            }
            match work.placement(plan) {
                Placement::Pool => drop(self.work.insert(work.priority(plan), work)),
                _ if work.is_poll() => self.polls.push(work),
                _ => elsewhere.push(work),
            }
        }
        elsewhere.sort_unstable_by_key(|work| Reverse(work.priority(plan)));
        // A helper may be keeping the host's jobs waiting, and the caller the pool's work behind its own.
        let keeps_waiting = || {
            !is_home
                || run.executor.has_work(true)
                || !(self.work.is_empty() || elsewhere.is_empty())
        };
        let yields = worker.is_in_pool()
            && ((worker.is_tired() && keeps_waiting())
                || (is_home && run.executor.has_home_jobs()));
        let is_for_me =
            |work: &Work| worker.can_fire(work.placement(plan)) && !work.is_suspended(plan);
        let mut own = match elsewhere.iter().position(is_for_me) {
            _ if !self.polls.is_empty() => self.polls.pop(),
            _ if yields => None,
            Some(index) => Some(elsewhere.remove(index)),
            None if !worker.is_in_pool() => None,
            None => self.pop(),
        };
        if let Some(Work::Sweep(sweep)) = &mut own {
            sweep.is_only_work = is_home && self.work.is_empty();
        }
        if own.is_none() && yields && is_home && worker.is_tired() {
            worker.busy = 0;
        }
        let is_long = |work: &Work| match work.estimate() {
            Some(time) => time >= COSTLY && (run.is_long() || worker.busy + time >= WORTH_WAKING),
            None => run.is_long(),
        };
        let offer = match &own {
            _ if self.work.is_empty() => None,
            None if yields => Some(Offer::Last),
            None => Some(Offer::Urgent),
            Some(work) if run.pool.threads > 1 && is_long(work) => Some(Offer::Urgent),
            Some(_) if !worker.is_in_pool() => Some(Offer::Urgent),
            Some(work) if work.is_suspended(plan) => Some(Offer::Quiet),
            Some(_) => (run.pool.threads > 1).then_some(Offer::Deferred),
        };
        let is_new = |offer: &Offer| match offer {
            Offer::Deferred => !self.is_offered && !std::mem::replace(&mut self.is_deferred, true),
            _ => !std::mem::replace(&mut self.is_offered, true),
        };
        (own, offer.filter(is_new))
    }
}
