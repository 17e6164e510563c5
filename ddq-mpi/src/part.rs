//! Rewrites the main graph into what one rank runs.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex};

use ddq_core::raw::{Edit, Kernel, MAX_QUEUE, NodeId, ObjectId, Origin, Ports, Program, Signature};
use ddq_core::{Error, Options};

use crate::codec::Kind;
use crate::message::{ChannelId, Role};
use crate::operators::receive::{self, Receive};
use crate::operators::send::Send;
use crate::operators::watch::{self, Member, Watch};
use crate::operators::{Call, Proxy, Serve};
use crate::plan::{Away, Channel, Code, Loop, Plan, Site};
use crate::station::{Inlet, Outlet, Station};

/// The program of the station's rank. It has all the parameters, and the results that are written there.
pub(crate) fn program(
    plan: &Plan,
    station: &Arc<Station>,
    options: &Options,
) -> Result<Program, Error> {
    let (main, rank) = (plan.graphs[0], station.rank);
    let is_own = |node: NodeId| plan.homes.nodes[node.index()] == rank;
    let has = |object: ObjectId| plan.homes.objects[object.index()].is_none_or(|it| it == rank);
    let mut edit = variant(plan, 0, station);
    (plan.runs_ahead.iter()).for_each(|may| edit.set_run_ahead(may));
    edit.retain(is_own, has, |result| plan.owner(result) == rank);
    let members = main
        .nodes()
        .filter(|node| is_own(node.id))
        .map(|node| Member {
            role: Role::Operator(node.id.index()),
            reads: node.ports.reads().collect(),
            outputs: node.ports.outputs.to_vec(),
        });
    let mut part = Part {
        plan,
        station,
        edit,
        members: members.collect(),
    };

    let channels = || (0..).zip(plan.channels.iter().copied());
    (channels().filter(|it| it.1.to == rank)).for_each(|(id, channel)| part.receive(id, channel));
    // The senders in loops come last, since they look at the others.
    let (inside, outside): (Vec<_>, _) = channels()
        .filter(|it| it.1.from == rank)
        .partition(|it| it.1.in_loop.is_some());
    (outside.into_iter()).for_each(|(id, channel)| part.send(id, channel, Vec::new()));
    let exits = Vec::from_iter(plan.loops.iter().map(|it| part.exits(it)));
    for (id, channel) in inside {
        part.send(
            id,
            channel,
            channel.in_loop.map_or(Vec::new(), |it| exits[it].clone()),
        );
    }
    let (threads, mut calls) = (options.thread_count()?, HashMap::new());
    let options = options.for_part();
    for away in plan
        .away
        .iter()
        .filter(|away| away.rank.is_none_or(|it| it == rank))
    {
        let kernel: Arc<dyn Kernel> = match away.code {
            Code::Kernel(ref kernel) => kernel.clone(),
            // The members of a family share one.
            Code::Call(callee) => match calls.entry((callee, away.origin.to_string())) {
                Entry::Occupied(known) => Arc::clone(known.get()),
                Entry::Vacant(room) => {
                    let call: Arc<dyn Kernel> =
                        Arc::new(Call::new(away, &plan.graphs, callee, &options)?);
                    room.insert(call).clone()
                }
            },
        };
        part.serve(away, kernel, if away.is_serial { 1 } else { threads });
    }

    let Part {
        mut edit, members, ..
    } = part;
    let watch = Watch {
        station: station.clone(),
        members,
    };
    // SAFETY: it has no ports.
    unsafe {
        edit.operator(
            &watch::SIGNATURE,
            watch,
            Ports::default(),
            Origin::new("", "ranks", 1, 1),
        )
    };
    // The variants are numbered after the graphs as they were written.
    let callee = |index: usize| match index.checked_sub(plan.graphs.len()) {
        Some(index) => variant(plan, index, station),
        None => plan.graphs[index].edit(),
    };
    Ok(Program::assemble(edit, callee)?.without_passes())
}

/// A graph with a proxy for each operator that fires away from it.
fn variant(plan: &Plan, index: usize, station: &Arc<Station>) -> Edit {
    let variant = &plan.variants[index];
    let graph = plan.graphs[variant.graph];
    let mut edit = graph.edit();
    for (node, &site) in graph.nodes().zip(&variant.sites) {
        match site {
            Site::Here => {}
            Site::Enters(callee) => edit.set_callee(node.id, plan.graphs.len() + callee),
            Site::Away(away) => {
                let proxy = Proxy {
                    station: station.clone(),
                    away: plan.away[away].clone(),
                };
                // SAFETY: it does to the node's ports what the operator does.
                unsafe { edit.replace_kernel(node.id, proxy.signature(), Arc::new(proxy)) }
            }
        }
    }
    edit
}

