//! A loaded kernel, and the step from its ports to its arguments.

use ddq_core::Context;
use ddq_core::raw::Cause;
use ddq_ops::buffer::Memory;
use ddq_syntax::launch::{Launch, Passing, Scalar, Target};

use crate::runner::{Argument, Few, File, Runner, Sizes};
use crate::ventus::Simulated;
use crate::{cuda, opencl};

/// Evaluates `$code` with `$t` as the Rust type of a `Scalar`.
#[doc(hidden)]
#[macro_export]
macro_rules! with_type {
    ($scalar:expr, $t:ident => $code:expr) => {
        $crate::with_type!(
            $scalar, $t => $code;
            I8 i8 U8 u8 I16 i16 U16 u16 I32 i32 U32 u32 I64 i64 U64 u64 F32 f32 F64 f64
        )
    };
    ($scalar:expr, $t:ident => $code:expr; $($variant:ident $rust:ty)*) => {
        match $scalar {
            $(::ddq_syntax::launch::Scalar::$variant => {
                type $t = $rust;
                $code
            })*
        }
    };
}

/// What an input holds in one firing.
pub enum Given<'a> {
    /// The bytes of a scalar, and then zeros.
    Scalar([u8; 8]),
    /// A borrowed buffer.
    Read(&'a dyn Memory),
    /// A buffer that is changed in place.
    Write(&'a mut dyn Memory),
}

impl Given<'_> {
    /// A scalar with these bytes.
    pub fn scalar(bytes: &[u8]) -> Self {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        Self::Scalar(padded)
    }

    fn int(&self) -> i32 {
        match *self {
            Self::Scalar([a, b, c, d, ..]) => i32::from_ne_bytes([a, b, c, d]),
            _ => unreachable!("a size is a scalar"),
        }
    }
}

/// What a firing must know of an input.
#[derive(Clone, Copy)]
pub struct Input {
    /// Its type, or that of its buffer's elements.
    pub scalar: Scalar,
    /// Whether it is a buffer.
    pub buffer: bool,
    /// The index of its output, if it is changed in place.
    pub output: Option<usize>,
}

/// A kernel that is ready to run.
pub struct Launcher {
    launch: Launch,
    inputs: Vec<Input>,
    runner: Box<dyn Runner>,
}

impl Launcher {
    /// Assembles or compiles `file`, and runs nothing.
    ///
    /// # Safety
    /// Nothing confines a CUDA or OpenCL kernel, so it must have no undefined behaviour on the
    /// arguments that it will get. A Ventus kernel needs no such promise.
    pub unsafe fn load(launch: Launch, file: File) -> Result<Self, String> {
        let runner: Box<dyn Runner> = match launch.target {
            Target::Ventus => Box::new(Simulated::load(&launch, file)?),
            // SAFETY: the contract is the same.
            Target::OpenCl => Box::new(unsafe { opencl::load(&launch, file) }?),
            // SAFETY: the contract is the same.
            Target::Cuda => Box::new(unsafe { cuda::load(&launch, file) }?),
        };
        let inputs = Vec::from_iter(launch.inputs().map(|port| Input {
            scalar: port.scalar,
            buffer: port.buffer,
            output: port.output,
        }));
        Ok(Self {
            launch,
            inputs,
            runner,
        })
    }

    /// The inputs of its declaration.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Runs it, with one value for each of the declaration's inputs.
    pub fn run(&self, inputs: &mut [Given], context: &Context) -> Result<(), Cause> {
        let (inputs, sizes) = inputs.split_at_mut(self.launch.parameters.len());
        let mut sizes = sizes.iter().map(Given::int);
        let sizes =
            Sizes::new((self.launch.sizes).map(|given| given.then(|| sizes.next()).flatten()))?;
        let mut arguments = Few::new();
        for (parameter, input) in self.launch.parameters.iter().zip(inputs) {
            let size = parameter.scalar.size();
            arguments.push(match input {
                count if parameter.passing == Passing::Local => match count.int() {
                    count @ 1.. => Argument::Local(size.saturating_mul(count as usize)),
                    count => {
                        return Err(
                            format!("`{}` cannot have {count} elements", parameter.name).into()
                        );
                    }
                },
                Given::Scalar(bytes) => Argument::Value(&bytes[..size]),
                Given::Read(buffer) => Argument::Read(*buffer),
                Given::Write(buffer) => Argument::Write(*buffer),
            });
        }
        self.runner.run(&mut arguments, sizes, context)
    }
}
