//! What an operator cannot be. Lifetimes and types are enforced by the generated code, not here.

use syn::{Ident, ItemFn, Type};

use super::Errors;
use super::attribute::Attribute;
use super::function::Function;
use super::parameter::Role;
use super::returns::Layer;
use super::types::{bare, is_named, mentions, same, spells};
use crate::MAX_PORTS;

/// Refuses a function that is seen to be in an `impl`, where the operator's items cannot stand.
pub fn free(item: &ItemFn) -> syn::Result<()> {
    let own = Ident::new("Self", proc_macro2::Span::call_site());
    if item.sig.receiver().is_none() && !spells(&item.sig, &own) {
        return Ok(());
    }
    let message = "an operator is a free function; move it out of the `impl`, or call it from a closure in the graph, as in `{ |x| self.f(x) }`";
    Err(syn::Error::new(item.sig.ident.span(), message))
}

/// What holds for any function, a named graph included.
pub fn item(item: &ItemFn, errors: &mut Errors) {
    let signature = &item.sig;
    if let Some(word) = signature.unsafety {
        errors.at(word, "an operator cannot be `unsafe`, since any graph may fire it; use an `unsafe` block inside it");
    }
}

pub fn function(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    ports(function, attribute, errors);
    generator(function, errors);
    asynchronous(function, attribute, errors);
    fold(function, attribute, errors);
    at_end(function, attribute, errors);
    lives(function, attribute, errors);
    selects(function, attribute, errors);
    registration(function, attribute, errors);
}

fn ports(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    let inputs = function.inputs().count() + function.with_role(Role::Many).count();
    if inputs.max(function.outputs.len()) > MAX_PORTS {
        errors.at(&function.item.sig.ident, format!("an operator has at most {MAX_PORTS} inputs and {MAX_PORTS} outputs; group some in a struct, or take `Many<T>`"));
    }
    for input in function
        .inputs()
        .skip_while(|p| !p.optional)
        .filter(|p| !p.optional)
    {
        errors.at(input.written, "put this input before the optional ones");
    }
    for input in (function.parameters.iter()).filter(|p| p.optional && p.role != Role::ViewStr) {
        errors.at(
            &input.written.ty,
            "an optional input is a `&str`, which is empty if it is not given",
        );
    }
    let mut from_many = function
        .parameters
        .iter()
        .skip_while(|p| p.role != Role::Many);
    if let Some(many) = from_many.next()
        && from_many.any(|p| p.role.is_input() || p.role == Role::Many)
    {
        errors.at(
            many.written,
            "`Many` takes all further inputs, so it must be the last input",
        );
    }
    for context in function.with_role(Role::Context) {
        if matches!(bare(&context.written.ty), Type::Reference(r) if r.mutability.is_some()) {
            errors.at(&context.written.ty, "the run's context is `&Context`; if this is a type of your own, mark the parameter `#[input]`");
        }
    }
    if let (Some(word), Some(_)) = (&attribute.fallible, &attribute.value) {
        errors.at(
            word,
            "`fallible` contradicts `value`, which makes a `Result` an ordinary output",
        );
    }
    if let Some((word, _)) = &attribute.inputs {
        errors.at(
            word,
            "`inputs` is for a named graph; a function's inputs have its parameters' names",
        );
    }
    if let Some((word, names)) = &attribute.outputs {
        let taken = function
            .parameters
            .iter()
            .filter(|p| p.role.is_input() || p.role.is_output());
        port_names(
            word,
            names,
            function.returns.outputs.len(),
            taken.map(|p| p.name.clone()).collect(),
            errors,
        );
    }
}

/// Checks that `names` are `count` names that differ from one another and from `taken`.
pub fn port_names(
    word: &Ident,
    names: &[Ident],
    count: usize,
    mut taken: Vec<String>,
    errors: &mut Errors,
) {
    if names.len() != count {
        errors.at(
            word,
            format!(
                "`{word}` has {} name(s), but the return type has {count} of them",
                names.len()
            ),
        );
    }
    for name in names {
        let text = syn::ext::IdentExt::unraw(name).to_string();
        if taken.contains(&text) {
            errors.at(name, format!("another port is named `{text}`"));
        }
        taken.push(text);
    }
}

fn generator(function: &Function, errors: &mut Errors) {
    let Some(written) = &function.returns.generator else {
        return;
    };
    if function.returns.has(Layer::Flow) {
        errors.at(
            written,
            "a generator cannot report done; it ends by running out of items",
        );
    }
    for parameter in &function.parameters {
        if parameter.role.is_output() {
            errors.at(
                &parameter.written.ty,
                "a generator's outputs are its items; it cannot have a `&mut` port",
            );
        } else if parameter.role != Role::Take
            && parameter.lent.is_none()
            && function.returns.keeps_borrows()
            && !function.is_closure
        {
            errors.at(
                &parameter.written.ty,
                "a generator outlives the firing that starts it, so it cannot keep this borrow; \
                if the iterator does not use it, add `+ use<>` to its type",
            );
        }
    }
}

fn asynchronous(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    if !function.is_async() {
        return;
    }
    let combine = attribute.combine.as_ref().map(|(word, _)| word);
    let options = [&attribute.blocking, &attribute.foldable, &attribute.selects];
    for word in options.into_iter().flatten().chain(combine) {
        errors.at(word, format!("an async operator cannot have `{word}`"));
    }
    for parameter in &function.parameters {
        if parameter.role.is_output() || parameter.role == Role::Scratch {
            errors.at(parameter.written, "an async firing may be dropped at any `await`, so its only `&mut` parameters are `#[state]`; take a value and return one");
        }
    }
}

