//! How a graph declares a device kernel: `load_cuda`, `load_opencl` and `load_ventus`, with
//! their properties.
//!
//! The ports follow from the declaration alone, so they are the same on every device and in both
//! front ends.

mod host;
mod parameters;

use crate::flat::{Flat, Source};
pub use host::HostParameter;
pub use parameters::{Parameter, Passing, Scalar};

/// The properties that give the global size and then the local size, by dimension.
pub const SIZES: [&str; 6] = [
    "global", "global_y", "global_z", "local", "local_y", "local_z",
];

/// The properties that must be literals. Each device ignores those of the others.
pub(crate) const SETTINGS: [&str; 6] = [
    "parameters",
    "device",
    "options",
    "budget",
    "lanes",
    "scalar_atomics",
];

/// A kind of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The Ventus simulator.
    Ventus,
    /// A device with an OpenCL driver.
    OpenCl,
    /// An NVIDIA GPU.
    Cuda,
}

impl Target {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Ventus, Self::OpenCl, Self::Cuda];

    /// The target of a loader such as `load_ventus`.
    pub fn of(loader: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|target| target.loader() == loader)
    }

    /// Its loader.
    pub fn loader(self) -> &'static str {
        match self {
            Self::Ventus => "load_ventus",
            Self::OpenCl => "load_opencl",
            Self::Cuda => "load_cuda",
        }
    }

    /// Whether its kernels run unconfined, in memory that is not the host's.
    pub fn is_native(self) -> bool {
        self != Self::Ventus
    }

    /// Whether any operator of `flat` is a native kernel.
    pub fn any_native_in(flat: &Flat) -> bool {
        let mut operators = flat.graphs.iter().flat_map(|graph| &graph.operators);
        operators.any(|operator| Self::of_source(&operator.source).is_some_and(Self::is_native))
    }

    /// The target of an operator, if it is a kernel.
    pub(crate) fn of_source(source: &Source) -> Option<Self> {
        match source {
            Source::Basic { function, .. } => Self::of(&function.loader),
            _ => None,
        }
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Ventus => &["riscv", "elf", "s"],
            Self::OpenCl => &["cl"],
            Self::Cuda => &["cu", "ptx"],
        }
    }
}

/// A property of the operator, with the text of its literal if it has one.
pub type Property<'a> = (&'a str, Option<&'a str>);

/// One kernel as an operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Launch {
    /// Where it runs.
    pub target: Target,
    /// The loader's path without its last segment.
    pub file: String,
    /// That segment.
    pub kernel: String,
    /// The kernel's parameters.
    pub parameters: Vec<Parameter>,
    /// Which of [`SIZES`] are given.
    pub sizes: [bool; 6],
    settings: [Option<String>; 6],
}

/// A port of a [`Launch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type, or that of its buffer's elements.
    pub scalar: Scalar,
    /// Whether it is a buffer, which an input borrows unless it has an `output`.
    pub buffer: bool,
    /// For an input that the kernel changes in place, the index of its output.
    pub output: Option<usize>,
}

impl Launch {
    /// Reads the declaration of the kernel at `path`.
    pub fn new(target: Target, path: &str, properties: &[Property]) -> Result<Self, String> {
        let Some((file, kernel)) = path.rsplit_once('/') else {
            let loader = target.loader();
            let message =
                format!("`{loader}` needs a file and a kernel, as in `{loader}(file/kernel)`");
            return Err(message);
        };
        let find = |name| properties.iter().find(|property| property.0 == name);
        if let Some(name) =
            (SETTINGS.into_iter()).find(|&name| matches!(find(name), Some((_, None))))
        {
            return Err(format!("`{name}` must be a literal"));
        }
        let mut launch = Self {
            target,
            file: file.to_owned(),
            kernel: kernel.to_owned(),
            parameters: Vec::new(),
            sizes: SIZES.map(|name| find(name).is_some()),
            settings: SETTINGS.map(|name| Some(find(name)?.1?.to_owned())),
        };
        let Some(list) = launch.setting("parameters") else {
            let message = format!(
                "the kernel `{kernel}` needs its parameter list, as in \
                 `f.parameters = \"const float *x, float *y, int n\"`"
            );
            return Err(message);
        };
        launch.parameters = parameters::parse(list)?;
        launch.check_sizes().map(|()| launch)
    }

    fn check_sizes(&self) -> Result<(), String> {
        if !self.sizes[0] {
            let kernel = &self.kernel;
            let message =
                format!("the kernel `{kernel}` needs a launch size, as in `f.global = 1024`");
            return Err(message);
        }
        for (size, needed) in [(2, 1), (4, 3), (5, 3), (4, 1), (5, 2)] {
            if self.sizes[size] && !self.sizes[needed] {
                let message = format!("`{}` is given without `{}`", SIZES[size], SIZES[needed]);
                return Err(message);
            }
        }
        Ok(())
    }

    /// Whether a firing should have a thread outside the pool, in a graph that has native kernels
    /// or not. A native kernel is only enqueued, unless it writes no buffer, and so is there to
    /// print. The simulator must wait for a buffer that is on a GPU.
    pub fn blocks(&self, any_native: bool) -> bool {
        match self.target.is_native() {
            true => self.outputs().next().is_none(),
            false => any_native,
        }
    }

    /// The text of a property that must be a literal, such as `device`, if it is given.
    pub fn setting(&self, name: &str) -> Option<&str> {
        let index = SETTINGS.iter().position(|&known| known == name)?;
        self.settings[index].as_deref()
    }

    /// The names that its file may have, in the order of preference. A path may give the extension
    /// of another target, since one source can compile for two.
    pub fn files(&self) -> Vec<String> {
        let (file, extensions) = (&self.file, self.target.extensions());
        let is_known = |given| (Target::ALL.iter()).any(|any| any.extensions().contains(&given));
        match file.rsplit_once('.') {
            Some((_, given)) if is_known(given) => vec![file.clone()],
            _ => (extensions
                .iter()
                .map(|extension| format!("{file}.{extension}")))
            .collect(),
        }
    }

    /// One for each parameter, then one for each size that is given.
    pub fn inputs(&self) -> impl Iterator<Item = Port<'_>> {
        let mut outputs = 0..;
        let parameters = self.parameters.iter().map(move |parameter| Port {
            name: &parameter.name,
            scalar: match parameter.passing {
                Passing::Local => Scalar::I32,
                _ => parameter.scalar,
            },
            buffer: matches!(parameter.passing, Passing::Read | Passing::Write),
            output: (parameter.passing == Passing::Write)
                .then(|| outputs.next())
                .flatten(),
        });
        let sizes = SIZES.into_iter().zip(self.sizes).filter(|size| size.1);
        parameters.chain(sizes.map(|(name, _)| Port {
            name,
            scalar: Scalar::I32,
            buffer: false,
            output: None,
        }))
    }

    /// One for each buffer that the kernel may write.
    pub fn outputs(&self) -> impl Iterator<Item = Port<'_>> {
        self.inputs().filter(|port| port.output.is_some())
    }
}
