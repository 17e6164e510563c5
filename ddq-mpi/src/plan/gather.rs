//! Gives each rank an object of its own where writers on many ranks fill one in no fixed order.
//!
//! They then need no common scheduler. If a fold with `combine` is the only reader, each rank folds
//! its own values, and the states merge up a tree. Otherwise the values are passed to the reader's rank.

use std::collections::{BTreeMap, HashSet};
use std::ptr::null_mut;
use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::rules::Repetition;
use ddq_core::raw::{
    Access, Batch, Edit, Fill, Input, Kernel, NodeId, ObjectId, Origin, Outcome, Output, Ports,
    Runs, Signature, Survey, Surveyed, ValueType, intern,
};

use crate::job::Rank;
use crate::stored::Stored;

/// The main graph after the change, if there is one to make.
pub(super) fn gather(
    graph: Survey,
    ranks: &[Option<Rank>],
    can_travel: &dyn Fn(&ValueType) -> bool,
) -> Option<Edit> {
    let rank_of = |node: NodeId| ranks[node.index()].unwrap_or(0);
    let (mut edit, mut redirected) = (None, BTreeMap::new());
    for object in graph.objects() {
        let mut writers = BTreeMap::<_, Vec<_>>::new();
        (graph.writers(object)).for_each(|it| writers.entry(rank_of(it)).or_default().push(it));
        let has_order = || {
            graph.has_first_value(object)
                || graph.storage(object).is_some()
                || is_ordered(graph, object)
        };
        if writers.len() < 2 || has_order() {
            continue;
        }
        let is_everywhere = |&input: &ObjectId| {
            // Each rank has the same literals, but arguments of its own.
            match graph.writers(input).next() {
                Some(_) => input == object || can_travel(graph.draft().type_of(input)),
                None => graph.draft().parameters().all(|it| it != input),
            }
        };
        let fold = sole_fold(graph, object).filter(|(fold, _, state)| {
            can_travel(state) && fold.ports.inputs.iter().all(is_everywhere)
        });
        if fold.is_none() && is_paired(graph, object) {
            continue;
        }
        let home = graph
            .readers(object)
            .next()
            .map_or(0, |(reader, _)| rank_of(reader));
        let edit: &mut Edit = edit.get_or_insert_with(|| graph.edit());
        let (ty, origin) = (*edit.type_of(object), edit.object_origin(object).clone());
        let mut shares = Vec::new();
        for (rank, writers) in writers
            .into_iter()
            .filter(|it| fold.is_some() || it.0 != home)
        {
            let share = edit.object(ty, origin.clone());
            edit.set_consumable(share, true);
            edit.set_depth(share, graph.depth(object));
            redirected.extend(writers.into_iter().map(|writer| ((writer, object), share)));
            shares.push((rank, share));
        }
        match fold {
            Some((fold, kernel, state)) => {
                fold_apart(edit, &fold, kernel, state, (object, home), shares)
            }
            None => {
                for (_, share) in shares {
                    let pass = Arc::new(Pass(ty));
                    add(edit, &PASS, pass, (&[share], object), origin.clone(), home);
                }
            }
        }
    }
    let mut edit = edit?;
    for &(writer, _) in redirected.keys() {
        let ports = edit.ports_of(writer);
        let (inputs, after) = (&ports.inputs.to_vec(), &ports.after.to_vec());
        let outputs = &Vec::from_iter(
            ports
                .outputs
                .iter()
                .map(|&it| *redirected.get(&(writer, it)).unwrap_or(&it)),
        );
        // SAFETY: each share has the type of its object.
        unsafe {
            edit.reconnect(
                writer,
                Ports {
                    inputs,
                    outputs,
                    after,
                },
            )
        };
    }
    Some(edit)
}

