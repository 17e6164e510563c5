//! Lists OpenCL devices, and opens the chosen one.

use std::sync::{LazyLock, OnceLock};
use std::{fmt, io};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;

use super::failed;
use super::flight::Flight;
use super::memory::Spares;

const VARIABLE: &str = "DDQ_OPENCL_DEVICE";
const REMEDY: &str = "install an OpenCL loader and your device's driver; on Debian, \
    `ocl-icd-libopencl1` is the loader and `pocl-opencl-icd` a driver for the CPU";

/// A device that `load_opencl` can use. It displays as a line of `ddq-script devices`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenClDevice {
    /// Its number, from 0.
    pub index: usize,
    /// `gpu`, `cpu` or `accelerator`.
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// The name of its driver.
    pub platform: String,
}

impl fmt::Display for OpenClDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} {} ({})",
            self.index, self.kind, self.name, self.platform
        )
    }
}

/// The devices of every installed OpenCL driver.
///
/// # Errors
/// There is none. The error says what to install.
pub fn opencl_devices() -> io::Result<Vec<OpenClDevice>> {
    Ok(found()?.iter().map(|found| found.shown.clone()).collect())
}

struct Found {
    shown: OpenClDevice,
    device: Device,
    open: OnceLock<Result<Open, ClError>>,
}

/// A device in use. It stays open, so that buffers can outlive the graph that made them.
pub(super) struct Open {
    pub index: usize,
    pub device: Device,
    pub context: Context,
    pub queue: CommandQueue,
    pub flight: Flight,
    pub spares: Spares,
}

impl Open {
    /// The error of a command, which may only be the echo of an earlier kernel's.
    pub fn fault(&self, what: &str, error: ClError) -> io::Error {
        let earlier = self.flight.wait_for_first(self.flight.count()).err();
        earlier.unwrap_or_else(|| failed(what)(error))
    }
}

fn found() -> io::Result<&'static [Found]> {
    static FOUND: LazyLock<Result<Vec<Found>, ClError>> = LazyLock::new(search);
    let lack = match &*FOUND {
        Ok(found) if !found.is_empty() => return Ok(found),
        Ok(_) => "no OpenCL driver has a device".to_owned(),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => "there is no OpenCL library".to_owned(),
        Err(error) => format!("there is no OpenCL driver ({error})"),
    };
    Err(io::Error::new(
        io::ErrorKind::NotFound,
        format!("{lack}: {REMEDY}"),
    ))
}

fn search() -> Result<Vec<Found>, ClError> {
    let mut found = Vec::new();
    for platform in get_platforms()? {
        // One broken driver should not hide the devices of the others.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let device = Device::new(id);
            let shown = OpenClDevice {
                index: found.len(),
                kind: match device.dev_type().unwrap_or_default() {
                    bits if bits & CL_DEVICE_TYPE_GPU != 0 => "gpu",
                    bits if bits & CL_DEVICE_TYPE_CPU != 0 => "cpu",
                    _ => "accelerator",
                },
                name: device.name().unwrap_or_default(),
                platform: platform.name().unwrap_or_default(),
            };
            let open = OnceLock::new();
            found.push(Found {
                shown,
                device,
                open,
            });
        }
    }
    Ok(found)
}

/// The device that `choice` names, or else the environment variable.
pub(super) fn open(choice: Option<&str>) -> io::Result<&'static Open> {
    let (devices, variable) = (
        opencl_devices()?,
        std::env::var(VARIABLE).unwrap_or_default(),
    );
    let wanted = choice.unwrap_or(&variable);
    let index = choose(&devices, wanted).ok_or_else(|| {
        let source = choice.map_or(format!(" of {VARIABLE}"), |_| String::new());
        let list: String = devices.iter().map(|device| format!("\n{device}")).collect();
        let message =
            format!("no OpenCL device matches the choice {wanted:?}{source}; there are:{list}");
        io::Error::new(io::ErrorKind::NotFound, message)
    })?;
    let Found { device, open, .. } = &found()?[index];
    let open = open.get_or_init(|| {
        let context = Context::from_device(device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Open {
            index,
            device: *device,
            context,
            queue,
            flight: Flight::default(),
            spares: Spares::default(),
        })
    });
    open.as_ref()
        .map_err(|error| failed("open the device")(ClError(error.0)))
}

fn choose(devices: &[OpenClDevice], wanted: &str) -> Option<usize> {
    let first = |test: &dyn Fn(&OpenClDevice) -> bool| devices.iter().position(test);
    match (&*wanted.to_lowercase(), wanted.parse::<usize>()) {
        (_, Ok(index)) => first(&|device| device.index == index),
        ("", _) => first(&|device| device.kind == "gpu").or(first(&|_| true)),
        (kind @ ("gpu" | "cpu" | "accelerator"), _) => first(&|device| device.kind == kind),
        (part, _) => first(&|device| {
            [&device.name, &device.platform]
                .iter()
                .any(|name| name.to_lowercase().contains(part))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_chosen_by_number_kind_or_name() {
        let device = |index, kind, name: &str, platform: &str| OpenClDevice {
            index,
            kind,
            name: name.into(),
            platform: platform.into(),
        };
        let devices = [
            device(0, "cpu", "Host", "Portable"),
            device(1, "gpu", "Card 7", "Vendor"),
        ];
        let choices = [
            "",
            "0",
            "1",
            "2",
            "CPU",
            "accelerator",
            "card",
            "portable",
            "other",
        ];
        let chosen = [
            Some(1),
            Some(0),
            Some(1),
            None,
            Some(0),
            None,
            Some(1),
            Some(0),
            None,
        ];
        assert_eq!(choices.map(|wanted| choose(&devices, wanted)), chosen);
        assert_eq!(choose(&devices[..1], ""), Some(0));
    }
}
