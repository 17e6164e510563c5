//! Reads what PTX declares: its kernels, their parameters, and arrays of bytes.

use ddq_syntax::launch::{Passing, Scalar};

use crate::parameters::{Actual, no_such_kernel};
use crate::runner::three;

/// A kernel: `.entry symbol(.param .u64 a, ..) .reqntid x, y, z {`.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub symbol: String,
    /// The declaration of each parameter.
    parameters: Vec<String>,
    pub required_size: Option<[u32; 3]>,
}

impl Entry {
    /// The kernel with this symbol, or with this name in C++.
    pub fn find(ptx: &str, name: &str) -> Result<Self, String> {
        let code = without_comments(ptx);
        let mut all = Vec::from_iter(code.split(".entry").skip(1).filter_map(Self::parse));
        let named = Vec::from_iter(all.extract_if(.., |it| it.symbol == name || it.name() == name));
        match <[Self; 1]>::try_from(named) {
            Ok([entry]) => Ok(entry),
            Err(named) if named.is_empty() => Err(no_such_kernel(name, all.iter().map(Self::name))),
            Err(_) => Err(format!(
                "several kernels are called `{name}`; give the one that is meant a name of its own"
            )),
        }
    }

    /// `text` follows `.entry`. A declaration without a body gives `None`.
    fn parse(text: &str) -> Option<Self> {
        let head = text.split_once('{')?.0.trim_start();
        let is_in_symbol = |c: char| c.is_ascii_alphanumeric() || "_$%".contains(c);
        let (symbol, rest) = head.split_at(head.find(|c| !is_in_symbol(c)).unwrap_or(head.len()));
        let (list, directives) = rest.split_once(')').unwrap_or(("", rest));
        let parameters = list.split(".param ").skip(1);
        let required = directives.split_once(".reqntid").and_then(|(_, rest)| {
            let sizes = rest.split('.').next()?.split(',');
            sizes.map(|size| size.trim().parse().ok()).collect()
        });
        (!directives.trim_start().starts_with(';')).then(|| Self {
            symbol: symbol.into(),
            parameters: parameters.map(String::from).collect(),
            required_size: required.map(|sizes: Vec<u32>| three(&sizes)),
        })
    }

    /// Its name in the source. C++ makes the symbol `_Z5saxpyPf` of a plain function `saxpy`.
    fn name(&self) -> &str {
        let demangled = self.symbol.strip_prefix("_Z").and_then(|rest| {
            let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            rest.get(..length.parse().ok()?)
        });
        demangled.unwrap_or(&self.symbol)
    }

    /// PTX knows only the widths, and takes a pointer for a 64-bit integer.
    pub fn parameters(&self) -> Vec<Actual> {
        use Scalar::*;
        let actual = |declaration: &String| {
            let is_type = |word: &&str| word.starts_with('.') && *word != ".align";
            let ty = declaration.split_whitespace().find(is_type).unwrap_or("");
            let ty = if declaration.contains('[') {
                "struct"
            } else {
                ty
            };
            let scalars: &[_] = match ty {
                ".u8" | ".s8" | ".b8" => &[I8],
                ".u16" | ".s16" | ".b16" | ".f16" => &[I16],
                ".u32" | ".s32" => &[I32],
                ".b32" => &[I32, F32],
                ".f32" => &[F32],
                ".u64" | ".s64" => &[I64],
                ".b64" => &[I64, F64],
                ".f64" => &[F64],
                _ => &[],
            };
            let mut ways = Vec::from_iter(scalars.iter().map(|&it| (Passing::Value, Some(it))));
            if scalars.contains(&I64) {
                ways.extend([(Passing::Read, None), (Passing::Write, None)]);
            }
            let text = ty.into();
            Actual { ways, text }
        };
        self.parameters.iter().map(actual).collect()
    }
}

fn without_comments(ptx: &str) -> String {
    let lines = ptx.lines().flat_map(|line| line.split("//").next());
    let code = Vec::from_iter(lines).join(" ").replace('\t', " ");
    let mut parts = code.split("/*");
    let first = parts.next().into_iter();
    let rest = parts.map(|part| part.split_once("*/").map_or("", |(_, code)| code));
    Vec::from_iter(first.chain(rest)).join(" ")
}

/// The values of `.global .b8 name[n] = {..}`.
pub(super) fn bytes(ptx: &str, name: &str) -> Option<Vec<u8>> {
    let (_, rest) = ptx.split_once(&format!(" {name}["))?;
    let (list, _) = rest.split_once('{')?.1.split_once('}')?;
    (list.split(',').map(|byte| byte.trim().parse().ok())).collect()
}