/// Whether some writer feeds a writer, and so may have to come before it.
fn is_ordered(graph: Survey, object: ObjectId) -> bool {
    let writers: HashSet<_> = graph.writers(object).collect();
    let (mut pending, mut seen) = (Vec::from_iter(writers.iter().copied()), HashSet::new());
    while let Some(node) = pending.pop() {
        for &output in graph
            .node(node)
            .ports
            .outputs
            .iter()
            .filter(|&&it| seen.insert(it))
        {
            for (reader, _) in graph.readers(output) {
                if writers.contains(&reader) {
                    return true;
                }
                pending.push(reader);
            }
        }
    }
    false
}

/// Whether two of its writers share another output. A firing publishes its outputs together, so
/// the values of the two objects are in the same order, and a reader may pair them.
fn is_paired(graph: Survey, object: ObjectId) -> bool {
    let writers: HashSet<_> = graph.writers(object).collect();
    let outputs = writers.iter().flat_map(|&it| graph.node(it).ports.outputs);
    let mut seen = HashSet::new();
    outputs
        .filter(|&&it| it != object)
        .any(|it| !seen.insert(it))
}

/// The fold that alone reads `object` and has no other stream, with its kernel and the type of its state.
fn sole_fold<'a>(
    graph: Survey<'a>,
    object: ObjectId,
) -> Option<(Surveyed<'a>, &'a Arc<dyn Kernel>, ValueType)> {
    let [(reader, _)] = Vec::from_iter(graph.readers(object))[..] else {
        return None;
    };
    let fold = graph.node(reader);
    let (Runs::Kernel(kernel), [_]) = (fold.runs, fold.ports.outputs) else {
        return None;
    };
    let fits = fold.signature.combines
        && fold.signature.fill(0) == Some(Fill::Fresh)
        && !(fold.once || graph.is_result(object))
        && fold
            .ports
            .reads()
            .all(|it| it == object || graph.is_constant(it));
    Some((fold, kernel, kernel.state_type().filter(|_| fits)?))
}

fn fold_apart(
    edit: &mut Edit,
    fold: &Surveyed,
    kernel: &Arc<dyn Kernel>,
    state: ValueType,
    (object, home): (ObjectId, Rank),
    shares: Vec<(Rank, ObjectId)>,
) {
    let origin = Origin {
        name: fold.name.to_owned().into(),
        ..fold.origin.clone()
    };
    let inputs = fold.ports.inputs.len();
    let stage = |step| {
        Arc::new(Stage {
            fold: kernel.clone(),
            state,
            inputs,
            step,
        })
    };
    let new_state = |edit: &mut Edit| {
        let state = edit.object(state, origin.clone());
        edit.set_consumable(state, false);
        state
    };
    let signature = intern(Signature {
        outputs: PASS.outputs,
        optional_inputs: 0,
        ..*fold.signature
    });
    let mut states = Vec::new();
    for (rank, share) in shares {
        let (own, output) = (
            |&it: &ObjectId| if it == object { share } else { it },
            new_state(edit),
        );
        let inputs = Vec::from_iter(fold.ports.inputs.iter().map(own));
        let node = add(
            edit,
            signature,
            stage(Step::Fold),
            (&inputs, output),
            origin.clone(),
            rank,
        );
        (fold.ports.after.iter()).for_each(|it| edit.add_after(node, own(it)));
        states.push((rank, output));
    }
    while states.len() > 1 {
        let merge = |pair: &[(Rank, ObjectId)]| match *pair {
            [(rank, first), (_, second)] => {
                let output = new_state(edit);
                add(
                    edit,
                    &MERGE,
                    stage(Step::Merge),
                    (&[first, second], output),
                    origin.clone(),
                    rank,
                );
                (rank, output)
            }
            _ => pair[0],
        };
        states = states.chunks(2).map(merge).collect();
    }
    let ports = Ports {
        inputs: &[states[0].1],
        outputs: fold.ports.outputs,
        after: &[],
    };
    edit.set_repetition(fold.id, Repetition::Default);
    edit.set_rank([fold.id].into_iter(), home);
    // SAFETY: the last step takes a state, and writes the fold's own output.
    unsafe {
        edit.reconnect(fold.id, ports);
        edit.replace_kernel(fold.id, &FINISH, stage(Step::Finish));
    }
}

