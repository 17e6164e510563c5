//! Makes a draft of each graph.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use ddq_core::raw::Timing;
use ddq_core::raw::rules::Repetition;
use ddq_core::raw::{self, Callee, CalleeKey, Draft, Origin, Ports, Setting, Value};
use ddq_core::typed::Placed;
use ddq_syntax::POLICY;
use ddq_syntax::flat::{
    Expr, Flat, Graph, GraphId, Literal, Name, Object, ObjectId, Port, Terminal,
};
use ddq_syntax::{Diagnostic, FileId, Report, Span, Spanned};

use super::{Bound, Linker, Target, loaders};
use crate::code::{Placing, Type, Usage};
use crate::environment::Environment;

/// The drafts of the called graphs, by [`GraphId`]. They are filled in after the calls are made.
type Called = Arc<[OnceLock<Arc<Draft>>]>;

/// The main draft. If there are errors, it only adds those of literals to them.
pub(super) fn build(
    flat: &Flat,
    bound: &[Vec<Bound>],
    types: &[Vec<Type>],
    linker: &Linker<'_>,
    report: &mut Report,
) -> Option<Arc<Draft>> {
    let environment = &linker.environment;
    if report.has_errors() {
        for ((graph, bound), types) in flat.graphs.iter().zip(bound).zip(types) {
            for Port { object, .. } in bound.iter().flat_map(|bound| &bound.ports[0]) {
                value(&graph[*object], &types[object.index()], environment, report);
            }
        }
        return None;
    }
    let called: Called = flat.graphs.iter().map(|_| OnceLock::new()).collect();
    let usages = super::usage::survey(flat, bound);
    let mut files = HashMap::new();
    let mut main = None;
    for (index, graph) in flat.graphs.iter().enumerate() {
        let builder = Builder {
            flat,
            graph,
            types: &types[index],
            usages: &usages[index],
            environment,
            has_terminals: linker.terminals.is_some(),
            files: &mut files,
            called: &called,
            report,
            draft: Draft::new(),
            objects: vec![None; graph.objects.len()],
        };
        let draft = builder.build(&bound[index]);
        match index {
            0 => main = Some(draft),
            _ => _ = called[index].set(draft),
        }
    }
    main
}

/// An object's literal as a value of its type. Gives `None` if it has none, or after an error.
fn value(
    object: &Object,
    ty: &Type,
    environment: &Environment<'_>,
    report: &mut Report,
) -> Option<Value> {
    let Spanned {
        value: literal,
        span,
    } = object.literal.as_ref()?;
    let value = match literal {
        Literal::Load(load) => loaders::data(load, ty, environment),
        _ => ty.value(literal).ok_or_else(|| {
            let error = Diagnostic::error(format!("`{literal}` is not a value of type `{ty}`"));
            match literal {
                Literal::Argument(_) => error.label(*span, "given to this parameter"),
                _ => error
                    .label(*span, "")
                    .note("a literal takes its port's type only where no information is lost"),
            }
        }),
    };
    value.map_err(|error| report.push(error)).ok()
}

struct Builder<'a> {
    flat: &'a Flat,
    graph: &'a Graph,
    types: &'a [Type],
    usages: &'a [Usage],
    environment: &'a Environment<'a>,
    /// Whether Rust code takes the main graph's results.
    has_terminals: bool,
    files: &'a mut HashMap<FileId, Arc<str>>,
    called: &'a Called,
    report: &'a mut Report,
    draft: Draft,
    /// Only objects that something connects enter the draft; others hold settings.
    objects: Vec<Option<raw::ObjectId>>,
}

