//! Declared effects: their syntax, their contradictions and their `const` form.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Ident, LitInt, LitStr, Token};

use super::Errors;
use super::attribute::{Given, assigned};
use super::function::Function;

const SPECULATION_FORMS: &str = "expected `always`, `never` or `unless PORT in [0, -1]`";

#[derive(Default)]
pub struct Declarations {
    pure: Option<Ident>,
    no_effects: Option<Ident>,
    may_not_terminate: Option<Ident>,
    speculatable: Given<Speculation>,
    list: Vec<Effect>,
}

enum Speculation {
    Always,
    Never,
    Unless(Ident, Vec<i64>),
}

struct Effect {
    kind: Ident,
    target: Target,
    stage: u32,
    full: bool,
    users: Given<u32>,
}

enum Target {
    Port(Ident),
    Resource(LitStr),
}

impl Declarations {
    /// Reads the rest of the option `word`, and says whether it was one of these.
    pub fn parse(&mut self, word: &Ident, input: ParseStream) -> syn::Result<bool> {
        let word = word.clone();
        match &*word.to_string() {
            "pure" => self.pure = Some(word),
            "no_effects" => self.no_effects = Some(word),
            "may_not_terminate" => self.may_not_terminate = Some(word),
            "speculatable" => self.speculatable = Some((word, Speculation::parse(input)?)),
            "read" | "write" | "allocate" | "free" => self.list.push(Effect::parse(word, input)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The `Effects` of `function`.
    pub fn resolve(&self, function: &Function, errors: &mut Errors) -> TokenStream {
        self.check(errors);
        let list: Vec<_> = (self.list.iter())
            .map(|effect| effect.resolve(function, errors))
            .collect();
        let speculation = match &self.speculatable {
            Some((_, Speculation::Unless(port, excluded))) => {
                let input = function.input_index(port).unwrap_or_else(|| {
                    errors.at(port, format!("this operator has no input `{port}`"));
                    0
                });
                quote!(UnlessConstantIn { input: #input, excluded: &[#(#excluded),*] })
            }
            _ if self.guess().is_some() => quote!(Always),
            _ => quote!(Never),
        };
        let declared = self.guess().is_some() || self.no_effects.is_some() || !list.is_empty();
        let may_not_terminate = self.may_not_terminate.is_some();
        quote! {
            ::ddq_core::raw::Effects {
                declared: #declared,
                list: &[#(#list),*],
                speculation: ::ddq_core::raw::Speculation::#speculation,
                may_not_terminate: #may_not_terminate,
            }
        }
    }

    /// The word that lets it be fired on a guess.
    fn guess(&self) -> Option<&Ident> {
        self.pure.as_ref().or(match &self.speculatable {
            None | Some((_, Speculation::Never)) => None,
            Some((word, _)) => Some(word),
        })
    }

    fn check(&self, errors: &mut Errors) {
        if let (Some(_), Some((word, Speculation::Never | Speculation::Unless(..)))) =
            (&self.pure, &self.speculatable)
        {
            errors.at(
                word,
                "a `pure` operator is always speculatable; write `no_effects` in place of `pure`",
            );
        }
        if let (Some(guess), Some(word)) = (self.guess(), &self.may_not_terminate) {
            errors.at(word, format!("an operator that may not terminate cannot be fired on a guess, so it is not `{guess}`"));
        }
        for (index, effect) in self.list.iter().enumerate() {
            let (kind, target) = (&effect.kind, effect.target.to_token_stream());
            let is_resource = matches!(effect.target, Target::Resource(_));
            if let Some(none) = self.pure.as_ref().or(self.no_effects.as_ref()) {
                errors.at(
                    kind,
                    format!(
                        "`{kind}` contradicts `{none}`, which declares that there are no effects"
                    ),
                );
            } else if self.guess().is_some() && is_resource && (kind == "write" || kind == "free") {
                errors.at(
                    kind,
                    format!(
                        "`{kind}({target})` cannot be undone, so the operator is not `speculatable`"
                    ),
                );
            }
            let same =
                |other: &&Effect| other.target.to_token_stream().to_string() == target.to_string();
            if (self.list.iter().filter(same))
                .any(|other| other.kind == "free" && other.stage < effect.stage)
                && kind != "allocate"
                && !(self.list.iter().filter(same))
                    .any(|other| other.kind == "allocate" && other.stage <= effect.stage)
            {
                errors.at(
                    kind,
                    format!("`{kind}({target})` has a later stage than `free({target})`"),
                );
            }
            let Some((word, users)) = &effect.users else {
                continue;
            };
            let mut earlier = self.list[..index]
                .iter()
                .filter(same)
                .filter_map(|other| other.users.as_ref());
            if !is_resource {
                errors.at(
                    word,
                    "only a named resource, such as \"database\", has `users`",
                );
            } else if *users == 0 {
                errors.at(word, "a resource must admit at least one user");
            } else if let Some((_, other)) = earlier.find(|(_, other)| other != users) {
                errors.at(
                    word,
                    format!("{target} was declared with `users = {other}`"),
                );
            }
        }
    }
}

impl Speculation {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if !input.peek(syn::token::Paren) {
            return Ok(Self::Always);
        }
        let inner;
        syn::parenthesized!(inner in input);
        let word: Ident = inner
            .parse()
            .map_err(|error| syn::Error::new(error.span(), SPECULATION_FORMS))?;
        match &*word.to_string() {
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            "unless" => {
                let port = inner.parse()?;
                inner.parse::<Token![in]>()?;
                let values;
                syn::bracketed!(values in inner);
                let values = values
                    .parse_terminated(|v| v.parse::<LitInt>()?.base10_parse::<i64>(), Token![,])?;
                Ok(Self::Unless(port, values.into_iter().collect()))
            }
            _ => Err(syn::Error::new(word.span(), SPECULATION_FORMS)),
        }
    }
}

impl Effect {
    fn parse(kind: Ident, input: ParseStream) -> syn::Result<Self> {
        let inner;
        syn::parenthesized!(inner in input);
        let target = if inner.peek(LitStr) {
            Target::Resource(inner.parse()?)
        } else if inner.peek(Ident::peek_any) {
            Target::Port(inner.call(Ident::parse_any)?)
        } else {
            return Err(inner.error("expected a port's name, or a resource in quotes"));
        };
        let mut effect = Self {
            kind,
            target,
            stage: 0,
            full: false,
            users: None,
        };
        let mut seen = Vec::new();
        while inner.parse::<Option<Token![,]>>()?.is_some() && !inner.is_empty() {
            let word: Ident = inner.parse()?;
            let number = || assigned::<LitInt>(&inner)?.base10_parse();
            let what = match &*word.to_string() {
                "stage" => {
                    effect.stage = number()?;
                    "its stage"
                }
                "users" => {
                    effect.users = Some((word.clone(), number()?));
                    "its users"
                }
                "full" | "partial" => {
                    effect.full = word == "full";
                    "whether it is full or partial"
                }
                _ => {
                    return Err(syn::Error::new(
                        word.span(),
                        "expected `stage = N`, `full`, `partial` or `users = N`",
                    ));
                }
            };
            if seen.contains(&what) {
                return Err(syn::Error::new(
                    word.span(),
                    format!("this effect has already said {what}"),
                ));
            }
            seen.push(what);
        }
        Ok(effect)
    }

    fn resolve(&self, function: &Function, errors: &mut Errors) -> TokenStream {
        let target = match &self.target {
            Target::Resource(name) => {
                let users = self.users.iter().map(|(_, users)| users).next();
                let users = users.map_or(quote!(None), |users| quote!(Some(#users)));
                quote!(Resource { name: #name, users: ::core::option::Option::#users })
            }
            Target::Port(port) => match (function.input_index(port), function.output_index(port)) {
                (Some(index), _) => quote!(Input(#index)),
                (_, Some(index)) => quote!(Output(#index)),
                _ => {
                    errors.at(port, format!("this operator has no port `{port}`; a named resource is written in quotes, \"{port}\""));
                    TokenStream::new()
                }
            },
        };
        let kind = self.kind.to_string();
        let kind = format_ident!("{}{}", kind[..1].to_uppercase(), kind[1..]);
        let Self { stage, full, .. } = self;
        quote! {
            ::ddq_core::raw::Effect {
                kind: ::ddq_core::raw::EffectKind::#kind,
                target: ::ddq_core::raw::Target::#target,
                stage: #stage,
                full: #full,
            }
        }
    }
}

impl ToTokens for Target {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Port(name) => name.to_tokens(tokens),
            Self::Resource(name) => name.to_tokens(tokens),
        }
    }
}
