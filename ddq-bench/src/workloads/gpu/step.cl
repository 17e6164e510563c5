#ifdef __CUDACC__
extern "C" __global__ void step_on(unsigned *x, int k) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
#else
kernel void step_on(global uint *x, int k) {
    size_t i = get_global_id(0);
#endif
    x[i] = x[i] * 1664525u + k;
}
