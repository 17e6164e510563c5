//! `#[ddq_op] fn name() -> Graph<A, R>`: a graph as an operator.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Ident, ItemFn, ReturnType, Type};

use super::attribute::{Attribute, Given};
use super::expand::{Parts, input_port, items, output_port, with_bounds};
use super::types::{arguments_of, bare, check_named, turbofish};
use super::{Errors, check};

/// The types of a named graph's ports.
pub struct Ports<'a> {
    inputs: Vec<&'a Type>,
    outputs: Vec<&'a Type>,
}

/// The ports, if the function returns a graph.
pub fn read<'a>(item: &'a ItemFn, attribute: &Attribute, errors: &mut Errors) -> Option<Ports<'a>> {
    let (ReturnType::Type(_, ty), None) = (&item.sig.output, &attribute.value) else {
        return None;
    };
    let [parameters, results] = arguments_of(ty, "Graph")?[..] else {
        return None;
    };
    if !item.sig.inputs.is_empty() {
        errors.at(
            &item.sig.inputs,
            "a named graph's function has no parameters, since its inputs are in its type; \
            if this `Graph` is an ordinary output, say `#[ddq_op(value)]`",
        );
    }
    for word in &attribute.words {
        if !["path", "inputs", "outputs", "types"]
            .iter()
            .any(|allowed| word == allowed)
        {
            errors.at(word, format!("a named graph has no `{word}`: its habits and effects are those of its operators"));
        }
    }
    if let Some((word, _)) = attribute
        .path
        .as_ref()
        .filter(|_| !item.sig.generics.params.is_empty() && attribute.types.is_none())
    {
        errors.at(
            word,
            "scripts can use a generic graph only if `types(..)` says on which",
        );
    }
    check_named(ty, errors);
    let ports = Ports {
        inputs: list(parameters),
        outputs: list(results),
    };
    let mut taken = Vec::new();
    for (names, types) in [
        (&attribute.inputs, &ports.inputs),
        (&attribute.outputs, &ports.outputs),
    ] {
        if let Some((word, names)) = names {
            check::port_names(word, names, types.len(), taken, errors);
            taken = names.iter().map(|name| name.unraw().to_string()).collect();
        }
    }
    Some(ports)
}

fn list(written: &Type) -> Vec<&Type> {
    let value = |ty| match arguments_of(ty, "Ref").as_deref() {
        Some(&[borrowed]) => borrowed,
        _ => ty,
    };
    match bare(written) {
        Type::Tuple(tuple) => tuple.elems.iter().map(value).collect(),
        one => vec![value(one)],
    }
}

pub fn expand(item: &ItemFn, attribute: &Attribute, ports: &Ports) -> TokenStream {
    let name = |names: &Given<Vec<Ident>>, index: usize| {
        names
            .as_ref()
            .map(|(_, names)| names[index].unraw().to_string())
            .unwrap_or_default()
    };
    let inputs =
        (0..ports.inputs.len()).map(|i| input_port(&name(&attribute.inputs, i), &quote!(Borrow)));
    let outputs =
        (0..ports.outputs.len()).map(|i| output_port(&name(&attribute.outputs, i), &quote!(Fresh)));
    let (ident, generics) = (&item.sig.ident, turbofish(&item.sig.generics));
    let sides = [&ports.inputs, &ports.outputs];
    let [input_types, output_types] = sides;
    let all = ports.inputs.iter().chain(&ports.outputs);
    let parts = Parts {
        composite: true,
        borrows: item.sig.generics.lifetimes().next().is_some(),
        generics: with_bounds(&item.sig.generics, all.map(|&ty| (ty, quote!()))),
        signature: quote!(inputs: &[#(#inputs),*], outputs: &[#(#outputs),*], can_skip: true, can_fail: true,),
        inputs: ports.inputs.iter().map(|ty| quote!(#ty)).collect(),
        outputs: ports.outputs.iter().map(|ty| quote!(#ty)).collect(),
        body: quote!(unsafe { ::ddq_core::typed::Composite::named::<(#(#input_types,)*), (#(#output_types,)*), _, _, _>(Self::SIGNATURE.name, #ident #generics) }),
        open: Vec::new(),
        copy: sides.map(|side| {
            side.iter()
                .map(|ty| quote!(__ddq::Probe::<#ty>::COPY))
                .collect()
        }),
        described: sides.map(|side| side.iter().map(|&ty| (ty.clone(), false)).collect()),
        assertions: TokenStream::new(),
    };
    items(item, attribute, &parts)
}
