//! Makes a draft from a shape and its typed parts, running the loops and finding the members of
//! families. It is reached only through [`Wiring::finish`], whose contract it relies on.

use std::collections::HashMap;
use std::sync::Arc;

use super::Wiring;
use super::shape::{At, Expr, Index, Initial, Object, Operator, Place, ScopeKind, Site, Source};
use crate::graph::draft::{Callee, CalleeKey, Draft, NodeId, ObjectId, Ports, Setting};
use crate::graph::rules::Repetition;
use crate::operator::error::Problem;
use crate::typed::Placed;
use crate::typed::literal::Literal;

pub(super) struct Assembled {
    pub(super) draft: Draft,
    pub(super) parameters: Vec<ObjectId>,
    pub(super) results: Vec<ObjectId>,
}

/// The graph that is this scope. A fault is left in its draft.
pub(super) fn graph(wiring: &Arc<Wiring<'static>>, scope: usize) -> Assembled {
    let shape = wiring.shape;
    let ScopeKind::Graph {
        parameters,
        results,
    } = shape.scopes[scope].kind
    else {
        unreachable!("a loop is not called")
    };
    let mut assembly = Assembly {
        wiring,
        draft: Draft::new(),
        turns: vec![Turn::default(); shape.scopes.len()],
        objects: vec![None; shape.objects.len()],
        members: HashMap::new(),
        settings: HashMap::new(),
        nodes: vec![None; shape.operators.len()],
    };
    let parameters = (parameters.iter().map(|&object| assembly.end(object))).collect();
    let results = results.iter().map(|&object| assembly.end(object)).collect();
    if let Err(problem) = assembly.scope(scope).and_then(|()| assembly.fuse()) {
        assembly.draft.fault(problem);
    }
    Assembled {
        draft: assembly.draft,
        parameters,
        results,
    }
}

fn callee(wiring: &Arc<Wiring<'static>>, scope: usize) -> Callee {
    let own = wiring.clone();
    let make = move || {
        let mut called = graph(&own, scope);
        for &parameter in &called.parameters {
            called.draft.parameter(parameter, false);
        }
        for &result in &called.results {
            called.draft.result(result);
        }
        called.draft.finish()
    };
    Callee {
        key: CalleeKey::Address(std::ptr::from_ref(&wiring.keys[scope]).addr()),
        name: wiring.shape.scopes[scope].site.0.into(),
        make: Arc::new(make),
    }
}

struct Assembly<'a> {
    wiring: &'a Arc<Wiring<'static>>,
    draft: Draft,
    /// By scope.
    turns: Vec<Turn>,
    /// The latest instance of each object, and the turn that it belongs to.
    objects: Vec<Option<(u64, ObjectId)>>,
    /// By family, turn and indices.
    members: HashMap<(usize, u64, Vec<i64>), ObjectId>,
    settings: HashMap<ObjectId, Settings>,
    /// The latest instance of each basic operator.
    nodes: Vec<Option<NodeId>>,
}

#[derive(Clone, Copy, Default)]
struct Turn {
    /// Counts the turns of a loop over all turns of the loops around it.
    serial: u64,
    counter: i64,
}

/// What a member has been given so far.
#[derive(Default)]
struct Settings {
    value: Option<Initial>,
    consumable: Option<bool>,
    depth: Option<u32>,
}

type Fallible<T> = Result<T, Problem>;

