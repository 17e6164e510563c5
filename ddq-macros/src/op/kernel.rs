//! The code that fires a function.
//!
//! It reads every input, calls the function, and only then writes. Each borrow has the lifetime
//! of the closure's `ports`, so the compiler refuses a function that would keep one. The user's
//! code is never inside an `unsafe` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;

use super::attribute::Attribute;
use super::expand::turbofish;
use super::function::{Function, Role};
use super::returns::Layer;

fn local(name: &str, index: usize) -> Ident {
    format_ident!("__{name}{index}", span = Span::mixed_site())
}

/// An expression for the operator's `Body`, where `__ddq` is `ddq_core::typed::support`.
pub fn body(function: &Function, attribute: &Attribute) -> TokenStream {
    let states: Vec<_> = function.with_role(Role::State).map(|p| &p.ty).collect();
    let iterator = function
        .returns
        .generator
        .as_ref()
        .map(|_| quote!(::core::option::Option<_>,));
    let fire = fire(function);
    let prepare = prepare(function);
    let end = at_end(function, attribute, &states);
    let kernel = quote! {
        __ddq::Function::<(#(#states,)* #iterator), _>::new(#[inline] move |__state, __ports, __context| { #fire })
            #prepare #end
    };
    if !function.has(Role::Scratch) {
        return kernel;
    }
    let scratch = function.with_role(Role::Scratch).map(|p| &p.ty);
    quote!({
        let __pool = __ddq::Scratch::<(#(#scratch,)*)>::default();
        ::ddq_core::typed::Shared::new(#kernel)
    })
}

/// Where the outputs start among the ports.
fn first_output(function: &Function) -> TokenStream {
    let (inputs, outputs) = (function.inputs().count(), function.outputs.len());
    if function.has(Role::Many) {
        quote!(__ports.len() - #outputs)
    } else {
        quote!(#inputs)
    }
}

fn fire(function: &Function) -> TokenStream {
    let (call, write) = (call(function), write(function));
    if let Some(step) = &function.step {
        let layers = step.layers.iter().map(|&layer| unwrap(layer, function));
        return quote!(let __value = #call; #(#layers)* let () = __value; __ddq::Outcome::SKIP_ALL);
    }
    if function.returns.generator.is_none() {
        return quote!(let __value = #call; #write);
    }
    let slot = syn::Index::from(function.with_role(Role::State).count());
    let start = function
        .returns
        .start_can_fail
        .then(|| unwrap(Layer::Result, function));
    quote! {
        if __state.#slot.is_none() {
            let __value = #call;
            #start
            __state.#slot = ::core::option::Option::Some(__value);
        }
        let ::core::option::Option::Some((__value, __kept)) = __ddq::advance(&mut __state.#slot) else {
            return __ddq::Outcome::SKIP_ALL;
        };
        __kept | { #write }
    }
}

/// A block that reads the inputs and calls the function.
fn call(function: &Function) -> TokenStream {
    let first_output = first_output(function);
    let (mut takes, mut others, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    let (mut input, mut output, mut state, mut scratch) = (0_usize, 0_usize, 0, 0);
    for (index, parameter) in function.parameters.iter().enumerate() {
        let (name, ty) = (local("argument", index), &parameter.ty);
        let field = |counter: &mut usize| {
            *counter += 1;
            syn::Index::from(*counter - 1)
        };
        let read = match parameter.role {
            Role::Take => quote!(take::<#ty>(__ports, #input)),
            Role::Borrow => quote!(borrow::<#ty>(__ports, #input)),
            Role::View => {
                quote!(view::<<#ty as ::core::iter::IntoIterator>::Item>(__ports, #input))
            }
            Role::ViewStr => quote!(view_str(__ports, #input)),
            Role::Many => quote!(many::<#ty>(__ports, #input..#first_output)),
            Role::InPlace if function.divisible() == Some(output) => {
                let element = quote!(<#ty as ::core::iter::IntoIterator>::Item);
                quote!(in_part::<#element>(__ports, #input, #first_output + #output, __context))
            }
            Role::InPlace => quote!(in_place::<#ty>(__ports, #input, #first_output + #output)),
            Role::Reuse => quote!(reuse::<#ty>(__ports, #first_output + #output)),
            Role::State => {
                let field = field(&mut state);
                arguments.push(quote!(&mut __state.#field));
                continue;
            }
            Role::Scratch => {
                let field = field(&mut scratch);
                arguments.push(quote!(&mut __scratch.#field));
                continue;
            }
            Role::Context => {
                arguments.push(quote!(&*__context));
                continue;
            }
        };
        let list = if parameter.role == Role::Take {
            &mut takes
        } else {
            &mut others
        };
        list.push(quote!(let #name = unsafe { __ddq::#read };));
        arguments.push(quote!(#name));
        input += usize::from(parameter.role.is_input());
        output += usize::from(parameter.role.is_output());
    }
    let (name, generics) = (
        &function.item.sig.ident,
        turbofish(&function.item.sig.generics),
    );
    let mut call = quote!(#name #generics(#(#arguments),*));
    if scratch > 0 {
        call = quote!(__pool.with(|__scratch| #call));
    }
    quote!({ #(#takes)* #(#others)* #call })
}

/// The outcome of a firing that writes nothing. What was changed in place is still published.
fn skip_all(function: &Function) -> TokenStream {
    if !function.has(Role::InPlace) {
        return quote!(__ddq::Outcome::SKIP_ALL);
    }
    let skipped =
        (0..function.outputs.len()).filter(|&i| function.outputs[i].role != Some(Role::InPlace));
    quote!(__ddq::Outcome::OK #(| __ddq::Outcome::skip(#skipped))*)
}

/// A statement that takes one layer off `__value`, or leaves.
fn unwrap(layer: Layer, function: &Function) -> TokenStream {
    let skip = skip_all(function);
    let arms = match layer {
        Layer::Result => {
            let error = Ident::new(
                "__error",
                Span::call_site().located_at(function.item.sig.output.span()),
            );
            quote! {
                ::core::result::Result::Ok(__value) => __value,
                ::core::result::Result::Err(#error) => return __ddq::fail(__context, #error),
            }
        }
        Layer::Option => quote! {
            ::core::option::Option::Some(__value) => __value,
            ::core::option::Option::None => break '__write __outcome | #skip,
        },
        Layer::Flow => quote! {
            ::ddq_core::Flow::Next(__value) => __value,
            ::ddq_core::Flow::Last(__value) => {
                __outcome = __ddq::Outcome::DONE;
                __value
            }
            ::ddq_core::Flow::Done => break '__write __ddq::Outcome::DONE | #skip,
        },
    };
    quote!(let __value = match __value { #arms };)
}

/// An expression that writes `__value` to the outputs and gives the outcome.
fn write(function: &Function) -> TokenStream {
    let returns = &function.returns;
    let first_output = first_output(function);
    let layers = returns.layers.iter().map(|&layer| unwrap(layer, function));
    let names: Vec<_> = (0..returns.outputs.len())
        .map(|index| local("output", index))
        .collect();
    let pattern = if returns.tuple {
        quote!((#(#names,)*))
    } else {
        quote!(#(#names)*)
    };
    let passed = function.outputs.len() - names.len();
    let writes = (returns.outputs.iter().zip(&names).zip(passed..)).map(|((output, name), index)| {
        let ty = &output.ty;
        let put = quote!(unsafe { __ddq::put::<#ty>(__ports, #first_output + #index, #name) });
        if !output.optional {
            return quote!(#put;);
        }
        quote! {
            match #name {
                ::core::option::Option::Some(#name) => #put,
                ::core::option::Option::None => __outcome = __outcome | __ddq::Outcome::skip(#index),
            }
        }
    });
    quote! {
        '__write: {
            let mut __outcome = __ddq::Outcome::OK;
            #(#layers)*
            let #pattern = __value;
            #(#writes)*
            __outcome
        }
    }
}

fn prepare(function: &Function) -> Option<TokenStream> {
    let reused = (function.outputs.iter().enumerate())
        .filter(|(_, output)| output.role == Some(Role::Reuse));
    let (indices, types): (Vec<_>, Vec<_>) =
        reused.map(|(index, output)| (index, &output.ty)).unzip();
    (!indices.is_empty()).then(|| {
        quote! {
            .preparing(|__output, __room| {
                use __ddq::Unknown as _;
                match __output {
                    #(#indices => {
                        let __value: ::core::option::Option<#types> = __ddq::Probe::<#types>::default_value();
                        unsafe { __ddq::fill(__room, __value) }
                    })*
                    _ => false,
                }
            })
        }
    })
}

fn at_end(
    function: &Function,
    attribute: &Attribute,
    states: &[&syn::Type],
) -> Option<TokenStream> {
    let (emit, returned) = match (&attribute.at_end, &attribute.fold) {
        (None, None) => return None,
        (None, Some(_)) => (quote!(::core::mem::take), quote!(-> _)),
        (Some((_, emit)), Some(_)) => (quote!(#emit), quote!(-> _)),
        (Some((_, emit)), None) => (quote!(#emit), function.item.sig.output.to_token_stream()),
    };
    let combine = attribute.combine.as_ref().map(|(_, combine)| {
        quote!(.combining(|__into, __from| {
            let __combine: fn(#(&mut #states, #states)*) = #combine;
            __combine(&mut __into.0, __from.0);
        }))
    });
    let fields: Vec<_> = (0..states.len()).map(syn::Index::from).collect();
    let holds = attribute.holds.as_ref().map_or(quote!(true), |(_, holds)| {
        quote!({
            let __holds: fn(#(&#states),*) -> bool = #holds;
            __holds(#(&__state.#fields),*)
        })
    });
    let write = write(function);
    Some(quote! {
        .ending(
            |__state| #holds,
            |__state, __ports, __context| {
                let __emit: fn(#(&mut #states),*) #returned = #emit;
                let __value = __emit(#(&mut __state.#fields),*);
                #write
            },
        )
        #combine
    })
}
