//! A device kernel, whose file is embedded and whose code is in `ddq-devices`.

use ddq_syntax::Diagnostic;
use ddq_syntax::flat::{Flat, Graph, Literal, Load, Operator};
use ddq_syntax::launch::{Launch, Port, Target};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

use super::files::find_beside;
use super::places::Places;
use crate::MAX_PORTS;

pub struct Kernel {
    /// An expression for its `&'static Signature`.
    pub signature: TokenStream,
    /// One for its `Op`.
    pub op: TokenStream,
}

pub fn kernel(
    target: Target,
    load: &Load,
    operator: &Operator,
    (flat, graph): (&Flat, &Graph),
    places: &Places,
) -> Result<Kernel, Diagnostic> {
    let refuse = |message: String| Diagnostic::error(message).label(load.span, "");
    let texts: Vec<_> = (operator.properties.iter())
        .map(|property| graph[property.object].literal.as_ref())
        .map(|literal| match &literal?.value {
            Literal::Rust(_) | Literal::Counter(_) => None,
            literal => Some(
                literal
                    .to_str()
                    .map_or(literal.to_string(), |text| text.to_string()),
            ),
        })
        .collect();
    let properties: Vec<_> = (operator.properties.iter().zip(&texts))
        .map(|(property, text)| (&*property.name, text.as_deref()))
        .collect();
    let launch = Launch::new(target, &load.path, &properties).map_err(refuse)?;
    if launch.inputs().count() > MAX_PORTS {
        let message = format!("a kernel in Rust has at most {MAX_PORTS} parameters and sizes");
        return Err(refuse(message).remedy("run the graph as a script"));
    }

    let (from, names) = (places.sources.file(load.span.file), launch.files());
    let from = from.map(|file| &*file.path);
    let found = names
        .iter()
        .find_map(|name| find_beside(name, from, places.root));
    let path = found.ok_or_else(|| {
        refuse(format!(
            "cannot find {} under the crate's folder",
            names.join(" or ")
        ))
    })?;
    let name = path
        .strip_prefix(places.root)
        .unwrap_or(&path)
        .to_string_lossy();
    let folder = path.parent().unwrap_or(places.root).to_string_lossy();
    let path = path.to_string_lossy();

    let at = places.at(load.span);
    let support = quote_spanned!(at=> ::ddq_devices::support);
    let trust = target
        .is_native()
        .then(|| quote_spanned!(at=> #support::trust_native_kernel();));
    let signature = signature(
        &launch,
        &load.path,
        launch.blocks(Target::any_native_in(flat)),
    );
    let (inputs, outputs) = (
        launch.inputs().map(port_type),
        launch.outputs().map(port_type),
    );
    let properties = properties.iter().map(|(name, text)| match text {
        Some(text) => quote!((#name, __ddq::Some(#text))),
        None => quote!((#name, __ddq::None)),
    });
    let (loader, kernel) = (target.loader(), &*load.path);
    let op = quote_spanned! {at=> {
        #trust
        // SAFETY: the signature and the types are written from this declaration.
        #[allow(unused_unsafe)]
        unsafe {
            #support::Embedded::op::<(#(#inputs,)*), (#(#outputs,)*)>(
                const { #signature },
                (#loader, #kernel, &[#(#properties),*]),
                #support::File { name: #name, folder: #folder, bytes: ::core::include_bytes!(#path) },
            )
        }
    }};
    Ok(Kernel { signature, op })
}

fn port_type(port: Port) -> TokenStream {
    let scalar = format_ident!("{}", port.scalar.rust_name());
    let scalar = quote!(::core::primitive::#scalar);
    match port.buffer {
        true => quote!(::ddq_devices::Buffer<#scalar>),
        false => scalar,
    }
}

fn signature(launch: &Launch, name: &str, waits: bool) -> TokenStream {
    let inputs = launch.inputs().map(|port| {
        let name = port.name;
        let access = match port.output {
            Some(output) => quote!(InPlace(#output)),
            None if port.buffer => quote!(Borrow),
            None => quote!(Take),
        };
        quote!(__ddq::Input { name: #name, access: __ddq::Access::#access })
    });
    let outputs = launch.outputs().map(|port| port.name);
    let placement = if waits {
        quote!(Blocking)
    } else {
        quote!(Pool)
    };
    quote!(&__ddq::Signature {
        name: #name,
        inputs: &[#(#inputs),*],
        outputs: &[#(__ddq::Output { name: #outputs, fill: __ddq::Fill::InPlace }),*],
        placement: ::ddq_core::raw::Placement::#placement,
        can_fail: true,
        ..__ddq::Signature::PLAIN
    })
}
