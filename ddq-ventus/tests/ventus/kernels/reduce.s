# reduce(const int *in, int *sums, local int *scratch): each workgroup sums its part of `in`.
# The local size is a power of two.
    .globl reduce
reduce:
    mv       s0, ra
    vmv.v.i  v0, 0
    call     get_global_id
    vsll.vi  v1, v0, 2
    lw       t0, 0(a0)
    vluxei32.v v1, (t0), v1
    vmv.v.i  v0, 0
    call     get_local_id
    lw       s1, 8(a0)
    vsll.vi  v2, v0, 2
    vadd.vx  v2, v2, s1         # this work-item's slot
    vsw12.v  v1, 0(v2)
    csrr     t0, knl
    lw       s2, 24(t0)
halve:
    barrier
    srli     s2, s2, 1
    beqz     s2, done
    vmv.v.x  v3, s2
    setrpc   1f
    vbgeu    v0, v3, 1f
    slli     t0, s2, 2
    vluxei32.v v4, (t0), v2
    vadd.vv  v1, v1, v4
    vsw12.v  v1, 0(v2)
1:  join
    j        halve
done:
    csrr     t0, wid
    bnez     t0, 1f
    csrr     t0, gidx
    slli     t0, t0, 2
    lw       t1, 4(a0)
    add      t0, t0, t1
    lw       t1, 0(s1)
    sw       t1, 0(t0)
1:  jr       s0
