//! Compiles CUDA C++ with NVRTC.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{env, ptr};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;
use ddq_syntax::launch::{Passing, Scalar};

use super::ptx;
use crate::cache::Cache;
use crate::parameters::{Actual, READ_ONLY};

const MISSING: &str = "there is no NVRTC library to compile it: install the CUDA toolkit, or \
    run `pip install nvidia-cuda-nvrtc-cu12`, and put the folder of `libnvrtc` in \
    LD_LIBRARY_PATH. A `.ptx` file needs no compiler";

const INTEGERS: &CStr = c"#pragma once
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
typedef long long int64_t; typedef unsigned long long uint64_t;
typedef long long intptr_t; typedef unsigned long long uintptr_t;";

/// Sources for `nvcc` include these by habit. NVRTC has no host headers, but has built in what a
/// kernel needs of most of them.
const HEADERS: [(&CStr, &CStr); 9] = [
    (c"cuda.h", c""),
    (c"cuda_runtime.h", c""),
    (c"device_launch_parameters.h", c""),
    (c"math.h", c""),
    (c"stdio.h", c""),
    (c"cmath", c""),
    (c"cstdio", c""),
    (c"stdint.h", INTEGERS),
    (c"cstdint", c"#include <stdint.h>"),
];

static COMPILED: Cache<Request, Compiled> = Cache::new();

/// None of its text has a NUL.
#[derive(Clone, PartialEq)]
pub(super) struct Request {
    pub source: String,
    pub folder: String,
    pub options: String,
    pub capability: i32,
}

/// A whole file, whose kernels share its `__device__` variables.
pub(super) struct Compiled {
    pub ptx: String,
    /// What the driver loads: machine code, or else the PTX and a NUL.
    pub image: Vec<u8>,
    /// The codes of the parameters of each kernel that has been asked about.
    codes: Mutex<HashMap<String, Vec<u8>>>,
}

impl Compiled {
    pub fn of_ptx(ptx: String) -> Self {
        let (image, codes) = ([ptx.as_bytes(), b"\0"].concat(), Mutex::default());
        Self { ptx, image, codes }
    }

    /// PTX does not say what a pointer points to, so this compiles the source of `request` once
    /// more, with `parameters.cuh` after it.
    pub fn parameters(&self, request: &Request, kernel: &str) -> Result<Vec<Actual>, String> {
        let mut known = self.codes.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(kernel) {
            let reflection = include_str!("parameters.cuh").replace("DDQ_KERNEL", kernel);
            let source = format!("{}\n#line 1 \"ddq\"\n{reflection}", request.source);
            let codes = ptx::bytes(&run(&source, request, false)?.ptx, "ddq_parameters");
            let Some([codes @ .., 255]) = codes.as_deref() else {
                return Err("NVRTC did not tell the kernel's parameters".into());
            };
            known.insert(kernel.into(), codes.into());
        }
        Ok(known[kernel].iter().copied().map(decode).collect())
    }
}

fn decode(code: u8) -> Actual {
    let (kind, size, passing) = (code % 4, code / 4 % 16, code / 64);
    let scalar = match (kind, size) {
        (1, 1) => Some(Scalar::I8),
        (1, 2) => Some(Scalar::I16),
        (1, 4) => Some(Scalar::I32),
        (1, 8) => Some(Scalar::I64),
        (2, 4) => Some(Scalar::F32),
        (2, 8) => Some(Scalar::F64),
        _ => None,
    };
    let name = scalar.map_or("struct", Scalar::c_name);
    let (passings, text): (&[_], _) = match passing {
        0 if scalar.is_none() => (&[], name.to_owned()),
        0 => (&[Passing::Value], name.to_owned()),
        1 => (READ_ONLY, format!("const {name}*")),
        _ => (&[Passing::Write], format!("{name}*")),
    };
    Actual::new(passings, scalar, text)
}

pub(super) fn is_installed() -> bool {
    // SAFETY: loading NVRTC runs only its own initialisers.
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    *IS_INSTALLED
}

pub(super) fn compile(request: &Request) -> Result<Arc<Compiled>, String> {
    if !is_installed() {
        return Err(MISSING.into());
    }
    COMPILED.get_or_make(request.clone(), || run(&request.source, request, true))
}

fn run(source: &str, request: &Request, wants_machine_code: bool) -> Result<Compiled, String> {
    let refused = |error: NvrtcError| format!("NVRTC failed: {:?}", error.0);
    let known = capabilities().map_err(refused)?;
    // Machine code runs under an older driver too. PTX serves a GPU that is newer than NVRTC.
    let target = match known.iter().filter(|&&it| it <= request.capability).max() {
        Some(&best) if best < request.capability || !wants_machine_code => {
            format!("compute_{best}")
        }
        _ => format!("sm_{}", request.capability),
    };
    let toolkit = env::var("CUDA_HOME").or_else(|_| env::var("CUDA_PATH"));
    let toolkit = toolkit.unwrap_or_else(|_| "/usr/local/cuda".into());
    let mut options = Vec::from_iter(request.options.split_whitespace().map(String::from));
    let is_target = |it: &String| it.starts_with("-arch") || it.starts_with("--gpu-architecture");
    if !options.iter().any(is_target) {
        options.push(format!("--gpu-architecture={target}"));
    }
    options.push(format!("--include-path={}", request.folder));
    options.push(format!("--include-path={toolkit}/include"));

    let program = Program::new(source).map_err(refused)?;
    // SAFETY: the program is alive, and each image gets as much room as NVRTC asks for.
    unsafe {
        if let Err(error) = result::compile_program(program.0, &options) {
            let log = text(result::get_program_log(program.0).unwrap_or_default());
            let (error, log) = (error.0, log.trim_end());
            return Err(format!("it does not compile: {error:?}\n{log}"));
        }
        let mut compiled = Compiled::of_ptx(text(result::get_ptx(program.0).map_err(refused)?));
        let mut size = 0;
        (sys::nvrtcGetCUBINSize(program.0, &mut size).result()).map_err(refused)?;
        if size > 0 {
            compiled.image = vec![0; size];
            let room = compiled.image.as_mut_ptr().cast();
            (sys::nvrtcGetCUBIN(program.0, room).result()).map_err(refused)?;
        }
        Ok(compiled)
    }
}

/// The compute capabilities that NVRTC can compile for.
fn capabilities() -> Result<Vec<i32>, NvrtcError> {
    let mut count = 0;
    // SAFETY: the list has as many items as NVRTC says.
    unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
        let mut all = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(all.as_mut_ptr()).result()?;
        Ok(all)
    }
}

fn text(characters: Vec<c_char>) -> String {
    let text = String::from_utf8_lossy(bytemuck::cast_slice(&characters));
    text.trim_end_matches('\0').to_owned()
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn new(source: &str) -> Result<Self, NvrtcError> {
        let invalid = NvrtcError(sys::nvrtcResult::NVRTC_ERROR_INVALID_INPUT);
        let (source, mut program) = (CString::new(source).or(Err(invalid))?, ptr::null_mut());
        let names = HEADERS.map(|header| header.0.as_ptr());
        let texts = HEADERS.map(|header| header.1.as_ptr());
        // SAFETY: each list has this many strings, and NVRTC copies them all.
        let created = unsafe {
            let (count, texts, names) = (HEADERS.len() as i32, texts.as_ptr(), names.as_ptr());
            sys::nvrtcCreateProgram(
                &mut program,
                source.as_ptr(),
                ptr::null(),
                count,
                texts,
                names,
            )
        };
        created.result().map(|()| Self(program))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: nothing uses it afterwards.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
