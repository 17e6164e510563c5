kernel void step_on(global uint *x, int k) {
    size_t i = get_global_id(0);
    x[i] = x[i] * 1664525u + k;
}
