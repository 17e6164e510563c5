//! Writes compiled code for regions of neighbouring operators. The scheduler holds the rules, and
//! decides when to run it.

use ddq_syntax::flat::Side;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::model::{At, Body, Model, Operator, Port, Runs};
use super::variables::{body_variable, typed_variable};

const MAX_OPERATORS: usize = 32;
/// A sweep has one word, with a bit for each reader of a consumable object.
const MAX_READERS: usize = 63;

pub fn emit(model: &Model) -> TokenStream {
    let regions = regions(model).into_iter().filter(|region| region.len() > 1);
    regions.map(|region| code(model, &region)).collect()
}

/// The numbers of operators and of their bodies.
type Region = Vec<(usize, usize)>;

fn regions(model: &Model) -> Vec<Region> {
    let mut regions: Vec<Region> = Vec::new();
    let (mut graph, mut readers) = (None, 0);
    for (number, operator) in model.operators.iter().enumerate() {
        let Some(body) = fusable_body(model, operator) else {
            continue;
        };
        let may_read_stream = |port: &&Port| {
            let object = model.objects[port.object].flat;
            let is_constant = object.literal.is_some() && object.consumable.is_none();
            !is_constant && !matches!(port.at, At::Position(Side::Output, _))
        };
        let reads = operator.ports.iter().filter(may_read_stream).count();
        let is_full = regions
            .last()
            .is_some_and(|last| last.len() == MAX_OPERATORS);
        if graph != Some(operator.graph) || is_full || readers + reads > MAX_READERS {
            regions.push(Vec::new());
            (graph, readers) = (Some(operator.graph), 0);
        }
        readers += reads;
        regions
            .last_mut()
            .into_iter()
            .for_each(|last| last.push((number, body)));
    }
    regions
}

/// An operator's body, if it may be a basic one that fires again, on objects that are known now.
fn fusable_body(model: &Model, operator: &Operator) -> Option<usize> {
    let Runs::Body(body) = operator.runs else {
        return None;
    };
    let is_member = |port: &Port| model.objects[port.object].flat.member.is_some();
    let excluded = matches!(model.bodies[body], Body::Opaque(_) | Body::Kernel(_))
        || operator.flat.once.is_some_and(|once| once.value)
        || operator.flat.scope.is_some()
        || operator.ports.iter().any(is_member);
    (!excluded).then_some(body)
}

fn code(model: &Model, region: &Region) -> TokenStream {
    let own = Span::mixed_site();
    let ports_of = |number: usize| {
        let ports = model.operators[number].ports.iter();
        ports.filter(|port| port.at != At::After)
    };
    let place = |object: usize| format_ident!("place{object}", span = own);
    let steps = region.iter().enumerate().map(|(index, &(number, body))| {
        let (variable, bit) = (body_variable(body, own), 1u32 << index);
        let seat = quote!(__ddq::Seat { operator: #body, members: MEMBERS, bit: #bit });
        let places = ports_of(number).map(|port| place(port.object));
        if ports_of(number).any(|port| matches!(port.at, At::Named(..))) {
            let how = quote!(const { __DDQ_SHAPE.arrange(#number) });
            quote_spanned!(own=> #variable.step_arranged(turn, wiring, #seat, &[#(#places),*], #how);)
        } else {
            let outputs = model.operators[number].flat.outputs.len();
            quote_spanned!(own=> #variable.step(turn, wiring, #seat, &[#(#places),*], #outputs);)
        }
    });

    let operators: Vec<_> = region.iter().map(|&(number, _)| number).collect();
    let ports = operators.iter().flat_map(|&number| ports_of(number));
    let mut objects: Vec<_> = ports.map(|port| port.object).collect();
    objects.sort_unstable();
    objects.dedup();
    let (mut loads, mut stores) = (TokenStream::new(), TokenStream::new());
    for (index, &object) in objects.iter().enumerate() {
        let (typed, place) = (typed_variable(object, own), place(object));
        let local = format_ident!("local{object}", span = own);
        loads.extend(quote_spanned! {own=>
            let mut #local = ::core::mem::MaybeUninit::uninit();
            let #place = #typed.load(sweep, #index, &mut #local);
        });
        stores.extend(quote_spanned!(own=> #typed.store(sweep, #index, &#local);));
    }
    quote_spanned! {own=> {
        const OPERATORS: &[usize] = &[#(#operators),*];
        const MEMBERS: u32 = __DDQ_FACTS.region(OPERATORS);
        if const { MEMBERS != 0 } {
            unsafe { wiring.fuse(OPERATORS, MEMBERS, &[#(#objects),*], move |sweep, wiring| {
                #loads
                sweep.run(|turn| { #(#steps)* });
                #stores
            }) };
        }
    }}
}
