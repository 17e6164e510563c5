//! The front end's errors and warnings as rustc's.

use ddq_syntax::Diagnostic;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::places::Places;

/// An expression that reports `diagnostic`. Stable Rust gives a macro one span and no warnings, so
/// further places go into the text, and a warning is the use of a deprecated item.
pub fn emit(diagnostic: &Diagnostic, places: &Places) -> TokenStream {
    let mut text = diagnostic.message.clone();
    for (index, label) in diagnostic.labels.iter().enumerate() {
        let shown = index == 0 && places.in_file(label.span).is_none();
        match (shown, label.text.as_str()) {
            (true, "") => {}
            (false, "") => text += &format!("\nat {}", places.describe(label.span)),
            (_, words) => text += &format!("\n{}: {words}", places.describe(label.span)),
        }
    }
    for note in &diagnostic.notes {
        text += &format!("\nnote: {note}");
    }
    if let Some(remedy) = &diagnostic.remedy {
        text += &format!("\nhelp: {remedy}");
    }

    let main = diagnostic.labels.first();
    let [first, last] = main.map_or([Span::call_site(); 2], |label| places.ends(label.span));
    if diagnostic.is_error() {
        let arguments = quote_spanned!(last=> (#text));
        quote_spanned!(first=> ::core::compile_error! #arguments)
    } else {
        let name = quote_spanned!(first=> ddq_warning);
        quote!({
            #[deprecated(note = #text)]
            #[allow(non_camel_case_types)]
            struct ddq_warning;
            let _ = #name;
        })
    }
}
