# steps(int *x): replaces each number by the steps that the Collatz rule takes from it to 1.
steps:
    mv         s0, ra
    vmv.v.i    v0, 0
    call       get_global_id
    vsll.vi    v0, v0, 2
    lw         t0, 0(a0)
    vluxei32.v v1, (t0), v0
    vmv.v.i    v2, 0
    vmv.v.i    v3, 1
1:  setrpc     2f
    vbeq       v1, v3, 2f       # lanes that have reached 1 wait at the join
    vand.vi    v4, v1, 1        # the next number is x / 2 + odd * (3x + 1 - x / 2)
    vsrl.vi    v5, v1, 1
    vsll.vi    v6, v1, 1
    vadd.vv    v6, v6, v1
    vadd.vi    v6, v6, 1
    vsub.vv    v6, v6, v5
    vmul.vv    v6, v6, v4
    vadd.vv    v1, v5, v6
    vadd.vi    v2, v2, 1
    j          1b
2:  join
    vsuxei32.v v2, (t0), v0
    jr         s0
