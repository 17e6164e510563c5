// Each directive, and each way to write an operand.
    .equ N, (3 << 2 | 1) * 2 - ~0b1 / 07 ^ 0x10 & 255 >> 1
    .section ".text"
    .globl _start
_start:
    li a0, 1.5; li x40, -N; la t0, table; lui t1, %hi(table); lw t2, %lo(table)(t1)
    csrr t3, CSR_GID_X; csrrwi zero, frm, 1; fadd.s a0, a1, a2, rtz; fence r, w
    vsetvli t4, t4, e32, m1, ta, ma
    vmv.v.x v1, t0; vlw12.v v[4:7], 0(v1); vadd.vv v[8:11], v[4:7], v2.h; vadd.vi v200, v0, -1024
    regext 72; vsw.v v1, 4(v0); amoadd.w.aq v1, v2, (v1); vmslt.vi v3, v4, 5
    vmv.v.i v0, 0; call get_global_id; setrpc 1f; vbeq v0, v4, 1f; barrier
1:  join; beqz a0, 1b; j . + 4; tail .end
    .align 3
.end: endprg
    .data
    .org 0x80000400
table: .word _start, 2; .half 3; .byte 4, -5; .float 6e7; .zero 9
