//! Pseudo-instructions, and the longer spellings that the toolchain's disassembler prints.

/// A pattern and what it stands for. `$n` is any operand; `zero` and `0` are only themselves.
const ALIASES: &[(&str, &str)] = &[
    ("nop", "addi zero, zero, 0"),
    ("li $0 $1", "lui $0, %hi($1); addi $0, $0, %lo($1)"),
    ("la $0 $1", "lui $0, %hi($1); addi $0, $0, %lo($1)"),
    ("mv $0 $1", "addi $0, $1, 0"),
    ("not $0 $1", "xori $0, $1, -1"),
    ("neg $0 $1", "sub $0, zero, $1"),
    ("seqz $0 $1", "sltiu $0, $1, 1"),
    ("snez $0 $1", "sltu $0, zero, $1"),
    ("sltz $0 $1", "slt $0, $1, zero"),
    ("sgtz $0 $1", "slt $0, zero, $1"),
    ("beqz $0 $1", "beq $0, zero, $1"),
    ("bnez $0 $1", "bne $0, zero, $1"),
    ("bltz $0 $1", "blt $0, zero, $1"),
    ("bgez $0 $1", "bge $0, zero, $1"),
    ("bgtz $0 $1", "blt zero, $0, $1"),
    ("blez $0 $1", "bge zero, $0, $1"),
    ("bgt $0 $1 $2", "blt $1, $0, $2"),
    ("ble $0 $1 $2", "bge $1, $0, $2"),
    ("bgtu $0 $1 $2", "bltu $1, $0, $2"),
    ("bleu $0 $1 $2", "bgeu $1, $0, $2"),
    ("j $0", "jal zero, $0"),
    ("jal $0", "jal ra, $0"),
    ("call $0", "jal ra, $0"),
    ("tail $0", "lui t1, %hi($0); jalr zero, %lo($0)(t1)"),
    ("jr $0", "jalr zero, 0($0)"),
    ("jalr $0", "jalr ra, 0($0)"),
    ("jalr $0 $1 $2", "jalr $0, $2($1)"),
    ("ret", "jalr zero, 0(ra)"),
    ("fence", "fence iorw, iorw"),
    ("csrr $0 $1", "csrrs $0, $1, zero"),
    ("csrw $0 $1", "csrrw zero, $0, $1"),
    ("csrs $0 $1", "csrrs zero, $0, $1"),
    ("csrc $0 $1", "csrrc zero, $0, $1"),
    ("csrwi $0 $1", "csrrwi zero, $0, $1"),
    ("csrsi $0 $1", "csrrsi zero, $0, $1"),
    ("csrci $0 $1", "csrrci zero, $0, $1"),
    ("frrm $0", "csrrs $0, frm, zero"),
    ("fsrm $0", "csrrw zero, frm, $0"),
    ("fsrm $0 $1", "csrrw $0, frm, $1"),
    ("fsrmi $0", "csrrwi zero, frm, $0"),
    ("fsrmi $0 $1", "csrrwi $0, frm, $1"),
    ("fmv.s $0 $1", "fsgnj.s $0, $1, $1"),
    ("fneg.s $0 $1", "fsgnjn.s $0, $1, $1"),
    ("fabs.s $0 $1", "fsgnjx.s $0, $1, $1"),
    ("vneg.v $0 $1", "vrsub.vx $0, $1, zero"),
    ("vnot.v $0 $1", "vxor.vi $0, $1, -1"),
    ("vfneg.v $0 $1", "vfsgnjn.vv $0, $1, $1"),
    ("vfabs.v $0 $1", "vfsgnjx.vv $0, $1, $1"),
    ("vfexp.v $0 $1", "vfexp $0, $1"),
    ("vmsgt.vv $0 $1 $2", "vmslt.vv $0, $2, $1"),
    ("vmsgtu.vv $0 $1 $2", "vmsltu.vv $0, $2, $1"),
    ("vmsge.vv $0 $1 $2", "vmsle.vv $0, $2, $1"),
    ("vmsgeu.vv $0 $1 $2", "vmsleu.vv $0, $2, $1"),
    ("vmslt.vi $0 $1 $2", "vmsle.vi $0, $1, ($2) - 1"),
    ("vmsge.vi $0 $1 $2", "vmsgt.vi $0, $1, ($2) - 1"),
    ("vmsltu.vi $0 $1 0", "vmsne.vv $0, $1, $1"),
    ("vmsltu.vi $0 $1 $2", "vmsleu.vi $0, $1, ($2) - 1"),
    ("vmsgeu.vi $0 $1 0", "vmseq.vv $0, $1, $1"),
    ("vmsgeu.vi $0 $1 $2", "vmsgtu.vi $0, $1, ($2) - 1"),
    ("vmnot.m $0 $1", "vmnand.mm $0, $1, $1"),
    ("vmfgt.vv $0 $1 $2", "vmflt.vv $0, $2, $1"),
    ("vmfge.vv $0 $1 $2", "vmfle.vv $0, $2, $1"),
    ("setrpc $0", "lui t1, %hi($0); setrpc zero, t1, %lo($0)"),
    ("barrier", "barrier 1"),
    ("barrier zero zero $2", "barrier $2"),
    ("barriersub zero zero $2", "barriersub $2"),
    ("regext zero zero $2", "regext $2"),
    ("regexti zero zero $2", "regexti $2"),
    ("join zero zero 0", "join"),
    ("endprg zero zero zero", "endprg"),
];

pub fn exists(name: &str) -> bool {
    ALIASES
        .iter()
        .any(|(pattern, _)| pattern.split(' ').next() == Some(name))
}

/// The real instructions that an alias stands for, separated by `;`.
pub fn expand(name: &str, operands: &[&str]) -> Option<String> {
    let (_, template) = ALIASES.iter().find(|(pattern, _)| {
        let mut words = pattern.split(' ');
        let fits = |(word, &operand): (&str, &&str)| {
            word.starts_with('$') || word == operand || (word, operand) == ("zero", "x0")
        };
        pattern.starts_with(name)
            && words.next() == Some(name)
            && words.clone().count() == operands.len()
            && words.zip(operands).all(fits)
    })?;
    let mut pieces = template.split('$');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        text += operands[usize::from(piece.as_bytes()[0] - b'0')];
        text += &piece[1..];
    }
    Some(text)
}