impl Builder<'_> {
    fn is_main(&self) -> bool {
        self.graph.path.is_none()
    }

    fn build(mut self, bound: &[Bound]) -> Arc<Draft> {
        for bound in bound {
            self.operator(bound);
        }
        for share in &self.graph.shares {
            let [a, b] = share.objects.map(|port| self.object(port.object));
            self.draft.share(a, b);
        }
        self.terminals(bound);
        self.draft.finish()
    }

    fn terminals(&mut self, bound: &[Bound]) {
        let graph = self.graph;
        let mut is_written = vec![false; graph.objects.len()];
        bound
            .iter()
            .flat_map(|bound| &bound.ports[1])
            .for_each(|port| is_written[port.object.index()] = true);
        for parameter in &graph.parameters {
            let (object, own) = (self.object(parameter.object), &graph[parameter.object]);
            if own.literal.is_none() {
                self.draft.parameter(object, false);
            } else if is_written[parameter.object.index()] && own.consumable.is_none() {
                self.draft.set_consumable(object, true);
            }
        }
        if !self.is_main() || self.has_terminals {
            for result in &graph.results {
                let object = self.object(result.object);
                self.draft.result(object);
            }
        }
    }

    fn origin(&mut self, name: Name, span: Span) -> Origin {
        let Some(at) = self.environment.sources.locate(span) else {
            return Origin::new(name, "", 0, 0);
        };
        let file = self
            .files
            .entry(span.file)
            .or_insert_with(|| at.file.path.to_string_lossy().into());
        Origin::new(name, file.clone(), at.line as u32, at.column as u32)
    }

    fn object(&mut self, id: ObjectId) -> raw::ObjectId {
        if let Some(made) = self.objects[id.index()] {
            return made;
        }
        let (object, ty) = (&self.graph[id], &self.types[id.index()]);
        let name = match (object.names.first(), &object.literal) {
            (Some(name), _) => name.value.clone(),
            (None, Some(literal)) => literal.value.to_string().into(),
            (None, None) => Name::default(),
        };
        let origin = self.origin(name, object.span);
        let made = self.draft.object(ty.value_type(), origin);
        if let Some(value) = value(object, ty, self.environment, self.report) {
            // SAFETY: the value was made for `ty`, which is the object's type.
            unsafe { self.draft.set_value(made, value) };
        }
        if let Some(consumable) = object.consumable {
            self.draft.set_consumable(made, consumable.value);
        }
        if let Some(depth) = &object.depth {
            self.draft.set_depth(made, count(depth));
        }
        *self.objects[id.index()].insert(made)
    }

    fn operator(&mut self, bound: &Bound) {
        let operator = bound.operator;
        let [inputs, outputs, after] =
            [&bound.ports[0], &bound.ports[1], &operator.after].map(|ports| {
                ports
                    .iter()
                    .map(|port| self.object(port.object))
                    .collect::<Vec<_>>()
            });
        let ports = Ports {
            inputs: &inputs,
            outputs: &outputs,
            after: &after,
        };
        let placed = match &bound.target {
            Target::Call(callee) => {
                let name = self.flat[*callee].path.clone().unwrap_or_default();
                let (callee, origin) = (
                    self.callee(*callee, name.clone()),
                    self.origin(name, operator.span),
                );
                Ok(Placed::Call(self.draft.call(callee, ports, origin)))
            }
            Target::Code(code) => {
                let variable = bound
                    .variable_ports()
                    .next()
                    .map(|port| &self.types[port.object.index()]);
                let origin = self.origin(code.interface().title.clone(), operator.span);
                // SAFETY: the ports were arranged by this interface, and inference found no
                // conflict, or no draft would be built.
                unsafe {
                    code.place(
                        &mut self.draft,
                        Placing {
                            operator,
                            ports,
                            variable,
                            origin,
                            connections: &bound.ports,
                            object_types: self.types,
                            usages: self.usages,
                        },
                    )
                }
            }
        };
        match placed {
            Ok(placed) => {
                self.settings(bound, &placed);
                let subject = super::effects::Subject {
                    bound,
                    graph: self.graph,
                    sources: self.environment.sources,
                };
                let faults = subject.apply(&mut self.draft, &placed).err();
                (faults.into_iter().flatten()).for_each(|fault| self.report.push(fault));
            }
            Err(message) => self
                .report
                .push(crate::environment::refusal(&message, operator.span)),
        }
    }

    fn settings(&mut self, bound: &Bound, placed: &Placed) {
        let operator = bound.operator;
        if let Some(rank) = &operator.rank {
            self.draft.set_rank(placed.nodes(), count(rank));
        }
        let is_set =
            |flag: Option<Spanned<bool>>| flag.filter(|flag| flag.value).map(|flag| flag.span);
        for &(index, port) in &bound.optional {
            let object = self.object(port.object);
            (placed.nodes()).for_each(|node| self.draft.set_optional(node, index, object));
        }
        let [latency, issue] = ["latency", "issue"].map(|name| self.time(bound, name));
        let policy = self.policy(bound);
        let (once, repeat) = (is_set(operator.once), is_set(operator.repeat));
        let (&Placed::Basic(node) | &Placed::Call(node)) = placed else {
            if let Some(span) = once
                .or(repeat)
                .or(operator.capacity.as_ref().map(|capacity| capacity.span))
                .or(latency.or(issue).map(|(_, span)| span))
                .or(policy.first().map(|&(_, span)| span))
            {
                let error =
                    Diagnostic::error("this cannot be set on a Rust composite that is expanded")
                        .label(span, "");
                self.report
                    .push(error.remedy("call the composite with `:=`"));
            }
            return;
        };
        if let Some(repetition) = once
            .map(|_| Repetition::Once)
            .or(repeat.map(|_| Repetition::Repeat))
        {
            self.draft.set_repetition(node, repetition);
        }
        if let Some(capacity) = &operator.capacity {
            self.draft.set_capacity(node, count(capacity));
        }
        for (setting, _) in policy {
            self.draft.set(node, setting);
        }
        if latency.or(issue).is_some() {
            let [latency, issue] = [latency, issue].map(|time| Some(time?.0));
            self.draft.set_timing(node, Timing { latency, issue });
        }
    }

    /// `ordered`, `retry` and their like, each with the place where it is set.
    fn policy(&mut self, bound: &Bound) -> Vec<(Setting, Span)> {
        let mut settings = Vec::new();
        for property in POLICY.iter().filter_map(|name| bound.property(name)) {
            let literal = self.graph[property.object].literal.as_ref();
            let is_open = |it: &Terminal| it.object == property.object && self.environment.is_check;
            let setting = match &*property.name {
                "error" => Ok(Setting::Error(self.object(property.object))),
                // A check needs no values for the script's parameters, and each property can be 1.
                name if literal.is_none()
                    && self.is_main()
                    && self.graph.parameters.iter().any(is_open) =>
                {
                    Setting::new(name, Some(1.0))
                }
                name => Setting::new(name, literal.and_then(|it| it.value.to_real())),
            };
            match setting {
                Ok(setting) => settings.push((setting, property.span)),
                Err(why) => self
                    .report
                    .push(Diagnostic::error(why).label(property.span, "")),
            }
        }
        settings
    }

    /// The property `latency` or `issue`, unless that is the name of a port.
    fn time(&mut self, bound: &Bound, name: &str) -> Option<(f64, Span)> {
        let property = bound.property(name)?;
        // A parameter that has no value yet is no fault.
        let literal = self.graph[property.object].literal.as_ref()?;
        let time = Timing::check(name, literal.value.to_real());
        let error = |why| {
            self.report
                .push(Diagnostic::error(why).label(literal.span, ""))
        };
        Some((time.map_err(error).ok()?, property.span))
    }

    /// The main draft keeps the called ones alive. They refer to one another weakly, so that
    /// recursion leaks nothing.
    fn callee(&self, id: GraphId, name: Name) -> Callee {
        let (owner, called) = (
            self.is_main().then(|| self.called.clone()),
            Arc::downgrade(self.called),
        );
        let make = move || {
            let called = owner.clone().or_else(|| called.upgrade());
            called
                .and_then(|called| called[id.index()].get().cloned())
                .expect("the main draft outlives the planning of its calls")
        };
        let key = CalleeKey::Address(std::ptr::from_ref(&self.called[id.index()]).addr());
        Callee {
            key,
            name: name.into(),
            make: Arc::new(make),
        }
    }
}

/// A depth, a capacity or a rank. One beyond `u32` is beyond the limits that are checked later.
fn count(setting: &Spanned<Expr>) -> u32 {
    setting
        .value
        .to_int()
        .and_then(|int| int.try_into().ok())
        .unwrap_or(u32::MAX)
}