fn fold(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    let (Some(word), Some(step)) = (&attribute.fold, &function.step) else {
        if let Some((word, _)) = &attribute.combine {
            errors.at(
                word,
                "`combine` merges the states of a fold, so it needs `fold`",
            );
        }
        return;
    };
    if function.with_role(Role::State).count() != 1 {
        errors.at(
            word,
            "a fold has exactly one `#[state]` parameter, which is its output",
        );
    }
    let only_fails = step.layers.iter().all(|&layer| layer == Layer::Result);
    if !step.outputs.is_empty() || step.generator.is_some() || !only_fails {
        errors.at(
            &function.item.sig.output,
            "a fold's output is its state, so it returns nothing, or `Result<(), E>`",
        );
    }
    if !function
        .parameters
        .iter()
        .any(|p| p.role.is_input() || p.role == Role::Many)
    {
        errors.at(word, "a fold needs an input to fold");
    }
}

fn at_end(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    let given = attribute.at_end.as_ref().map(|(word, _)| word);
    let Some(word) = attribute.fold.as_ref().or(given) else {
        for word in attribute
            .holds
            .iter()
            .map(|(word, _)| word)
            .chain(&attribute.writes_once)
        {
            errors.at(
                word,
                format!("`{word}` describes what `at_end` emits, so it needs `at_end = …`"),
            );
        }
        return;
    };
    if !function.has(Role::State) && attribute.fold.is_none() {
        errors.at(
            word,
            "`at_end` emits what the operator has kept, so it needs a `#[state]` parameter",
        );
    }
    if function.returns.generator.is_some() {
        errors.at(word, "a generator cannot have `at_end`");
    } else if function.outputs.iter().any(|output| output.role.is_some()) {
        errors.at(
            word,
            format!("`{word}` gives the outputs, so the operator cannot have a `&mut` port"),
        );
    }
}

fn lives(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    for (_, _, life) in function.lives() {
        if let (Some(_), Some((_, input))) = (&attribute.fold, function.needed_by(life).first()) {
            errors.at(&life.new, format!("a fold has a result even for no items, so its state cannot be made from the input `{input}`; a closure can capture what it needs"));
        }
        let Some(close) = &life.close else { continue };
        if attribute.fold.is_some() && attribute.at_end.is_none() {
            errors.at(close, "a fold's state is its output, so it is not closed");
        } else if function.returns.generator.is_some() {
            errors.at(close, "a generator's state cannot have `close`");
        } else if function.outputs.iter().any(|output| output.role.is_some()) {
            errors.at(close, "an operator with a `&mut` port cannot have `close`");
        }
    }
}

fn selects(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    let Some(word) = &attribute.selects else {
        return;
    };
    let returns = &function.returns;
    let fits = match &function.parameters[..] {
        [condition, x] => {
            [condition.role, x.role] == [Role::Take; 2]
                && is_named(&condition.ty, "bool")
                && returns.generator.is_none()
                && returns.outputs.iter().all(|output| same(&output.ty, &x.ty))
                && match &returns.outputs[..] {
                    [only] => !only.optional && returns.layers == [Layer::Option],
                    [yes, no] => yes.optional && no.optional && returns.layers.is_empty(),
                    _ => false,
                }
        }
        _ => false,
    };
    if !fits {
        errors.at(word, "an operator that `selects` takes `(bool, T)` and returns `Option<T>` or `(Option<T>, Option<T>)`");
    }
}

fn registration(function: &Function, attribute: &Attribute, errors: &mut Errors) {
    let generics = &function.generics;
    let listed = attribute.types.as_ref().map(|(word, _)| word);
    let path = attribute.path.as_ref().map(|(word, _)| word);
    if let Some(word) = path.or(listed).or(attribute.any_type.as_ref())
        && generics.lifetimes().next().is_some()
    {
        return errors.at(word, "scripts cannot use an operator whose values borrow");
    }
    let Some(word) = attribute.any_type.as_ref().or(listed) else {
        if let Some((word, _)) = attribute
            .path
            .as_ref()
            .filter(|_| !generics.params.is_empty())
        {
            errors.at(word, "scripts can use a generic operator only with `any_type`, or with `types(..)` to list its types");
        }
        return;
    };
    if let (Some(_), Some(listed)) = (&attribute.any_type, listed) {
        errors.at(listed, "`types` contradicts `any_type`");
    }
    let (1, Some(variable)) = (generics.params.len(), generics.type_params().next()) else {
        return errors.at(
            word,
            format!("`{word}` is for a function with exactly one type parameter"),
        );
    };
    let variable = &variable.ident;
    let any = attribute.any_type.is_some();
    if any && function.returns.generator.is_some() {
        errors.at(
            word,
            "a generator cannot be `any_type`; list its types with `types(..)`",
        );
    }
    let ports = function
        .parameters
        .iter()
        .filter(|p| !matches!(p.role, Role::State | Role::Scratch));
    let passed = ports.map(|p| (&p.ty, p.role == Role::Take));
    let returned = function
        .returns
        .outputs
        .iter()
        .map(|output| (&output.ty, true));
    for (ty, by_value) in passed
        .chain(returned)
        .filter(|(ty, _)| mentions(ty, variable))
    {
        if !is_named(ty, variable) {
            errors.at(
                ty,
                format!("with `{word}`, a port is `{variable}` itself or does not mention it"),
            );
        } else if any && !by_value {
            errors.at(ty, format!("with `any_type`, a `{variable}` is passed by value; to borrow it, list its types with `types(..)`"));
        }
    }
}
