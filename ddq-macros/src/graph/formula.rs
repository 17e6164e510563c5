//! `load_expr`, as Rust code whose types rustc infers from those of its inputs.

use ddq_syntax::Diagnostic;
use ddq_syntax::flat::{Graph, Load, Operator};
use ddq_syntax::formula::{Form, Formula, Operation, Term};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::kernel::Kernel;
use super::places::Places;
use crate::MAX_PORTS;

pub fn formula(
    load: &Load,
    operator: &Operator,
    graph: &Graph,
    places: &Places,
) -> Result<Kernel, Diagnostic> {
    let formula = Formula::new(load, places.sources)?;
    formula.check_order(operator, graph)?;
    let (name, ports) = (&*load.path, &formula.ports);
    if ports.len() > MAX_PORTS {
        let error = Diagnostic::error(format!("a formula in Rust has at most {MAX_PORTS} inputs"));
        return Err(error.label(load.span, "").remedy("split it into several"));
    }
    let signature = quote!(&__ddq::Signature {
        name: #name,
        inputs: &[#(__ddq::Input { name: #ports, access: __ddq::Access::Take }),*],
        outputs: &[__ddq::Output { name: "", fill: __ddq::Fill::Fresh }],
        effects: __ddq::Effects::PURE,
        can_fail: true,
        foldable: true,
        ..__ddq::Signature::PLAIN
    });
    let at = places.at(load.span);
    let variables = (0..ports.len()).map(|index| variable(index, at));
    let value = code(&formula.term, at);
    let op = quote_spanned! {at=> {
        // SAFETY: the signature is as `op` asks.
        #[allow(unused_unsafe, clippy::all)]
        unsafe {
            __ddq::formula::Formula::op(const { #signature }, |(#(#variables,)*)| #value)
        }
    }};
    Ok(Kernel { signature, op })
}

fn variable(index: usize, at: Span) -> Ident {
    format_ident!("input{index}", span = at)
}

/// An expression for the term's `Result`.
fn code(term: &Term, at: Span) -> TokenStream {
    let item = |name: &str| {
        let name = Ident::new(name, at);
        quote_spanned!(at=> __ddq::formula::#name)
    };
    let call = |name: &str, arguments: TokenStream| {
        let function = item(name);
        quote_spanned!(at=> #function(#arguments))
    };
    let (operation, operands) = match &term.form {
        &Form::Port(index) => return call("known", variable(index, at).into_token_stream()),
        Form::Bool(truth) => return call("known", quote!(#truth)),
        Form::Int(n) => return call("known", quote!(#n)),
        Form::Long(n) => return call("known", quote!(#n)),
        Form::Real(x) => return call("known", quote!(#x)),
        Form::Apply(operation, operands) => (*operation, operands),
    };
    let operands: Vec<_> = operands.iter().map(|operand| code(operand, at)).collect();
    let applied = |name| {
        let (arity, function) = (["unary", "binary"][operands.len() - 1], item(name));
        call(arity, quote!(#(#operands,)* #function))
    };
    let (first, lazy) = (&operands[0], &operands[1..]);
    match operation {
        Operation::Arithmetic(name) | Operation::Compare(name) | Operation::Test(name) => {
            applied(name)
        }
        Operation::Convert(ty) => applied(ty.name()),
        Operation::Maths(name) => {
            let arguments = operands
                .iter()
                .map(|operand| call("argument", operand.clone()));
            let names: Vec<_> = (0..operands.len())
                .map(|index| variable(index, at))
                .collect();
            let value = call(name, quote!(#(#names),*));
            call("call", quote!([#(#arguments),*], |[#(#names),*]| #value))
        }
        Operation::Not => call("not", quote!(#first)),
        Operation::And => call("and", quote!(#first #(, || #lazy)*)),
        Operation::Or => call("or", quote!(#first #(, || #lazy)*)),
        Operation::Choose => call("choose", quote!(#first #(, || #lazy)*)),
    }
}
