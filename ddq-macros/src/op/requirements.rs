//! What an operator asks of its graph: `constant(port, "remedy")`, `sole_reader("stream")` and `sole_writer(port)`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Ident, LitStr, Token};

pub enum Requirement {
    Constant(Ident, LitStr),
    SoleReader(LitStr, Option<(Ident, Box<syn::Expr>)>),
    SoleWriter(Ident),
}

impl Requirement {
    /// `(port, "remedy")`
    pub fn constant(input: ParseStream) -> syn::Result<Self> {
        let inner;
        syn::parenthesized!(inner in input);
        let port = inner.parse()?;
        inner.parse::<Token![,]>()?;
        Ok(Self::Constant(port, inner.parse()?))
    }

    /// `("stream")` or `("stream", if port in ["text", …])`
    pub fn sole_reader(input: ParseStream) -> syn::Result<Self> {
        let inner;
        syn::parenthesized!(inner in input);
        let stream = inner.parse()?;
        if inner.parse::<Option<Token![,]>>()?.is_none() {
            return Ok(Self::SoleReader(stream, None));
        }
        inner.parse::<Token![if]>()?;
        let port = inner.parse()?;
        inner.parse::<Token![in]>()?;
        Ok(Self::SoleReader(stream, Some((port, inner.parse()?))))
    }

    /// `(port)`
    pub fn sole_writer(input: ParseStream) -> syn::Result<Self> {
        let inner;
        syn::parenthesized!(inner in input);
        Ok(Self::SoleWriter(inner.parse()?))
    }

    /// Its `const` form. `input_index` finds an input by name.
    pub fn resolve(&self, input_index: impl Fn(&str) -> Option<usize>) -> TokenStream {
        let index = |port: &Ident| match input_index(&port.unraw().to_string()) {
            Some(index) => quote!(#index),
            None => syn::Error::new(port.span(), format!("this operator has no input `{port}`"))
                .into_compile_error(),
        };
        match self {
            Self::Constant(port, remedy) => {
                let input = index(port);
                quote!(Constant { input: #input, remedy: #remedy })
            }
            Self::SoleWriter(port) => {
                let input = index(port);
                quote!(SoleWriter { input: #input })
            }
            Self::SoleReader(stream, when) => {
                let when = when.as_ref().map_or(quote!(None), |(port, texts)| {
                    let input = index(port);
                    quote!(Some((#input, &#texts)))
                });
                quote!(SoleReader { stream: #stream, when: ::core::option::Option::#when })
            }
        }
    }
}
