//! The parameter list of a C or Fortran function that runs on the host.

use super::parameters::parameter;
use super::{Passing, Scalar};

/// One parameter. Beside what a kernel can have, it may be a reference, as in C++.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostParameter {
    /// Its name, which is its port's.
    pub name: String,
    /// Its type, or the one that it points to.
    pub scalar: Scalar,
    /// Whether it is a value, or what it points to is read or written.
    pub passing: Passing,
    /// Whether it is `int &n`: one number, passed by its address.
    pub is_reference: bool,
}

impl HostParameter {
    /// Reads a list such as `const double *x, const int &n`.
    pub fn list(list: &str) -> Result<Vec<Self>, String> {
        if matches!(list.trim(), "" | "void") {
            return Ok(Vec::new());
        }
        let mut parameters: Vec<Self> = Vec::new();
        for (index, text) in list.split(',').enumerate() {
            let place = |why: &str| {
                format!(
                    "parameter {}, `{}`: {why}",
                    index + 1,
                    text.trim().escape_debug()
                )
            };
            let read = parameter(&text.replace('&', "*")).map_err(|why| place(&why))?;
            if read.passing == Passing::Local {
                return Err(place("only a kernel has local memory"));
            }
            if parameters
                .iter()
                .take(256)
                .any(|earlier| earlier.name == read.name)
            {
                return Err(place("an earlier one has that name"));
            }
            parameters.push(Self {
                name: read.name,
                scalar: read.scalar,
                passing: read.passing,
                is_reference: text.contains('&'),
            });
        }
        Ok(parameters)
    }

    /// Whether it stands for a buffer.
    pub fn is_pointer(&self) -> bool {
        self.passing != Passing::Value && !self.is_reference
    }

    /// Whether it is a `const char *`, which takes a string too.
    pub fn may_be_text(&self) -> bool {
        self.is_pointer() && (self.scalar, self.passing) == (Scalar::I8, Passing::Read)
    }
}

impl Scalar {
    /// The type that C spells so, such as `unsigned long`.
    pub fn spelt(text: &str) -> Result<Self, String> {
        let read = parameter(&format!("{text} value"))?;
        let scalar = Some(read.scalar).filter(|_| read.passing == Passing::Value);
        scalar.ok_or_else(|| "a function can return a number, but no pointer".to_owned())
    }
}
