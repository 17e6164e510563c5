//! What all kinds of device have in common.

use ddq_core::Context;
use ddq_core::raw::Cause;
use ddq_ops::buffer::Memory;
use ddq_syntax::launch::{Launch, SIZES};
use smallvec::SmallVec;

/// One item for each argument. A launch takes a few microseconds, so allocating would show, and
/// so would moving this.
pub type Few<T> = SmallVec<[T; 12]>;

/// One number for each dimension.
type Size = SmallVec<[u32; 3]>;

/// The file that holds a kernel.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// Its name in messages.
    pub name: &'a str,
    /// The folder where its `#include`s are looked for.
    pub folder: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
}

impl File<'_> {
    /// Its text, with a first line that makes a compiler's log name it and not a copy.
    pub(crate) fn source(&self) -> Result<String, String> {
        let is_special = |c: char| c.is_control() || "\"\\".contains(c);
        let name = self.name.replace(is_special, "_");
        Ok(format!("#line 1 \"{name}\"\n{}", self.text()?))
    }

    pub(crate) fn text(&self) -> Result<String, String> {
        let text = String::from_utf8_lossy(self.bytes);
        match text.contains('\0') {
            true => Err("it has a NUL byte; save it as UTF-8 text".into()),
            false => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        }
    }
}

/// The compiler's options that the declaration gives.
pub(crate) fn options(launch: &Launch) -> Result<&str, String> {
    match launch.setting("options").unwrap_or("") {
        options if options.contains('\0') => Err("`options` has a NUL byte".into()),
        options => Ok(options),
    }
}

/// A kernel that is ready to run on its device.
pub(crate) trait Runner: Send + Sync {
    /// Runs it, or has the run wait for it. There is one argument for each declared parameter, of that kind.
    fn run(&self, arguments: &mut [Argument], sizes: Sizes, context: &Context)
    -> Result<(), Cause>;
}

pub(crate) enum Argument<'a> {
    /// The bytes of a scalar.
    Value(&'a [u8]),
    /// This many bytes of local memory.
    Local(usize),
    Read(&'a dyn Memory),
    Write(&'a mut dyn Memory),
}

/// The sizes of a launch. The local size divides the global one.
pub(crate) struct Sizes {
    pub global: Size,
    pub local: Option<Size>,
}

impl Sizes {
    /// From the values of those of [`SIZES`] that are given.
    pub fn new(given: [Option<i32>; 6]) -> Result<Self, String> {
        let size = |index: usize| {
            let size = given[index].unwrap_or(1);
            u32::try_from(size).map_err(|_| format!("`{}` cannot be {size}", SIZES[index]))
        };
        let dimensions = given[..3].iter().flatten().count();
        let from = |first| {
            (first..first + dimensions)
                .map(size)
                .collect::<Result<Size, _>>()
        };
        let (global, local) = (from(0)?, given[3].map(|_| from(3)).transpose()?);
        Self::checked(global, local)
    }

    /// With the local size that the kernel's source requires.
    pub fn requiring(self, required: [u32; 3]) -> Result<Self, String> {
        if let Some(local) = self.local.filter(|local| three(local) != required) {
            return Err(format!(
                "the kernel requires the local size {required:?}, and was given {local:?}"
            ));
        }
        let used = required.iter().rposition(|&size| size > 1);
        let dimensions = self.global.len().max(used.map_or(1, |last| last + 1));
        let global = three(&self.global)[..dimensions].into();
        Self::checked(global, Some(required[..dimensions].into()))
    }

    fn checked(global: Size, local: Option<Size>) -> Result<Self, String> {
        let divides = |(&local, global): (&u32, &u32)| local > 0 && global.is_multiple_of(local);
        match local {
            Some(local) if !local.iter().zip(&global).all(divides) => Err(format!(
                "local size {local:?} does not divide global size {global:?}"
            )),
            _ => Ok(Self { global, local }),
        }
    }
}

/// A size in all three dimensions.
pub(crate) fn three(size: &[u32]) -> [u32; 3] {
    std::array::from_fn(|dimension| size.get(dimension).copied().unwrap_or(1))
}
