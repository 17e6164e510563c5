//! Writes the statements through which rustc infers and checks the graph's types.
//!
//! Their order decides where a conflict shows: what the user declared comes first, then the
//! operators in dataflow order, and literals last, since they only follow their ports.
//! What stays undecided to the end of the function comes at the end too, since it slows all that follows.

use std::collections::HashMap;

use ddq_syntax::RustId;
use ddq_syntax::flat::{Literal, Property, Side, Terminal};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::fuse;
use super::kernel::Kernel;
use super::model::{At, Body, Model, Operator, Port, Runs};
use super::variables::{
    BATCH, body_variable, object_variable, path_alias, typed_variable, value_variable,
};
use crate::op::Closure;

/// The last index for which a list of ports has an entry. Later ports are variadic and share it.
const LAST_ENTRY: usize = crate::MAX_PORTS;

/// Which variables exist so far.
struct Variables<'a> {
    model: &'a Model<'a>,
    objects: Vec<bool>,
    bodies: usize,
}

impl<'a> Variables<'a> {
    fn new(model: &'a Model<'a>) -> Self {
        Self {
            model,
            objects: vec![false; model.objects.len()],
            bodies: 0,
        }
    }

    /// One `let` for those of `objects` that have no variable yet.
    fn objects(&mut self, objects: impl IntoIterator<Item = usize>) -> TokenStream {
        let is_new = |&number: &usize| !std::mem::replace(&mut self.objects[number], true);
        let variable = |number: usize| {
            let at = self.model.places.at(self.model.objects[number].flat.span);
            (
                object_variable(number, at),
                quote_spanned!(at=> __ddq::Wire::NEW),
            )
        };
        let (names, values): (Vec<_>, Vec<_>) =
            objects.into_iter().filter(is_new).map(variable).unzip();
        quote!(let (#(#names,)*) = (#(#values,)*);)
    }
}

/// An expression for the graph.
pub fn emit(model: &Model) -> TokenStream {
    let mut variables = Variables::new(model);
    let (evaluated, stored) = values(model);
    let early = variables.objects(typed_before_operators(model));
    let (ends, declared) = (ends(model), declared(model));
    let numbers = Vec::from_iter(0..model.operators.len());
    let operators: TokenStream = (numbers.chunks(BATCH))
        .map(|batch| operators(model, batch, &mut variables))
        .collect();
    let literals = (0..model.objects.len()).map(|number| literal(model, number));
    let (verdicts, (typed, detected)) = (verdicts(model), types(model));
    let regions = fuse::emit(model);
    let memos = (model.operators.iter()).map(|operator| memo(model, operator));
    quote_spanned! {Span::mixed_site()=>
        let ends = __ddq::Ends::NEW;
        if false {
            ends.graph()
        } else {
            #evaluated
            #early
            if false { #ends #declared }
            #[allow(unused_mut)]
            let mut wiring = __ddq::Wiring::new(__DDQ_SHAPE);
            #stored
            #operators
            if false { #verdicts }
            #typed
            #regions
            #(#literals)*
            #(#memos)*
            #detected
            // SAFETY: the shape and these statements are written from one model.
            unsafe { wiring.finish(ends) }
        }
    }
}

/// The objects that `ends` and `declared` speak of, and the ends of called files.
fn typed_before_operators(model: &Model) -> Vec<usize> {
    let is_declared = |&number: &usize| {
        let object = model.objects[number].flat;
        let literal = object.literal.as_ref().map(|literal| &literal.value);
        !object.types.is_empty()
            || object.member.is_some()
            || matches!(literal, Some(Literal::Rust(_)))
    };
    let mut objects: Vec<_> = (0..model.objects.len()).filter(is_declared).collect();
    for (index, graph) in model.flat.graphs.iter().enumerate() {
        let ends = graph
            .parameters
            .iter()
            .chain(&graph.results)
            .map(|end| end.object);
        let shared = graph
            .shares
            .iter()
            .flat_map(|share| share.objects.map(|port| port.object));
        objects.extend(ends.chain(shared).map(|id| model.object(index, id)));
    }
    objects
}

/// Statements that evaluate each `{ expr }` in the order of writing, and those that store them.
fn values(model: &Model) -> (TokenStream, TokenStream) {
    let (mut evaluated, mut stored) = (TokenStream::new(), TokenStream::new());
    for &id in model.values.union(&model.sizes) {
        let fragment = model.places.tokens.fragment(RustId(id));
        let at = Span::mixed_site().located_at(fragment.span);
        let (code, value, number) = (&fragment.code, value_variable(id, at), id as usize);
        evaluated.extend(
            quote_spanned!(at=> let #value = __ddq::Given({ #code }).must_be_send_and_sync();),
        );
        if model.sizes.contains(&id) {
            stored.extend(quote_spanned!(at=> wiring.size(#number, #value);));
        }
        if model.values.contains(&id) {
            stored.extend(quote_spanned!(at=> wiring.value(#number, #value);));
        }
    }
    (evaluated, stored)
}

/// Ties the graph's type to its parameters and results.
fn ends(model: &Model) -> TokenStream {
    let lists = |ends: &[Terminal]| {
        let (mut shown, mut objects) = (Vec::new(), Vec::new());
        for end in ends {
            let at = model.places.at(end.span);
            let object = object_variable(model.object(0, end.object), at);
            shown.push(match end.borrowed {
                true => quote_spanned!(at=> #object.lent()),
                false => quote_spanned!(at=> #object.value()),
            });
            objects.push(object);
        }
        let shown = match &shown[..] {
            [only] => only.clone(),
            _ => quote!((#(#shown,)*)),
        };
        (shown, quote!((#(#objects,)*)))
    };
    let main = model.flat.main();
    let ((arguments, inputs), (returned, outputs)) =
        (lists(&main.parameters), lists(&main.results));
    quote_spanned!(Span::mixed_site()=> ends.are(#arguments, #returned, #inputs, #outputs);)
}

/// Types that come from `load_type`, Rust values, families and `~`.
fn declared(model: &Model) -> TokenStream {
    let mut code = TokenStream::new();
    let mut agree = |object: usize, other: TokenStream, span| {
        let at = model.places.at(span);
        let object = object_variable(object, at);
        code.extend(quote_spanned!(at=> #other.takes(#object).agrees();));
    };
    let variable = |object| {
        let object = object_variable(object, Span::mixed_site());
        quote!(#object)
    };
    let mut families = HashMap::new();
    for (number, object) in model.objects.iter().enumerate() {
        for given in &object.flat.types {
            let ty = &model.flat[given.value];
            let path = model.rust_path(&ty.path, given.span, quote!(types::));
            agree(number, quote!(__ddq::Wire::<#path>::NEW), given.span);
        }
        if let Some(literal) = &object.flat.literal
            && let Literal::Rust(id) = literal.value
        {
            let value = value_variable(id.0, Span::mixed_site());
            agree(number, quote!(__ddq::Wire::of(&#value)), literal.span);
        }
        if let Some(member) = &object.flat.member {
            let first = *families
                .entry((object.graph, member.family))
                .or_insert(number);
            agree(number, variable(first), object.flat.span);
        }
    }
    for (index, graph) in model.flat.graphs.iter().enumerate() {
        for share in &graph.shares {
            let [a, b] = share.objects.map(|port| model.object(index, port.object));
            agree(a, variable(b), share.objects[0].span);
        }
    }
    code
}

fn operators(model: &Model, batch: &[usize], variables: &mut Variables) -> TokenStream {
    let ports = batch
        .iter()
        .flat_map(|&number| &model.operators[number].ports);
    let objects = variables.objects(ports.map(|port| port.object));
    let first = variables.bodies;
    let code: Vec<_> = batch
        .iter()
        .map(|&number| operator(model, number, &mut variables.bodies))
        .collect();
    let bodies = (first..variables.bodies).map(|body| body_variable(body, Span::mixed_site()));
    quote! {
        #objects
        let (#(#bodies,)*);
        #(#code)*
    }
}

/// Adds an operator's body, unless it is among the `held` ones, and checks its ports.
fn operator(model: &Model, number: usize, held: &mut usize) -> TokenStream {
    let operator = &model.operators[number];
    let at = model.places.at(operator.flat.span);
    let ports = (operator.ports.iter().enumerate()).filter_map(|(index, port)| {
        let pair = pair(model, number, index)?;
        Some(fit(model, operator, port, pair))
    });
    let Runs::Body(body) = operator.runs else {
        return quote!(if false { #(#ports)* });
    };
    let variable = body_variable(body, at);
    let mut code = TokenStream::new();
    if body == *held {
        *held += 1;
        let made = make(model, body, operator);
        code.extend(quote_spanned!(at=> #variable = #made;));
        if matches!(
            model.bodies[body],
            Body::Opaque(_)
                | Body::Closure(Closure {
                    passes_results: false,
                    ..
                })
        ) {
            code.extend(quote_spanned!(at=> wiring.refuse_results(#body);));
        }
    }
    if model.has_run(&operator.ports) {
        code.extend(quote_spanned!(at=> wiring.entries(#body, #variable);));
    }
    let properties = properties(model, number);
    let number = respan(quote!(#number), at);
    quote_spanned! {at=>
        #code
        if false {
            #variable.checked::<{ __DDQ_FACTS.check(#number) }>();
            #properties
            #(#ports)*
        }
    }
}

/// Demands that each property which nothing else would look at is one of the operator's ports.
fn properties(model: &Model, number: usize) -> TokenStream {
    let operator = &model.operators[number];
    let Runs::Body(body) = operator.runs else {
        return TokenStream::new();
    };
    if matches!(model.bodies[body], Body::Kernel(_) | Body::Formula(_)) {
        return TokenStream::new();
    }
    let unknown = operator.flat.properties.iter().filter(|property| {
        let mut known = (ddq_syntax::effects::PROPERTIES.iter()).chain(&ddq_syntax::POLICY);
        let is_known = known.any(|name| *name == &*property.name);
        // An included file may keep properties of its own.
        let is_here = model.places.in_file(property.span).is_none();
        is_here && !is_known && !property.read && property.side.is_none()
    });
    let check = |property: &Property| {
        let at = model.places.at(property.span);
        let (variable, name) = (body_variable(body, at), &*property.name);
        let which = respan(quote!(#number, #name), at);
        quote_spanned!(at=> #variable.checked::<{ __DDQ_SHAPE.require_port(#which) }>();)
    };
    unknown.map(check).collect()
}

/// An expression that adds a Rust operator to the wiring.
fn make(model: &Model, body: usize, user: &Operator) -> TokenStream {
    let at = model.places.at(user.flat.source_span);
    let path = path_alias(body, at);
    match &model.bodies[body] {
        Body::Path(_) if model.has_run(&user.ports) => {
            quote_spanned!(at=> wiring.operator(#path::op()))
        }
        Body::Path(_) => quote_spanned!(at=> wiring.operator(#path::wired(#path::op))),
        Body::Closure(Closure { op, .. })
        | Body::Kernel(Kernel { op, .. })
        | Body::Formula(Kernel { op, .. }) => {
            quote_spanned!(at=> wiring.operator(#op))
        }
        Body::Opaque(id) => {
            let code = &model.places.tokens.fragment(*id).code;
            let [inputs, outputs] = [&user.flat.inputs, &user.flat.outputs]
                .map(|ports| ports.iter().map(|_| quote_spanned!(at=> _)));
            quote_spanned!(at=> wiring.fragment::<(#(#inputs,)*), (#(#outputs,)*), _, _>({ #code }))
        }
    }
}

/// An expression for the `Pair` of a port's type and its object's. A wait has none.
fn pair(model: &Model, number: usize, index: usize) -> Option<TokenStream> {
    let operator = &model.operators[number];
    let port = operator.ports[index];
    let at = model.places.at(port.span);
    let entry = match (operator.runs, port.at) {
        (Runs::Body(body), At::Position(side, index)) => {
            let (body, index) = (body_variable(body, at), index.min(LAST_ENTRY));
            match side {
                Side::Input => quote_spanned!(at=> #body.input::<#index>()),
                Side::Output => quote_spanned!(at=> #body.output::<#index>()),
            }
        }
        (Runs::Body(body), At::Named(..)) => {
            let (body, port) = (body_variable(body, at), respan(quote!(#number, #index), at));
            quote_spanned!(at=> #body.named::<{ __DDQ_SHAPE.locate(#port) }>())
        }
        (Runs::File(_), At::Named("error", None)) => {
            let object = object_variable(port.object, at);
            return Some(quote_spanned!(at=> __ddq::Wire::<::ddq_core::Error>::NEW.takes(#object)));
        }
        (Runs::File(graph), At::Position(side, index)) => {
            let callee = &model.flat.graphs[graph];
            let end = match side {
                Side::Input => callee.parameters.get(index)?,
                Side::Output => callee.results.get(index)?,
            };
            let inside = object_variable(model.object(graph, end.object), at);
            let object = object_variable(port.object, at);
            return Some(quote_spanned!(at=> #inside.takes(#object)));
        }
        _ => return None,
    };
    let (object, hint) = (object_variable(port.object, at), model.hint(port.object));
    Some(quote_spanned!(at=> #entry.takes(#object, #hint)))
}

/// Demands that a pair's types are equal. An error in an included file can only point at its
/// loader, so there the port gets a message of its own that says where to look.
fn fit(model: &Model, operator: &Operator, port: &Port, pair: TokenStream) -> TokenStream {
    let at = model.places.at(port.span);
    let Some(place) = model.places.in_file(port.span) else {
        return quote_spanned!(at=> #pair.fits(););
    };
    let verbatim = |text: String| text.replace('{', "{{").replace('}', "}}");
    let name = match model.object_name(port.object).as_str() {
        "" => "an object".to_owned(),
        name => format!("`{name}`"),
    };
    let user = verbatim(model.operator_name(operator));
    let message =
        format!("type conflict: {name} is `{{Found}}`, but the port of `{user}` is `{{Expected}}`");
    let label = verbatim(format!("connected at {place}"));
    quote_spanned! {at=> {
        #[diagnostic::on_unimplemented(message = #message, label = #label)]
        trait Fits<Found, Expected> {}
        #[diagnostic::do_not_recommend]
        impl<T> Fits<T, T> for () {}
        trait Check<Found, Expected> {
            fn check(&self) where (): Fits<Found, Expected> {}
        }
        impl<Found, Expected> Check<Found, Expected> for __ddq::Pair<Found, Expected> {}
        #pair.check();
    }}
}

/// Demands of the ports of a `memo` call that they can be compared and cloned.
fn memo(model: &Model, operator: &Operator) -> TokenStream {
    let asks = |port: &Port| {
        let literal = model.objects[port.object].flat.literal.as_ref();
        matches!(port.at, At::Named("memo", None))
            && literal.is_some_and(|it| it.value.to_real() != Some(0.0))
    };
    if !operator.flat.called || !operator.ports.iter().any(asks) {
        return TokenStream::new();
    }
    let demand = |port: &Port| {
        let at = model.places.at(port.span);
        let object = object_variable(port.object, at);
        let (At::Position(side, _) | At::Named(_, Some(side))) = port.at else {
            return None;
        };
        Some(match side {
            Side::Input => quote_spanned!(at=> wiring.memo_input(#object);),
            Side::Output => quote_spanned!(at=> wiring.memo_result(#object);),
        })
    };
    operator.ports.iter().filter_map(demand).collect()
}

/// Has a literal take its object's type, or its natural one if nothing else gives it a type.
fn literal(model: &Model, number: usize) -> Option<TokenStream> {
    let literal = model.objects[number].flat.literal.as_ref()?;
    let at = model.places.at(literal.span);
    let object = object_variable(number, at);
    let whole = |is_bit| if is_bit { quote!(Bit) } else { quote!(Whole) };
    let (kind, natural) = match literal.value {
        Literal::Int(int) if i32::try_from(int).is_ok() => (whole(int >> 1 == 0), quote!(i32)),
        Literal::Int(_) => (quote!(Whole), quote!(i64)),
        Literal::Counter(_) => (quote!(Whole), quote!(i32)),
        Literal::Real(real) if real.fract() == 0.0 => {
            (whole(real == 0.0 || real == 1.0), quote!(f64))
        }
        Literal::Real(_) | Literal::Rounded(_) => (quote!(Fraction), quote!(f64)),
        Literal::Bool(_) => (quote!(Bit), quote!(bool)),
        Literal::Str(_) | Literal::Argument(_) => {
            return Some(quote_spanned! {at=>
                #object.or_string();
                wiring.literal::<__ddq::Text, _>(#number, #object);
            });
        }
        Literal::Rust(_) | Literal::Load(_) => return None,
    };
    Some(quote_spanned! {at=>
        #object.or_else::<#natural, _>(0);
        wiring.literal::<__ddq::#kind, _>(#number, #object);
    })
}

/// Demands `Copy` of each object that the ownership rule would refuse otherwise.
fn verdicts(model: &Model) -> TokenStream {
    // The error shows where the object is last read.
    let mut spans: Vec<_> = model
        .objects
        .iter()
        .map(|object| object.flat.span)
        .collect();
    for port in model.operators.iter().flat_map(|operator| &operator.ports) {
        if !matches!(port.at, At::Position(Side::Output, _) | At::After) {
            spans[port.object] = port.span;
        }
    }
    let verdict = |(number, span)| {
        let at = model.places.at(span);
        let object = object_variable(number, at);
        quote_spanned!(at=> __ddq::Verdict::<{ __DDQ_FACTS.refusal(#number) }>.on(#object);)
    };
    spans.into_iter().enumerate().map(verdict).collect()
}

/// Statements that make each object's `Typed`, and those that hand it to the wiring.
fn types(model: &Model) -> (TokenStream, TokenStream) {
    let (mut made, mut handed) = (TokenStream::new(), TokenStream::new());
    for batch in Vec::from_iter(0..model.objects.len()).chunks(BATCH) {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for &number in batch {
            let at = model.places.at(model.objects[number].flat.span);
            let (object, typed) = (object_variable(number, at), typed_variable(number, at));
            values.push(quote_spanned!(at=> #object.typed(0)));
            handed.extend(quote_spanned!(at=> wiring.object(#typed);));
            names.push(typed);
        }
        made.extend(quote!(let (#(#names,)*) = (#(#values,)*);));
    }
    (made, handed)
}

fn respan(code: TokenStream, at: Span) -> TokenStream {
    let moved = code.into_iter().map(|mut tree| {
        tree.set_span(at);
        tree
    });
    moved.collect()
}