impl Assembly<'_> {
    fn scope(&mut self, index: usize) -> Fallible<()> {
        let shape = self.wiring.shape;
        let scope = &shape.scopes[index];
        for &object in scope.settings {
            for member in self.resolve(object)? {
                self.set_member(object, member)?;
            }
        }
        for &[a, b] in scope.shares {
            let all = [self.resolve(a)?, self.resolve(b)?].concat();
            for pair in all.windows(2) {
                self.draft.share(pair[0], pair[1]);
            }
        }
        for &operator in scope.operators {
            if let Placed::Basic(node) = self.operator(&shape.operators[operator])? {
                self.nodes[operator] = Some(node);
            }
        }
        for &inner in scope.loops {
            let ScopeKind::Loop(start, end) = &shape.scopes[inner].kind else {
                unreachable!("graphs do not nest")
            };
            let site = &shape.scopes[inner].site;
            for counter in self.evaluate(start, site)?..self.evaluate(end, site)? {
                let serial = self.turns[inner].serial + 1;
                self.turns[inner] = Turn { serial, counter };
                self.scope(inner)?;
            }
        }
        Ok(())
    }

    fn operator(&mut self, operator: &Operator) -> Fallible<Placed> {
        let (mut inputs, mut outputs, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let mut optional = Vec::new();
        for port in operator.ports {
            let (list, index) = match port.1.place(operator.signature()) {
                Place::Input(index) if operator.is_optional(index) => (&mut optional, index),
                Place::Input(_) if let At::Input(position) = port.1 => (&mut inputs, position),
                Place::Input(index) => (&mut inputs, index),
                Place::Output(index) => (&mut outputs, index),
                Place::After => {
                    after.extend(self.resolve(port.0)?);
                    continue;
                }
                Place::Error | Place::Nowhere => continue,
            };
            list.push((index, self.resolve(port.0)?));
        }
        let ports = Ports {
            inputs: &self.line_up(operator, 0, inputs)?,
            outputs: &self.line_up(operator, 1, outputs)?,
            after: &after,
        };
        let (draft, origin) = (&mut self.draft, operator.site.origin());
        let placed = match operator.source {
            Source::File(scope) => {
                Placed::Call(draft.call(callee(self.wiring, scope), ports, origin))
            }
            // SAFETY: each port has the type of the place where it was written, and `line_up` has
            // checked those that ended up elsewhere.
            Source::Known(number, ..) | Source::Opaque(number) => unsafe {
                self.wiring.operators[number].place(operator.called, draft, ports, origin)
            },
        };
        for (index, objects) in optional {
            let (&Placed::Basic(node), &[object]) = (&placed, &objects[..]) else {
                return Err(problem(&operator.site, "a named port takes one object"));
            };
            self.draft.set_optional(node, index, object);
        }
        let capacity = self.count(&operator.capacity, &operator.site)?;
        if let Placed::Basic(node) | Placed::Call(node) = placed {
            self.draft.set_repetition(node, operator.repetition);
            self.draft.set_capacity(node, capacity.unwrap_or(1));
        } else if operator.repetition != Repetition::Default || capacity.is_some() {
            let message = "an expanded graph has no `once`, `repeat` or `capacity`";
            return Err(problem(&operator.site, message)
                .help("call it with `:=`, so that it fires as one operator"));
        }
        if let Some(rank) = &operator.rank {
            let rank = self.evaluate(rank, &operator.site)?;
            let refusal = |_| problem(&operator.site, format!("a rank cannot be {rank}"));
            (self.draft).set_rank(placed.nodes(), rank.try_into().map_err(refusal)?);
        }
        self.set_part(operator, &placed)?;
        self.set_purity(operator, &placed)?;
        self.set_policy(operator, &placed)?;
        self.refuse_results(operator, &placed)?;
        Ok(placed)
    }

    /// A `Result` that a closure passes on could be dropped with its error unseen.
    fn refuse_results(&self, operator: &Operator, placed: &Placed) -> Fallible<()> {
        let (Source::Known(number, ..) | Source::Opaque(number), &Placed::Basic(node)) =
            (operator.source, placed)
        else {
            return Ok(());
        };
        let draft = &self.draft;
        if !self.wiring.closures.contains(&number)
            || draft.operator_of(node).signature.name != "closure"
        {
            return Ok(());
        }
        let mut types = (draft.ports_of(node).outputs.iter()).map(|&it| draft.type_of(it));
        match types.find(|ty| ty.is_result()).map(|ty| ty.name()) {
            None => Ok(()),
            Some(ty) => Err(problem(
                &operator.site,
                format!("this closure gives a `{ty}`, whose error would not fail the run"),
            )
            .help("write its return type, as in `|x| -> Result<_, _> { .. }`, or put `#[value]` before it to pass the `Result` on")),
        }
    }

    fn set_purity(&mut self, operator: &Operator, placed: &Placed) -> Fallible<()> {
        let Some(object) = operator.property("pure") else {
            return Ok(());
        };
        let (objects, draft) = (self.resolve(object)?, &self.draft);
        let value = (objects.first()).and_then(|&it| draft.value_of(it)?.bits(draft.type_of(it)));
        match (value, placed) {
            (Some(1), &Placed::Basic(node)) => self.draft.set_pure(node),
            (Some(0), &Placed::Basic(node))
                if !draft.operator_of(node).signature.effects.is_pure() => {}
            (Some(0), Placed::Basic(_)) => {
                return Err(problem(
                    &operator.site,
                    "this operator declares that it is pure",
                ));
            }
            (Some(0 | 1), _) => {
                return Err(
                    problem(&operator.site, "a composite has no `pure` of its own")
                        .help("set it on the operators inside"),
                );
            }
            _ => return Err(problem(&operator.site, "`pure` must be `TRUE` or `FALSE`")),
        }
        Ok(())
    }

    fn set_policy(&mut self, operator: &Operator, placed: &Placed) -> Fallible<()> {
        let site = &operator.site;
        for port in operator.ports {
            let (name, place) = match (port.1, port.1.place(operator.signature())) {
                (At::Property(name), Place::Nowhere) if Setting::LITERAL.contains(&name) => {
                    (name, Place::Nowhere)
                }
                (At::Property(name), Place::Error) => (name, Place::Error),
                _ => continue,
            };
            let (&Placed::Basic(node) | &Placed::Call(node)) = placed else {
                return Err(problem(site, format!("an expanded graph has no `{name}`"))
                    .help("call it with `:=`, so that it fires as one operator"));
            };
            let (object, draft) = (self.resolve(port.0)?[0], &mut self.draft);
            let number =
                (draft.value_of(object)).and_then(|it| it.as_number(draft.type_of(object)));
            let setting = match place {
                Place::Error => Setting::Error(object),
                _ => Setting::new(name, number).map_err(|why| problem(site, why))?,
            };
            draft.set(node, setting);
            if name == "memo" {
                draft.add_memo_types(node, &self.wiring.memo_types);
            }
        }
        Ok(())
    }

    fn set_part(&mut self, operator: &Operator, placed: &Placed) -> Fallible<()> {
        let site = &operator.site;
        if operator.property("effects").is_some() {
            return Err(problem(site, "`effects` is a property only in scripts")
                .help("declare them in `#[ddq_op(..)]`"));
        }
        let mut integer = |name| {
            let Some(object) = operator.property(name) else {
                return Ok(None);
            };
            let (objects, draft) = (self.resolve(object)?, &self.draft);
            let value = (objects.first())
                .and_then(|&object| draft.value_of(object)?.as_integer(draft.type_of(object)));
            (value.map(Some)).ok_or_else(|| problem(site, format!("`{name}` must be an integer")))
        };
        match (integer("part")?, integer("parts")?, placed) {
            (None, None, _) => {}
            (Some(part), Some(parts), &Placed::Basic(node)) => {
                self.draft.set_part(node, part, parts)
            }
            (Some(_), Some(_), _) => {
                return Err(problem(site, "a composite has no `part` of its own")
                    .help("set it on an operator inside"));
            }
            _ => return Err(problem(site, "`part` and `parts` must be set together")),
        }
        Ok(())
    }

    /// One side's objects in order. A run of members moves the ports after it, and each object
    /// that is not where its type was checked must fit where it lands.
    fn line_up(
        &self,
        operator: &Operator,
        side: usize,
        mut written: Vec<(usize, Vec<ObjectId>)>,
    ) -> Fallible<Vec<ObjectId>> {
        written.sort();
        written.dedup();
        let mut objects = Vec::new();
        for (index, run) in written {
            for object in run {
                let (place, ty) = (objects.len(), self.draft.type_of(object));
                if let (Source::Known(number, ..) | Source::Opaque(number), true) =
                    (operator.source, place != index)
                {
                    let entries = &self.wiring.entries[&number][side];
                    let entry = |index: usize| entries.get(index).or(entries.last());
                    if entry(place) != entry(index) && entry(place) != Some(&ty.id()) {
                        let message = format!(
                            "`{}` is `{}`, which is not the type of {} {} of `{}`",
                            self.draft.object_name(object),
                            ty.name(),
                            ["input", "output"][side],
                            place + 1,
                            operator.site.0,
                        );
                        return Err(problem(&operator.site, message));
                    }
                }
                objects.push(object);
            }
        }
        Ok(objects)
    }

    fn fuse(&mut self) -> Fallible<()> {
        let wiring = self.wiring;
        for (index, region) in wiring.regions.iter().enumerate() {
            let members = (region.operators.iter().enumerate())
                .filter(|(bit, _)| region.members >> bit & 1 == 1)
                .map(|(_, &operator)| self.nodes[operator]);
            // The regions of other graphs have no nodes here.
            let Some(nodes) = members.collect() else {
                continue;
            };
            let objects = region.objects.iter().map(|&object| self.single(object));
            let objects = objects.collect::<Fallible<_>>()?;
            let wiring = wiring.clone();
            let code = move |sweep: &mut crate::operator::sweep::Sweep| {
                (wiring.regions[index].code)(sweep, &wiring);
            };
            // SAFETY: the contract of `Wiring::finish`.
            unsafe { self.draft.fuse(nodes, objects, Arc::new(code)) };
        }
        Ok(())
    }

    /// A parameter or a result, which must exist even if its index is faulty.
    fn end(&mut self, object: usize) -> ObjectId {
        let found = self.resolve(object).map(|objects| objects[0]);
        found.unwrap_or_else(|problem| {
            self.draft.fault(problem);
            let origin = self.wiring.shape.objects[object].site.origin();
            self.draft.object(self.wiring.types[object], origin)
        })
    }

    /// What an object of the shape stands for in the current turn.
    fn resolve(&mut self, object: usize) -> Fallible<Vec<ObjectId>> {
        let written = &self.wiring.shape.objects[object];
        let Some((family, indices)) = written.member else {
            return Ok(vec![self.single(object)?]);
        };
        let mut all = vec![Vec::new()];
        for index in indices {
            let (first, last) = match index {
                Index::At(at) => self.evaluate(at, &written.site).map(|at| (at, Some(at)))?,
                Index::Run(start, end) => (
                    self.evaluate(start, &written.site)?,
                    self.evaluate(end, &written.site)?.checked_sub(1),
                ),
            };
            let range = last.map(|last| first..=last).into_iter().flatten();
            all = (all.iter())
                .flat_map(|head: &Vec<i64>| range.clone().map(|at| [head, &[at][..]].concat()))
                .collect();
        }
        let turn = self.turns[written.scope].serial;
        let member = |indices| {
            let entry = self.members.entry((family, turn, indices));
            *entry.or_insert_with_key(|(.., indices)| {
                let indices: Vec<_> = indices.iter().map(i64::to_string).collect();
                let name = format!("{}({})", written.site.0, indices.join(", "));
                (self.draft).object(self.wiring.types[object], written.site.named(name))
            })
        };
        Ok(all.into_iter().map(member).collect())
    }

    /// The same for an object that is not a member of a family.
    fn single(&mut self, object: usize) -> Fallible<ObjectId> {
        let written = &self.wiring.shape.objects[object];
        let turn = self.turns[written.scope].serial;
        if let Some((_, id)) = self.objects[object].filter(|&(made, _)| made == turn) {
            return Ok(id);
        }
        let id = (self.draft).object(self.wiring.types[object], written.site.origin());
        self.objects[object] = Some((turn, id));
        self.apply(object, id, &self.settings_of(written)?)?;
        Ok(id)
    }

    fn set_member(&mut self, object: usize, id: ObjectId) -> Fallible<()> {
        fn differs<T: PartialEq + Copy>(known: &mut Option<T>, new: Option<T>) -> bool {
            new.is_some_and(|new| known.replace(new).is_some_and(|old| old != new))
        }
        let written = &self.wiring.shape.objects[object];
        let new = self.settings_of(written)?;
        let known = self.settings.entry(id).or_default();
        let conflict = if differs(&mut known.value, new.value) {
            "values"
        } else if differs(&mut known.consumable, new.consumable) {
            "settings of `consumable`"
        } else if differs(&mut known.depth, new.depth) {
            "depths"
        } else {
            return self.apply(object, id, &new);
        };
        let message = format!("`{}` has two {conflict}", self.draft.object_name(id));
        Err(problem(&written.site, message))
    }

    fn settings_of(&self, object: &Object) -> Fallible<Settings> {
        let value = object.value.map(|value| match value {
            Initial::Counter(scope) => {
                Initial::Literal(Literal::Int(self.turns[scope].counter.into()))
            }
            _ => value,
        });
        Ok(Settings {
            value,
            consumable: object.consumable,
            depth: self.count(&object.depth, &object.site)?,
        })
    }

    fn apply(&mut self, object: usize, id: ObjectId, settings: &Settings) -> Fallible<()> {
        let wiring = self.wiring;
        let value = match settings.value {
            Some(Initial::Literal(literal)) => Some(
                wiring.literals[&object](literal)
                    .map_err(|why| problem(&wiring.shape.objects[object].site, why))?,
            ),
            Some(Initial::Rust(number)) => Some(wiring.values[&number].clone()),
            _ => None,
        };
        if let Some(value) = value {
            // SAFETY: the contract of `Wiring::finish`.
            unsafe { self.draft.set_value(id, value) };
        }
        if let Some(consumable) = settings.consumable {
            self.draft.set_consumable(id, consumable);
        }
        if let Some(depth) = settings.depth {
            self.draft.set_depth(id, depth);
        }
        Ok(())
    }

    /// A depth or a capacity.
    fn count(&self, expr: &Option<Expr>, site: &Site) -> Fallible<Option<u32>> {
        let Some(expr) = expr else { return Ok(None) };
        let count = self.evaluate(expr, site)?;
        match u32::try_from(count) {
            Ok(count @ 1..) => Ok(Some(count)),
            _ => Err(problem(
                site,
                format!("a depth or a capacity cannot be {count}"),
            )),
        }
    }

    fn evaluate(&self, expr: &Expr, site: &Site) -> Fallible<i64> {
        match *expr {
            Expr::Int(int) => Ok(int),
            Expr::Counter(scope) => Ok(self.turns[scope].counter),
            Expr::Size(number) => (self.wiring.sizes.get(&number).copied())
                .ok_or_else(|| problem(site, "a size does not fit an `i64`")),
            Expr::Apply(operation, [a, b]) => {
                operation(self.evaluate(a, site)?, self.evaluate(b, site)?)
                    .ok_or_else(|| problem(site, "an index overflows or is divided by zero"))
            }
        }
    }
}

fn problem(site: &Site, message: impl Into<String>) -> Problem {
    Problem::new(message).at(&site.origin(), "here")
}
