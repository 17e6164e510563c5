//! A function's parameters and return type, read as ports.

use syn::ext::IdentExt;
use syn::{FnArg, Generics, ItemFn, Lifetime, Type, parse_quote};

use super::Errors;
use super::attribute::Attribute;
use super::parameter::{Life, Parameter, Role, Setting, marker};
use super::returns::Returns;
use super::types::{bare, name_lifetimes, spells};

pub struct Function<'a> {
    pub item: &'a ItemFn,
    /// It stands for a closure in `ddq!`, whose ports' types are inferred.
    pub is_closure: bool,
    /// Its own, and the lifetimes that its ports have by elision.
    pub generics: Generics,
    pub parameters: Vec<Parameter<'a>>,
    /// What gives the outputs. For a fold, that is its end.
    pub returns: Returns,
    /// For a fold, what it returns for each item.
    pub step: Option<Returns>,
    /// The `&mut` ports in their order, then what is returned.
    pub outputs: Vec<Output>,
}

pub struct Output {
    pub name: String,
    pub ty: Type,
    /// The role of its parameter, unless it is returned.
    pub role: Option<Role>,
}

impl<'a> Function<'a> {
    pub fn read(item: &'a ItemFn, attribute: &Attribute, errors: &mut Errors) -> Self {
        let mut returns = Returns::read(&item.sig.output, attribute, errors);
        let mut generics = item.sig.generics.clone();
        let elided = match &Vec::from_iter(generics.lifetimes())[..] {
            [only] => only.lifetime.clone(),
            _ => parse_quote!('__value),
        };
        let mut passes_on = false;
        for output in &mut returns.outputs {
            passes_on |= name_lifetimes(&mut output.ty, &elided);
        }
        let setting = Setting {
            is_closure: false,
            type_parameters: item
                .sig
                .generics
                .type_params()
                .map(|it| &it.ident)
                .collect(),
            passed_on: passes_on.then(|| elided.clone()),
            keeps_borrows: returns.keeps_borrows(),
        };
        let mut parameters = parameters(item, &setting, errors);
        let mut elides = passes_on;
        for parameter in parameters.iter_mut().filter(|p| p.role != Role::Context) {
            elides |= name_lifetimes(&mut parameter.ty, &elided);
            if let Some(lent) = &mut parameter.lent {
                name_lifetimes(&mut lent.target, &elided);
            }
        }
        if elides && !generics.lifetimes().any(|own| own.lifetime == elided) {
            generics.params.insert(0, parse_quote!(#elided));
        }
        Self {
            generics,
            ..Self::new(item, parameters, returns, attribute, errors)
        }
    }

    /// A closure, written as a function.
    pub fn of_closure(
        item: &'a ItemFn,
        returns: Returns,
        attribute: &Attribute,
        errors: &mut Errors,
    ) -> Self {
        let setting = Setting {
            is_closure: true,
            type_parameters: Vec::new(),
            passed_on: None,
            keeps_borrows: false,
        };
        let parameters = parameters(item, &setting, errors);
        Self {
            is_closure: true,
            ..Self::new(item, parameters, returns, attribute, errors)
        }
    }

    fn new(
        item: &'a ItemFn,
        parameters: Vec<Parameter<'a>>,
        mut returns: Returns,
        attribute: &Attribute,
        errors: &mut Errors,
    ) -> Self {
        let step = attribute.fold.as_ref().map(|_| {
            let state = parameters.iter().find(|p| p.role == Role::State);
            let end = Returns::of_fold(state.map(|state| &state.ty), attribute, errors);
            std::mem::replace(&mut returns, end)
        });
        let names = attribute
            .outputs
            .as_ref()
            .map_or(&[][..], |(_, names)| names);
        let passed = parameters
            .iter()
            .filter(|p| p.role.is_output())
            .map(|p| Output {
                name: p.name.clone(),
                ty: p.ty.clone(),
                role: Some(p.role),
            });
        let returned = returns
            .outputs
            .iter()
            .enumerate()
            .map(|(index, output)| Output {
                name: names
                    .get(index)
                    .map(|name| name.unraw().to_string())
                    .unwrap_or_default(),
                ty: output.ty.clone(),
                role: None,
            });
        let outputs = passed.chain(returned).collect();
        Self {
            item,
            is_closure: false,
            generics: Generics::default(),
            parameters,
            returns,
            step,
            outputs,
        }
    }

    /// The declared inputs.
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(|p| p.role.is_input())
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(move |p| p.role == role)
    }

    pub fn has(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }

    /// The states that say how they are made and closed, each with its place among the states.
    pub fn lives(&self) -> impl Iterator<Item = (syn::Index, &Parameter<'a>, &Life)> {
        let states = self.with_role(Role::State).enumerate();
        states.filter_map(|(index, state)| Some((index.into(), state, state.life.as_ref()?)))
    }

    /// Whether its firings are futures.
    pub fn is_async(&self) -> bool {
        self.item.sig.asyncness.is_some() || self.returns.is_stream()
    }

    pub fn closes(&self) -> bool {
        self.lives().any(|(.., life)| life.close.is_some())
    }

    /// The inputs that a state's constructor names, each with its place among the parameters.
    pub fn needed_by(&self, life: &Life) -> Vec<(usize, &syn::Ident)> {
        let inputs = self.parameters.iter().enumerate();
        (inputs.filter(|(_, p)| p.role.is_input() || p.role == Role::Many))
            .filter_map(|(index, p)| match &*p.written.pat {
                syn::Pat::Ident(it) if spells(&life.new, &it.ident) => Some((index, &it.ident)),
                _ => None,
            })
            .collect()
    }

    /// The output of its only `&mut [T]` port, which a `part` divides.
    pub fn divisible(&self) -> Option<usize> {
        let is_slice = |ty| matches!(bare(ty), Type::Reference(to) if matches!(bare(&to.elem), Type::Slice(_)));
        let outputs = self.parameters.iter().filter(|p| p.role.is_output());
        let mut slices = (outputs.enumerate())
            .filter(|(_, p)| p.role == Role::InPlace && is_slice(&p.written.ty));
        let (only, _) = slices.next()?;
        slices.next().is_none().then_some(only)
    }

    pub fn input_index(&self, name: &str) -> Option<usize> {
        self.inputs().position(|input| name == input.name)
    }

    pub fn output_index(&self, name: &str) -> Option<usize> {
        self.outputs.iter().position(|output| name == output.name)
    }
}

fn parameters<'a>(item: &'a ItemFn, setting: &Setting, errors: &mut Errors) -> Vec<Parameter<'a>> {
    let typed = item
        .sig
        .inputs
        .iter()
        .filter_map(|argument| match argument {
            FnArg::Typed(written) => Some(Parameter::read(written, setting, errors)),
            FnArg::Receiver(_) => None,
        });
    typed.collect()
}

/// The lifetime of what a generator keeps. No port's type has it, so nothing borrowed gets out.
pub fn kept_lifetime() -> Lifetime {
    parse_quote!('__kept)
}

/// The function as the compiler should see it.
pub fn without_markers(mut item: ItemFn) -> ItemFn {
    if item.sig.generics.lifetimes().next().is_some() {
        // A lifetime's name changes what its port is.
        item.attrs.push(
            parse_quote!(#[allow(clippy::needless_lifetimes, clippy::elidable_lifetime_names)]),
        );
    }
    for argument in &mut item.sig.inputs {
        if let FnArg::Typed(typed) = argument {
            typed.attrs.retain(|attribute| marker(attribute).is_none());
        }
    }
    item
}
