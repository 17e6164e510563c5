// The solver's kernels, in the common part of OpenCL C and CUDA C++.
//
// A field holds each of its components for all sites in turn, so neighbouring threads read
// neighbouring memory. A spinor's components are 3 * spin + colour, and a link's 3 * row + column.

#ifdef __CUDACC__
#define KERNEL __global__
#define INLINE __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define THREAD ((size_t)blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS ((size_t)gridDim.x * blockDim.x)
#define BARRIER __syncthreads()
#define COMPLEX make_double2
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL kernel
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL global
#define SHARED local
#define THREAD get_global_id(0)
#define THREADS get_global_size(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define COMPLEX (double2)
#endif

typedef GLOBAL const double2 *Field;

// a x + b y
INLINE double2 blend(double a, double2 x, double b, double2 y) {
    return COMPLEX(a * x.x + b * y.x, a * x.y + b * y.y);
}

// sum + u v
INLINE double2 add_product(double2 sum, double2 u, double2 v) {
    return COMPLEX(sum.x + u.x * v.x - u.y * v.y, sum.y + u.x * v.y + u.y * v.x);
}

// i^power z
INLINE double2 turn(int power, double2 z) {
    double2 quarter = power % 2 ? COMPLEX(-z.y, z.x) : z;
    return power % 4 >= 2 ? COMPLEX(-quarter.x, -quarter.y) : quarter;
}

// Adds two spins of (1 + sign γ) U ψ, where the row `upper` of γ has i^power in the column `lower`.
INLINE void add_spins(double2 *sum, const double2 *u, Field psi, size_t sites, double sign,
                      int upper, int lower, int power) {
    double2 projected[3];
#pragma unroll
    for (int c = 0; c < 3; c++) {
        double2 turned = turn(power, psi[(3 * lower + c) * sites]);
        projected[c] = blend(1, psi[(3 * upper + c) * sites], sign, turned);
    }
#pragma unroll
    for (int c = 0; c < 3; c++) {
        double2 moved = COMPLEX(0, 0);
#pragma unroll
        for (int k = 0; k < 3; k++) moved = add_product(moved, u[3 * c + k], projected[k]);
        sum[3 * upper + c] = blend(1, sum[3 * upper + c], 1, moved);
        sum[3 * lower + c] = blend(1, sum[3 * lower + c], sign, turn(4 - power, moved));
    }
}

// Adds both neighbours along `mu`. The last three numbers give the first two rows of its γ.
INLINE void add_axis(double2 *sum, Field links, GLOBAL const int *neighbours, Field x, size_t sites,
                     double sign, int mu, int column, int power, int next_power) {
#pragma unroll
    for (int back = 0; back < 2; back++) {
        double2 u[9];
#pragma unroll
        for (int k = 0; k < 9; k++) u[k] = links[(9 * (2 * mu + back) + k) * sites];
        Field psi = x + neighbours[(2 * mu + back) * sites];
        add_spins(sum, u, psi, sites, back ? sign : -sign, 0, column, power);
        add_spins(sum, u, psi, sites, back ? sign : -sign, 1, 5 - column, next_power);
    }
}

// y = a H x + base on the sites of one parity, with one thread a site. `sign` is -1 for H†.
// `base` is left out unless `parity` is even.
KERNEL void hop(GLOBAL const double2 *links, GLOBAL const int *neighbours, int parity,
                GLOBAL const double2 *x, GLOBAL const double2 *base, GLOBAL double2 *y, double a,
                double sign) {
    size_t site = THREAD, sites = THREADS;
    links += 72 * parity * sites + site;
    neighbours += 8 * parity * sites + site;
    double2 sum[12];
#pragma unroll
    for (int k = 0; k < 12; k++) sum[k] = COMPLEX(0, 0);
    add_axis(sum, links, neighbours, x, sites, sign, 0, 3, 1, 1);
    add_axis(sum, links, neighbours, x, sites, sign, 1, 3, 2, 0);
    add_axis(sum, links, neighbours, x, sites, sign, 2, 2, 1, 3);
    add_axis(sum, links, neighbours, x, sites, sign, 3, 2, 0, 0);
#pragma unroll
    for (int k = 0; k < 12; k++) {
        size_t at = k * sites + site;
        y[at] = blend(a, sum[k], 1, parity ? COMPLEX(0, 0) : base[at]);
    }
}

// y = a y + b x, with one thread a complex number.
KERNEL void update(GLOBAL double2 *y, double a, GLOBAL const double2 *x, double b) {
    y[THREAD] = blend(a, y[THREAD], b, x[THREAD]);
}

// The threads of a group in `squares`.
#define GROUP 128

// Each group sums the squared magnitudes of its share of `count` complex numbers.
KERNEL void squares(GLOBAL const double2 *x, int count, GLOBAL double *sums) {
    SHARED double shares[GROUP];
    size_t own = THREAD % GROUP;
    double sum = 0;
    for (size_t i = THREAD; i < count; i += THREADS) sum += x[i].x * x[i].x + x[i].y * x[i].y;
    shares[own] = sum;
    for (size_t step = GROUP / 2; step > 0; step /= 2) {
        BARRIER;
        if (own < step) shares[own] += shares[own + step];
    }
    if (own == 0) sums[THREAD / GROUP] = shares[0];
}
