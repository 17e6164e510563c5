//! Devices: how another crate gives scripts a new place to run basic operators.
//!
//! An operator `f = load_NAME(path)` goes to the [`Processor`] that `f.processor` names, or else to
//! the one called `NAME`.
//!
//! ```
//! use ddq_script::processor::{Cause, Definition, Fire, Processor};
//!
//! /// `load_scale(10)` multiplies an integer by 10.
//! struct Scale;
//!
//! impl Processor for Scale {
//!     fn declare(&self, operator: &mut Definition) -> Result<(), Cause> {
//!         let ([x], [y]) = (&mut operator.inputs[..], &mut operator.outputs[..]) else {
//!             return Err("it takes one input and has one output".into());
//!         };
//!         x.require::<i32>();
//!         y.require::<i32>();
//!         Ok(())
//!     }
//!
//!     fn load(&self, operator: &Definition) -> Result<Fire, Cause> {
//!         let factor: i32 = operator.path().parse()?;
//!         Ok(Box::new(move |inputs, outputs, _| {
//!             let product = inputs[0].get::<i32>()?.checked_mul(factor);
//!             outputs[0].set(product.ok_or("overflow")?)
//!         }))
//!     }
//! }
//!
//! let text = r#"load_op(std/int/print) < [y] < load_scale("10") < [4]"#;
//! let loader = ddq_script::Loader::new().processor("scale", Scale);
//! loader.load_text("scale.ddq", text)?.run(&Default::default())?;
//! # Ok::<(), ddq_script::Error>(())
//! ```

mod definition;
mod device;
mod firing;
mod kernels;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ddq_core::Context;
use ddq_syntax::launch::Target;

pub use definition::{Definition, Port};
pub(crate) use device::Device;
pub use firing::{Input, Output};

/// Why an operator cannot be loaded, or why a firing failed. The script's line is added to it.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// One firing of an operator. It must set every output that is not changed in place.
pub type Fire =
    Box<dyn Fn(&[Input<'_>], &mut [Output<'_>], &Context) -> Result<(), Cause> + Send + Sync>;

/// A device that runs basic operators. Register it with [`Loader::processor`](crate::Loader::processor).
pub trait Processor: Send + Sync + 'static {
    /// Says what an operator asks of its ports, before types flow along the connections.
    ///
    /// `ddq-script check` calls this too, so it should need no device and load no native code.
    fn declare(&self, operator: &mut Definition) -> Result<(), Cause> {
        let _ = operator;
        Ok(())
    }

    /// Makes the code of one instance. Every port now has its type.
    fn load(&self, operator: &Definition) -> Result<Fire, Cause>;
}

/// The registered processors, by name.
#[derive(Clone)]
pub(crate) struct Processors(pub BTreeMap<String, Arc<dyn Processor>>);

/// The devices of the stock program.
impl Default for Processors {
    fn default() -> Self {
        let kernels = Target::ALL.map(|target| {
            let name = target.loader().trim_start_matches("load_");
            (name.into(), Arc::new(kernels::Kernels(target)) as _)
        });
        Processors(kernels.into())
    }
}

impl fmt::Debug for Processors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.keys().fmt(f)
    }
}
