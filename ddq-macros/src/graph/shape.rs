//! Writes the graph as `const` data.

use ddq_syntax::flat::{Arithmetic, Expr, Index, Literal, LoopId, Side};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

use super::model::{At, Body, Model, Object, Operator, Runs};
use super::variables::path_alias;

/// The items `__DDQ_SHAPE` and `__DDQ_FACTS`, and an alias for each operator's path, which is thus
/// resolved once and gives one error.
pub fn emit(model: &Model) -> TokenStream {
    let objects = (0..model.objects.len()).map(|number| object(model, number));
    let operators = model.operators.iter().map(|one| operator(model, one));
    let aliases = model
        .bodies
        .iter()
        .enumerate()
        .filter_map(|(number, body)| {
            let (Body::Path(path), alias) = (body, path_alias(number, Span::mixed_site())) else {
                return None;
            };
            Some(quote!(type #alias = an_operator_needs_the_ddq_op_attribute_or_braces!(#path);))
        });
    let scopes = scopes(model);
    let (operator_count, object_count) = (model.operators.len(), model.objects.len());
    quote! {
        use ::ddq_core::typed::support::an_operator_needs_the_ddq_op_attribute_or_braces;
        #(#aliases)*
        const __DDQ_SHAPE: &__ddq::Shape = &__ddq::Shape {
            objects: &[#(#objects),*],
            operators: &[#(#operators),*],
            scopes: &[#(#scopes),*],
        };
        #[allow(long_running_const_eval)]
        const __DDQ_FACTS: &__ddq::Facts<#operator_count, #object_count> =
            &__ddq::Facts::new(__DDQ_SHAPE);
    }
}

fn object(model: &Model, number: usize) -> TokenStream {
    let Object { graph, id, flat } = model.objects[number];
    let own = &model.flat.graphs[graph];
    let site = model.places.site(&model.object_name(number), flat.span);
    let role = match own.parameters.iter().find(|end| end.object == id) {
        Some(parameter) => {
            let borrowed = parameter.borrowed;
            quote!(Parameter { borrowed: #borrowed })
        }
        None if own.results.iter().any(|end| end.object == id) => quote!(Result),
        None => quote!(Inner),
    };
    let family = flat.member.as_ref().map(|member| &own[member.family]);
    let scope = model.scope(graph, family.map_or(flat.scope, |family| family.scope));
    let value = option(
        flat.literal
            .as_ref()
            .map(|l| initial(model, graph, &l.value)),
    );
    let consumable = option(flat.consumable.map(|consumable| consumable.value));
    let depth = option(flat.depth.as_ref().map(|d| expr(model, graph, &d.value)));
    let member = option(flat.member.as_ref().map(|member| {
        let family = member.family.index();
        let indices = member.indices.iter().map(|index| match index {
            Index::At(at) => {
                let at = expr(model, graph, at);
                quote!(__ddq::Index::At(#at))
            }
            Index::Range(start, end) => {
                let (start, end) = (expr(model, graph, start), expr(model, graph, end));
                quote!(__ddq::Index::Run(#start, #end))
            }
        });
        quote!((#family, &[#(#indices),*]))
    }));
    quote!(__ddq::Object {
        site: #site,
        role: __ddq::Role::#role,
        scope: #scope,
        value: #value,
        consumable: #consumable,
        depth: #depth,
        member: #member,
    })
}

fn initial(model: &Model, graph: usize, literal: &Literal) -> TokenStream {
    let literal = match *literal {
        Literal::Int(int) => quote!(Int(#int)),
        Literal::Real(real) => {
            let bits = real.to_bits();
            quote!(Real(f64::from_bits(#bits)))
        }
        Literal::Rounded(real) => {
            let bits = real.to_bits();
            quote!(Rounded(f64::from_bits(#bits)))
        }
        Literal::Bool(truth) => quote!(Bool(#truth)),
        Literal::Str(ref text) | Literal::Argument(ref text) => {
            let text = &**text;
            quote!(Str(#text))
        }
        Literal::Rust(id) => {
            let number = id.0 as usize;
            return quote!(__ddq::Initial::Rust(#number));
        }
        Literal::Counter(id) => {
            let scope = model.scope(graph, Some(id));
            return quote!(__ddq::Initial::Counter(#scope));
        }
        Literal::Load(_) => unreachable!("the model refuses loaders"),
    };
    quote!(__ddq::Initial::Literal(__ddq::Literal::#literal))
}

fn operator(model: &Model, operator: &Operator) -> TokenStream {
    let Operator { graph, flat, .. } = *operator;
    let site = model.places.site(&model.operator_name(operator), flat.span);
    let source = match operator.runs {
        Runs::File(scope) => quote!(File(#scope)),
        Runs::Body(number) => match &model.bodies[number] {
            Body::Path(_) => {
                let path = path_alias(number, model.places.at(flat.source_span));
                quote!(Known(#number, #path::SIGNATURE, #path::COMPOSITE))
            }
            Body::Closure(closure) => {
                let signature = &closure.signature;
                quote!(Known(#number, #signature, false))
            }
            Body::Kernel(kernel) | Body::Formula(kernel) => {
                let signature = &kernel.signature;
                quote!(Known(#number, #signature, false))
            }
            Body::Opaque(_) => quote!(Opaque(#number)),
        },
    };
    let ports = operator.ports.iter().map(|port| {
        let object = port.object;
        let at = match port.at {
            At::Position(Side::Input, index) => quote!(Input(#index)),
            At::Position(Side::Output, index) => quote!(Output(#index)),
            At::Named(name, Some(Side::Input)) => quote!(NamedInput(#name)),
            At::Named(name, Some(Side::Output)) => quote!(NamedOutput(#name)),
            At::Named(name, None) => quote!(Property(#name)),
            At::After => quote!(After),
        };
        quote!(__ddq::Port(#object, __ddq::At::#at))
    });
    let repetition = match [flat.once, flat.repeat].map(|set| set.is_some_and(|set| set.value)) {
        [true, _] => quote!(Once),
        [_, true] => quote!(Repeat),
        _ => quote!(Default),
    };
    let [capacity, rank] = [&flat.capacity, &flat.rank]
        .map(|set| option(set.as_ref().map(|set| expr(model, graph, &set.value))));
    let (called, in_loop) = (flat.called, flat.scope.is_some());
    quote!(__ddq::Operator {
        site: #site,
        source: __ddq::Source::#source,
        ports: &[#(#ports),*],
        called: #called,
        in_loop: #in_loop,
        repetition: __ddq::Repetition::#repetition,
        capacity: #capacity,
        rank: #rank,
    })
}

#[derive(Default)]
struct Scope {
    kind: TokenStream,
    site: TokenStream,
    settings: Vec<usize>,
    operators: Vec<usize>,
    shares: Vec<TokenStream>,
    loops: Vec<usize>,
}

fn scopes(model: &Model) -> impl Iterator<Item = TokenStream> {
    let graphs = &model.flat.graphs;
    let count = graphs.iter().map(|graph| 1 + graph.loops.len()).sum();
    let mut scopes: Vec<_> = (0..count).map(|_| Scope::default()).collect();
    for (index, graph) in graphs.iter().enumerate() {
        let parameters = graph
            .parameters
            .iter()
            .map(|end| model.object(index, end.object));
        let results = graph
            .results
            .iter()
            .map(|end| model.object(index, end.object));
        scopes[index].kind =
            quote!(Graph { parameters: &[#(#parameters),*], results: &[#(#results),*] });
        let name = graph.path.as_deref().unwrap_or("graph");
        scopes[index].site = model.places.site(name, ddq_syntax::Span::token(0));
        for (id, turns) in graph.loops.iter().enumerate() {
            let own = model.scope(index, Some(LoopId(id as u32)));
            let (start, end) = (
                expr(model, index, &turns.start),
                expr(model, index, &turns.end),
            );
            scopes[own].kind = quote!(Loop(#start, #end));
            scopes[own].site = model
                .places
                .site(&turns.variable.value, turns.variable.span);
            scopes[model.scope(index, turns.parent)].loops.push(own);
        }
        for share in &graph.shares {
            let [a, b] = share.objects.map(|port| model.object(index, port.object));
            scopes[model.scope(index, share.scope)]
                .shares
                .push(quote!([#a, #b]));
        }
    }
    for (number, &Object { graph, flat, .. }) in model.objects.iter().enumerate() {
        let is_set = flat.literal.is_some() || flat.consumable.is_some() || flat.depth.is_some();
        if flat.member.is_some() && is_set {
            scopes[model.scope(graph, flat.scope)].settings.push(number);
        }
    }
    for (number, operator) in model.operators.iter().enumerate() {
        scopes[model.scope(operator.graph, operator.flat.scope)]
            .operators
            .push(number);
    }
    scopes.into_iter().map(|scope| {
        let Scope {
            kind,
            site,
            settings,
            operators,
            shares,
            loops,
        } = scope;
        quote!(__ddq::Scope {
            kind: __ddq::ScopeKind::#kind,
            site: #site,
            settings: &[#(#settings),*],
            operators: &[#(#operators),*],
            shares: &[#(#shares),*],
            loops: &[#(#loops),*],
        })
    })
}

fn expr(model: &Model, graph: usize, written: &Expr) -> TokenStream {
    match written {
        Expr::Int(int) => quote!(__ddq::Expr::Int(#int)),
        Expr::Counter(id) => {
            let scope = model.scope(graph, Some(*id));
            quote!(__ddq::Expr::Counter(#scope))
        }
        Expr::Rust(id) => {
            let number = id.0 as usize;
            quote!(__ddq::Expr::Size(#number))
        }
        Expr::Binary(arithmetic, operands) => {
            let operation = match arithmetic {
                Arithmetic::Add => quote!(i64::checked_add),
                Arithmetic::Sub => quote!(i64::checked_sub),
                Arithmetic::Mul => quote!(i64::checked_mul),
                Arithmetic::Div => quote!(i64::checked_div_euclid),
                Arithmetic::Rem => quote!(i64::checked_rem_euclid),
                Arithmetic::Min => quote!(__ddq::min),
                Arithmetic::Max => quote!(__ddq::max),
            };
            let operands = operands.iter().map(|operand| expr(model, graph, operand));
            quote!(__ddq::Expr::Apply(#operation, &[#(#operands),*]))
        }
    }
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(__ddq::None), |value| quote!(__ddq::Some(#value)))
}
