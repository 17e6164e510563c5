//! A function's parameters and return type, read as ports.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, ItemFn, Pat, PatType, Type, parse_quote_spanned};

use super::Errors;
use super::attribute::Attribute;
use super::returns::Returns;
use super::types::{arguments_of, bare, check_owned, is_named};

const MARKERS: [&str; 5] = ["state", "scratch", "out", "input", "optional"];

pub struct Function<'a> {
    pub item: &'a ItemFn,
    pub parameters: Vec<Parameter<'a>>,
    /// What gives the outputs. For a fold, that is its end.
    pub returns: Returns,
    /// For a fold, what it returns for each item.
    pub step: Option<Returns>,
    /// The `&mut` ports in their order, then what is returned.
    pub outputs: Vec<Output>,
}

pub struct Parameter<'a> {
    pub written: &'a PatType,
    /// Empty if it is a pattern.
    pub name: String,
    pub role: Role,
    /// It is an input that is given only by name.
    pub optional: bool,
    /// The type of the object, state or scratch.
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Take,
    Borrow,
    /// `&[T]`
    View,
    /// `&str`
    ViewStr,
    InPlace,
    /// `Many<T>`
    Many,
    /// `#[out]`
    Reuse,
    State,
    Scratch,
    Context,
}

pub struct Output {
    pub name: String,
    pub ty: Type,
    /// The role of its parameter, unless it is returned.
    pub role: Option<Role>,
}

impl Role {
    /// Whether it is one declared input.
    pub fn is_input(self) -> bool {
        matches!(
            self,
            Self::Take | Self::Borrow | Self::View | Self::ViewStr | Self::InPlace
        )
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::InPlace | Self::Reuse)
    }

    /// Whether other operators may read the object at the same time.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Borrow | Self::View | Self::ViewStr | Self::Many)
    }
}

impl<'a> Function<'a> {
    pub fn read(item: &'a ItemFn, attribute: &Attribute, errors: &mut Errors) -> Self {
        let parameters: Vec<_> = (item.sig.inputs.iter())
            .filter_map(|argument| match argument {
                FnArg::Typed(written) => Some(Parameter::read(written, errors)),
                FnArg::Receiver(_) => None,
            })
            .collect();
        let mut returns = Returns::read(&item.sig.output, attribute, errors);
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

impl<'a> Parameter<'a> {
    fn read(written: &'a PatType, errors: &mut Errors) -> Self {
        let mut markers = written
            .attrs
            .iter()
            .filter_map(|attr| Some((attr, marker(attr)?)));
        let first = markers.next();
        if let Some((second, _)) = markers.next() {
            errors.at(
                second,
                "a parameter has one role, so it takes only one of these attributes",
            );
        }
        if let Some((attr, name)) = first
            && attr.meta.require_path_only().is_err()
        {
            errors.at(attr, format!("`#[{name}]` takes no arguments"));
        }
        let marker = first.map(|(_, name)| name);
        let (mut role, mut ty) = match bare(&written.ty) {
            Type::Reference(reference) => {
                if let Some(lifetime) = reference.lifetime.as_ref().filter(|l| l.ident == "static")
                {
                    errors.at(
                        lifetime,
                        "this is lent for one firing only; remove the lifetime",
                    );
                }
                referent(reference, marker)
            }
            ty => match arguments_of(ty, "Many").as_deref() {
                Some([each]) if marker.is_none() => (Role::Many, (*each).clone()),
                _ => (Role::Take, ty.clone()),
            },
        };
        if let Some(marker @ ("state" | "scratch" | "out")) = marker {
            if role != Role::InPlace {
                let ty = ty.to_token_stream();
                errors.at(
                    &written.ty,
                    format!("a `#[{marker}]` parameter is a mutable reference: `&mut {ty}`"),
                );
            }
            role = match marker {
                "state" => Role::State,
                "scratch" => Role::Scratch,
                _ => Role::Reuse,
            };
        }
        if matches!(bare(&ty), Type::TraitObject(_)) {
            errors.at(&ty, "an object holds a sized value; write `Box<dyn Trait + Send + Sync>` behind the reference");
            ty = syn::parse_quote!(());
        }
        let what = match role {
            Role::State | Role::Scratch => "what an operator keeps",
            _ => "a port's value",
        };
        check_owned(&ty, what, errors);
        let name = match &*written.pat {
            Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
            _ => String::new(),
        };
        Self {
            written,
            name,
            role,
            optional: marker == Some("optional"),
            ty,
        }
    }
}

/// How a reference is used, and the type of the value that owns what it refers to.
fn referent(reference: &syn::TypeReference, marker: Option<&str>) -> (Role, Type) {
    let inner = bare(&reference.elem);
    let (role, ty) = match inner {
        Type::Slice(syn::TypeSlice { elem, .. }) => (
            Role::View,
            parse_quote_spanned!(inner.span()=> ::std::vec::Vec<#elem>),
        ),
        _ if is_named(inner, "str") => (
            Role::ViewStr,
            parse_quote_spanned!(inner.span()=> ::std::string::String),
        ),
        _ if marker.is_none() && is_context(inner) => (Role::Context, inner.clone()),
        _ => (Role::Borrow, inner.clone()),
    };
    match reference.mutability {
        Some(_) if role != Role::Context => (Role::InPlace, ty),
        _ => (role, ty),
    }
}

fn is_context(ty: &Type) -> bool {
    let written = ty.to_token_stream().to_string().replace(' ', "");
    matches!(
        written.trim_start_matches("::"),
        "Context" | "ddq_core::Context"
    )
}

fn marker(attribute: &syn::Attribute) -> Option<&'static str> {
    MARKERS
        .into_iter()
        .find(|name| attribute.path().is_ident(name))
}

/// The function as the compiler should see it.
pub fn without_markers(mut item: ItemFn) -> ItemFn {
    for argument in &mut item.sig.inputs {
        if let FnArg::Typed(typed) = argument {
            typed.attrs.retain(|attribute| marker(attribute).is_none());
        }
    }
    item
}
