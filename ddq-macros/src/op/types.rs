//! Reading types as they are written.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, Ident, Lifetime, PathArguments, PathSegment, Type,
    WherePredicate,
};

use super::Errors;

/// The type without parentheses, or the invisible ones of `macro_rules!`.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match bare(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.segments.last(),
        _ => None,
    }
}

/// The type arguments of `ty`, if its last name is `name`.
pub fn arguments_of<'a>(ty: &'a Type, name: &str) -> Option<Vec<&'a Type>> {
    last_segment(ty)
        .filter(|segment| segment.ident == name)
        .map(type_arguments)
}

pub fn type_arguments(segment: &PathSegment) -> Vec<&Type> {
    let PathArguments::AngleBracketed(list) = &segment.arguments else {
        return Vec::new();
    };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

pub fn is_named(ty: &Type, name: &(impl ?Sized + ToString)) -> bool {
    matches!(bare(ty), Type::Path(path) if path.qself.is_none() && path.path.is_ident(&name.to_string()))
}

pub fn same(a: &Type, b: &Type) -> bool {
    bare(a).to_token_stream().to_string() == bare(b).to_token_stream().to_string()
}

/// Whether `name` may occur in `ty`. A macro could expand to anything.
pub fn mentions(ty: &Type, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_ident(&mut self, ident: &Ident) {
            self.1 |= ident.unraw() == self.0.unraw();
        }
        fn visit_macro(&mut self, _: &syn::Macro) {
            self.1 = true;
        }
    }
    let mut search = Search(name, false);
    search.visit_type(ty);
    search.1
}

/// Whether `name` occurs in `code` as a variable might, in a format string too.
pub fn spells(code: &impl ToTokens, name: &Ident) -> bool {
    let mut after_dot = 0;
    code.to_token_stream().into_iter().any(|tree| {
        let is_field = after_dot == 1;
        after_dot = match &tree {
            TokenTree::Punct(punct) if punct.as_char() == '.' => after_dot + 1,
            _ => 0,
        };
        match tree {
            TokenTree::Ident(ident) => !is_field && ident.unraw() == name.unraw(),
            TokenTree::Group(group) => spells(&group.stream(), name),
            TokenTree::Literal(text) => {
                (["}", ":"].iter()).any(|end| text.to_string().contains(&format!("{{{name}{end}")))
            }
            TokenTree::Punct(_) => false,
        }
    })
}

/// Puts `name` in place of each elided lifetime, and says whether there was one.
pub fn name_lifetimes(ty: &mut Type, name: &Lifetime) -> bool {
    struct Naming<'a>(&'a Lifetime, bool);
    impl VisitMut for Naming<'_> {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference
                .lifetime
                .get_or_insert_with(|| syn::parse_quote!('_));
            visit_mut::visit_type_reference_mut(self, reference);
        }
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident == "_" {
                (*lifetime, self.1) = (self.0.clone(), true);
            }
        }
        // The references of `fn(&T)` and `Fn(&T)` belong to their own calls.
        fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
        fn visit_parenthesized_generic_arguments_mut(
            &mut self,
            _: &mut syn::ParenthesizedGenericArguments,
        ) {
        }
    }
    let mut naming = Naming(name, false);
    naming.visit_type_mut(ty);
    naming.1
}

/// That the parameters among `generics` outlive each reference to them in `ty`, and each lifetime
/// beside them in a list of arguments, as in `Iter<'a, T>`.
pub fn implied_bounds(ty: &Type, generics: &Generics) -> Vec<WherePredicate> {
    struct Search<'a> {
        generics: &'a Generics,
        around: Vec<Lifetime>,
        found: Vec<WherePredicate>,
    }
    impl Search<'_> {
        fn outlives(&mut self, inner: impl ToTokens) {
            let bounds = self
                .around
                .iter()
                .map(|outer| syn::parse_quote!(#inner: #outer));
            self.found.extend::<Vec<_>>(bounds.collect());
        }
    }
    impl Visit<'_> for Search<'_> {
        fn visit_type(&mut self, ty: &Type) {
            let depth = self.around.len();
            if (self.generics.type_params()).any(|own| is_named(ty, &own.ident)) {
                return self.outlives(ty);
            }
            let own: Vec<_> = match (ty, last_segment(ty).map(|last| &last.arguments)) {
                (Type::Reference(to), _) => to.lifetime.iter().collect(),
                (_, Some(PathArguments::AngleBracketed(list))) => (list.args.iter())
                    .filter_map(|argument| match argument {
                        GenericArgument::Lifetime(lifetime) => Some(lifetime),
                        _ => None,
                    })
                    .collect(),
                // These may bind lifetimes of their own.
                (Type::BareFn(_) | Type::TraitObject(_), _) => return,
                _ => Vec::new(),
            };
            own.iter().for_each(|lifetime| self.outlives(lifetime));
            self.around.extend(own.into_iter().cloned());
            syn::visit::visit_type(self, ty);
            self.around.truncate(depth);
        }
    }
    let (around, found) = Default::default();
    let mut search = Search {
        generics,
        around,
        found,
    };
    search.visit_type(ty);
    search.found
}

/// Refuses a type that has no name. The compiler would too, less clearly.
pub fn check_named(ty: &Type, errors: &mut Errors) {
    struct Search<'a>(&'a mut Errors);
    impl Visit<'_> for Search<'_> {
        fn visit_type_impl_trait(&mut self, ty: &syn::TypeImplTrait) {
            self.0.at(
                ty,
                "this needs a type with a name; use a type parameter or a `Box<dyn Trait + Send>`",
            );
        }
    }
    Search(errors).visit_type(ty);
}

fn generic_names(generics: &Generics) -> Vec<&syn::Ident> {
    let names = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
    names.collect()
}

/// `'a, T, N,`
pub fn all_names(generics: &Generics) -> TokenStream {
    let lifetimes = generics.lifetimes().map(|it| &it.lifetime);
    let names = generic_names(generics);
    quote!(#(#lifetimes,)* #(#names,)*)
}

/// `::<T, N>`
pub fn turbofish(generics: &Generics) -> TokenStream {
    let names = generic_names(generics);
    quote!(::<#(#names),*>)
}
