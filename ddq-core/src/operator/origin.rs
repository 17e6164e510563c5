//! Where in the user's source something comes from.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// A string that is cheap to clone.
#[derive(Clone, Debug)]
pub enum Text {
    Static(&'static str),
    Shared(Arc<str>),
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Static(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl From<&'static str> for Text {
    fn from(text: &'static str) -> Self {
        Self::Static(text)
    }
}

impl From<Arc<str>> for Text {
    fn from(text: Arc<str>) -> Self {
        Self::Shared(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Shared(text.into())
    }
}

/// The name and position of an object or operator.
#[derive(Clone, Debug)]
pub struct Origin {
    /// Empty if it has none. An operator then goes by its signature's.
    pub name: Text,
    pub file: Text,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

impl Origin {
    /// A name at a position.
    pub fn new(name: impl Into<Text>, file: impl Into<Text>, line: u32, column: u32) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            line,
            column,
        }
    }

    /// The caller's position, with no name.
    #[track_caller]
    #[inline]
    pub fn caller() -> Self {
        let at = Location::caller();
        Self::new("", at.file(), at.line(), at.column())
    }

    #[inline]
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let same = |a: &str, b: &str| std::ptr::eq(a, b) || a == b;
        (self.line, self.column) == (other.line, other.column)
            && same(&self.name, &other.name)
            && same(&self.file, &other.file)
    }
}

/// The position alone, as `file:line:column`.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", &*self.file, self.line, self.column)
    }
}
