//! What a written return type means.

use syn::{
    CapturedParam, Expr, GenericArgument, PathArguments, ReturnType, Type, TypeImplTrait,
    TypeParamBound,
};

use super::Errors;
use super::attribute::Attribute;
use super::types::{arguments_of, bare, check_named, last_segment, type_arguments};

const GENERATORS: [&str; 5] = [
    "Stream",
    "Iterator",
    "ExactSizeIterator",
    "DoubleEndedIterator",
    "FusedIterator",
];

/// The layers of a return type.
#[derive(Default)]
pub struct Returns {
    /// `Result<impl Iterator, E>`
    pub start_can_fail: bool,
    pub generator: Option<TypeImplTrait>,
    /// What is around the outputs of each firing, outermost first.
    pub layers: Vec<Layer>,
    /// Whether the outputs come as a tuple.
    pub tuple: bool,
    pub outputs: Vec<Returned>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    Result,
    Flow,
    Option,
}

pub struct Returned {
    pub ty: Type,
    /// It is an `Option` inside the tuple.
    pub optional: bool,
}

impl Returns {
    /// What a fold emits: what its `at_end` returns, or else its state.
    pub fn of_fold(state: Option<&Type>, attribute: &Attribute, errors: &mut Errors) -> Self {
        let mut this = Self::default();
        match &attribute.at_end {
            Some((_, Expr::Closure(end))) if matches!(end.output, ReturnType::Type(..)) => {
                return Self::read(&end.output, &Attribute::default(), errors);
            }
            Some((_, end)) => errors.at(end, "a fold's `at_end` gives its outputs, so it is a closure with a return type: `|state| -> T { … }`"),
            None => {}
        }
        this.outputs.extend(state.map(|ty| Returned {
            ty: ty.clone(),
            optional: false,
        }));
        this
    }

    pub fn read(written: &ReturnType, attribute: &Attribute, errors: &mut Errors) -> Self {
        let mut this = Self {
            tuple: true,
            ..Self::default()
        };
        let unit = syn::parse_quote!(());
        let mut ty = match written {
            ReturnType::Default => &unit,
            ReturnType::Type(_, ty) => bare(ty),
        };
        if attribute.value.is_some() {
            this.tuple = false;
            this.output(ty, false, errors);
            return this;
        }
        let mut alias = attribute.fallible.as_ref();
        loop {
            if let Type::ImplTrait(written) = ty
                && this.generator.is_none()
            {
                let Some(item) = item_of(written) else {
                    errors.at(written, "a generator returns `impl Iterator<Item = T>`; any other output needs a type with a name");
                    return this;
                };
                if this.layers.iter().any(|&layer| layer != Layer::Result) {
                    errors.at(written, "only `Result` can be around a generator; to emit nothing, return an empty iterator");
                }
                this.start_can_fail = !std::mem::take(&mut this.layers).is_empty();
                this.generator = Some(written.clone());
                ty = bare(item);
                continue;
            }
            let Some(segment) = last_segment(ty) else {
                break;
            };
            let inner = type_arguments(segment).first().copied();
            let layer = match &*segment.ident.to_string() {
                _ if alias.take().is_some() => Layer::Result,
                "Result" => Layer::Result,
                "Flow" if inner.is_some() => Layer::Flow,
                "Option" if inner.is_some() => Layer::Option,
                _ => break,
            };
            // Each layer counts once, so `Option<Option<T>>` can skip or write an `Option<T>`.
            if this.layers.contains(&layer) {
                break;
            }
            this.layers.push(layer);
            ty = bare(inner.unwrap_or(&unit));
        }
        if let Some(word) = alias {
            errors.at(
                word,
                "`fallible` is for a function that returns an alias of `Result`",
            );
        }
        match ty {
            Type::Tuple(tuple) => {
                tuple
                    .elems
                    .iter()
                    .for_each(|ty| match arguments_of(ty, "Option").as_deref() {
                        Some([inner]) => this.output(inner, true, errors),
                        _ => this.output(ty, false, errors),
                    })
            }
            Type::Never(never) => errors.at(never, "a firing must be able to return; write `()`"),
            _ => {
                this.tuple = false;
                this.output(ty, false, errors);
            }
        }
        this
    }

    fn output(&mut self, ty: &Type, optional: bool, errors: &mut Errors) {
        check_named(ty, errors);
        self.outputs.push(Returned {
            ty: ty.clone(),
            optional,
        });
    }

    /// Whether it is a generator whose iterator may keep what is lent to the function.
    pub fn keeps_borrows(&self) -> bool {
        let is_elided = |it: &_| matches!(it, CapturedParam::Lifetime(it) if it.ident == "_");
        let lets_go = |bound: &TypeParamBound| match bound {
            TypeParamBound::Lifetime(lifetime) => lifetime.ident == "static",
            TypeParamBound::PreciseCapture(list) => !list.params.iter().any(is_elided),
            _ => false,
        };
        (self.generator.as_ref()).is_some_and(|written| !written.bounds.iter().any(lets_go))
    }

    /// Whether it is a generator whose items are awaited.
    pub fn is_stream(&self) -> bool {
        let names_stream = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if it.path.segments.last().is_some_and(|it| it.ident == "Stream"));
        (self.generator.as_ref()).is_some_and(|written| written.bounds.iter().any(names_stream))
    }

    /// Whether nothing at all is written.
    pub fn is_nothing(&self) -> bool {
        self.outputs.is_empty() && self.layers.is_empty() && self.generator.is_none()
    }

    pub fn has(&self, layer: Layer) -> bool {
        self.layers.contains(&layer)
    }

    pub fn can_skip(&self) -> bool {
        self.generator.is_some()
            || self.has(Layer::Option)
            || self.has(Layer::Flow)
            || self.outputs.iter().any(|output| output.optional)
    }
}

pub fn item_of(written: &TypeImplTrait) -> Option<&Type> {
    written.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else {
            return None;
        };
        let segment = bound.path.segments.last()?;
        let PathArguments::AngleBracketed(list) = &segment.arguments else {
            return None;
        };
        match list.args.first()? {
            GenericArgument::AssocType(item)
                if GENERATORS.iter().any(|name| segment.ident == name) =>
            {
                Some(&item.ty)
            }
            _ => None,
        }
    })
}
