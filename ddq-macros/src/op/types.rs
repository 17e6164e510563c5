//! Reading types as they are written.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{GenericArgument, Ident, PathArguments, PathSegment, Type};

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

/// Refuses a type that cannot outlive a firing, or has no name. The compiler would too, less clearly.
pub fn check_owned(ty: &Type, what: &str, errors: &mut Errors) {
    struct Search<'a>(&'a str, &'a mut Errors);
    impl Search<'_> {
        fn borrows(&mut self, place: impl ToTokens) {
            let what = self.0;
            self.1.at(place, format!("{what} outlives the firing, so it cannot borrow; use an owned type, such as `String`, `Vec<T>` or `Arc<T>`"));
        }
    }
    impl Visit<'_> for Search<'_> {
        fn visit_type_reference(&mut self, reference: &syn::TypeReference) {
            match &reference.lifetime {
                Some(lifetime) if lifetime.ident == "static" => {
                    visit::visit_type_reference(self, reference)
                }
                _ => self.borrows(reference),
            }
        }
        fn visit_lifetime(&mut self, lifetime: &syn::Lifetime) {
            if lifetime.ident == "_" {
                self.borrows(lifetime);
            }
        }
        fn visit_type_impl_trait(&mut self, ty: &syn::TypeImplTrait) {
            let what = self.0;
            self.1.at(ty, format!("{what} needs a type with a name; use a type parameter or a `Box<dyn Trait + Send>`"));
        }
        // The references of `fn(&T)` and `Fn(&T)` belong to their own calls.
        fn visit_type_bare_fn(&mut self, _: &syn::TypeBareFn) {}
        fn visit_parenthesized_generic_arguments(
            &mut self,
            _: &syn::ParenthesizedGenericArguments,
        ) {
        }
    }
    Search(what, errors).visit_type(ty);
}
