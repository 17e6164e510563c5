//! The processors of `load_cuda`, `load_opencl` and `load_ventus`.

use ddq_devices::support::{Few, File, Given, Launcher};
use ddq_devices::{Buffer, with_type};
use ddq_syntax::launch::{self, Launch, Target};

use super::{Cause, Definition, Fire, Port, Processor};

pub(super) struct Kernels(pub Target);

impl Kernels {
    fn declaration(&self, operator: &Definition) -> Result<Launch, Cause> {
        if matches!(operator.loader(), "load_so" | "load_builtin") {
            let loader = self.0.loader();
            return Err(format!(
                "this processor runs kernels, and not a function of the host\n\
                 load the kernel with `{loader}(file/kernel)`, or leave `processor` out"
            )
            .into());
        }
        let texts: Vec<_> = (operator
            .properties()
            .map(|name| (name, operator.property(name))))
        .collect();
        let properties: Vec<_> =
            (texts.iter().map(|(name, text)| (*name, text.as_deref()))).collect();
        Ok(Launch::new(self.0, operator.path(), &properties)?)
    }
}

fn find(launch: &Launch, operator: &Definition) -> Result<std::path::PathBuf, Cause> {
    operator.find(&Vec::from_iter(launch.files().iter().map(String::as_str)))
}

fn load(launch: Launch, operator: &Definition) -> Result<Launcher, Cause> {
    if launch.target.is_native() && !operator.allows_native {
        return Err("this program does not let scripts load native code\n\
            a CUDA or OpenCL kernel needs `Loader::allow_native`"
            .into());
    }
    let path = find(&launch, operator)?;
    let name = &path.to_string_lossy();
    let bytes = &std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let folder = std::path::absolute(&path)?;
    let folder = &folder.parent().unwrap_or(&folder).to_string_lossy();
    // SAFETY: for a native kernel, the caller of `allow_native` vouches for the kernel.
    Ok(unsafe {
        Launcher::load(
            launch,
            File {
                name,
                folder,
                bytes,
            },
        )
    }?)
}

fn port(declared: launch::Port) -> Port {
    let mut port = Port::named(declared.name);
    with_type!(declared.scalar, T => match declared.buffer {
        true => port.require::<Buffer<T>>(),
        false => port.require::<T>(),
    });
    port
}

impl Processor for Kernels {
    fn declare(&self, operator: &mut Definition) -> Result<(), Cause> {
        let launch = self.declaration(operator)?;
        operator.inputs = launch.inputs().map(port).collect();
        operator.outputs = launch.outputs().map(port).collect();
        operator.in_place = (launch.inputs().enumerate())
            .filter_map(|(input, port)| Some((input, port.output?)))
            .collect();
        operator.blocks = launch.blocks(operator.script_uses_gpu);
        match self.0.is_native() {
            true => find(&launch, operator).map(drop),
            false => load(launch, operator).map(drop),
        }
    }

    fn load(&self, operator: &Definition) -> Result<Fire, Cause> {
        let launcher = load(self.declaration(operator)?, operator)?;
        Ok(Box::new(move |inputs, outputs, context| {
            let mut given = Few::new();
            let mut outputs = outputs.iter_mut();
            for (port, input) in launcher.inputs().iter().zip(inputs) {
                given.push(
                    with_type!(port.scalar, T => match port.output.and_then(|_| outputs.next()) {
                        Some(output) => Given::Write(output.get_mut::<Buffer<T>>()?),
                        None if port.buffer => Given::Read(input.get::<Buffer<T>>()?),
                        None => Given::scalar(&input.get::<T>()?.to_ne_bytes()),
                    }),
                );
            }
            launcher.run(&mut given, context)
        }))
    }
}
