# OpenCL's work-item functions, each added to a program that calls it and does not define it.
# v0 holds the dimension, the same in every lane, and then the result. They change t0 to t2.
# A blank line separates them, and one may use only those below it.

get_global_id:
    vmv.x.s t2, v0
    csrr    t0, knl
    slli    t1, t2, 2
    add     t0, t0, t1
    csrr    t1, gidx
    beqz    t2, .Lget_global_id
    csrr    t1, gidy
    addi    t2, t2, -1
    beqz    t2, .Lget_global_id
    csrr    t1, gidz
.Lget_global_id:
    lw      t2, 24(t0)          # local size
    mul     t1, t1, t2
    lw      t2, 36(t0)          # global offset
    add     t2, t1, t2
    j       __local_id_plus_t2

get_local_id:
    li      t2, 0
    j       __local_id_plus_t2

__local_id_plus_t2:
    vmv.x.s t1, v0
    csrr    t0, tid
    vid.v   v0
    vadd.vx v0, v0, t0
    beqz    t1, .Llocal_id_plus_t2
    csrr    t0, knl
    lw      t0, 24(t0)
    vdivu.vx v0, v0, t0
    addi    t0, t1, -1
    beqz    t0, .Llocal_id_plus_t2
    csrr    t0, knl
    lw      t0, 28(t0)
    vdivu.vx v0, v0, t0
.Llocal_id_plus_t2:
    csrr    t0, knl
    slli    t1, t1, 2
    add     t0, t0, t1
    lw      t0, 24(t0)
    vremu.vx v0, v0, t0
    vadd.vx v0, v0, t2
    ret

get_group_id:
    vmv.x.s t2, v0
    csrr    t1, gidx
    beqz    t2, .Lget_group_id
    csrr    t1, gidy
    addi    t2, t2, -1
    beqz    t2, .Lget_group_id
    csrr    t1, gidz
.Lget_group_id:
    vmv.v.x v0, t1
    ret

get_global_size:
    csrr    t0, knl
    vsll.vi v0, v0, 2
    vadd.vx v0, v0, t0
    vlw12.v v0, 12(v0)
    ret

get_local_size:
    csrr    t0, knl
    vsll.vi v0, v0, 2
    vadd.vx v0, v0, t0
    vlw12.v v0, 24(v0)
    ret

get_num_groups:
    vmv.x.s t1, v0
    csrr    t0, knl
    slli    t1, t1, 2
    add     t0, t0, t1
    lw      t1, 12(t0)
    lw      t2, 24(t0)
    divu    t1, t1, t2
    vmv.v.x v0, t1
    ret
