//! The code that fires a function or a closure.
//!
//! It reads every input, calls the user's code, and only then writes. Each borrow of an object has
//! the lifetime of the kernel's `ports`, so the compiler refuses code that would keep one. The
//! user's code is never inside an `unsafe` block.
//!
//! Throughout, `__ddq` is `ddq_core::typed::support`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::attribute::Attribute;
use super::function::{Function, kept_lifetime};
use super::parameter::{Lease, Life, Parameter, Role};
use super::returns::{Layer, item_of};
use super::types::turbofish;

/// The user's code, as an expression of the variables that [`argument`] names.
pub struct Code {
    pub call: TokenStream,
    /// Where errors about what it captures show.
    pub at: Span,
    /// For a closure, what is known of each input's object.
    pub hints: Vec<TokenStream>,
}

fn local(name: &str, index: usize) -> Ident {
    format_ident!("__{name}{index}", span = Span::mixed_site())
}

/// The variable for the parameter of this index.
pub fn argument(index: usize) -> Ident {
    local("argument", index)
}

/// The type parameter for the object of the open input of this index.
pub fn object_type(input: usize) -> Ident {
    format_ident!("__Object{input}")
}

/// An expression for a function's `Body`.
pub fn of_function(function: &Function, attribute: &Attribute) -> TokenStream {
    let signature = &function.item.sig;
    let (name, generics) = (&signature.ident, turbofish(&signature.generics));
    let mut fields = (0..).map(syn::Index::from);
    let arguments = (function.parameters.iter().enumerate()).map(|(index, p)| match p.role {
        Role::Scratch => (fields.next()).map(|field| quote!(&mut __scratch.#field)),
        _ => Some(argument(index).into_token_stream()),
    });
    let wait = signature.asyncness.map(|_| quote!(.await));
    let mut code = Code {
        call: quote!(#name #generics(#(#arguments),*) #wait),
        at: Span::call_site(),
        hints: Vec::new(),
    };
    if !function.has(Role::Scratch) {
        return kernel(function, attribute, &code, &quote!(()));
    }
    let call = &code.call;
    code.call = quote!(__pool.with(|__scratch| #call));
    let kernel = kernel(function, attribute, &code, &quote!(()));
    let scratch = function.with_role(Role::Scratch).map(|p| &p.ty);
    quote!({
        let __pool = __ddq::Scratch::<(#(#scratch,)*)>::default();
        ::ddq_core::typed::Shared::<_>::new(#kernel)
    })
}

/// An expression for a kernel. `types` are the stand-ins for a closure's inputs and outputs.
pub fn kernel(
    function: &Function,
    attribute: &Attribute,
    code: &Code,
    types: &TokenStream,
) -> TokenStream {
    let states = function
        .with_role(Role::State)
        .map(|state| match (&state.life, &state.ty) {
            (Some(_), ty) => quote!(::core::option::Option<#ty>),
            (None, ty) => quote!(#ty),
        });
    let iterator =
        (function.returns.generator.as_ref()).map(|_| quote!(::core::option::Option<_>,));
    let (fire, end) = (fire(function, code), end(function, attribute));
    let ending = end.as_ref().map(|_| ending(function, attribute));
    let end = end.unwrap_or_else(|| quote!(__ddq::Outcome::SKIP_ALL));
    let prepare = prepare(function);
    let begun = begun(function);
    let mut body = quote_spanned!(code.at=> if !__ended { #fire } else { #begun #end });
    if function.is_async() {
        body = quote_spanned! {code.at=> {
            let __arguments = (__ddq::Arguments::new(__types, __state, __ports, __context), __ended);
            let __future = async {
                let (__arguments, __ended) = { __arguments };
                let (__types, __state, __ports, __context) = __arguments.unpack();
                #body
            };
            unsafe { __ddq::firing(__future) }
        }};
    }
    let ports = match function.has(Role::Many) {
        true => 0,
        false => function.inputs().count() + function.outputs.len(),
    };
    quote_spanned! {code.at=>
        __ddq::Function::<#ports, _, (#(#states,)* #iterator), _>::new(
            #types,
            #[inline(always)]
            move |__types, __state, __ports, __context, __ended| #body,
        )
        #prepare #ending
    }
}

/// A statement up to which an async firing runs before `start` returns.
fn begun(function: &Function) -> Option<TokenStream> {
    function.is_async().then(|| quote!(__ddq::begun().await;))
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

fn fire(function: &Function, code: &Code) -> TokenStream {
    let (read, call, write) = (read(function, code), &code.call, write(function));
    let returns = function.step.as_ref().unwrap_or(&function.returns);
    let finish = unwrap(Layer::Result, function);
    if function.is_closure && returns.is_nothing() {
        let outcome = function
            .step
            .as_ref()
            .map_or(quote!(OK), |_| quote!(SKIP_ALL));
        let at = Span::call_site().located_at(function.item.block.span());
        let value = quote_spanned!(at=> __ddq::Finishes::finish(__value));
        return quote!(let __value = { #read #call }; let __value = #value; #finish __ddq::Outcome::#outcome);
    }
    if function.step.is_some() {
        let finish = returns.has(Layer::Result).then_some(finish);
        return quote!(let __value = { #read #call }; #finish let () = __value; __ddq::Outcome::SKIP_ALL);
    }
    let Some(generator) = &returns.generator else {
        return quote!(let __value = { #read #call }; #write);
    };
    let slot = syn::Index::from(function.with_role(Role::State).count());
    let start = returns.start_can_fail.then_some(finish);
    let kept = (function.parameters.iter().enumerate()).filter(|(_, p)| p.is_kept());
    let kept: Vec<_> = kept.map(|(index, _)| local("kept", index)).collect();
    let otherwise = begun(function).map(|begun| quote!(else { #begun }));
    let advance = match returns.is_stream() {
        true => quote!(__ddq::advance_stream(&mut __state.#slot).await),
        false => quote!(__ddq::advance(&mut __state.#slot)),
    };
    let iterator = match item_of(generator) {
        _ if returns.is_stream() => quote!(__ddq::streaming(__value, (#(#kept,)*))),
        Some(item) if function.is_closure => quote!(__ddq::iterate::<#item, _>(__value)),
        _ if kept.is_empty() => quote!(__value),
        _ => quote!(__ddq::Holding(__value, (#(#kept,)*))),
    };
    quote! {
        if __state.#slot.is_none() {
            #read
            let __value = #call;
            #start
            __state.#slot = ::core::option::Option::Some(#iterator);
        } #otherwise
        let ::core::option::Option::Some((__value, __kept)) = #advance else {
            return __ddq::Outcome::SKIP_ALL;
        };
        __kept | { #write }
    }
}

/// Statements that make every argument but the scratch.
fn read(function: &Function, code: &Code) -> TokenStream {
    let first_output = first_output(function);
    let (mut takes, mut others, mut states) = (Vec::new(), Vec::new(), Vec::new());
    let (mut input, mut output) = (0_usize, 0_usize);
    for (index, parameter) in function.parameters.iter().enumerate() {
        let (name, ty) = (argument(index), &parameter.ty);
        let object = match parameter.open() {
            Some(_) => object_type(input).into_token_stream(),
            None => quote!(#ty),
        };
        let read = match (parameter.role, &parameter.lent) {
            (Role::Scratch, _) => continue,
            (Role::Context, _) => {
                states.push(quote!(let #name = &*__context;));
                continue;
            }
            (Role::State, _) => {
                let field = function.parameters[..index]
                    .iter()
                    .filter(|p| p.role == Role::State);
                let state = state(parameter, field.count());
                states.push(quote!(let #name = #state;));
                continue;
            }
            _ if function.is_closure => read_inferred(parameter, input, &code.hints[input]),
            (_, Some(lent)) => {
                let (target, kept, lifetime) =
                    (&lent.target, local("kept", index), kept_lifetime());
                match lent.span {
                    Lease::Firing => quote!(__ddq::read_as::<#object, #target>(__ports, #input)),
                    Lease::Lifetime(_) => quote! {
                        __ddq::Refers::<#target>::target(*__ddq::borrow::<#object>(__ports, #input))
                    },
                    Lease::Generator => {
                        takes.push(quote! {
                            let #kept = __ddq::Kept::new(unsafe { __ddq::take::<#object>(__ports, #input) });
                        });
                        quote!({ let __lent: &#lifetime #target = #kept.read::<#target>(); __lent })
                    }
                }
            }
            (Role::Many, _) => quote!(__ddq::many::<#ty>(__ports, #input..#first_output)),
            (Role::InPlace, _) if function.divisible() == Some(output) => {
                let element = quote!(<#ty as ::core::iter::IntoIterator>::Item);
                quote!(__ddq::in_part::<#element>(__ports, #input, #first_output + #output, __context))
            }
            (Role::InPlace, _) => {
                quote!(__ddq::in_place::<#ty>(__ports, #input, #first_output + #output))
            }
            (Role::Reuse, _) => quote!(__ddq::reuse::<#ty>(__ports, #first_output + #output)),
            _ => quote!(__ddq::take::<#ty>(__ports, #input)),
        };
        let list = match parameter.role {
            Role::Take => &mut takes,
            _ => &mut others,
        };
        list.push(quote!(let #name = unsafe { #read };));
        input += usize::from(parameter.role.is_input());
        output += usize::from(parameter.role.is_output());
    }
    let makes = function
        .lives()
        .map(|(field, state, life)| make(function, &field, state, life));
    let begun = begun(function);
    quote!(#(#takes)* #begun #(#others)* #(#makes)* #(#states)*)
}

fn read_inferred(parameter: &Parameter, input: usize, hint: &TokenStream) -> TokenStream {
    let at = Span::call_site().located_at(parameter.written.span());
    let field = syn::Index::from(input);
    let object = quote_spanned!(at=> __types.0.#field);
    match &parameter.lent {
        None => quote_spanned!(at=> #object.take(__ports, #input)),
        Some(lent) if !lent.open => quote_spanned!(at=> #object.borrow(__ports, #input)),
        Some(lent) => {
            let target = &lent.target;
            quote_spanned!(at=> #object.read_as::<#target, _>(__ports, #input, #hint))
        }
    }
}

/// An expression that borrows a state, which has been made.
fn state(parameter: &Parameter, field: usize) -> TokenStream {
    let field = syn::Index::from(field);
    match parameter.life {
        Some(_) => quote!(__state.#field.as_mut().unwrap()),
        None => quote!(&mut __state.#field),
    }
}

/// A statement that makes a state unless it has been made. Its constructor sees the inputs by name.
fn make(function: &Function, field: &syn::Index, state: &Parameter, life: &Life) -> TokenStream {
    let needed = function.needed_by(life).into_iter();
    let (arguments, names): (Vec<_>, Vec<_>) =
        needed.map(|(index, name)| (argument(index), name)).unzip();
    let (ty, new, result) = (&state.ty, &life.new, quote!(::core::result::Result));
    let make = quote! {
        match __ddq::call(|| -> #result<#ty, ::ddq_core::raw::Cause> { #result::Ok(#new) }) {
            #result::Ok(__made) => __state.#field = ::core::option::Option::Some(__made),
            #result::Err(__error) => return __context.fail(__error),
        }
    };
    if names.is_empty() {
        return quote!(if __state.#field.is_none() { #make });
    }
    quote! {
        let (#(#arguments,)*) = if __state.#field.is_none() {
            let (#(#names,)*) = (#(#arguments,)*);
            #make
            (#(#names,)*)
        } else {
            (#(#arguments,)*)
        };
    }
}

/// Statements that close the states, or leave.
fn close(function: &Function) -> TokenStream {
    let steps = function.lives().filter_map(|(field, _, life)| {
        let close = life.close.as_ref()?;
        Some(quote! {
            if let ::core::result::Result::Err(__error) = __ddq::close(&mut __state.#field, #close) {
                return __context.fail(__error);
            }
        })
    });
    steps.collect()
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
    let (skip, close) = (skip_all(function), close(function));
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
                #close
                __outcome = __ddq::Outcome::DONE;
                __value
            }
            ::ddq_core::Flow::Done => {
                #close
                break '__write __ddq::Outcome::DONE | #skip;
            }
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
        let field = syn::Index::from(index);
        let put = match function.is_closure {
            true => quote!(__types.1.#field.put),
            false => quote!(__ddq::put::<#ty>),
        };
        let put = quote!(unsafe { #put(__ports, #first_output + #index, #name) });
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

/// The code for the end of input, if there is any.
fn end(function: &Function, attribute: &Attribute) -> Option<TokenStream> {
    let emit = match (&attribute.at_end, &attribute.fold) {
        (None, None) if !function.closes() => return None,
        (None, None) => None,
        (None, Some(_)) if function.lives().next().is_some() => {
            Some(quote!(__state.0.take().unwrap()))
        }
        (None, Some(_)) => Some(quote!(::core::mem::take(&mut __state.0))),
        (Some((_, emit)), fold) => {
            let returned = match fold.is_some() || function.is_closure {
                true => quote!(-> _),
                false => function.item.sig.output.to_token_stream(),
            };
            let (types, states) = states(function);
            Some(quote!({
                let __emit: fn(#(&mut #types),*) #returned = #emit;
                __emit(#(#states),*)
            }))
        }
    };
    // There are no inputs now, so a state that needs them can no longer be made.
    let (late, early): (Vec<_>, Vec<_>) =
        (function.lives()).partition(|(.., life)| function.needed_by(life).is_empty());
    let early = early.iter().map(|(field, ..)| field);
    let makes = late
        .iter()
        .map(|(field, state, life)| make(function, field, state, life));
    let (close, write) = (close(function), write(function));
    let holds = match function.lives().next() {
        Some(_) => holds(function, attribute, &states(function).1),
        None => quote!(true),
    };
    let emit = emit.map(|emit| quote!(if #holds { let __value = #emit; #close return #write; }));
    Some(quote! {
        #(if __state.#early.is_none() { return __ddq::Outcome::SKIP_ALL; })*
        #(#makes)*
        #emit
        #close
        __ddq::Outcome::SKIP_ALL
    })
}

/// The type of each state, and an expression that borrows it.
fn states<'a>(function: &'a Function) -> (Vec<&'a syn::Type>, Vec<TokenStream>) {
    let states = function.with_role(Role::State).enumerate();
    states.map(|(field, p)| (&p.ty, state(p, field))).unzip()
}

/// Whether `at_end` has something to emit from `states`.
fn holds(function: &Function, attribute: &Attribute, states: &[TokenStream]) -> TokenStream {
    let types = function.with_role(Role::State).map(|state| &state.ty);
    attribute.holds.as_ref().map_or(quote!(true), |(_, holds)| {
        quote!(({
            let __holds: fn(#(&#types),*) -> bool = #holds;
            __holds(#(#states),*)
        }))
    })
}

/// The call that gives a kernel its `holds` and `combine`.
fn ending(function: &Function, attribute: &Attribute) -> TokenStream {
    let is_lazy = function.lives().next().is_some();
    let (types, _) = states(function);
    let fields = (0..types.len()).map(syn::Index::from);
    let holds = match is_lazy {
        true => quote!(true),
        false => holds(
            function,
            attribute,
            &Vec::from_iter(fields.map(|field| quote!(&__state.#field))),
        ),
    };
    let combine = attribute.combine.as_ref().map(|(_, combine)| {
        let merge = match is_lazy {
            true => quote!(__ddq::merge(&mut __into.0, __from.0, __combine)),
            false => quote!(__combine(&mut __into.0, __from.0)),
        };
        quote!(let __combine: fn(#(&mut #types, #types)*) = #combine; #merge;)
    });
    quote!(.ending(|__state| #holds, |__into, __from| { #combine }))
}
