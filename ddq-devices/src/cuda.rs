//! Lists CUDA devices, and loads kernels on them.

mod compile;
mod driver;
mod ptx;

use std::io;
use std::sync::{Arc, LazyLock};

use cudarc::driver::{result, sys};
use ddq_syntax::launch::{Launch, Passing};

use crate::cache::Cache;
use crate::choice::{DeviceInfo, choose};
use crate::device::{Driver, Loaded, Slot};
use crate::parameters::compare;
use crate::runner::{File, options};
use compile::{Compiled, Request};
use driver::{Cuda, Function, Module, fault};
use ptx::Entry;

const REMEDY: &str = "`load_cuda` needs an NVIDIA GPU and its driver; on Debian, install \
    `nvidia-driver`, and in a container, pass the GPU in";

/// What a source is compiled for if there is no GPU.
const ANY_CAPABILITY: i32 = 90;

/// By device and image.
static MODULES: Cache<(usize, Vec<u8>), Module> = Cache::new();

/// The NVIDIA GPUs that `CUDA_VISIBLE_DEVICES` leaves visible.
///
/// # Errors
/// There is none. The error says what to install.
pub fn cuda_devices() -> io::Result<Vec<DeviceInfo>> {
    Ok(installed()?.iter().map(|it| it.info.clone()).collect())
}

struct Installed {
    info: DeviceInfo,
    device: sys::CUdevice,
    slot: Slot<Cuda>,
}

fn installed() -> io::Result<&'static [Installed]> {
    static ALL: LazyLock<Result<Vec<Installed>, String>> = LazyLock::new(search);
    let lack = match &*ALL {
        Ok(all) if !all.is_empty() => return Ok(all),
        Ok(_) => "the CUDA driver has no device",
        Err(lack) => lack,
    };
    let message = format!("{lack}: {REMEDY}");
    Err(io::Error::new(io::ErrorKind::NotFound, message))
}

fn search() -> Result<Vec<Installed>, String> {
    // SAFETY: loading the driver's library runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err("there is no CUDA driver library".into());
    }
    let describe = |ordinal| {
        let (device, slot) = (result::device::get(ordinal)?, Slot::new());
        let info = DeviceInfo {
            index: ordinal as usize,
            kind: "gpu",
            name: result::device::get_name(device)?,
            platform: Cuda::API.into(),
        };
        Ok(Installed { info, device, slot })
    };
    (result::init().and_then(|()| (0..result::device::get_count()?).map(describe).collect()))
        .map_err(|error| format!("the CUDA driver finds no device: {}", fault(error)))
}

/// A kernel's code, whose parameters are those of its declaration.
struct Code {
    compiled: Arc<Compiled>,
    entry: Entry,
}

/// Compiles `file` for a GPU of this compute `capability`, such as 90. It needs no driver.
fn code(launch: &Launch, file: File, capability: i32) -> Result<Code, String> {
    let in_file = |message: String| format!("{}: {message}", file.name);
    let (shared, declared): (Vec<_>, Vec<_>) =
        (launch.parameters.iter()).partition(|parameter| parameter.passing == Passing::Local);
    if let [_, second, ..] = shared[..] {
        let name = &second.name;
        return Err(format!(
            "`{name}` is a second `local` parameter, and CUDA has one `extern __shared__` array"
        ));
    }
    let request = Request {
        source: file.source().map_err(in_file)?,
        folder: file.folder.into(),
        options: options(launch)?.into(),
        capability,
    };
    let compiled = match is_ptx(file) {
        true => file.text().map(|ptx| Arc::new(Compiled::of_ptx(ptx))),
        false => compile::compile(&request),
    };
    let compiled = compiled.map_err(in_file)?;
    let entry = Entry::find(&compiled.ptx, &launch.kernel).map_err(in_file)?;
    let actual = match is_ptx(file) {
        true => entry.parameters(),
        false => (compiled.parameters(&request, &launch.kernel)).map_err(in_file)?,
    };
    compare(&launch.kernel, &declared, &actual)?;
    Ok(Code { compiled, entry })
}

/// The error on a machine that has no GPU. A fault of the source comes first, so that it can be
/// found there too.
fn without_a_gpu(launch: &Launch, file: File, lack: io::Error) -> String {
    if !is_ptx(file) && !compile::is_installed() {
        return lack.to_string();
    }
    match code(launch, file, ANY_CAPABILITY) {
        Ok(_) => format!("`{}` matches its declaration, but {lack}", launch.kernel),
        Err(fault) => fault,
    }
}

fn is_ptx(file: File) -> bool {
    file.name.ends_with(".ptx")
}

/// # Safety
/// The kernel has no undefined behaviour on the arguments that it will get.
pub(crate) unsafe fn load(launch: &Launch, file: File) -> Result<Loaded<Cuda>, String> {
    let all = cuda_devices().map_err(|lack| without_a_gpu(launch, file, lack))?;
    let chosen = choose(Cuda::API, &all, launch.setting("device"));
    let chosen = chosen.and_then(|index| Ok(&installed()?[index]));
    let Installed { info, device, slot } = chosen.map_err(|error| error.to_string())?;
    let open = slot.open(|| Cuda::open(*device).map_err(fault))?;
    let Code { compiled, entry } = code(launch, file, open.driver.capability)?;
    let key = (info.index, compiled.image.clone());
    let function = MODULES
        .get_or_make(key, || open.driver.module(&compiled.image))
        .and_then(|module| Function::new(module, &entry.symbol, compiled).map_err(fault))
        .map_err(|fault| format!("{}: CUDA could not load it: {fault}", file.name))?;
    let local_room = function.shared_room;
    // SAFETY: the parameters were compared, and the caller vouches for the rest.
    let mut loaded = unsafe { Loaded::new(open, function, launch, file) };
    (loaded.local_room, loaded.required_size) = (local_room, entry.required_size);
    Ok(loaded)
}
