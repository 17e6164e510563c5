//! Reads the waves on rank 0, and decides what no rank can see alone.
//!
//! Ranks report at different moments. What has retired stays so, and a set that starves itself is
//! one for good if no value is on its way into it, so one wave settles those. A deadlock takes two
//! waves in which nothing is busy and the same messages have all been received (Mattern's four counters).

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use ddq_core::raw::{Placement, Waiting};
use ddq_core::{Error, ErrorKind};

use crate::job::Rank;
use crate::message::{ChannelId, Live, Order, Report, Role};
use crate::plan::{Loop, Plan};
use crate::station::Station;

/// Waves grow rarer as a run lasts, so they take little of its time and add little to its end.
const SHARE_OF_RUN: u32 = 32;
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Judge<'a> {
    plan: &'a Plan<'a>,
    cut: HashSet<ChannelId>,
    dismissed: Vec<bool>,
    /// The count of messages and of live operators, if the latest wave found all at rest.
    rest: Option<(u64, usize)>,
}

enum Verdict {
    GoOn(Vec<Order>),
    Finished,
    Deadlock(Error),
}

/// Where an operator's values come from or go to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Object(Rank, usize),
    Channel(ChannelId),
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            cut: HashSet::new(),
            dismissed: vec![false; plan.away.len()],
            rest: None,
        }
    }

    /// Sends waves until the run ends, when the station hangs up. Returns how many.
    pub fn preside(mut self, station: &Station, waves: Receiver<Vec<Report>>) -> u64 {
        let (start, mut pause, mut orders) = (Instant::now(), SHORTEST_PAUSE, Vec::new());
        let (mut count, mut live) = (0, 0);
        // Every worker may be firing, so what this releases arrives on a thread of its own.
        while matches!(waves.recv_timeout(pause), Err(RecvTimeoutError::Timeout)) {
            let sent = Instant::now();
            station.change(Placement::Blocking, |state| {
                state.probe(std::mem::take(&mut orders))
            });
            count += 1;
            let Ok(reports) = waves.recv() else { break };
            let read = Instant::now();
            match self.judge(&reports) {
                Verdict::GoOn(next) => orders = next,
                Verdict::Finished => station.change(Placement::Pool, |state| state.finish()),
                Verdict::Deadlock(error) => {
                    station.fail(&error);
                    station.change(Placement::Pool, |_| {});
                }
            }
            // One retirement leads to others, and some ranks may have reported before those.
            let before = std::mem::replace(&mut live, reports.iter().map(|it| it.live.len()).sum());
            let period = match live == before {
                true => (start.elapsed() / SHARE_OF_RUN).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
                false => SHORTEST_PAUSE,
            };
            pause = match orders.is_empty() && self.rest.is_none() {
                true => (period.saturating_sub(sent.elapsed())).max(read.elapsed() * SHARE_OF_RUN),
                false => Duration::ZERO,
            };
        }
        count
    }

    fn judge(&mut self, reports: &[Report]) -> Verdict {
        let all = reports
            .iter()
            .flat_map(|report| report.live.iter().map(|it| (report.rank, it)));
        let all: Vec<_> = all.collect();
        if all.is_empty() {
            return Verdict::Finished;
        }
        let operator = |&(_, live): &(Rank, &'_ Live)| match live.role {
            Role::Operator(node) => Some(node),
            _ => None,
        };
        let live: HashSet<_> = all.iter().filter_map(operator).collect();
        let is_abandoned = |it: &Loop| !it.exits.is_empty() && it.exits.is_disjoint(&live);
        let abandoned: Vec<_> = self.plan.loops.iter().map(is_abandoned).collect();
        let starved = starved(&all);
        let roles: HashSet<_> = all.iter().map(|it| it.1.role).collect();
        let mut orders = Vec::new();
        for (id, channel) in (0..).zip(&self.plan.channels) {
            // A sender in a loop outlasts its readers, which keeps a writer outside the loop going too.
            let is_left = |it: &Loop| {
                let mut writers = self.plan.graphs[0].writers(channel.object);
                roles.contains(&Role::Send(id))
                    && !roles.contains(&Role::Receive(id))
                    && !writers
                        .any(|node| it.members.contains(&node) && live.contains(&node.index()))
            };
            let ends = starved.contains(&id)
                || (channel.in_loop)
                    .is_some_and(|it| abandoned[it] || is_left(&self.plan.loops[it]));
            orders.extend((ends && self.cut.insert(id)).then_some(Order::Cut(id)));
        }
        for (away, dismissed) in self.plan.away.iter().zip(&mut self.dismissed) {
            if away.node.is_some_and(|node| !live.contains(&node.index())) && !*dismissed {
                *dismissed = true;
                orders.push(Order::Dismiss(away.id));
            }
        }

        let [sent, received] =
            [0, 1].map(|it| reports.iter().map(|report| report.messages[it]).sum());
        let rests = orders.is_empty() && sent == received && !all.iter().any(|it| it.1.is_busy);
        let earlier = std::mem::replace(&mut self.rest, rests.then_some((sent, all.len())));
        match rests && earlier == self.rest {
            true => Verdict::Deadlock(self.deadlock(&all)),
            false => Verdict::GoOn(orders),
        }
    }

    /// Words it in terms of the whole graph, in which a sender stands for a reader that is behind.
    fn deadlock(&self, all: &[(Rank, &Live)]) -> Error {
        let graph = self.plan.graphs[0];
        let live: HashMap<_, _> = all.iter().map(|&(_, live)| (live.role, live)).collect();
        let objects: Vec<_> = graph.objects().collect();
        let behind = |(reader, object): (Role, usize)| {
            let next = |role: &Role| match *role {
                Role::Send(id) => Some(live.get(&Role::Receive(id))?.blocked?.0),
                _ => None,
            };
            let has_value = |reader: &usize| {
                (live.get(&Role::Operator(*reader))).is_some_and(|it| !it.lacks.contains(&object))
            };
            match std::iter::successors(Some(reader), next).last() {
                Some(Role::Operator(reader)) => Some(reader),
                _ => graph
                    .readers(objects[object])
                    .map(|it| it.0.index())
                    .find(has_value),
            }
            .map(|reader| (reader, object))
        };
        let waiting = live.values().filter_map(|own| match own.role {
            Role::Operator(node) => Some(Waiting {
                node,
                is_busy: false,
                holds: own.holds,
                lacks: own.lacks.clone(),
                blocked: own.blocked.and_then(behind),
            }),
            _ => None,
        });
        Error::new(
            ErrorKind::Deadlock,
            vec![graph.deadlock(waiting.collect())],
            None,
        )
    }
}

