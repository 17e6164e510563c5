//! The items that stand beside an operator's function: its hidden struct and its registration.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, ItemFn, Type, parse_quote};

use super::attribute::Attribute;
use super::function::{Function, kept_lifetime};
use super::kernel;
use super::parameter::{Lease, Role};
use super::returns::Layer;
use super::types::{all_names, implied_bounds, is_named, mentions};

/// What differs between a function and a named graph.
pub struct Parts {
    pub composite: bool,
    /// Its ports' types have lifetimes.
    pub borrows: bool,
    pub generics: Generics,
    /// The fields of the `Signature`, but for its name.
    pub signature: TokenStream,
    /// The entries of the lists `I` and `O`.
    pub inputs: Vec<TokenStream>,
    pub outputs: Vec<TokenStream>,
    /// The inputs whose types are type parameters of the body.
    pub open: Vec<Open>,
    /// The arguments of `Op::new` after the signature: the body, and which ports are `Copy`.
    pub body: TokenStream,
    pub copy: [Vec<TokenStream>; 2],
    /// For inputs and outputs, each port's type, and whether it is borrowed.
    pub described: [Vec<(Type, bool)>; 2],
    /// Statements that compile only if the operator is well formed.
    pub assertions: TokenStream,
}

/// An input that `ddq!` may connect to objects of several types.
pub struct Open {
    /// Its place in the list `I`.
    index: usize,
    /// What its object's type implements.
    bounds: TokenStream,
    /// What it is read as, for a literal to take its type from.
    target: Type,
}

