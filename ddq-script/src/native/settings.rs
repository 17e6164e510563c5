//! Reads the properties of C operators and of their objects.

use ddq_syntax::effects::Declarations;
use ddq_syntax::flat::{Graph, Literal, Property};
use ddq_syntax::{Diagnostic, Spanned};

/// The properties of one operator or object.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a>(pub &'a [Property], pub &'a Graph);

impl<'a> Settings<'a> {
    /// The value of a property, if it is set. `kind` says in words what `convert` accepts.
    pub fn get<T>(
        self,
        name: &str,
        kind: &str,
        convert: impl Fn(&'a Literal) -> Option<T>,
    ) -> Result<Option<Spanned<T>>, Diagnostic> {
        let Some(property) = self
            .0
            .iter()
            .find(|it| *it.name == *name && it.side.is_none())
        else {
            return Ok(None);
        };
        let literal = self.1[property.object].literal.as_ref();
        let span = literal.map_or(property.span, |literal| literal.span);
        match literal.and_then(|literal| convert(&literal.value)) {
            Some(value) => Ok(Some(Spanned { value, span })),
            None => Err(Diagnostic::error(format!("`{name}` must be {kind}")).label(span, "")),
        }
    }

    pub fn text(self, name: &str) -> Result<Option<Spanned<&'a str>>, Diagnostic> {
        self.get(name, "a string", |literal| Some(&**literal.to_str()?))
    }

    pub fn flag(self, name: &str) -> Result<bool, Diagnostic> {
        let flag = self.get(name, "`TRUE` or `FALSE`", Literal::to_bool)?;
        Ok(flag.is_some_and(|flag| flag.value))
    }

    /// A fault in `effects` is reported where that is applied.
    pub fn is_pure(self) -> Result<bool, Diagnostic> {
        let effects = self
            .text("effects")?
            .and_then(|text| Declarations::parse(text.value).ok());
        Ok(self.flag("pure")? || effects.is_some_and(|effects| effects.pure.is_some()))
    }
}