struct Part<'a> {
    plan: &'a Plan<'a>,
    station: &'a Arc<Station>,
    edit: Edit,
    members: Vec<Member>,
}

impl Part<'_> {
    /// # Safety
    /// As for [`Draft::operator`](ddq_core::raw::Draft::operator).
    unsafe fn add(
        &mut self,
        (role, origin): (Role, Origin),
        signature: &'static Signature,
        kernel: impl Kernel + 'static,
        (inputs, outputs): (&[ObjectId], &[ObjectId]),
    ) -> NodeId {
        self.members.push(Member {
            role,
            reads: inputs.to_vec(),
            outputs: outputs.to_vec(),
        });
        let ports = Ports {
            inputs,
            outputs,
            after: &[],
        };
        // SAFETY: the promise is the same.
        unsafe { self.edit.operator(signature, kernel, ports, origin) }
    }

    /// An operator of a channel stands where its object was written down.
    fn origin(&self, verb: &str, object: ObjectId, rest: &str) -> Origin {
        let name = format!("{verb} {}{rest}", self.plan.graphs[0].object_name(object));
        Origin {
            name: name.into(),
            ..self.edit.object_origin(object).clone()
        }
    }

    fn kind(&self, channel: Channel) -> Option<Kind> {
        (self.plan.kind(self.plan.graphs[0], channel.object)).filter(|_| channel.has_values)
    }

    /// The operators here that read a loop from outside, or send its values to such readers.
    fn exits(&self, Loop { outputs, exits, .. }: &Loop) -> Vec<usize> {
        let is_exit = |&index: &usize| match self.members[index].role {
            _ if exits.is_empty() => false,
            Role::Operator(node) => exits.contains(&node),
            _ => self.members[index]
                .reads
                .iter()
                .any(|it| outputs.contains(it)),
        };
        (0..self.members.len()).filter(is_exit).collect()
    }

    fn send(&mut self, id: ChannelId, channel: Channel, exits: Vec<usize>) {
        let object = channel.object;
        let origin = self.origin("send", object, &format!(" to rank {}", channel.to));
        let send = Send {
            station: self.station.clone(),
            channel: id,
            flow: channel.flow,
            kind: self.kind(channel),
            exits: Mutex::new(exits),
        };
        let label = (Role::Send(id), origin);
        // SAFETY: the kernel has the kind of its object, or does not look at that.
        let node = unsafe { self.add(label, send.signature(), send, (&[object], &[])) };
        self.station
            .lock()
            .outlets
            .insert(id, Outlet::new(id, channel, node));
    }

    fn receive(&mut self, id: ChannelId, channel: Channel) {
        let (main, object) = (self.plan.graphs[0], channel.object);
        let origin = self.origin("receive", object, &format!(" from rank {}", channel.from));
        // The readers keep the room that the writer's capacity would give them.
        let capacity = main.writers(object).map(|it| main.node(it).capacity).max();
        self.edit.set_depth(
            object,
            MAX_QUEUE.min(main.depth(object) + capacity.unwrap_or(1) - 1),
        );
        // SAFETY: the kernel gets the kind of its object. One that gets no values here has no
        // reader that would look at one.
        unsafe {
            let kind = self.kind(channel).unwrap_or_else(|| {
                let nothing = Kind::of::<()>();
                self.edit.retype(object, nothing.ty);
                nothing
            });
            self.station
                .lock()
                .inlets
                .insert(id, Inlet::new(id, channel, kind.clone()));
            let receive = Receive {
                station: self.station.clone(),
                channel: id,
                kind,
            };
            self.add(
                (Role::Receive(id), origin),
                &receive::SIGNATURE,
                receive,
                (&[], &[object]),
            );
        }
    }

    fn serve(&mut self, away: &Arc<Away>, kernel: Arc<dyn Kernel>, count: usize) {
        let constants = Vec::from_iter(away.constants().map(|it| it.0));
        let serve = Serve {
            station: self.station.clone(),
            away: away.clone(),
            kernel,
        };
        self.station.lock().requests.serve(away.id);
        for _ in 0..count {
            let label = (Role::Service, away.origin.clone());
            // SAFETY: its inputs are those that the operator reads in the same way.
            unsafe { self.add(label, serve.signature(), serve.clone(), (&constants, &[])) };
        }
    }
}