fn add(
    edit: &mut Edit,
    signature: &'static Signature,
    kernel: Arc<dyn Kernel>,
    (inputs, output): (&[ObjectId], ObjectId),
    origin: Origin,
    rank: Rank,
) -> NodeId {
    let ports = Ports {
        inputs,
        outputs: &[output],
        after: &[],
    };
    // SAFETY: each kernel of this file was told the types of the objects that it is given.
    let node = unsafe { edit.shared_operator(signature, &kernel, ports, origin) };
    edit.set_rank([node].into_iter(), rank);
    node
}

const TAKEN: Input = Input {
    name: "",
    access: Access::Take,
};
static PASS: Signature = Signature {
    name: "gather",
    inputs: &[TAKEN],
    outputs: &[Output {
        name: "",
        fill: Fill::Fresh,
    }],
    ..Signature::PLAIN
};
static MERGE: Signature = Signature {
    inputs: &[TAKEN, TAKEN],
    ..PASS
};
static FINISH: Signature = Signature {
    can_skip: true,
    can_fail: true,
    ..PASS
};

struct Pass(ValueType);

// SAFETY: it moves its input to its output.
unsafe impl Kernel for Pass {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: both have this type, and may be one place.
        unsafe { ports[1].copy_from(ports[0], self.0.layout().size()) };
        Outcome::OK
    }
}

/// One of the operators that a fold becomes.
struct Stage {
    fold: Arc<dyn Kernel>,
    state: ValueType,
    inputs: usize,
    step: Step,
}

#[derive(PartialEq)]
enum Step {
    /// It folds as the fold does, and emits its state.
    Fold,
    Merge,
    /// It emits what the fold would from that state.
    Finish,
}

// SAFETY: each step keeps to its signature above. A fold's firings write nothing.
unsafe impl Kernel for Stage {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the inputs of the later steps are states, which they take before they write.
        unsafe {
            match self.step {
                Step::Fold => self.fold.fire(state, ports, context),
                Step::Merge => {
                    let [into, mut from] = [0, 1].map(|it| Stored::take(self.state, ports[it]));
                    from.set_full(false);
                    self.fold.combine(into.place(), from.place());
                    into.move_to(ports[2]);
                    Outcome::OK
                }
                Step::Finish => {
                    let state = Stored::take(self.state, ports[0]);
                    let ports = [&vec![null_mut(); self.inputs], &ports[1..]].concat();
                    match self.fold.holds(state.place()) {
                        true => self.fold.emit(state.place(), &ports, context),
                        false => Outcome::SKIP_ALL,
                    }
                }
            }
        }
    }

    unsafe fn fire_batch(
        &self,
        state: *mut u8,
        batch: &mut Batch,
        context: &mut Context,
    ) -> Outcome {
        // SAFETY: the promise is the same, and the batch gives each firing its ports.
        unsafe {
            match self.step {
                Step::Fold => self.fold.fire_batch(state, batch, context),
                _ => batch.run(context, |ports: &[*mut u8], it: &mut Context| {
                    self.fire(state, ports, it)
                }),
            }
        }
    }

    fn state_type(&self) -> Option<ValueType> {
        (self.step == Step::Fold).then_some(self.state)
    }

    unsafe fn init_state(&self, state: *mut u8) {
        if self.step == Step::Fold {
            // SAFETY: the promise is the same.
            unsafe { self.fold.init_state(state) }
        }
    }

    unsafe fn holds(&self, _: *mut u8) -> bool {
        true
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        let fresh = Stored::first_state(&*self.fold).expect("a fold has a state");
        // SAFETY: the state moves to the output, and a fresh one takes its place.
        unsafe {
            self.state.copy_bytes(state, ports[self.inputs]);
            fresh.move_to(state);
        }
        Outcome::OK
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the promise is the same.
        unsafe { self.fold.combine(into, from) }
    }
}
