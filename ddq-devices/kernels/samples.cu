// The same kernels as samples.cl.

__global__ void saxpy(const float *x, float *y, float a) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = fmaf(a, x[i], y[i]);
}

// Each block sums its part of `in`. The block's size is a power of two.
__global__ void reduce(const int *in, int *sums) {
    extern __shared__ int scratch[];
    unsigned i = threadIdx.x;
    scratch[i] = in[(size_t)blockIdx.x * blockDim.x + i];
    for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (i < step) scratch[i] += scratch[i + step];
    }
    if (i == 0) sums[blockIdx.x] = scratch[0];
}

// Writes each thread's coordinates as the digits zyx.
__global__ void coordinates(int *out) {
    size_t x = blockIdx.x * blockDim.x + threadIdx.x, width = gridDim.x * blockDim.x;
    size_t y = blockIdx.y * blockDim.y + threadIdx.y, height = gridDim.y * blockDim.y;
    size_t z = blockIdx.z * blockDim.z + threadIdx.z;
    out[(z * height + y) * width + x] = 100 * z + 10 * y + x;
}

// Stores values of three widths.
extern "C" __global__ void widths(unsigned char a, long long b, short c, long long *out) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
}
