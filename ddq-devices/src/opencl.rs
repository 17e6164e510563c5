//! Lists OpenCL devices, and compiles kernels for them.

mod driver;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use ddq_syntax::launch::{Launch, Passing, Scalar};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::kernel::{self, Kernel};
use opencl3::platform::get_platforms;
use opencl3::program::Program;

use crate::cache::Cache;
use crate::choice::{DeviceInfo, choose};
use crate::device::{Driver, Loaded, Slot};
use crate::parameters::{Actual, READ_ONLY, compare, no_such_kernel};
use crate::runner::{File, options, three};
use driver::{Compiled, OpenCl, fault};

const REMEDY: &str = "install an OpenCL loader and your device's driver; on Debian, \
    `ocl-icd-libopencl1` is the loader and `pocl-opencl-icd` a driver for the CPU";

/// By device, source, folder and options.
static PROGRAMS: Cache<(usize, [String; 3]), Program> = Cache::new();

/// The devices of every installed OpenCL driver.
///
/// # Errors
/// There is none. The error says what to install.
pub fn opencl_devices() -> io::Result<Vec<DeviceInfo>> {
    Ok(installed()?.iter().map(|it| it.info.clone()).collect())
}

struct Installed {
    info: DeviceInfo,
    device: Device,
    slot: Slot<OpenCl>,
}

fn installed() -> io::Result<&'static [Installed]> {
    static ALL: LazyLock<Result<Vec<Installed>, ClError>> = LazyLock::new(search);
    let lack = match &*ALL {
        Ok(all) if !all.is_empty() => return Ok(all),
        Ok(_) => "no OpenCL driver has a device".to_owned(),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => "there is no OpenCL library".to_owned(),
        Err(error) => format!("there is no OpenCL driver: {}", fault(error.0)),
    };
    let message = format!("{lack}: {REMEDY}");
    Err(io::Error::new(io::ErrorKind::NotFound, message))
}

fn search() -> Result<Vec<Installed>, ClError> {
    let mut all = Vec::new();
    for platform in get_platforms()? {
        // One broken driver should not hide the devices of the others.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let (device, slot) = (Device::new(id), Slot::new());
            let info = DeviceInfo {
                index: all.len(),
                kind: match device.dev_type().unwrap_or_default() {
                    bits if bits & CL_DEVICE_TYPE_GPU != 0 => "gpu",
                    bits if bits & CL_DEVICE_TYPE_CPU != 0 => "cpu",
                    _ => "accelerator",
                },
                name: device.name().unwrap_or_default(),
                platform: platform.name().unwrap_or_default(),
            };
            all.push(Installed { info, device, slot });
        }
    }
    Ok(all)
}

/// # Safety
/// The kernel has no undefined behaviour on the arguments that it will get.
pub(crate) unsafe fn load(launch: &Launch, file: File) -> Result<Loaded<OpenCl>, String> {
    let chosen = opencl_devices()
        .and_then(|all| Ok(&installed()?[choose(OpenCl::API, &all, launch.setting("device"))?]));
    let Installed { info, device, slot } = chosen.map_err(|error| error.to_string())?;
    let open = slot.open(|| OpenCl::open(device).map_err(fault))?;
    let in_file = |message: String| format!("{}: {message}", file.name);
    let program = build(open.driver, info.index, launch, file).map_err(in_file)?;
    let known = || program.kernel_names().split(';');
    if !known().any(|known| known == launch.kernel) {
        return Err(in_file(no_such_kernel(&launch.kernel, known())));
    }

    let refused = |error: ClError| {
        in_file(format!(
            "OpenCL could not make the kernel: {}",
            fault(error)
        ))
    };
    let kernel = Kernel::create(&program, &launch.kernel).map_err(refused)?;
    let bits = device.address_bits().map_err(refused)?;
    let any = [
        Passing::Value,
        Passing::Local,
        Passing::Read,
        Passing::Write,
    ];
    let actual = (0..kernel.num_args().map_err(refused)?).map(|index| {
        parameter(&kernel, index, bits).unwrap_or_else(|| Actual::new(&any, None, String::new()))
    });
    let declared = Vec::from_iter(&launch.parameters);
    compare(&launch.kernel, &declared, &Vec::from_iter(actual))?;
    let local_memory = device.local_mem_size().map_err(refused)?;
    let taken = kernel.get_local_mem_size(device.id()).map_err(refused)?;
    let required = (kernel.get_compile_work_group_size(device.id())).map_err(refused)?;
    let required = three(&Vec::from_iter(required.iter().map(|&size| size as u32)));

    // SAFETY: the parameters were compared, and the caller vouches for the rest.
    let mut loaded = unsafe { Loaded::new(open, Compiled::new(kernel, program), launch, file) };
    loaded.local_room = local_memory.saturating_sub(taken) as usize;
    loaded.required_size = Some(required).filter(|size| !size.contains(&0));
    Ok(loaded)
}

