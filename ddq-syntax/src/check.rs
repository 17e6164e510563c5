//! The faults that show in a graph's connections, whatever its operators are.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flat::{Graph, Object, ObjectId, Operator, Side, Source};
use crate::{Diagnostic, Report, Resolver, Severity, Span, near_miss};

/// What flattening knew and the flat graph no longer shows.
#[derive(Default)]
pub(crate) struct Hints {
    /// The objects of an operator whose fault has been reported.
    pub excused: Vec<ObjectId>,
    /// Each port that holds an operator, with the error if no called file explains it better.
    pub operators_as_objects: Vec<(Span, Diagnostic)>,
    /// The positions of the parameters that have been refused for being operators.
    pub operator_parameters: Vec<usize>,
    /// What to say if nothing writes an object.
    pub if_unwritten: FxHashMap<ObjectId, Diagnostic>,
    /// The outputs of composites defined in place, which need a writer even if nothing reads them.
    pub in_place_outputs: Vec<ObjectId>,
}

#[derive(Clone, Default)]
struct Uses {
    /// The first two writing ports, and the operator of the first.
    writers: [Option<Span>; 2],
    writer: usize,
    reader: Option<Span>,
    is_parameter: bool,
    /// Whether it may be written and read in ways that do not show here.
    is_open: bool,
    is_shared: bool,
}

struct Checker<'a> {
    graph: &'a Graph,
    uses: Vec<Uses>,
    report: &'a mut Report,
}

pub(crate) fn check(graph: &Graph, hints: &Hints, resolver: &dyn Resolver, report: &mut Report) {
    let mut checker = Checker {
        graph,
        uses: uses(graph, hints),
        report,
    };
    for (index, object) in graph.objects.iter().enumerate() {
        checker.unwritten(object, index, hints);
        checker.constant(object, index);
        checker.unread(object, index);
    }
    checker.loops(resolver);
}

fn uses(graph: &Graph, hints: &Hints) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); graph.objects.len()];
    for (index, operator) in graph.operators.iter().enumerate() {
        for port in operator.ports(Side::Input) {
            uses[port.object.index()].reader.get_or_insert(port.span);
        }
        for port in operator.ports(Side::Output) {
            let entry = &mut uses[port.object.index()];
            match entry.writers {
                [None, _] => (entry.writers[0], entry.writer) = (Some(port.span), index),
                [_, None] if entry.writer != index => entry.writers[1] = Some(port.span),
                _ => {}
            }
        }
        let names_its_ports = matches!(
            operator.source,
            Source::External(_) | Source::RustPath(_) | Source::Rust(_)
        );
        let names_its_ports =
            names_its_ports || (operator.properties.iter()).any(|it| &*it.name == "parameters");
        for property in &operator.properties {
            if property.side.is_none() && (names_its_ports || &*property.name == "error") {
                uses[property.object.index()].is_open = true;
            }
        }
    }
    graph
        .parameters
        .iter()
        .for_each(|it| uses[it.object.index()].is_parameter = true);
    graph
        .results
        .iter()
        .for_each(|it| _ = uses[it.object.index()].reader.get_or_insert(it.span));
    graph
        .shares
        .iter()
        .flat_map(|share| share.objects)
        .for_each(|port| uses[port.object.index()].is_shared = true);
    hints
        .excused
        .iter()
        .for_each(|object| uses[object.index()].is_open = true);
    for object in &hints.in_place_outputs {
        if uses[object.index()].writers[0].is_none() {
            uses[object.index()]
                .reader
                .get_or_insert(graph[*object].span);
        }
    }

    // Which members are one object is not known yet, so only a family that is never written, or
    // never read, can be faulted.
    let (mut written, mut read) = (FxHashSet::default(), FxHashSet::default());
    let members = || {
        graph
            .objects
            .iter()
            .enumerate()
            .filter_map(|(index, object)| Some((index, object, object.member.as_ref()?.family)))
    };
    for (index, object, family) in members() {
        if has_source(object, &uses[index]) {
            written.insert(family);
        }
        if uses[index].reader.is_some() || uses[index].is_open || uses[index].is_shared {
            read.insert(family);
        }
    }
    for (index, _, family) in members() {
        uses[index].is_open |= written.contains(&family) && read.contains(&family);
    }
    uses
}

