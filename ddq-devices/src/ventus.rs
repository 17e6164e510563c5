//! Kernels on the Ventus simulator, which uses a buffer's host memory in place.

use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::Cause;
use ddq_syntax::flat::Literal;
use ddq_syntax::launch::Launch;
use ddq_ventus::{Arg, Grid, Kernel, Options, Program, limits};

use crate::cache::Cache;
use crate::runner::{Argument, File, Runner, Sizes};

static PROGRAMS: Cache<(Vec<u8>, bool), Program> = Cache::new();

pub(crate) struct Simulated {
    kernel: Kernel,
    budget: u64,
    lanes: u32,
    /// Keeps the program in the cache.
    _program: Arc<Program>,
}

impl Simulated {
    pub fn load(launch: &Launch, file: File) -> Result<Self, String> {
        let budget = number(launch, "budget", 1..=u64::MAX)?.unwrap_or(limits::DEFAULT_BUDGET);
        let lanes = number(launch, "lanes", 1..=limits::LANES.into())?;
        let scalar_atomics = launch.setting("scalar_atomics").map_or(Ok(false), |text| {
            let message = "`scalar_atomics` must be TRUE or FALSE";
            (Literal::Argument(text.into()).to_bool()).ok_or(message)
        })?;
        let load = || {
            let program = Program::from_bytes(file.bytes)?;
            Ok(if scalar_atomics {
                program.with_scalar_atomics()
            } else {
                program
            })
        };
        let in_file = |error| format!("{}: {error}", file.name);
        let program =
            (PROGRAMS.get_or_make((file.bytes.to_vec(), scalar_atomics), load)).map_err(in_file)?;
        Ok(Self {
            kernel: program.kernel(&launch.kernel).map_err(in_file)?,
            budget,
            lanes: lanes.map_or(limits::LANES, |lanes| lanes as u32),
            _program: program,
        })
    }
}

fn number(
    launch: &Launch,
    name: &str,
    range: std::ops::RangeInclusive<u64>,
) -> Result<Option<u64>, String> {
    let parse = |text: &str| {
        let (least, most) = (range.start(), range.end());
        let message = format!("`{name}` must be an integer from {least} to {most}");
        (text.parse().ok().filter(|number| range.contains(number))).ok_or(message)
    };
    launch.setting(name).map(parse).transpose()
}

impl Runner for Simulated {
    fn run(
        &self,
        arguments: &mut [Argument],
        sizes: Sizes,
        context: &Context,
    ) -> Result<(), Cause> {
        let grid = match &sizes.local {
            Some(local) => Grid::with_local(&sizes.global, local),
            None => Grid::new(&sizes.global),
        };
        let arguments = arguments.iter_mut().map(|argument| {
            Ok(match argument {
                Argument::Value(bytes) => Arg::bytes(bytes),
                Argument::Local(size) => Arg::local(*size),
                Argument::Read(buffer) => Arg::read(buffer.bytes()?),
                Argument::Write(buffer) => Arg::write(buffer.bytes_mut()?),
            })
        });
        let arguments = arguments.collect::<std::io::Result<Vec<_>>>()?;
        let is_ending = || context.is_ending();
        let options = Options::new()
            .budget(self.budget)
            .threads(context.threads())
            .cancel_if(&is_ending);
        (self.kernel).launch(grid?.lanes(self.lanes)?, arguments, &options)?;
        Ok(())
    }
}
