//! The names of instructions that exist but are not in the table, for messages.

use super::{Atomics, Inst};

/// RVV's integer, multiplying and float instructions by funct6. A `-` has no name here.
const INTEGER: &[(u32, &str)] = &[
    (12, "vrgather - vslideup vslidedown vadc vmadc vsbc vmsbc"),
    (
        32,
        "vsaddu vsadd vssubu vssub - - - vsmul - - vssrl vssra vnsrl vnsra vnclipu vnclip",
    ),
    (48, "vwredsumu vwredsum"),
];
const MULTIPLYING: &[(u32, &str)] = &[
    (
        0,
        "vredsum vredand vredor vredxor vredminu vredmin vredmaxu vredmax",
    ),
    (8, "vaaddu vaadd vasubu vasub - - vslide1up vslide1down"),
    (23, "vcompress"),
    (48, "vwaddu vwadd vwsubu vwsub vwaddu vwadd vwsubu vwsub"),
    (
        56,
        "vwmulu - vwmulsu vwmul vwmaccu vwmacc vwmaccus vwmaccsu",
    ),
];
const FLOAT: &[(u32, &str)] = &[
    (1, "vfredusum - vfredosum - vfredmin - vfredmax"),
    (14, "vfslide1up vfslide1down"),
    (
        48,
        "vfwadd vfwredusum vfwsub vfwredosum vfwadd - vfwsub - vfwmul",
    ),
    (60, "vfwmacc vfwnmacc vfwmsac vfwnmsac"),
];

/// What a word that does not decode stands for, if that is known.
pub fn name(word: u32) -> Option<String> {
    const UNMASKED: u32 = 1 << 25;
    let known = |word| Inst::decode(word, Atomics::Vector).map(|inst| &*inst.def.name);
    let (opcode, funct3) = (word & 127, word >> 12 & 7);
    let direction = if opcode == 0x07 { 'l' } else { 's' };
    let precision = |code: u32| ["s", "d", "h", "q"][code as usize & 3];
    if let (0x07 | 0x27 | 0x57, Some(name)) = (opcode, known(word | UNMASKED)) {
        return Some(format!("{name} masked by v0"));
    }
    Some(match (opcode, funct3) {
        (0x57, _) => vector(word)?.into(),
        (0x07 | 0x27, 1) => format!("f{direction}h"),
        (0x07 | 0x27, 3) => format!("f{direction}d"),
        (0x07 | 0x27, 0 | 5..) => {
            let mode = ["e", "uxei", "se", "oxei"][word as usize >> 26 & 3];
            let plain = word >> 28 == 0 && (mode != "e" || word >> 20 & 31 == 0);
            let form = if plain { "" } else { "a form of " };
            format!("{form}v{direction}{mode}{}.v", 8 << (funct3 & 3))
        }
        (0x53, _) if word >> 27 == 8 => {
            format!("fcvt.{}.{}", precision(word >> 25), precision(word >> 20))
        }
        (0x43 | 0x47 | 0x4b | 0x4f | 0x53, _) => {
            let single = known(word & !(3 << 25))?;
            let format = if single.starts_with("fmv") {
                ".w"
            } else {
                ".s"
            };
            single.replace(format, &format!(".{}", precision(word >> 25)))
        }
        (0x0a, 0 | 2) if word >> 25 == 0x71 => "vt.rt.traverse".into(),
        (0x0a, 1) if word >> 25 == 0x71 => "vt.rt.release".into(),
        (0x0a, _) if word >> 28 <= 2 => "mma with this shape and these types".into(),
        (0x0b, 5) => "regpair".into(),
        (0x0b, 7) => "regpairi".into(),
        _ => return None,
    })
}

/// The mnemonic of an arithmetic instruction of RVV, without the suffix for its operands.
fn vector(word: u32) -> Option<&'static str> {
    let (funct3, funct6, vs1) = (word >> 12 & 7, word >> 26, word >> 15 & 31);
    let runs = match (funct3, funct6, vs1) {
        (0, 14, _) => return Some("vrgatherei16"),
        (3, 39, 0) => return Some("vmv1r"),
        (3, 39, 1) => return Some("vmv2r"),
        (3, 39, 3) => return Some("vmv4r"),
        (3, 39, 7) => return Some("vmv8r"),
        (1, 18, 8..16) => return Some("vfwcvt"),
        (1, 18, 16..24) => return Some("vfncvt"),
        (1, 19, 4) => return Some("vfrsqrt7"),
        (1, 19, 5) => return Some("vfrec7"),
        (2, 16, 16) => return Some("vcpop"),
        (2, 16, 17) => return Some("vfirst"),
        (2, 18, 2 | 4 | 6) => return Some("vzext"),
        (2, 18, 3 | 5 | 7) => return Some("vsext"),
        (2, 20, 1) => return Some("vmsbf"),
        (2, 20, 2) => return Some("vmsof"),
        (2, 20, 3) => return Some("vmsif"),
        (2, 20, 16) => return Some("viota"),
        (0 | 3 | 4, ..) => INTEGER,
        (2 | 6, ..) => MULTIPLYING,
        (1 | 5, ..) => FLOAT,
        _ => return None,
    };
    let mut all = runs
        .iter()
        .flat_map(|&(first, names)| (first..).zip(names.split(' ')));
    all.find_map(|(code, name)| (code == funct6 && name != "-").then_some(name))
}
