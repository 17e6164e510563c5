# collatz(uint *numbers): replaces each by the steps that it takes to reach 1, or 0 by -1.
# A branch in a loop in a branch, with a call under divergence and high registers throughout.
    .globl collatz
collatz:
    mv       x40, ra
    vmv.v.i  v0, 0
    call     get_global_id
    lw       x63, 0(a0)
    vsll.vi  v200, v0, 2
    vadd.vx  v200, v200, x63
    vlw12.v  v0, 0(v200)
    vmv.v.i  v255, -1           # steps
    vmv.v.i  v32, 0
    vmv.v.i  v33, 1
    setrpc   .Lstore
    vbeq     v0, v32, .Lstore
    vmv.v.i  v255, 0
.Lloop:
    setrpc   .Ldone
    vbeq     v0, v33, .Ldone
    call     step
    vadd.vi  v255, v255, 1
    j        .Lloop
.Ldone:
    join
.Lstore:
    join
    vsw12.v  v255, 0(v200)
    jr       x40

# v0 = the number after v0. It keeps v40 on the private stack, as compiled code would.
step:
    addi     tp, tp, 4
    vmv.v.x  v1, tp
    vsw.v    v40, -4(v1)
    vand.vi  v40, v0, 1
    setrpc   2f
    vbne     v40, v32, 1f
    vsrl.vi  v0, v0, 1
    j        2f
1:  li       t0, 3
    vmadd.vx v0, t0, v33
2:  join
    vlw.v    v40, -4(v1)
    addi     tp, tp, -4
    ret
