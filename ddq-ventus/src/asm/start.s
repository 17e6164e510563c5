# The start-up code of a program that has none.
    .globl _start
_start:
    li      t0, 32
    vsetvli t0, t0, e32, m1, ta, ma
    csrr    t0, wid
    slli    t0, t0, 10          # each warp has 1 KiB of stack
    csrr    sp, lds
    add     sp, sp, t0
    csrr    t0, knl
    lw      a0, 4(t0)
    lw      t1, 0(t0)
    jalr    t1
    endprg
