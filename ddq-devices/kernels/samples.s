# The same kernels as samples.cl.

# saxpy(const float *x, float *y, float a)
saxpy:
    mv         s0, ra
    vmv.v.i    v0, 0
    call       get_global_id
    vsll.vi    v0, v0, 2
    lw         t0, 0(a0)
    lw         t1, 4(a0)
    lw         t2, 8(a0)
    vluxei32.v v1, (t0), v0
    vluxei32.v v2, (t1), v0
    vfmacc.vf  v2, t2, v1
    vsuxei32.v v2, (t1), v0
    jr         s0

# reduce(const int *in, int *sums, local int *scratch)
reduce:
    mv         s0, ra
    vmv.v.i    v0, 0
    call       get_global_id
    vsll.vi    v1, v0, 2
    lw         t0, 0(a0)
    vluxei32.v v1, (t0), v1
    vmv.v.i    v0, 0
    call       get_local_id
    lw         s1, 8(a0)
    vsll.vi    v2, v0, 2
    vadd.vx    v2, v2, s1
    vsw12.v    v1, 0(v2)
    csrr       t0, knl
    lw         s2, 24(t0)       # the local size
1:  barrier
    srli       s2, s2, 1
    beqz       s2, 3f
    vmv.v.x    v3, s2
    setrpc     2f
    vbgeu      v0, v3, 2f
    slli       t0, s2, 2
    vluxei32.v v4, (t0), v2
    vadd.vv    v1, v1, v4
    vsw12.v    v1, 0(v2)
2:  join
    j          1b
3:  csrr       t0, gidx
    slli       t0, t0, 2
    lw         t1, 4(a0)
    add        t0, t0, t1
    lw         t1, 0(s1)
    sw         t1, 0(t0)
    jr         s0

# coordinates(int *out)
coordinates:
    mv         s0, ra
    li         s1, 2            # the dimension
    li         s2, 10
    vmv.v.i    v8, 0            # the index
    vmv.v.i    v9, 0            # the digits
1:  vmv.v.x    v0, s1
    call       get_global_size
    vmul.vv    v8, v8, v0
    vmul.vx    v9, v9, s2
    vmv.v.x    v0, s1
    call       get_global_id
    vadd.vv    v8, v8, v0
    vadd.vv    v9, v9, v0
    addi       s1, s1, -1
    bgez       s1, 1b
    vsll.vi    v8, v8, 2
    lw         t0, 0(a0)
    vsuxei32.v v9, (t0), v8
    jr         s0

# widths(uchar a, long b, short c, long *out)
widths:
    lw         t0, 20(a0)
    lbu        t1, 0(a0)
    sw         t1, 0(t0)
    sw         zero, 4(t0)
    lw         t1, 8(a0)
    sw         t1, 8(t0)
    lw         t1, 12(a0)
    sw         t1, 12(t0)
    lh         t1, 16(a0)
    sw         t1, 16(t0)
    srai       t1, t1, 31
    sw         t1, 20(t0)
    ret
