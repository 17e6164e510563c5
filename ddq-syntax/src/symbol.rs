//! Interned words.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::flat::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol(u32);

macro_rules! known {
    ($($name:ident = $text:literal,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }
        impl Symbol {
            $(pub const $name: Symbol = Symbol(Known::$name as u32);)*
        }
        const KNOWN: &[&str] = &[$($text,)*];
    };
}

known! {
    NEWOP = "newop",
    NEWTYPE = "newtype",
    BLANK = "_",
    FOR = "for",
    IN = "in",
    MIN = "min",
    MAX = "max",
    LOAD_OP = "load_op",
    LOAD_TYPE = "load_type",
    F = "f",
    PROCESSOR = "processor",
    ONCE = "once",
    REPEAT = "repeat",
    CAPACITY = "capacity",
    AFTER = "after",
    RANK = "rank",
    TYPE = "type",
    CONSUMABLE = "consumable",
    DEPTH = "depth",
}

impl Symbol {
    /// Whether the language gives this property of an operator a meaning, `f` apart.
    pub fn is_operator_setting(self) -> bool {
        matches!(
            self,
            Symbol::PROCESSOR | Symbol::ONCE | Symbol::REPEAT | Symbol::CAPACITY | Symbol::AFTER
        )
    }
}

pub(crate) struct Symbols {
    names: Vec<Name>,
    index: FxHashMap<Name, Symbol>,
}

impl Symbols {
    pub fn new() -> Self {
        let mut symbols = Symbols {
            names: Vec::new(),
            index: FxHashMap::default(),
        };
        for word in KNOWN {
            symbols.intern(word);
        }
        symbols
    }

    pub fn intern(&mut self, word: &str) -> Symbol {
        self.index.get(word).copied().unwrap_or_else(|| {
            let (name, symbol) = (Name::from(word), Symbol(self.names.len() as u32));
            self.names.push(name.clone());
            self.index.insert(name, symbol);
            symbol
        })
    }
}

impl Index<Symbol> for Symbols {
    type Output = Name;
    fn index(&self, symbol: Symbol) -> &Name {
        &self.names[symbol.0 as usize]
    }
}
