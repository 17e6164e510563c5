//! What a written parameter means.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Lifetime, Pat, PatType, Type, TypeReference, parse_quote_spanned};

use super::Errors;
use super::types::{arguments_of, bare, check_named, is_named, last_segment};

const MARKERS: [&str; 5] = ["state", "scratch", "out", "input", "optional"];

pub struct Parameter<'a> {
    pub written: &'a PatType,
    /// Empty if it is a pattern.
    pub name: String,
    pub role: Role,
    /// It is an input that is given only by name.
    pub optional: bool,
    /// The type of the object, state or scratch. For an open [`Lent`], the usual one.
    pub ty: Type,
    pub lent: Option<Lent>,
    /// What `#[state(..)]` says.
    pub life: Option<Life>,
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

/// An input that is written `&U`.
pub struct Lent {
    /// `U`
    pub target: Type,
    pub span: Lease,
    /// In `ddq!`, its object may be any owner of a `U`, or a reference.
    pub open: bool,
}

/// How long an input is borrowed.
pub enum Lease {
    Firing,
    /// For as long as a generator runs, which therefore takes the object.
    Generator,
    /// For this lifetime, so the object is a reference itself.
    Lifetime(Lifetime),
}

/// How a state is made and closed.
pub struct Life {
    pub new: Expr,
    pub close: Option<Expr>,
}

/// What decides how a reference among the parameters is read.
pub struct Setting<'a> {
    pub is_closure: bool,
    pub type_parameters: Vec<&'a syn::Ident>,
    /// The lifetime that the outputs have from an input, by elision.
    pub passed_on: Option<Lifetime>,
    /// It returns an iterator that may keep its borrows.
    pub keeps_borrows: bool,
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

impl<'a> Parameter<'a> {
    pub fn read(written: &'a PatType, setting: &Setting, errors: &mut Errors) -> Self {
        let (marker, life) = read_marker(written, errors);
        let mut this = Self {
            written,
            name: match &*written.pat {
                Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
                _ => String::new(),
            },
            role: Role::Take,
            optional: marker == Some("optional"),
            ty: bare(&written.ty).clone(),
            lent: None,
            life,
        };
        match (bare(&written.ty), marker) {
            (ty, Some(marker @ ("state" | "scratch" | "out"))) => this.storage(ty, marker, errors),
            (Type::Reference(to), None) if is_context(&to.elem) => this.role = Role::Context,
            (Type::Reference(to), _) => this.reference(to, setting),
            (ty, None) if !setting.is_closure => {
                if let Some([each]) = arguments_of(ty, "Many").as_deref() {
                    (this.role, this.ty) = (Role::Many, (*each).clone());
                }
            }
            _ => {}
        }
        check_named(&this.ty, errors);
        this
    }

    fn storage(&mut self, ty: &Type, marker: &str, errors: &mut Errors) {
        self.role = match marker {
            "state" => Role::State,
            "scratch" => Role::Scratch,
            _ => Role::Reuse,
        };
        let referent = match ty {
            Type::Reference(to) => &to.elem,
            _ => ty,
        };
        self.ty = owner(referent).1;
        match ty {
            Type::Reference(to) if to.mutability.is_some() => {
                if let Some(lifetime) = named(to) {
                    errors.at(
                        lifetime,
                        "this is lent for one firing only; remove the lifetime",
                    );
                }
                if matches!(bare(referent), Type::TraitObject(_)) {
                    errors.at(referent, "this holds a sized value; write `Box<dyn Trait + Send>` behind the reference");
                }
            }
            _ => {
                let owned = self.ty.to_token_stream();
                errors.at(
                    ty,
                    format!("a `#[{marker}]` parameter is a mutable reference: `&mut {owned}`"),
                );
            }
        }
    }