fn open_inputs(function: &Function) -> Vec<Open> {
    let support = quote!(::ddq_core::typed::support);
    let inputs = function.inputs().enumerate();
    let open = inputs.filter_map(|(index, input)| {
        let lent = input.open()?;
        let target = &lent.target;
        let (bounds, target) = match &lent.span {
            Lease::Firing => (quote!(#support::ReadAs<#target>), target),
            Lease::Generator => (
                quote!(#support::ReadAs<#target> + ::core::marker::Send),
                target,
            ),
            Lease::Lifetime(lifetime) => (quote!(#support::Refers<#lifetime, #target>), &input.ty),
        };
        let target = target.clone();
        Some(Open {
            index,
            bounds,
            target,
        })
    });
    open.collect()
}

pub fn function(function: &Function, attribute: &Attribute, effects: &TokenStream) -> TokenStream {
    let many = function.with_role(Role::Many).next();
    let inputs = || (function.inputs().filter(|p| !p.optional)).map(|input| &input.ty);
    let outputs = || function.outputs.iter().map(|output| &output.ty);
    let copy = |ty| quote!(__ddq::Probe::<#ty>::COPY);
    let rest = many
        .map(|many| &many.ty)
        .map(|ty| quote!(::ddq_core::typed::Rest<#ty>));
    let plain = function
        .returns
        .outputs
        .iter()
        .filter(|_| attribute.value.is_none() && attribute.fold.is_none());
    let assertions = plain
        .map(|output| &output.ty)
        .map(|ty| quote_spanned!(ty.span()=> __ddq::Probe::<#ty>::refuse_result();));
    // The scheduler may read a condition itself, and `bool` could name another type here.
    let condition = attribute.selects.as_ref().and(inputs().next()).map(|ty| {
        quote!(let _: ::core::marker::PhantomData<::core::primitive::bool> = ::core::marker::PhantomData::<#ty>;)
    });
    let parts = Parts {
        composite: false,
        borrows: function.generics.lifetimes().next().is_some(),
        generics: bounded(function),
        signature: signature(function, attribute, effects),
        inputs: inputs().map(|ty| quote!(#ty)).chain(rest).collect(),
        outputs: outputs().map(|ty| quote!(#ty)).collect(),
        open: open_inputs(function),
        body: kernel::of_function(function, attribute),
        copy: [inputs().map(copy).collect(), outputs().map(copy).collect()],
        described: [
            function
                .inputs()
                .chain(many)
                .map(|p| (p.ty.clone(), p.role.is_shared()))
                .collect(),
            outputs().map(|ty| (ty.clone(), false)).collect(),
        ],
        assertions: assertions.chain(condition).collect(),
    };
    items(function.item, attribute, &parts)
}

pub fn signature(function: &Function, attribute: &Attribute, effects: &TokenStream) -> TokenStream {
    let mut in_place =
        (0..function.outputs.len()).filter(|&i| function.outputs[i].role == Some(Role::InPlace));
    let inputs = function.inputs().map(|input| {
        let access = match input.role {
            Role::Take => quote!(Take),
            Role::Borrow => quote!(Borrow),
            Role::InPlace => in_place
                .next()
                .map(|output| quote!(InPlace(#output)))
                .unwrap_or_default(),
            _ => quote!(View),
        };
        input_port(&input.name, &access)
    });
    let inputs: Vec<_> = inputs.collect();
    let outputs = function.outputs.iter().map(|output| {
        let fill = match output.role {
            None => quote!(Fresh),
            Some(Role::Reuse) => quote!(Reuse),
            Some(_) => quote!(InPlace),
        };
        output_port(&output.name, &fill)
    });
    let returns = &function.returns;
    let step_can_fail = (function.step.as_ref()).is_some_and(|step| step.has(Layer::Result));
    let folds = attribute.fold.is_some();
    let flags = [
        (quote!(stateful), function.has(Role::State)),
        (quote!(generator), returns.generator.is_some()),
        (quote!(can_finish), returns.has(Layer::Flow)),
        (quote!(can_skip), returns.can_skip() || folds),
        (
            quote!(can_fail),
            returns.has(Layer::Result)
                || returns.start_can_fail
                || step_can_fail
                || function.lives().next().is_some(),
        ),
        (
            quote!(emits_at_end),
            attribute.at_end.is_some() || folds || function.closes(),
        ),
        (
            quote!(writes_once),
            attribute.writes_once.is_some() || folds,
        ),
        (quote!(stoppable), function.has(Role::Context)),
        (quote!(closes), function.closes()),
        (quote!(combines), attribute.combine.is_some()),
        (quote!(selects), attribute.selects.is_some()),
        (quote!(foldable), attribute.foldable.is_some()),
    ];
    let flags = flags
        .into_iter()
        .filter_map(|(name, set)| set.then_some(name));
    let many = function.has(Role::Many).then(
        || quote!(more_inputs: ::core::option::Option::Some(::ddq_core::raw::Access::Borrow),),
    );
    let placement = match &attribute.blocking {
        _ if function.is_async() => Some(quote!(placement: ::ddq_core::raw::Placement::Async,)),
        Some(_) => Some(quote!(placement: ::ddq_core::raw::Placement::Blocking,)),
        None => None,
    };
    let divisible = (function.divisible()).map(|output| quote!(divisible: 1 << #output,));
    let optional_inputs = function.inputs().filter(|input| input.optional).count();
    let requirements =
        (attribute.requirements.iter()).map(|it| it.resolve(|port| function.input_index(port)));
    // An `Option` around all outputs skips them together, unless some are optional too.
    let (passed, whole) = (
        function.outputs.len() - returns.outputs.len(),
        returns.has(Layer::Option),
    );
    let together = whole && !returns.outputs.iter().any(|it| it.optional);
    let optional = (!together).then(|| {
        let skips = |index: usize| {
            (whole && function.outputs[index].role != Some(Role::InPlace))
                || (index >= passed && returns.outputs[index - passed].optional)
        };
        let bits = (0..function.outputs.len()).zip(0..u64::BITS);
        let mask: u64 = bits
            .map(|(index, bit)| u64::from(skips(index)) << bit)
            .sum();
        quote!(optional: ::core::option::Option::Some(#mask),)
    });
    let splitter = attribute.split.as_ref().map(|(_, splitter)| {
        let types = function.outputs.iter().map(|output| &output.ty);
        let make =
            quote!(|| #splitter::op().splitting(::core::marker::PhantomData::<(#(#types,)*)>));
        quote!(splitter: ::core::option::Option::Some({
            let __make = #make;
            unsafe { ::ddq_core::typed::support::Splitter::new(__make) }
        }),)
    });
    let graph = quote!(requirements: &[#(::ddq_core::raw::Requirement::#requirements),*], #optional #splitter);
    quote!(inputs: &[#(#inputs),*], optional_inputs: #optional_inputs, outputs: &[#(#outputs),*], effects: #effects, #graph #many #placement #divisible #(#flags: true,)*)
}

pub fn input_port(name: &str, access: &TokenStream) -> TokenStream {
    quote!(::ddq_core::raw::Input { name: #name, access: ::ddq_core::raw::Access::#access })
}

pub fn output_port(name: &str, fill: &TokenStream) -> TokenStream {
    quote!(::ddq_core::raw::Output { name: #name, fill: ::ddq_core::raw::Fill::#fill })
}

/// The function's generics, with the bounds that its ports and state imply.
fn bounded(function: &Function) -> Generics {
    let passed = function.parameters.iter().map(|p| {
        let extra = match p.role {
            Role::State if p.life.is_none() => quote!(+ ::core::default::Default),
            Role::Scratch => quote!(+ ::core::default::Default + 'static),
            role if role.is_shared() || p.is_kept() => quote!(+ ::core::marker::Sync),
            _ => quote!(),
        };
        (&p.ty, extra)
    });
    let returned = function
        .returns
        .outputs
        .iter()
        .map(|output| (&output.ty, quote!()));
    let mut generics = with_bounds(&function.generics, passed.chain(returned));
    let kept = kept_lifetime();
    if function.parameters.iter().any(|p| p.is_kept()) {
        generics.params.insert(0, parse_quote!(#kept));
    }
    // A function's own signature implies what outlives what, but the body's has no such types.
    let lent = function.parameters.iter().filter(|p| p.is_kept());
    let lent = lent.filter_map(|p| Some(&p.lent.as_ref()?.target));
    let lent: Vec<Type> = lent.map(|target| parse_quote!(&#kept #target)).collect();
    let passed = function.parameters.iter().map(|p| &p.ty);
    let returned = function.outputs.iter().map(|output| &output.ty);
    for ty in passed.chain(returned).chain(&lent) {
        let implied = implied_bounds(ty, &function.generics);
        generics.make_where_clause().predicates.extend(implied);
    }
    generics
}

/// Makes each of `types` that mentions a type parameter `Send` and more.
pub fn with_bounds<'a>(
    written: &Generics,
    types: impl Iterator<Item = (&'a Type, TokenStream)>,
) -> Generics {
    let mut generics = written.clone();
    let names: Vec<_> = written
        .type_params()
        .map(|parameter| &parameter.ident)
        .collect();
    let predicates = &mut generics.make_where_clause().predicates;
    for (ty, extra) in types.filter(|(ty, _)| names.iter().any(|name| mentions(ty, name))) {
        predicates.push(parse_quote!(#ty: ::core::marker::Send #extra));
    }
    generics
}

/// The functions `op` and, if it has open inputs, `wired`, which `ddq!` prefers.
fn constructors(item: &ItemFn, parts: &Parts) -> TokenStream {
    let Parts {
        inputs,
        outputs,
        body,
        open,
        ..
    } = parts;
    let (visibility, core) = (&item.vis, quote!(::ddq_core));
    let [copy_inputs, copy_outputs] = &parts.copy;
    let (generics, _, bounds) = parts.generics.split_for_impl();
    let names = all_names(&parts.generics);
    let body_type =
        |more: TokenStream| quote!(impl #core::typed::Body<Keeps = ()> + use<#names #more>);
    let op_type = |inputs: &[_], body| quote!(#core::Op<(#(#inputs,)*), (#(#outputs,)*), #body>);

    let usual = open.iter().map(|open| &inputs[open.index]);
    let objects: Vec<_> = open
        .iter()
        .map(|open| kernel::object_type(open.index))
        .collect();
    let (mut body_generics, mut open_inputs) = (parts.generics.clone(), inputs.clone());
    for (
        Open {
            index,
            bounds,
            target,
        },
        object,
    ) in open.iter().zip(&objects)
    {
        body_generics.params.push(parse_quote!(#object: #bounds));
        open_inputs[*index] = quote!(#core::typed::support::Via<#object, #target>);
    }
    let wired = (!open.is_empty()).then(|| {
        let mut generics = body_generics.clone();
        generics.params.push(parse_quote!(__Usual));
        for object in &objects {
            let shared = parse_quote!(#object: ::core::marker::Send + ::core::marker::Sync);
            generics.make_where_clause().predicates.push(shared);
        }
        let (generics, _, bounds) = generics.split_for_impl();
        let usual = op_type(inputs, quote!(__Usual));
        let wired = op_type(&open_inputs, body_type(quote!(#(#objects,)* __Usual)));
        quote! {
            /// The same for any objects that can be read as its references.
            #[inline]
            #visibility fn wired #generics(_: fn() -> #usual) -> #wired #bounds {
                unsafe { #core::Op::new(Self::SIGNATURE, Self::__body::<#names #(#objects),*>(), &[], &[]) }
            }
        }
    });
    let (op, open_body) = (
        op_type(inputs, body_type(quote!())),
        body_type(quote!(#(#objects),*)),
    );
    let (body_generics, ..) = body_generics.split_for_impl();
    quote! {
        #[inline]
        fn __body #body_generics() -> #open_body #bounds {
            use #core::typed::support::{self as __ddq, Unknown as _};
            #body
        }

        /// The operator.
        #[inline]
        #visibility fn op #generics() -> #op #bounds {
            use #core::typed::support::{self as __ddq, Unknown as _};
            let __body = Self::__body::<#names #(#usual),*>();
            let __copy: [&[bool]; 2] = [&[#(#copy_inputs),*], &[#(#copy_outputs),*]];
            unsafe { #core::Op::new(Self::SIGNATURE, __body, __copy[0], __copy[1]) }
        }

        #wired
    }
}

pub fn items(item: &ItemFn, attribute: &Attribute, parts: &Parts) -> TokenStream {
    let (visibility, ident) = (&item.vis, &item.sig.ident);
    let Parts {
        composite,
        signature,
        assertions,
        ..
    } = parts;
    let constructors = constructors(item, parts);
    let (generics, _, bounds) = parts.generics.split_for_impl();
    let name = (attribute.path.as_ref())
        .map_or_else(|| ident.unraw().to_string(), |(_, path)| path.value());
    let [described_inputs, described_outputs] = parts.described.each_ref().map(|list| {
        list.iter()
            .map(|(ty, shared)| describe(ty, *shared, item))
            .collect::<Vec<_>>()
    });
    let registration = registration(item, attribute).filter(|_| !parts.borrows);
    let others = quote! {
        #[allow(dead_code, deprecated, unused, clippy::all, clippy::pedantic, clippy::undocumented_unsafe_blocks)]
        impl #ident {
            /// The operator's ports and habits.
            #visibility const SIGNATURE: &'static ::ddq_core::raw::Signature = &::ddq_core::raw::Signature {
                name: #name,
                #signature
                ..::ddq_core::raw::Signature::PLAIN
            };

            /// Whether it is a graph.
            #visibility const COMPOSITE: bool = #composite;

            #constructors

            // This is also where each port is found to be `Send`, and `Sync` if it is borrowed.
            fn __ports #generics() -> [::std::vec::Vec<::ddq_core::registry::Described>; 2] #bounds {
                use ::ddq_core::typed::support::{self as __ddq, Unknown as _};
                #assertions
                [::std::vec![#(#described_inputs),*], ::std::vec![#(#described_outputs),*]]
            }
        }

        #registration
    };
    quote! {
        #[::ddq_core::typed::support::beside(#others)]
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #[derive(::core::fmt::Debug)]
        #visibility struct #ident {}
    }
}

fn describe(ty: &Type, shared: bool, item: &ItemFn) -> TokenStream {
    let variable =
        (item.sig.generics.type_params()).any(|parameter| is_named(ty, &parameter.ident));
    let function = if shared {
        quote!(describe_borrowed)
    } else {
        quote!(describe)
    };
    quote!(unsafe { __ddq::#function::<#ty>(#variable, __ddq::Probe::<#ty>::COPY, __ddq::Probe::<#ty>::CLONE) })
}

fn registration(item: &ItemFn, attribute: &Attribute) -> Option<TokenStream> {
    let ident = &item.sig.ident;
    let support = quote!(::ddq_core::typed::support);
    let erase = |generics| quote!(::ddq_core::typed::Body::erase(#ident::op #generics().body()));
    let choose = |types: &[Type], otherwise| {
        let code = types.iter().map(|ty| erase(quote!(::<#ty>)));
        quote!(Generic(|__type| {
            #(if __type.id() == ::core::any::TypeId::of::<#types>() {
                return ::core::option::Option::Some(#code);
            })*
            #otherwise
        }))
    };
    let (example, make) = if attribute.any_type.is_some() {
        let common = [
            parse_quote!(i32),
            parse_quote!(i64),
            parse_quote!(f64),
            parse_quote!(bool),
        ];
        let opaque = quote!(::<#support::Opaque>);
        let code = erase(opaque.clone());
        let make = choose(
            &common,
            quote!({
                let (__code, __ports) = (#code, #ident::__ports #opaque());
                unsafe { #support::adapt(__code, __ports, __type) }
            }),
        );
        (opaque, make)
    } else if let Some((_, types)) = &attribute.types {
        let first = types.first()?;
        (
            quote!(::<#first>),
            choose(types, quote!(::core::option::Option::None)),
        )
    } else if item.sig.generics.params.is_empty() {
        let code = erase(quote!());
        (quote!(), quote!(Concrete(|| #code)))
    } else {
        return None;
    };
    let path = (attribute.path.as_ref()).map_or(quote!(None), |(_, path)| quote!(Some(#path)));
    let doc = item
        .attrs
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            syn::Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
            _ => None,
        });
    let doc = doc.map(|line| match line {
        syn::Expr::Lit(syn::ExprLit {
            lit: syn::Lit::Str(text),
            ..
        }) => {
            let text = text.value();
            let text = text.strip_prefix(' ').unwrap_or(&text);
            quote!(#text)
        }
        other => quote!(#other),
    });
    let doc: Vec<_> = doc.collect();
    let (first, rest) = (doc.first(), doc.get(1..).unwrap_or_default());
    Some(quote! {
        #[allow(deprecated, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            const __DESCRIPTION: ::ddq_core::registry::Description = ::ddq_core::registry::Description {
                declared_path: ::core::option::Option::#path,
                module: ::core::module_path!(),
                doc: ::core::concat!(#first #(, "\n", #rest)*),
                signature: #ident::SIGNATURE,
                inputs: || #support::port_types(&#ident::__ports #example()[0]),
                outputs: || #support::port_types(&#ident::__ports #example()[1]),
                described: #ident::__ports #example,
                make: ::ddq_core::registry::Make::#make,
            };
            #support::inventory::submit!(unsafe { ::ddq_core::registry::Entry::new(__DESCRIPTION) });
        };
    })
}
