//! Declared effects: their syntax and their `const` form.

use ddq_syntax::effects::{self, Kind, SPECULATION_FORMS, Target};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Ident, LitInt, LitStr, Token};

use super::Errors;
use super::attribute::assigned;
use super::function::Function;

type Effect = effects::Effect<Span>;
type Speculation = effects::Speculation<Span>;

#[derive(Default)]
pub struct Declarations(effects::Declarations<Span>);

impl Declarations {
    /// Reads the rest of the option `word`, and says whether it was one of these.
    pub fn parse(&mut self, word: &Ident, input: ParseStream) -> syn::Result<bool> {
        let (all, place, word) = (&mut self.0, word.span(), word.to_string());
        match (&*word, Kind::named(&word)) {
            (_, Some(kind)) => all.list.push(effect((place, kind), input)?),
            ("pure", _) => all.pure = Some(place),
            ("no_effects", _) => all.no_effects = Some(place),
            ("may_not_terminate", _) => all.may_not_terminate = Some(place),
            ("speculatable", _) => all.speculatable = Some((place, speculation(input)?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Declares that there are no effects, unless some are declared.
    pub fn default_to_none(&mut self, word: &Ident) {
        if !self.0.is_complete() {
            self.0.no_effects = Some(word.span());
        }
    }

    /// The `Effects` of `function`.
    pub fn resolve(&self, function: &Function, errors: &mut Errors) -> TokenStream {
        let all = &self.0;
        for (place, message) in all.contradictions() {
            errors.push(syn::Error::new(place, message));
        }
        let list: Vec<_> = (all.list.iter())
            .map(|effect| resolve(effect, function, errors))
            .collect();
        let speculation = match &all.speculatable {
            Some((_, Speculation::Unless(place, port, excluded))) => {
                let input = function.input_index(port).unwrap_or_else(|| {
                    let message = format!("this operator has no input `{port}`");
                    errors.push(syn::Error::new(*place, message));
                    0
                });
                quote!(UnlessConstantIn { input: #input, excluded: &[#(#excluded),*] })
            }
            _ if all.guess().is_some() => quote!(Always),
            _ => quote!(Never),
        };
        let (declared, may_not_terminate) = (all.is_complete(), all.may_not_terminate.is_some());
        quote! {
            ::ddq_core::raw::Effects {
                declared: #declared,
                list: &[#(#list),*],
                speculation: ::ddq_core::raw::Speculation::#speculation,
                may_not_terminate: #may_not_terminate,
            }
        }
    }
}

fn speculation(input: ParseStream) -> syn::Result<Speculation> {
    if !input.peek(syn::token::Paren) {
        return Ok(Speculation::Always);
    }
    let inner;
    syn::parenthesized!(inner in input);
    let word: Ident = inner
        .parse()
        .map_err(|error| syn::Error::new(error.span(), SPECULATION_FORMS))?;
    match &*word.to_string() {
        "always" => Ok(Speculation::Always),
        "never" => Ok(Speculation::Never),
        "unless" => {
            let port: Ident = inner.parse()?;
            inner.parse::<Token![in]>()?;
            let values;
            syn::bracketed!(values in inner);
            let values =
                values.parse_terminated(|v| v.parse::<LitInt>()?.base10_parse(), Token![,])?;
            let (name, excluded) = (port.unraw().to_string(), values.into_iter().collect());
            Ok(Speculation::Unless(port.span(), name, excluded))
        }
        _ => Err(syn::Error::new(word.span(), SPECULATION_FORMS)),
    }
}

fn effect(kind: (Span, Kind), input: ParseStream) -> syn::Result<Effect> {
    let inner;
    syn::parenthesized!(inner in input);
    let place = inner.span();
    let target = if inner.peek(LitStr) {
        Target::Resource(inner.parse::<LitStr>()?.value())
    } else if inner.peek(Ident::peek_any) {
        Target::Port(inner.call(Ident::parse_any)?.unraw().to_string())
    } else {
        return Err(inner.error("expected a port's name, or a resource in quotes"));
    };
    let mut effect = Effect::new(kind, (place, target));
    while inner.parse::<Option<Token![,]>>()?.is_some() && !inner.is_empty() {
        let word: Ident = inner.parse()?;
        effect.set(
            (word.span(), &word.to_string()),
            || assigned::<LitInt>(&inner)?.base10_parse(),
            |(place, message)| syn::Error::new(place, message),
        )?;
    }
    Ok(effect)
}

fn resolve(effect: &Effect, function: &Function, errors: &mut Errors) -> TokenStream {
    let target = match &effect.target.1 {
        Target::Resource(name) => {
            let users = (effect.users).map_or(quote!(None), |(_, users)| quote!(Some(#users)));
            quote!(Resource { name: #name, users: ::core::option::Option::#users })
        }
        Target::Port(port) => match (function.input_index(port), function.output_index(port)) {
            (Some(index), _) => quote!(Input(#index)),
            (_, Some(index)) => quote!(Output(#index)),
            _ => {
                let message = format!(
                    "this operator has no port `{port}`; a named resource is written in quotes, \"{port}\""
                );
                errors.push(syn::Error::new(effect.target.0, message));
                TokenStream::new()
            }
        },
    };
    let kind = format_ident!("{}", format!("{:?}", effect.kind.1));
    let (stage, full) = (effect.stage(), effect.full == Some(true));
    quote! {
        ::ddq_core::raw::Effect {
            kind: ::ddq_core::raw::EffectKind::#kind,
            target: ::ddq_core::raw::Target::#target,
            stage: #stage,
            full: #full,
        }
    }
}