fn build(
    driver: &OpenCl,
    index: usize,
    launch: &Launch,
    file: File,
) -> Result<Arc<Program>, String> {
    let (source, options) = (file.source()?, options(launch)?);
    let key = [&*source, file.folder, options].map(String::from);
    PROGRAMS.get_or_make((index, key), || {
        let (include, _open) = include(file.folder);
        let options = format!("-cl-kernel-arg-info {include} {options}");
        let mut program = Program::create_from_source(&driver.context, &source)
            .map_err(|error| format!("OpenCL could not take the source: {}", fault(error)))?;
        let id = driver.context.default_device();
        program.build(&[id], &options).map_err(|error| {
            let log = program.get_build_log(id).unwrap_or_default();
            format!("it does not compile: {}\n{}", fault(error), log.trim_end())
        })?;
        Ok(program)
    })
}

/// The option that puts `folder` on the include path, and what must stay open meanwhile.
fn include(folder: &str) -> (String, Option<fs::File>) {
    // The folder of an embedded file may be gone, and some drivers refuse such an option.
    if !Path::new(folder).is_dir() {
        return (String::new(), None);
    }
    if !folder.contains([' ', '"']) {
        return (format!("-I {folder}"), None);
    }
    // PoCL splits its options at spaces, even in quotes, so the folder goes by another name.
    #[cfg(target_os = "linux")]
    if let Ok(open) = fs::File::open(folder) {
        let (process, number) = (std::process::id(), std::os::fd::AsRawFd::as_raw_fd(&open));
        return (format!("-I /proc/{process}/fd/{number}"), Some(open));
    }
    (format!("-I \"{folder}\""), None)
}

/// What the driver tells of a parameter, on a device whose addresses have this many `bits`.
fn parameter(kernel: &Kernel, index: u32, bits: u32) -> Option<Actual> {
    let ty = kernel.get_arg_type_name(index).ok()?;
    let qualifiers = kernel.get_arg_type_qualifier(index).ok()?;
    let is_const = qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0;
    let (passings, space): (&[_], _) = match kernel.get_arg_address_qualifier(index).ok()? {
        kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => (&[Passing::Value], ""),
        _ if !ty.ends_with('*') => (&[], ""),
        kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => (&[Passing::Local], "local "),
        kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL if !is_const => (&[Passing::Write], "global "),
        _ => (READ_ONLY, "const global "),
    };
    // A pointer to a vector is declared as one to its fields. A struct or a typedef is not compared.
    let element = ty.trim_end_matches(|c: char| c == '*' || c.is_ascii_digit());
    let scalar = match element.trim_start_matches("atomic_") {
        "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" if bits == 32 => Some(Scalar::U32),
        "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => Some(Scalar::U64),
        "half" => Some(Scalar::U16),
        name => Scalar::named(name),
    };
    Some(Actual::new(passings, scalar, format!("{space}{ty}")))
}
