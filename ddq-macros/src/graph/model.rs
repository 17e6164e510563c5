//! The flat graphs under one numbering, with what only a macro has to refuse.

use std::collections::{BTreeSet, HashMap};

use ddq_syntax::flat::{self, Expr, Flat, Index, Literal, LoopId, ObjectId, Side, Source};
use ddq_syntax::launch::Target;
use ddq_syntax::{Diagnostic, RustId, Span};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};

use super::formula;
use super::kernel::{Kernel, kernel};
use super::order;
use super::places::Places;
use super::variables::object_variable;
use crate::MAX_PORTS;
use crate::op::{Closure, Written};

pub struct Model<'a> {
    pub flat: &'a Flat,
    pub places: &'a Places<'a>,
    pub objects: Vec<Object<'a>>,
    /// In dataflow order, called files before the macro's own graph.
    pub operators: Vec<Operator<'a>>,
    /// The Rust operators. A path has one for each use, and a fragment one for all.
    pub bodies: Vec<Body>,
    /// The fragments that are values, and those that are sizes.
    pub values: BTreeSet<u32>,
    pub sizes: BTreeSet<u32>,
    /// What is wrong with the first faulty closure.
    pub refusal: Option<syn::Error>,
    object_numbers: HashMap<(usize, ObjectId), usize>,
    fragment_bodies: HashMap<RustId, usize>,
}

pub struct Object<'a> {
    pub graph: usize,
    pub id: ObjectId,
    pub flat: &'a flat::Object,
}

pub struct Operator<'a> {
    pub graph: usize,
    pub flat: &'a flat::Operator,
    pub runs: Runs,
    /// Inputs, outputs, named ports and waits, in that order.
    pub ports: Vec<Port<'a>>,
}

#[derive(Clone, Copy)]
pub enum Runs {
    Body(usize),
    /// A call of the graph of this index.
    File(usize),
}

pub enum Body {
    Path(TokenStream),
    Closure(Closure),
    /// A graph, or a closure that is not written in place.
    Opaque(RustId),
    Kernel(Kernel),
    Formula(Kernel),
}

#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub object: usize,
    pub at: At<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum At<'a> {
    Position(Side, usize),
    Named(&'a str, Option<Side>),
    After,
}

impl<'a> Model<'a> {
    pub fn new(flat: &'a Flat, places: &'a Places<'a>, errors: &mut Vec<Diagnostic>) -> Self {
        let mut model = Self {
            flat,
            places,
            objects: Vec::new(),
            operators: Vec::new(),
            bodies: Vec::new(),
            values: BTreeSet::new(),
            sizes: BTreeSet::new(),
            refusal: None,
            object_numbers: HashMap::new(),
            fragment_bodies: HashMap::new(),
        };
        for (index, graph) in flat.graphs.iter().enumerate().rev() {
            model.add_graph(index, graph, errors);
        }
        for object in &model.objects {
            model.refuse_foreign(object, errors);
        }
        model
    }

    /// The number of an object that something refers to.
    pub fn object(&self, graph: usize, id: ObjectId) -> usize {
        self.object_numbers[&(graph, id)]
    }

    /// The number of a graph's or a loop's body: all graphs come first, then the loops of each.
    pub fn scope(&self, graph: usize, inside: Option<LoopId>) -> usize {
        let graphs = &self.flat.graphs;
        let earlier = || graphs[..graph].iter().map(|g| g.loops.len()).sum::<usize>();
        inside.map_or(graph, |id| graphs.len() + earlier() + id.index())
    }

    /// An object's name in messages. It is empty if it has none.
    pub fn object_name(&self, object: usize) -> String {
        let Object { graph, flat, .. } = self.objects[object];
        match (&flat.member, flat.names.first()) {
            (Some(member), _) => self.flat.graphs[graph][member.family]
                .name
                .value
                .to_string(),
            (None, name) => name.map_or_else(String::new, |name| name.value.to_string()),
        }
    }

    /// An operator's name in messages.
    pub fn operator_name(&self, operator: &Operator) -> String {
        let own = operator.flat.name.as_deref();
        match (&operator.flat.source, operator.runs) {
            (Source::External(path), _) => path.to_string(),
            (Source::Basic { function, .. }, _) => function.path.to_string(),
            (Source::RustPath(path), _) => {
                let segments: Vec<_> = path.iter().map(|segment| &*segment.value).collect();
                segments.join("::")
            }
            (_, Runs::File(graph)) => {
                let path = self.flat.graphs[graph].path.as_deref();
                path.or(own).unwrap_or("graph").to_owned()
            }
            (_, Runs::Body(body)) => match (own, &self.bodies[body]) {
                (None, &Body::Opaque(id)) => self.places.tokens.fragment(id).code.to_string(),
                _ => own.unwrap_or("closure").to_owned(),
            },
        }
    }