    fn reference(&mut self, to: &TypeReference, setting: &Setting) {
        let target = bare(&to.elem);
        let lifetime = named(to).or(setting.passed_on.as_ref());
        let lifetime = lifetime.filter(|_| !setting.is_closure);
        // If `U` were inferred too, a reference could be read as itself or as its target.
        let open = !self.optional
            && !matches!(target, Type::Infer(_))
            && !(setting.type_parameters.iter()).any(|name| is_named(target, name));
        let mutable = to.mutability.is_some();
        let is_value = matches!(target, Type::TraitObject(_))
            || (mutable && setting.is_closure)
            || (lifetime.is_some() && (mutable || !open));
        if is_value {
            return;
        }
        let (role, owner) = owner(target);
        let span;
        (self.role, self.ty, span) = match lifetime {
            _ if mutable => return (self.role, self.ty) = (Role::InPlace, owner),
            Some(lifetime) => (
                Role::Borrow,
                self.ty.clone(),
                Lease::Lifetime(lifetime.clone()),
            ),
            None if setting.keeps_borrows => (Role::Take, owner, Lease::Generator),
            None => (role, owner, Lease::Firing),
        };
        let target = target.clone();
        self.lent = Some(Lent { target, span, open });
    }

    /// Its [`Lent`], if that is open.
    pub fn open(&self) -> Option<&Lent> {
        self.lent.as_ref().filter(|lent| lent.open)
    }

    pub fn is_kept(&self) -> bool {
        (self.lent.as_ref()).is_some_and(|lent| matches!(lent.span, Lease::Generator))
    }
}

fn named(reference: &TypeReference) -> Option<&Lifetime> {
    (reference.lifetime.as_ref()).filter(|lifetime| lifetime.ident != "_")
}

/// How a shared reference to `target` reads, and the type of the value that usually owns that.
fn owner(target: &Type) -> (Role, Type) {
    let at = target.span();
    match bare(target) {
        Type::Slice(syn::TypeSlice { elem, .. }) => (
            Role::View,
            parse_quote_spanned!(at=> ::std::vec::Vec<#elem>),
        ),
        ty if is_named(ty, "str") => (
            Role::ViewStr,
            parse_quote_spanned!(at=> ::std::string::String),
        ),
        // It may be the user's own `Path`, so rustc must decide.
        ty if last_segment(ty).is_some_and(|last| last.ident == "Path") => (
            Role::Borrow,
            parse_quote_spanned!(at=> <#ty as ::ddq_core::typed::support::Owner>::Owned),
        ),
        ty => (Role::Borrow, ty.clone()),
    }
}

fn is_context(ty: &Type) -> bool {
    let written = bare(ty).to_token_stream().to_string().replace(' ', "");
    match written.trim_start_matches("::").split_once("::") {
        None => written == "Context",
        Some((root, "Context")) => root == "ddq_core" || root == crate::facade::name(),
        Some(_) => false,
    }
}

pub fn marker(attribute: &syn::Attribute) -> Option<&'static str> {
    (MARKERS.into_iter()).find(|name| attribute.path().is_ident(name))
}

fn read_marker(written: &PatType, errors: &mut Errors) -> (Option<&'static str>, Option<Life>) {
    let mut markers = (written.attrs.iter()).filter_map(|attr| Some((attr, marker(attr)?)));
    let Some((attribute, name)) = markers.next() else {
        return (None, None);
    };
    if let Some((second, _)) = markers.next() {
        errors.at(
            second,
            "a parameter has one role, so it takes only one of these attributes",
        );
    }
    let life = match (attribute.meta.require_path_only(), name) {
        (Ok(_), _) => None,
        (_, "state") => read_life(attribute)
            .map_err(|error| errors.push(error))
            .ok(),
        _ => {
            errors.at(attribute, format!("`#[{name}]` takes no arguments"));
            None
        }
    };
    (Some(name), life)
}

fn read_life(attribute: &syn::Attribute) -> syn::Result<Life> {
    let (mut new, mut close) = (None, None);
    attribute.parse_nested_meta(|option| {
        let slot = match option.path.get_ident() {
            Some(word) if word == "new" && new.is_none() => &mut new,
            Some(word) if word == "close" && close.is_none() => &mut close,
            _ => {
                return Err(option
                    .error("a state takes `new = expression` and `close = function`, each once"));
            }
        };
        *slot = Some(option.value()?.parse()?);
        Ok(())
    })?;
    let new = new.unwrap_or_else(|| syn::parse_quote!(::core::default::Default::default()));
    Ok(Life { new, close })
}
