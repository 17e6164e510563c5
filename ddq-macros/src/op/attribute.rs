//! What stands in the parentheses of `#[ddq_op(..)]`.

use syn::parse::{Parse, ParseStream};
use syn::{Expr, Ident, LitStr, Token, Type};

use super::effects::Declarations;
use super::requirements::Requirement;

const OPTIONS: &str = "`path`, `outputs`, `inputs`, `blocking`, `fold`, `combine`, `at_end`, `holds`, `writes_once`, \
    `split`, `selects`, `foldable`, `fallible`, `value`, `any_type`, `types`, `constant`, `sole_reader`, `sole_writer`, `pure`, `no_effects`, `read`, `write`, \
    `allocate`, `free`, `speculatable` and `may_not_terminate`";

/// An option's value, with its word for errors to point at.
pub type Given<T> = Option<(Ident, T)>;

#[derive(Default)]
pub struct Attribute {
    pub path: Given<LitStr>,
    pub inputs: Given<Vec<Ident>>,
    pub outputs: Given<Vec<Ident>>,
    pub at_end: Given<Expr>,
    pub combine: Given<Expr>,
    pub holds: Given<Expr>,
    pub split: Given<syn::Path>,
    pub types: Given<Vec<Type>>,
    pub any_type: Option<Ident>,
    pub blocking: Option<Ident>,
    pub fold: Option<Ident>,
    pub writes_once: Option<Ident>,
    pub selects: Option<Ident>,
    pub foldable: Option<Ident>,
    pub fallible: Option<Ident>,
    pub value: Option<Ident>,
    /// These two are for closures only.
    pub filter_map: Option<Ident>,
    pub flat_map: Option<Ident>,
    pub effects: Declarations,
    pub requirements: Vec<Requirement>,
    /// Every option that was given.
    pub words: Vec<Ident>,
}

impl Parse for Attribute {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Self::read(input, Self::option)
    }
}

impl Attribute {
    /// The options that stand before a closure.
    pub fn of_closure(input: ParseStream) -> syn::Result<Self> {
        Self::read(input, |this, word, input| {
            match &*word.to_string() {
                "filter_map" => this.filter_map = Some(word),
                "flat_map" => this.flat_map = Some(word),
                "path" | "inputs" | "outputs" | "types" | "any_type" | "selects" | "split" => {
                    let message = format!("`{word}` is for a `#[ddq_op]` function");
                    return Err(syn::Error::new(word.span(), message));
                }
                _ => this.option(word, input)?,
            }
            Ok(())
        })
    }

    fn read(
        input: ParseStream,
        option: fn(&mut Self, Ident, ParseStream) -> syn::Result<()>,
    ) -> syn::Result<Self> {
        let mut this = Self::default();
        while !input.is_empty() {
            option(&mut this, input.parse()?, input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        if let Some((word, _)) = &this.combine {
            this.effects.default_to_none(word);
        }
        Ok(this)
    }

    fn option(&mut self, word: Ident, input: ParseStream) -> syn::Result<()> {
        let name = word.to_string();
        let repeats = matches!(&*name, "read" | "write" | "allocate" | "free" | "constant");
        if !repeats && self.words.contains(&word) {
            return Err(syn::Error::new(
                word.span(),
                format!("`{word}` is given twice"),
            ));
        }
        self.words.push(word.clone());
        match &*name {
            "path" => self.path = Some((word, path(input)?)),
            "inputs" => self.inputs = Some((word, list(input)?)),
            "outputs" => self.outputs = Some((word, list(input)?)),
            "at_end" => self.at_end = Some((word, assigned(input)?)),
            "combine" => self.combine = Some((word, assigned(input)?)),
            "split" => self.split = Some((word, assigned(input)?)),
            "fold" => self.fold = Some(word),
            "holds" => self.holds = Some((word, assigned(input)?)),
            "types" => self.types = Some((word, list(input)?)),
            "any_type" => self.any_type = Some(word),
            "blocking" => self.blocking = Some(word),
            "writes_once" => self.writes_once = Some(word),
            "selects" => self.selects = Some(word),
            "foldable" => self.foldable = Some(word),
            "fallible" => self.fallible = Some(word),
            "value" => self.value = Some(word),
            "constant" => self.requirements.push(Requirement::constant(input)?),
            "sole_writer" => self.requirements.push(Requirement::sole_writer(input)?),
            "sole_reader" => self.requirements.push(Requirement::sole_reader(input)?),
            _ if self.effects.parse(&word, input)? => {}
            _ => {
                let message = format!("unknown option `{word}`; the options are {OPTIONS}");
                return Err(syn::Error::new(word.span(), message));
            }
        }
        Ok(())
    }
}

/// `= value`
pub fn assigned<T: Parse>(input: ParseStream) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

/// `(a, b, …)`
fn list<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    let inner;
    syn::parenthesized!(inner in input);
    Ok(inner
        .parse_terminated(T::parse, Token![,])?
        .into_iter()
        .collect())
}

fn path(input: ParseStream) -> syn::Result<LitStr> {
    let path: LitStr = assigned(input)?;
    let is_bad = |part: &str| matches!(part, "" | "." | "..") || part.contains("::");
    if path.value().split('/').any(is_bad) {
        let message = "a path is names with `/` between them, such as \"image/blur\"";
        return Err(syn::Error::new(path.span(), message));
    }
    Ok(path)
}
