//! `ddq!`. The front end flattens the graph, and this module writes it out as calls on
//! `ddq_core::typed::wiring`, where rustc and the rules of `ddq-core` check it.

mod calls;
mod files;
mod formula;
mod fuse;
mod kernel;
mod model;
mod order;
mod places;
mod report;
mod shape;
mod tokens;
mod variables;
mod wire;

use ddq_syntax::{Diagnostic, Input};
use proc_macro2::TokenStream;
use quote::quote;

use files::CrateFiles;
use model::Model;
use places::Places;
use tokens::Tokens;

pub fn expand(input: TokenStream) -> TokenStream {
    let tokens = Tokens::new(input);
    let mut files = CrateFiles::new();
    let loaded = ddq_syntax::load(Input::Tokens(&tokens.list), &mut files);
    let places = Places {
        tokens: &tokens,
        sources: &loaded.sources,
        root: files.root(),
    };

    let mut diagnostics = calls::explain(&tokens.list, &loaded.diagnostics)
        .map_or_else(|| loaded.diagnostics.clone(), |error| vec![error]);
    let model = (loaded.flat.as_ref()).map(|flat| Model::new(flat, &places, &mut diagnostics));
    // The last error is the macro's value. Its type fits everywhere, so no further errors follow.
    diagnostics.sort_by_key(Diagnostic::is_error);
    let mut parts: Vec<_> = diagnostics
        .iter()
        .map(|one| report::emit(one, &places))
        .collect();
    let model = model.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    if let Some(refusal) = model.as_ref().and_then(|model| model.refusal.clone()) {
        parts.push(refusal.into_compile_error());
    } else if let Some(model) = model {
        let (shape, wiring) = (shape::emit(&model), wire::emit(&model));
        parts.push(quote! {
            use ::ddq_core::typed::wiring::{self as __ddq, Plain as _};
            #shape
            #wiring
        });
    }
    let watches = files::watch(&loaded.sources);
    quote!({ #watches #(#parts);* })
}
