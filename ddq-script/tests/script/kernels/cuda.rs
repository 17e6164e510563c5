//! What only `load_cuda` has: a compiler, PTX and a driver.

use super::*;

fn saxpy(more: &str) -> String {
    format!("{SAXPY}load_op(std/buffer/print) < [z] < saxpy < [x y 2]  {more}")
        .replace("load_ventus", "load_cuda")
}

/// It runs with the GPUs hidden, so it goes as far as it can without one.
fn load(folder: Folder, text: impl AsRef<[u8]>) -> Outcome {
    let folder = folder.file("main.ddq", text);
    let mut command = command(&folder.path());
    outcome(command.env("CUDA_VISIBLE_DEVICES", "").arg("main.ddq"))
}

const ACCEPTED: &[&str] = &["matches its declaration, but", "nvidia-driver"];

const PTX: &str = "
.version 7.0
.target sm_52
.address_size 64
// .entry commented()
.visible .entry nothing() { ret; }
.visible .entry _Z5saxpyPKfPff(
	.param .u64 .ptr .global .align 4 x, /* read only */
	.param .u64 y,
	.param .f32 a
)
.reqntid 3, 1, 1
{
	.reg .b32 %i;
	.reg .b64 %at, %x, %y;
	.reg .f32 %a, %u, %v;
	ld.param.u64 %x, [x];
	ld.param.u64 %y, [y];
	ld.param.f32 %a, [a];
	mov.u32 %i, %tid.x;
	mul.wide.u32 %at, %i, 4;
	add.s64 %x, %x, %at;
	add.s64 %y, %y, %at;
	ld.f32 %u, [%x];
	ld.f32 %v, [%y];
	fma.rn.f32 %v, %a, %u, %v;
	st.f32 [%y], %v;
	ret;
}";

fn with_ptx() -> Folder {
    Folder::new().file("kernels/samples.ptx", PTX)
}

fn with_source(source: &str) -> Folder {
    Folder::new().file("kernels/samples.cu", source)
}

#[test]
fn without_a_gpu_the_error_says_what_to_install_and_check_works() {
    load(samples(), saxpy("")).refused(&["nvidia-driver", "main.ddq:8"]);
    let folder = samples().file("main.ddq", saxpy(""));
    folder.run(&["check", "main.ddq"]).prints("");
}

#[test]
fn ptx_is_compared_with_the_declaration() {
    load(with_ptx(), saxpy("")).refused(ACCEPTED);
    for (from, to, message) in [
        (
            "float a",
            "int a",
            "`a` does not match the source of `saxpy`, where it is `.f32`",
        ),
        ("float a", "double a", "`a` does not match"),
        (
            "float a",
            "local float *a",
            "has 3 parameters, and the list has 2",
        ),
        (
            "/saxpy",
            "/daxpy",
            "no kernel `daxpy`; the program has nothing, saxpy",
        ),
        ("/saxpy", "/nothing", "has 0 parameters"),
    ] {
        load(with_ptx(), saxpy("").replace(from, to)).refused(&[message]);
    }
}

#[test]
fn a_c_function_is_not_taken_for_a_kernel() {
    let text = r#"f = load_so(lib/f)  f.processor = "cuda"  f < [1]"#;
    Folder::new()
        .main(text)
        .refused(&["`load_cuda(file/kernel)`"]);
}

#[test]
#[ignore = "needs NVRTC in LD_LIBRARY_PATH"]
fn nvrtc_compiles_the_samples() {
    load(samples(), saxpy("")).refused(ACCEPTED);
    for (kernel, parameters, call) in [
        (
            "reduce",
            "const int *in, int *sums, local int *scratch",
            "a b 4",
        ),
        ("widths", "uchar a, long b, short c, long *out", "1 2 3 b"),
    ] {
        let text = format!(
            r#"f = load_cuda(kernels/samples/{kernel})  f.parameters = "{parameters}"
            a = load_type(std/buffer/i32)  new := load_op(std/buffer/new)
            [a] < new < [4 0]  [b] < new < [4 0]  [_] < f < [{call} global:4]"#
        );
        load(samples(), text).refused(ACCEPTED);
    }
}