/// The channels into the largest set in which each member lacks an input that only members write.
fn starved(all: &[(Rank, &Live)]) -> HashSet<ChannelId> {
    let sent = all.iter().filter_map(|(_, live)| match live.role {
        Role::Send(id) => Some((id, live.passed?)),
        _ => None,
    });
    let sent: HashMap<_, _> = sent.collect();
    let objects =
        |rank, objects: &[usize]| Vec::from_iter(objects.iter().map(|&it| Place::Object(rank, it)));
    // By operator, how many of the places that it lacks have no writer outside the set so far.
    let (mut hopeless, mut lacking, mut outside) =
        (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
    for (index, &(rank, live)) in all.iter().enumerate() {
        let lacks = match live.role {
            _ if live.is_busy || live.holds => Vec::new(),
            Role::Receive(id) if live.passed.is_some_and(|it| sent.get(&id) == Some(&it)) => {
                vec![Place::Channel(id)]
            }
            _ => objects(rank, &live.lacks),
        };
        hopeless.push(lacks.len());
        outside.extend(lacks.is_empty().then_some(index));
        lacks
            .into_iter()
            .for_each(|place| lacking.entry(place).or_default().push(index));
    }
    while let Some(index) = outside.pop() {
        let writes = match all[index] {
            (
                _,
                &Live {
                    role: Role::Send(id),
                    ..
                },
            ) => vec![Place::Channel(id)],
            (rank, live) => objects(rank, &live.outputs),
        };
        for reader in writes
            .iter()
            .filter_map(|place| lacking.remove(place))
            .flatten()
        {
            hopeless[reader] -= 1;
            outside.extend((hopeless[reader] == 0).then_some(reader));
        }
    }
    let channels = lacking.into_keys().filter_map(|place| match place {
        Place::Channel(id) => Some(id),
        Place::Object(..) => None,
    });
    channels.collect()
}
