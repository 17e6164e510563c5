//! A closure that is written in place in `ddq!`. It is read as a function, and fired by the same code.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Expr, ExprClosure, ItemFn, Pat, ReturnType, Token, Type, parse_quote, parse_quote_spanned,
};

use super::attribute::Attribute;
use super::function::Function;
use super::kernel::{self, Code};
use super::parameter::{Role, marker};
use super::returns::{Layer, Returned, Returns};
use super::{Errors, check, expand};

/// A closure, and the options in the attributes before it.
pub struct Written {
    options: TokenStream,
    closure: ExprClosure,
}

/// A closure as an operator.
pub struct Closure {
    /// An expression for its `&'static Signature`.
    pub signature: TokenStream,
    /// One for its `Op`.
    pub op: TokenStream,
    /// It says that a `Result` is an ordinary output.
    pub passes_results: bool,
}

impl Written {
    /// `None` if `code` is anything but a plain closure.
    pub fn parse(code: &TokenStream) -> Option<Self> {
        let parser = |input: ParseStream| {
            let mut options = TokenStream::new();
            while input.parse::<Option<Token![#]>>()?.is_some() {
                let inner;
                syn::bracketed!(inner in input);
                let words: TokenStream = inner.parse()?;
                options.extend(quote!(#words,));
            }
            Ok((options, input.parse()?))
        };
        let (options, mut expr) = parser.parse2(code.clone()).ok()?;
        loop {
            expr = match expr {
                Expr::Closure(closure) => {
                    return Some(Self { options, closure });
                }
                Expr::Group(group) => *group.expr,
                _ => return None,
            };
        }
    }

    /// The operator with this many outputs. Given an input's place and name, `object` gives a
    /// stand-in for what is connected there and a hint about its type.
    pub fn operator(
        &self,
        outputs: usize,
        object: impl Fn(usize, &str) -> (TokenStream, TokenStream),
    ) -> syn::Result<Closure> {
        let attribute = Attribute::of_closure.parse2(self.options.clone())?;
        let (item, mut errors) = (self.as_function(&attribute), Errors::default());
        let outputs = attribute.fold.as_ref().map_or(outputs, |_| 0);
        let returns = returns(&item, outputs, &attribute, &mut errors);
        let function = Function::of_closure(&item, returns, &attribute, &mut errors);
        for parameter in &function.parameters {
            if matches!(parameter.role, Role::Scratch | Role::Reuse) || parameter.optional {
                errors.at(
                    parameter.written,
                    "only a `#[ddq_op]` function can have such a parameter",
                );
            }
        }
        check::function(&function, &attribute, &mut errors);
        let effects = attribute.effects.resolve(&function, &mut errors);
        errors.finish()?;

        let wire = |ty: &Type| quote!(::ddq_core::typed::wiring::Wire::<#ty>::NEW);
        let inputs = function.inputs().enumerate().map(|(index, input)| {
            let (object, hint) = object(index, &input.name);
            // A written type has a stand-in of its own, so that a conflict shows at the object.
            let is_written = input.lent.is_none() && !matches!(input.ty, Type::Infer(_));
            (if is_written { wire(&input.ty) } else { object }, hint)
        });
        let (inputs, hints): (Vec<_>, Vec<_>) = inputs.unzip();
        let outputs = function.outputs.iter().map(|_| wire(&parse_quote!(_)));
        let at = Span::call_site().located_at(self.closure.or1_token.span);
        let code = Code {
            call: self.call(&item, at),
            at,
            hints,
        };
        let kernel = kernel::kernel(&function, &attribute, &code, &quote!(__types));
        let mut fields = expand::signature(&function, &attribute, &effects);
        if function
            .step
            .as_ref()
            .unwrap_or(&function.returns)
            .is_nothing()
        {
            // What it returns may turn out to be a `Result`.
            fields = quote!(can_fail: true, ..::ddq_core::raw::Signature { #fields ..::ddq_core::raw::Signature::PLAIN });
        } else {
            fields.extend(quote!(..::ddq_core::raw::Signature::PLAIN));
        }
        let signature = quote!(&::ddq_core::raw::Signature { name: "closure", #fields });
        let op = quote_spanned!(at=> {
            use ::ddq_core::typed::support as __ddq;
            let __types = ((#(#inputs,)*), (#(#outputs,)*));
            let __body = #kernel.capturing();
            unsafe { ::ddq_core::typed::wiring::closure(const { #signature }, __types, __body) }
        });
        Ok(Closure {
            signature,
            op,
            passes_results: attribute.value.is_some(),
        })
    }

    fn as_function(&self, attribute: &Attribute) -> ItemFn {
        let ExprClosure {
            asyncness,
            inputs,
            output,
            body,
            ..
        } = &self.closure;
        let inputs = inputs.iter().map(|input| match input {
            Pat::Type(typed) => quote!(#typed),
            untyped => quote_spanned!(untyped.span()=> #untyped: _),
        });
        let output = match output {
            ReturnType::Default if attribute.flat_map.is_some() => {
                quote!(-> impl Iterator<Item = _>)
            }
            ReturnType::Default if attribute.filter_map.is_some() => {
                quote!(-> ::core::option::Option<_>)
            }
            ReturnType::Default => quote!(-> _),
            written => quote!(#written),
        };
        parse_quote_spanned!(body.span()=> #asyncness fn closure(#(#inputs),*) #output {})
    }

    /// Binds the parameters and runs the body. Only the kernel around this is a `move` closure.
    fn call(&self, item: &ItemFn, at: Span) -> TokenStream {
        struct InferIterators;
        impl VisitMut for InferIterators {
            fn visit_type_mut(&mut self, ty: &mut Type) {
                match ty {
                    Type::ImplTrait(_) => *ty = parse_quote!(_),
                    _ => visit_mut::visit_type_mut(self, ty),
                }
            }
        }
        let bindings = item.sig.inputs.iter().enumerate().map(|(index, input)| {
            let mut input = input.clone();
            if let syn::FnArg::Typed(typed) = &mut input {
                typed.attrs.retain(|attribute| marker(attribute).is_none());
                let (attributes, argument) =
                    (std::mem::take(&mut typed.attrs), kernel::argument(index));
                return quote!(#(#attributes)* let #typed = #argument;);
            }
            TokenStream::new()
        });
        let mut output = item.sig.output.clone();
        InferIterators.visit_return_type_mut(&mut output);
        let body = match &*self.closure.body {
            block @ Expr::Block(plain) if plain.label.is_none() => block.to_token_stream(),
            other => quote!({ #other }),
        };
        let run = match (&item.sig.asyncness, &output) {
            (Some(_), ReturnType::Type(_, ty)) => {
                quote_spanned!(at=> __ddq::returning::<#ty, _>(async #body).await)
            }
            _ => quote_spanned!(at=> __ddq::call(|| #output #body)),
        };
        quote_spanned!(at=> { #(#bindings)* #run })
    }
}

/// The written layers, around as many inferred outputs as are connected. Unless it says that it
/// skips, a closure's `Option` is an ordinary value.
fn returns(item: &ItemFn, outputs: usize, attribute: &Attribute, errors: &mut Errors) -> Returns {
    let mut returns = Returns::read(&item.sig.output, attribute, errors);
    let option = returns
        .layers
        .iter()
        .position(|&layer| layer == Layer::Option);
    match (option, &attribute.filter_map) {
        (Some(option), None) => returns.layers.truncate(option),
        (None, Some(word)) => errors.at(word, "a closure with `#[filter_map]` returns an `Option`"),
        _ => {}
    }
    if let (None, Some(word)) = (&returns.generator, &attribute.flat_map) {
        errors.at(
            word,
            "a closure with `#[flat_map]` returns `impl Iterator<Item = _>`",
        );
    }
    let inferred = || Returned {
        ty: parse_quote!(_),
        optional: false,
    };
    returns.outputs = std::iter::repeat_with(inferred).take(outputs).collect();
    returns.tuple = outputs != 1;
    returns
}
