//! What the two kinds of device have in common.

use ddq_core::Context;
use ddq_core::raw::Cause;
use ddq_ops::buffer::Memory;
use ddq_syntax::launch::SIZES;

/// The file that holds a kernel.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// Its name in messages.
    pub name: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
}

/// A kernel that is ready to run on its device.
pub(crate) trait Runner: Send + Sync {
    /// Runs it to its end. There is one argument for each declared parameter, of that kind.
    fn run(&self, arguments: Vec<Argument>, sizes: &Sizes, context: &Context) -> Result<(), Cause>;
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
    pub global: Vec<u32>,
    pub local: Option<Vec<u32>>,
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
                .collect::<Result<Vec<_>, _>>()
        };
        let (global, local) = (from(0)?, given[3].map(|_| from(3)).transpose()?);
        let divides = |(&local, global): (&u32, &u32)| local > 0 && global.is_multiple_of(local);
        match local {
            Some(local) if !local.iter().zip(&global).all(divides) => Err(format!(
                "local size {local:?} does not divide global size {global:?}"
            )),
            _ => Ok(Self { global, local }),
        }
    }
}