    /// Whether an object stands for a run of members.
    pub fn is_run(&self, object: usize) -> bool {
        let member = self.objects[object].flat.member.as_ref();
        member.is_some_and(|member| member.indices.iter().any(|i| matches!(i, Index::Range(..))))
    }

    /// Whether a run of members hides which object is at which port.
    pub fn has_run(&self, ports: &[Port]) -> bool {
        ports.iter().any(|port| self.is_run(port.object))
    }

    /// What is known of an object's type, for a port that reads it as a reference.
    pub fn hint(&self, object: usize) -> TokenStream {
        let Object { graph, id, flat } = self.objects[object];
        let parameters = &self.flat.graphs[graph].parameters;
        let parameter = parameters.iter().find(|end| end.object == id && graph == 0);
        let literal = flat.literal.as_ref().map(|literal| &literal.value);
        let wiring = quote!(::ddq_core::typed::wiring);
        match (parameter, literal) {
            (Some(parameter), _) if parameter.borrowed => quote!(#wiring::Owned),
            (Some(_), None) => quote!(#wiring::Open(0, ::core::marker::PhantomData)),
            (_, None | Some(Literal::Rust(_))) => quote!(()),
            _ => quote!(#wiring::Owned),
        }
    }

    /// The Rust path for what a loader names. The standard ones are under `ddq_ops` and `within`.
    pub fn rust_path(&self, path: &str, span: Span, within: TokenStream) -> TokenStream {
        let (root, path) = match path.strip_prefix("std/") {
            Some(rest) => {
                let at = self.places.ends(span)[0];
                (quote_spanned!(at=> ::ddq_ops:: #within), rest)
            }
            None => (quote!(), path),
        };
        let segments = path.split('/').map(|name| self.places.segment(name, span));
        quote!(#root #(#segments)::*)
    }

    fn add_graph(&mut self, index: usize, graph: &'a flat::Graph, errors: &mut Vec<Diagnostic>) {
        for ends in [&graph.parameters, &graph.results] {
            for (place, end) in ends.iter().enumerate() {
                let object = self.add_object(index, end.object);
                let why = if self.is_run(object) {
                    "a graph has a fixed number of parameters and results, so a run cannot be one"
                } else if index == 0 && place == MAX_PORTS {
                    "a graph in Rust has at most 12 parameters and 12 results"
                } else {
                    continue;
                };
                let error = Diagnostic::error(why).label(end.span, "");
                errors.push(error.remedy("pass several values as one, such as a `Vec`"));
            }
        }
        for operator in order::dataflow(graph) {
            self.add_operator(index, operator, errors);
        }
        for port in graph.shares.iter().flat_map(|share| &share.objects) {
            self.add_object(index, port.object);
        }
        for (id, object) in graph.objects.iter().enumerate() {
            if object.member.is_some() {
                self.add_object(index, ObjectId(id as u32));
            }
        }
        for turns in &graph.loops {
            self.add_sizes(&turns.start);
            self.add_sizes(&turns.end);
        }
    }

    fn add_operator(
        &mut self,
        graph: usize,
        flat: &'a flat::Operator,
        errors: &mut Vec<Diagnostic>,
    ) {
        let positions = [(Side::Input, &flat.inputs), (Side::Output, &flat.outputs)];
        let positional = positions.into_iter().flat_map(|(side, list)| {
            let given = list.iter().enumerate();
            given.filter_map(move |(i, port)| {
                port.map(|p| (p.object, At::Position(side, i), p.span))
            })
        });
        let named =
            (flat.properties.iter()).map(|p| (p.object, At::Named(&p.name, p.side), p.span));
        let waits = flat.after.iter().map(|p| (p.object, At::After, p.span));
        let ports: Vec<_> = (positional.chain(named).chain(waits))
            .map(|(id, at, span)| Port {
                object: self.add_object(graph, id),
                at,
                span,
            })
            .collect();
        for setting in flat.capacity.iter().chain(&flat.rank) {
            self.add_sizes(&setting.value);
        }
        if let Some(processor) = &flat.processor {
            errors.push(only_in_scripts("`processor`", processor.span));
        }
        let runs = match &flat.source {
            Source::Call(callee) => Runs::File(callee.index()),
            Source::External(path) => {
                self.add_body(Body::Path(self.rust_path(path, flat.source_span, quote!())))
            }
            Source::RustPath(path) => {
                let segments = path.iter().map(|s| self.places.segment(&s.value, s.span));
                self.add_body(Body::Path(quote!(#(#segments)::*)))
            }
            &Source::Rust(id) => self.add_fragment(id, flat, &ports, errors),
            source if let Some(load) = ddq_syntax::formula::load_of(source) => {
                match formula::formula(load, flat, &self.flat.graphs[graph], self.places) {
                    Ok(kernel) => self.add_body(Body::Formula(kernel)),
                    Err(error) => return errors.push(error),
                }
            }
            Source::Basic { function, .. } if let Some(target) = Target::of(&function.loader) => {
                let within = (self.flat, &self.flat.graphs[graph]);
                match kernel(target, function, flat, within, self.places) {
                    Ok(kernel) => self.add_body(Body::Kernel(kernel)),
                    Err(error) => return errors.push(error),
                }
            }
            Source::Basic { function, .. } => {
                let loader = format!("`{}`", function.loader);
                return errors.push(only_in_scripts(&loader, function.span));
            }
        };
        self.operators.push(Operator {
            graph,
            flat,
            runs,
            ports,
        });
    }

    fn add_fragment(
        &mut self,
        id: RustId,
        user: &flat::Operator,
        ports: &[Port],
        errors: &mut Vec<Diagnostic>,
    ) -> Runs {
        let body = match self.fragment_bodies.get(&id) {
            Some(&known) => known,
            None => {
                let written = Written::parse(&self.places.tokens.fragment(id).code);
                let object = |index, name: &str| self.closure_input(ports, index, name);
                let body = match written.map(|it| it.operator(user.outputs.len(), object)) {
                    Some(Ok(closure)) => Body::Closure(closure),
                    Some(Err(error)) => {
                        self.refusal.get_or_insert(error);
                        return self.add_body(Body::Opaque(id));
                    }
                    None => Body::Opaque(id),
                };
                self.add_body(body);
                self.fragment_bodies.insert(id, self.bodies.len() - 1);
                self.bodies.len() - 1
            }
        };
        let has_gap = user.inputs.iter().chain(&user.outputs).any(Option::is_none);
        let named = user
            .properties
            .iter()
            .find(|property| property.side.is_some());
        if matches!(self.bodies[body], Body::Opaque(_)) && (has_gap || named.is_some()) {
            let error = Diagnostic::error("the ports of an operator in braces have no names")
                .label(named.map_or(user.span, |port| port.span), "")
                .remedy("give all of its ports by position");
            errors.push(error);
        }
        Runs::Body(body)
    }

    /// The stand-in for a closure's input of this place and name, and the hint about its type.
    fn closure_input(
        &self,
        ports: &[Port],
        index: usize,
        name: &str,
    ) -> (TokenStream, TokenStream) {
        let port = ports.iter().find(|port| match port.at {
            At::Named(own, _) => own == name,
            at => at == At::Position(Side::Input, index),
        });
        let object = port.map_or(quote!(::ddq_core::typed::wiring::Wire::NEW), |port| {
            object_variable(port.object, proc_macro2::Span::mixed_site()).into_token_stream()
        });
        match port {
            Some(port) if !self.has_run(ports) => (object, self.hint(port.object)),
            _ => (object, quote!(::ddq_core::typed::wiring::Owned)),
        }
    }

    fn add_body(&mut self, body: Body) -> Runs {
        self.bodies.push(body);
        Runs::Body(self.bodies.len() - 1)
    }

    fn add_object(&mut self, graph: usize, id: ObjectId) -> usize {
        if let Some(&known) = self.object_numbers.get(&(graph, id)) {
            return known;
        }
        let flat = &self.flat.graphs[graph][id];
        if let Some(Literal::Rust(value)) = flat.literal.as_ref().map(|literal| &literal.value) {
            self.values.insert(value.0);
        }
        if let Some(depth) = &flat.depth {
            self.add_sizes(&depth.value);
        }
        for index in flat.member.iter().flat_map(|member| &member.indices) {
            match index {
                Index::At(at) => self.add_sizes(at),
                Index::Range(start, end) => {
                    [start, end].into_iter().for_each(|e| self.add_sizes(e))
                }
            }
        }
        self.object_numbers.insert((graph, id), self.objects.len());
        self.objects.push(Object { graph, id, flat });
        self.objects.len() - 1
    }

    fn add_sizes(&mut self, expr: &Expr) {
        match expr {
            Expr::Rust(id) => self.sizes.extend([id.0]),
            Expr::Binary(_, operands) => operands.iter().for_each(|e| self.add_sizes(e)),
            Expr::Int(_) | Expr::Counter(_) => {}
        }
    }

    fn refuse_foreign(&self, object: &Object, errors: &mut Vec<Diagnostic>) {
        if let Some(Literal::Load(load)) = object.flat.literal.as_ref().map(|l| &l.value) {
            errors.push(only_in_scripts(&format!("`{}`", load.loader), load.span));
        }
        for ty in object
            .flat
            .types
            .iter()
            .filter(|ty| !self.flat[ty.value].external)
        {
            errors.push(only_in_scripts("a type from a `.ddq` file", ty.span));
        }
    }
}

fn only_in_scripts(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("{what} works only in a script"))
        .label(span, "")
        .remedy("run the graph with `ddq-script`, or wrap the C code in a `#[ddq_op]` function")
}
