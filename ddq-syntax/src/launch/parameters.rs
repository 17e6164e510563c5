//! A kernel's parameter list, as OpenCL C writes it.

use rustc_hash::FxHashSet;

use super::{SETTINGS, SIZES};

/// The type of a value or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "they are Rust's types")]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

/// In the order of the variants: the names in OpenCL C and in Rust, and the size.
const SCALARS: [(Scalar, &str, &str, usize); 10] = [
    (Scalar::I8, "char", "i8", 1),
    (Scalar::U8, "uchar", "u8", 1),
    (Scalar::I16, "short", "i16", 2),
    (Scalar::U16, "ushort", "u16", 2),
    (Scalar::I32, "int", "i32", 4),
    (Scalar::U32, "uint", "u32", 4),
    (Scalar::I64, "long", "i64", 8),
    (Scalar::U64, "ulong", "u64", 8),
    (Scalar::F32, "float", "f32", 4),
    (Scalar::F64, "double", "f64", 8),
];

impl Scalar {
    /// The type with this name in OpenCL C.
    pub fn named(name: &str) -> Option<Self> {
        Some(SCALARS.iter().find(|scalar| scalar.1 == name)?.0)
    }

    /// The type with a name such as `uint32_t`.
    fn of_exact_width(name: &str) -> Option<Self> {
        let (sign, bits) = name.strip_suffix("_t")?.split_once("int")?;
        let rust = format!("{}{bits}", if sign.is_empty() { "i" } else { sign });
        Some(SCALARS.iter().find(|scalar| scalar.2 == rust)?.0)
    }

    /// Its name in OpenCL C.
    pub fn c_name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    /// Its name in Rust.
    pub fn rust_name(self) -> &'static str {
        SCALARS[self as usize].2
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        SCALARS[self as usize].3
    }

    /// Whether the two are the same but for their sign.
    pub fn resembles(self, other: Self) -> bool {
        self.c_name().trim_start_matches('u') == other.c_name().trim_start_matches('u')
    }
}

/// How a kernel gets an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// `int n`
    Value,
    /// `local int *scratch`, for which the graph gives the number of elements.
    Local,
    /// `const int *x` or `constant int *x`
    Read,
    /// `int *x`
    Write,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, which is its port's.
    pub name: String,
    /// Its type, or the one that it points to.
    pub scalar: Scalar,
    /// How it is passed.
    pub passing: Passing,
}

pub(super) fn parse(list: &str) -> Result<Vec<Parameter>, String> {
    if matches!(list.trim(), "" | "void") {
        return Ok(Vec::new());
    }
    let (mut parameters, mut names) = (Vec::new(), FxHashSet::default());
    for (index, text) in list.split(',').enumerate() {
        let place = || format!("parameter {}, `{}`", index + 1, text.trim().escape_debug());
        let parameter = parameter(text).map_err(|why| format!("{}: {why}", place()))?;
        let name = &*parameter.name;
        if SIZES.contains(&name) || SETTINGS.contains(&name) {
            return Err(format!(
                "{}: `{name}` is a property, so give it another name here",
                place()
            ));
        }
        if !names.insert(name.to_owned()) {
            return Err(format!("{}: an earlier one has that name", place()));
        }
        parameters.push(parameter);
    }
    Ok(parameters)
}

pub(super) fn parameter(text: &str) -> Result<Parameter, String> {
    const QUALIFIERS: [&str; 7] = [
        "const", "constant", "global", "local", "private", "restrict", "volatile",
    ];
    let is_qualifier = |word: &str| QUALIFIERS.contains(&word.trim_matches('_'));
    // An array is a pointer to its first element.
    let array = text
        .split_once('[')
        .and_then(|(head, _)| head.trim_end().rsplit_once(' '));
    let spaced = array.map_or_else(|| text.to_owned(), |(ty, name)| format!("{ty} * {name}"));
    let spaced = spaced.replace('*', " * ");
    let mut words: Vec<_> = spaced.split_whitespace().collect();
    let is_name = |word: &&str| {
        word.chars().all(|c| c == '_' || c.is_alphanumeric()) && Scalar::named(word).is_none()
    };
    let name = (words.pop().filter(is_name).filter(|_| !words.is_empty()))
        .ok_or("write a type and then a name")?;
    let star = words.iter().position(|&word| word == "*");
    let (pointee, rest) = words.split_at(star.unwrap_or(words.len()));
    if !rest.iter().skip(1).all(|word| is_qualifier(word)) {
        return Err("only a name may follow the `*`".into());
    }
    let has = |qualifier| (pointee.iter()).any(|word| word.trim_start_matches("__") == qualifier);
    let passing = match star {
        None => Passing::Value,
        Some(_) if has("local") => Passing::Local,
        Some(_) if has("const") || has("constant") => Passing::Read,
        Some(_) => Passing::Write,
    };
    let mut type_words: Vec<_> =
        (pointee.iter().copied().filter(|word| !is_qualifier(word))).collect();
    if let [.., "long" | "short", "int"] = type_words[..] {
        type_words.pop();
    }
    let type_name = match type_words[..] {
        ["unsigned"] => "uint".to_owned(),
        ["long", "long"] => "long".to_owned(),
        ["unsigned", "long", "long"] | ["size_t"] => "ulong".to_owned(),
        ["unsigned", word] => format!("u{word}"),
        ["signed", word] => word.to_owned(),
        _ => type_words.join(" "),
    };
    let scalar = (Scalar::named(&type_name).or_else(|| Scalar::of_exact_width(&type_name)))
        .ok_or_else(|| {
            let known = SCALARS.map(|scalar| scalar.1).join(", ");
            format!(
                "the type must be one of {known}; \
             declare a pointer to a struct or a vector as one to its fields"
            )
        })?;
    Ok(Parameter {
        name: name.to_owned(),
        scalar,
        passing,
    })
}
