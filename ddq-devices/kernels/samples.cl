// The same kernels as samples.s.

kernel void saxpy(global const float *x, global float *y, float a) {
    size_t i = get_global_id(0);
    y[i] = fma(a, x[i], y[i]);
}

// Each workgroup sums its part of `in`. The local size is a power of two.
kernel void reduce(global const int *in, global int *sums, local int *scratch) {
    size_t i = get_local_id(0);
    scratch[i] = in[get_global_id(0)];
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) scratch[i] += scratch[i + step];
    }
    if (i == 0) sums[get_group_id(0)] = scratch[0];
}

// Writes each work-item's coordinates as the digits zyx.
kernel void coordinates(global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[(z * get_global_size(1) + y) * get_global_size(0) + x] = 100 * z + 10 * y + x;
}

// Stores values of three widths.
kernel void widths(uchar a, long b, short c, global long *out) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
}