fn has_first_value(object: &Object, uses: &Uses) -> bool {
    object.literal.is_some() || uses.is_parameter || uses.is_open
}

fn has_source(object: &Object, uses: &Uses) -> bool {
    has_first_value(object, uses) || uses.writers[0].is_some()
}

impl Checker<'_> {
    fn unwritten(&mut self, object: &Object, index: usize, hints: &Hints) {
        let Some(reader) = self.uses[index]
            .reader
            .filter(|_| !has_source(object, &self.uses[index]))
        else {
            return;
        };
        if let Some(error) = hints.if_unwritten.get(&ObjectId(index as u32)) {
            return self.report.push(error.clone());
        }
        // The name is the better place when an included file is what reads it.
        let span = if reader.file == object.span.file {
            reader
        } else {
            object.span
        };
        if !self.report.wants(Severity::Error, span) {
            return;
        }
        let error =
            Diagnostic::error(format!("nothing writes {}", object.describe())).label(span, "");
        let written = self
            .graph
            .objects
            .iter()
            .zip(&self.uses)
            .filter(|(object, uses)| has_source(object, uses));
        let names = written
            .flat_map(|(object, _)| &object.names)
            .filter(|name| name.span.file == object.span.file);
        let name = object
            .names
            .first()
            .map(|name| &*name.value)
            .filter(|name| !name.ends_with(')'));
        let meant = name.and_then(|name| {
            near_miss(
                name,
                names.map(|name| &*name.value).chain(["TRUE", "FALSE"]),
            )
        });
        let mut remedy = "make it an operator's output, or give it a value".to_owned();
        if let (Some(name), crate::FileId::TOKENS) = (name, span.file) {
            remedy += &format!("; for the Rust variable, write `{{ {name} }}`");
        }
        self.report.push(error.remedy(remedy).suggest(meant));
    }

    fn constant(&mut self, object: &Object, index: usize) {
        let uses = &self.uses[index];
        let [Some(writer), second] = uses.writers else {
            return;
        };
        match (&object.literal, object.consumable, second) {
            (_, Some(consumable), _) if consumable.value => {}
            (Some(literal), consumable, _) if !uses.is_parameter || consumable.is_some() => {
                let error = Diagnostic::error(format!(
                    "{} is a constant with a value, but an operator writes it",
                    object.describe()
                ));
                let error = error.label(writer, "written here");
                self.report.push(match object.names.first() {
                    Some(name) => error.label(literal.span, "its value").remedy(format!(
                        "add `{}.consumable = TRUE` to make this its first value",
                        name.value
                    )),
                    None => error.remedy("give the output a name"),
                });
            }
            (None, Some(constant), Some(second)) => self.report.push(
                Diagnostic::error(format!(
                    "{} is a constant, but two operators write it",
                    object.describe()
                ))
                .label(second, "written again here")
                .label(writer, "written here")
                .label(constant.span, "made a constant here"),
            ),
            _ => {}
        }
    }

    fn unread(&mut self, object: &Object, index: usize) {
        let uses = &self.uses[index];
        let Some(writer) =
            uses.writers[0].filter(|_| uses.reader.is_none() && !uses.is_open && !uses.is_shared)
        else {
            return;
        };
        let span = if writer.file == object.span.file {
            writer
        } else {
            object.span
        };
        // A literal as an output has been reported.
        if (object.names.is_empty() && object.literal.is_some())
            || object.names.iter().any(|name| name.value.starts_with('_'))
            || !self.report.wants(Severity::Warning, span)
        {
            return;
        }
        let warning =
            Diagnostic::warning(format!("nothing reads {}", object.describe())).label(span, "");
        self.report
            .push(warning.remedy("if that is meant, start its name with `_`"));
    }

    /// Finds the operators that can never fire, and reports the loops among them.
    fn loops(&mut self, resolver: &dyn Resolver) {
        let graph = self.graph;
        // An object that nothing writes has been reported, so it counts as available.
        let mut available: Vec<bool> = graph
            .objects
            .iter()
            .zip(&self.uses)
            .map(|(object, uses)| has_first_value(object, uses) || uses.writers[0].is_none())
            .collect();
        let may_start_itself = |operator: &Operator| match &operator.source {
            Source::External(path) => !operator.called && resolver.may_be_composite(path),
            Source::RustPath(_) => !operator.called,
            _ => false,
        };
        let mut waits: Vec<(ObjectId, usize)> = Vec::new();
        let mut lacking = vec![0_usize; graph.operators.len()];
        for (index, operator) in graph
            .operators
            .iter()
            .enumerate()
            .filter(|(_, operator)| !may_start_itself(operator))
        {
            for port in operator
                .ports(Side::Input)
                .filter(|port| !available[port.object.index()])
            {
                waits.push((port.object, index));
                lacking[index] += 1;
            }
        }
        waits.sort_unstable();
        let mut ready: Vec<usize> = (0..lacking.len())
            .filter(|&index| lacking[index] == 0)
            .collect();
        while let Some(index) = ready.pop() {
            for port in graph.operators[index].ports(Side::Output) {
                if !std::mem::replace(&mut available[port.object.index()], true) {
                    let readers = &waits[waits.partition_point(|wait| wait.0 < port.object)..];
                    for &(_, reader) in readers.iter().take_while(|wait| wait.0 == port.object) {
                        lacking[reader] -= 1;
                        ready.extend((lacking[reader] == 0).then_some(reader));
                    }
                }
            }
        }

        // Each stuck operator lacks an input whose writers are stuck too, so walking back ends in a loop.
        let mut walked_by = vec![None; lacking.len()];
        for start in (0..lacking.len()).filter(|&index| lacking[index] > 0) {
            let (mut trail, mut index) = (Vec::new(), start);
            while walked_by[index].is_none() {
                walked_by[index] = Some(start);
                let Some(port) = graph.operators[index]
                    .ports(Side::Input)
                    .find(|port| !available[port.object.index()])
                else {
                    break;
                };
                trail.push((index, port));
                index = self.uses[port.object.index()].writer;
            }
            if walked_by[index] == Some(start) {
                let cycle: Vec<_> = trail
                    .iter()
                    .skip_while(|step| step.0 != index)
                    .map(|step| (&graph[step.1.object], step.1.span))
                    .collect();
                self.report.push(loop_without_value(&cycle));
            }
        }
    }
}

fn loop_without_value(cycle: &[(&Object, Span)]) -> Diagnostic {
    const SHOWN: usize = 8;
    let mut names: Vec<String> = cycle
        .iter()
        .take(SHOWN)
        .map(|(object, _)| object.describe())
        .collect();
    names.extend((cycle.len() > SHOWN).then(|| "…".to_owned()));
    names.extend(names.first().cloned());
    let name = cycle
        .iter()
        .find_map(|(object, _)| object.names.first())
        .map_or("x", |name| &name.value);
    let error = Diagnostic::error("this loop has no first value, so it can never start")
        .note(format!("the loop: {}", names.join(" < ")))
        .remedy(format!("give it one with `{name} = 0  {name}.consumable = TRUE`, or let an operator outside the loop write `{name}`"));
    cycle
        .iter()
        .take(SHOWN)
        .fold(error, |error, (object, span)| {
            error.label(*span, format!("waits for {}", object.describe()))
        })
}