#[test]
#[ignore = "needs NVRTC in LD_LIBRARY_PATH"]
fn nvrtc_gives_its_log_and_finds_headers() {
    let source = "\u{feff}#include <cuda_runtime.h>\r\n#include <cstdint>\r\n#include \"real.cuh\"
        __global__ void saxpy(const real *x, real *y, float a) { y[uint8_t(0)] = FIRST; }";
    let folder = || with_source(source).file("kernels/real.cuh", "typedef float real;");
    let log = ["does not compile", "samples.cu(4)", "FIRST", "main.ddq:8"];
    load(folder(), saxpy("")).refused(&log);
    let defined = saxpy(r#"saxpy.options = "-DFIRST=7 --use_fast_math""#);
    load(folder(), &defined).refused(ACCEPTED);
    let misspelt = defined.replace("/saxpy", "/daxpy");
    load(folder(), misspelt).refused(&["no kernel `daxpy`; the program has saxpy"]);
}

#[test]
#[ignore = "needs NVRTC in LD_LIBRARY_PATH"]
fn nvrtc_tells_the_parameters_of_the_source() {
    for (parameters, says) in [
        ("const float4 *__restrict__, Pair *, const float", ACCEPTED),
        (
            "const Real *, float *, float",
            &["`x` does not match", "`const double*`"],
        ),
        (
            "const size_t *, float *, float",
            &["`x` does not match", "`const long*`"],
        ),
        ("float *, float *, float", &["`x` does not match"]),
        (
            "const float *, float *, Pair",
            &["`a` does not match", "`struct`"],
        ),
        (
            "const float *, float *",
            &["has 2 parameters, and the list has 3"],
        ),
    ] {
        let source = format!(
            "typedef double Real; struct Pair {{ float a, b; }};
            __global__ void saxpy({parameters}) {{}}"
        );
        load(with_source(&source), saxpy("")).refused(says);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_is_listed_and_runs_ptx() {
    let first = ddq_devices::cuda_devices().unwrap()[0].to_string();
    assert!(samples().run(&["devices"]).out.starts_with(&first));
    with_ptx().main(saxpy("")).prints("12 24 36\n");
    let run = with_ptx().main(saxpy("saxpy.local = 1"));
    run.says(1, &["requires the local size [3, 1, 1]"]);
    let run = with_ptx().main(saxpy("saxpy.device = 1000"));
    run.refused(&["no CUDA device matches", &first]);
    let broken = Folder::new().file("kernels/samples.ptx", PTX.replace("fma.rn", "fmb.rn"));
    broken
        .main(saxpy(""))
        .refused(&["CUDA could not load it", "fmb"]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_s_kernels_share_the_variables_of_their_file() {
    let source = "__device__ float kept;
        __global__ void keep(float *y) { kept = y[0]; }
        __global__ void saxpy(const float *x, float *y, float a) { y[threadIdx.x] = kept; }";
    let keep = r#"keep = load_cuda(kernels/samples/keep)  keep.parameters = "float *y"
        [y1] < keep < [y global:1]"#;
    let text = saxpy(keep).replace("[x y 2]", "[x y1 2]");
    with_source(source).main(text).prints("10 10 10\n");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_s_fault_fails_the_run_with_the_kernel_s_name() {
    let source = "__global__ void saxpy(const float *x, float *y, float a) { y[1ull << 40] = a; }";
    let says = ["kernel `saxpy` of", "samples.cu failed on its CUDA device"];
    with_source(source).main(saxpy("")).says(1, &says);
    let unread = saxpy("").replace("load_op(std/buffer/print) < [z]", "[_z]");
    with_source(source).main(unread).says(1, &says);
}
