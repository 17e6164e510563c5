//! Text to tokens.

mod count;

use unicode_ident::{is_xid_continue, is_xid_start};

use crate::symbol::{Symbol, Symbols};
use crate::{Diagnostic, FileId, Report, RustId, Span, Token, TokenKind, limits};
use count::TermCount;

/// A [`Token`] with its text interned.
#[derive(Clone, Copy)]
pub(crate) struct Lexeme {
    pub kind: Kind,
    pub span: Span,
    /// The parser resumes at such a token after an error.
    pub starts_line: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Name(Symbol),
    Number(Symbol),
    Str(Symbol),
    Punct(char),
    RustBrace(RustId),
    End,
}

pub(crate) fn intern(tokens: &[Token], symbols: &mut Symbols) -> Vec<Lexeme> {
    let lexeme = |token: &Token| {
        let kind = match &token.kind {
            TokenKind::Name(text) => Kind::Name(symbols.intern(text)),
            TokenKind::Number(text) => Kind::Number(symbols.intern(text)),
            TokenKind::Str(text) => Kind::Str(symbols.intern(text)),
            TokenKind::Punct(mark) => Kind::Punct(*mark),
            TokenKind::RustBrace(id) => Kind::RustBrace(*id),
        };
        Lexeme {
            kind,
            span: token.span,
            starts_line: false,
        }
    };
    tokens.iter().map(lexeme).collect()
}

pub(crate) fn lex(
    text: &str,
    file: FileId,
    lossy: bool,
    symbols: &mut Symbols,
    report: &mut Report,
) -> (Vec<Lexeme>, bool) {
    let mut run = |count, report: &mut Report| {
        let mut lexer = Lexer {
            text,
            at: 0,
            file,
            lossy,
            starts_line: true,
            lexemes: Vec::new(),
            count,
            excess: None,
            clean: true,
            symbols,
            report,
        };
        if text.starts_with("#!") {
            lexer.skip_while(|c| c != '\n');
        }
        while let Some(first) = lexer.bump().filter(|_| lexer.excess.is_none()) {
            lexer.token(first);
        }
        (lexer.lexemes, lexer.clean, lexer.excess)
    };
    // A shorter text cannot have that many terms.
    if text.len() as u64 > limits::TERMS
        && let (.., Some(span)) = run(Some(TermCount::new()), &mut Report::default())
    {
        report.push(limits::too_large(span));
        return (Vec::new(), false);
    }
    let (lexemes, clean, _) = run(None, report);
    (lexemes, clean)
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    file: FileId,
    lossy: bool,
    starts_line: bool,
    lexemes: Vec<Lexeme>,
    /// If this is present, tokens are only counted, up to the place in `excess`.
    count: Option<TermCount>,
    excess: Option<Span>,
    clean: bool,
    symbols: &'a mut Symbols,
    report: &'a mut Report,
}

const PUNCTUATION: &str = "[]<=~:.,(){}+-*/%&";

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn bump(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.at += next.len_utf8();
        Some(next)
    }

    fn skip_while(&mut self, keep: impl Fn(char) -> bool) {
        self.at += self.rest().find(|c| !keep(c)).unwrap_or(self.rest().len());
    }

    fn span(&self, start: usize) -> Span {
        Span {
            file: self.file,
            start: start as u32,
            end: self.at as u32,
        }
    }

    fn push(&mut self, kind: Kind, start: usize) {
        let span = self.span(start);
        if let Some(count) = &mut self.count {
            self.excess = count.add(kind, span, limits::TERMS);
            return;
        }
        let starts_line = std::mem::take(&mut self.starts_line);
        self.lexemes.push(Lexeme {
            kind,
            span,
            starts_line,
        });
    }

    fn push_word(&mut self, kind: fn(Symbol) -> Kind, start: usize) {
        let word = &self.text[start..self.at];
        if word.len() > limits::WORD {
            self.error(limits::too_long("word", self.span(start)));
        }
        let symbol = self.intern(&word[..word.floor_char_boundary(limits::WORD)]);
        self.push(kind(symbol), start);
    }

    fn intern(&mut self, word: &str) -> Symbol {
        match self.count {
            Some(_) if word == "for" => Symbol::FOR,
            Some(_) => Symbol::BLANK,
            None => self.symbols.intern(word),
        }
    }

    fn error(&mut self, diagnostic: Diagnostic) {
        self.clean = false;
        self.report.push(diagnostic);
    }

    fn token(&mut self, first: char) {
        let start = self.at - first.len_utf8();
        match first {
            '\n' => self.starts_line = true,
            _ if is_space(first) => {}
            '/' if self.rest().starts_with('/') => self.skip_while(|c| c != '\n'),
            '/' if self.rest().starts_with('*') => self.block_comment(start),
            '"' => self.string(start, |c| c == '"'),
            '0'..='9' => self.number(start),
            _ if first == '_' || is_xid_start(first) => {
                self.skip_while(is_xid_continue);
                self.push_word(Kind::Name, start);
                if self.text[start..].starts_with("load_") {
                    self.bare_path();
                }
            }
            _ if PUNCTUATION.contains(first) => self.push(Kind::Punct(first), start),
            _ => self.stray(first, start),
        }
    }

    fn block_comment(&mut self, start: usize) {
        self.at += 1;
        if let Some(length) = self.rest().find("*/") {
            self.starts_line |= self.rest()[..length].contains('\n');
            self.at += length + 2;
        } else {
            self.error(
                Diagnostic::error("this comment is never closed")
                    .label(self.span(start), "")
                    .remedy("end it with `*/`"),
            );
            self.at = self.text.len();
        }
    }

    fn number(&mut self, start: usize) {
        let digit_after = |rest: &str, marks: &[char]| {
            rest.strip_prefix(marks)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        self.skip_while(is_xid_continue);
        if digit_after(self.rest(), &['.']) {
            self.at += 1;
            self.skip_while(is_xid_continue);
        }
        let so_far = &self.text[start..self.at];
        if so_far.ends_with(['e', 'E'])
            && !so_far.starts_with("0x")
            && digit_after(self.rest(), &['+', '-'])
        {
            self.at += 1;
            self.skip_while(is_xid_continue);
        }
        self.push_word(Kind::Number, start);
    }

    /// After a loader, takes `(a b/2c)` as if the path were quoted.
    fn bare_path(&mut self) {
        let Some(inside) = self.rest().trim_start_matches(is_space).strip_prefix('(') else {
            return;
        };
        let Some(length) = inside.find(['(', ')', '"', '\n', '“', '）', '\u{FFFD}']) else {
            return;
        };
        if inside[length..].starts_with(')') {
            self.at = self.text.len() - inside.len();
            self.push(Kind::Punct('('), self.at - 1);
            let (start, path) = (
                self.at,
                self.intern(inside[..length].trim_matches(is_space)),
            );
            self.at += length;
            self.push(Kind::Str(path), start);
        }
    }

    fn string(&mut self, start: usize, closes: fn(char) -> bool) {
        let opening = self.span(start);
        let mut value = String::new();
        loop {
            match self.bump() {
                None => {
                    self.error(
                        Diagnostic::error("this string is never closed")
                            .label(opening, "")
                            .remedy("end it with `\"`"),
                    );
                    break;
                }
                Some(c) if closes(c) => break,
                Some('\\') => value.push(self.escape()),
                Some(c) => value.push(c),
            }
        }
        if self.lossy && value.contains('\u{FFFD}') {
            self.error(not_unicode(self.span(start)));
        }
        let symbol = self.intern(&value);
        self.push(Kind::Str(symbol), start);
    }

    /// The character that a backslash stands for: itself, unless a known escape follows.
    fn escape(&mut self) -> char {
        let meant = match self.rest().as_bytes().first() {
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'"') => '"',
            Some(b'\\') => '\\',
            _ => return '\\',
        };
        self.at += 1;
        meant
    }

    /// Names a character that has no place here, and goes on as if the likely one had been typed.
    fn stray(&mut self, found: char, start: usize) {
        if found == '\u{FFFD}' && self.lossy {
            self.skip_while(|c| !c.is_ascii());
            self.error(not_unicode(self.span(start)));
            return self.push_word(Kind::Name, start);
        }
        if found == '\0' {
            let error =
                Diagnostic::error("this is a zero byte, as in UTF-16 with no byte order mark");
            self.error(
                error
                    .label(self.span(start), "")
                    .remedy("save the file as UTF-8"),
            );
            return self.skip_while(|_| true);
        }
        let (name, meant) = identify(found);
        let shown = if found.is_control() {
            String::new()
        } else {
            format!(" `{found}`")
        };
        let error = Diagnostic::error(format!(
            "unexpected {name}{shown} (U+{:04X})",
            u32::from(found)
        ))
        .label(self.span(start), "");
        self.error(match meant {
            Some(';') => error.remedy("remove it: statements have no terminator"),
            Some('#') => error.remedy("a comment starts with `//`"),
            Some('>') => error.remedy("data flows from right to left: `[out] < op < [in]`"),
            Some(meant) => error.remedy(format!("type the ASCII `{meant}`")),
            None => error,
        });
        match meant {
            Some('"') => self.string(start, |c| c == '\n' || identify(c).1 == Some('"')),
            Some('#') => self.skip_while(|c| c != '\n'),
            Some('>') => self.push(Kind::Punct('<'), start),
            Some('0'..='9') => {
                self.skip_while(is_xid_continue);
                self.push_word(Kind::Name, start);
            }
            Some(meant) if PUNCTUATION.contains(meant) => self.push(Kind::Punct(meant), start),
            _ => {}
        }
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2060}' | '\u{FEFF}'
        )
}

fn not_unicode(span: Span) -> Diagnostic {
    Diagnostic::error("this text is not UTF-8")
        .label(span, "")
        .remedy("save the file as UTF-8; only comments may be in another encoding, such as GBK")
}

/// What to call a stray character, and the ASCII one that it stands for.
fn identify(c: char) -> (&'static str, Option<char>) {
    let (name, meant) = match c {
        ';' => ("semicolon", ';'),
        '#' => ("number sign", '#'),
        '>' => ("character", '>'),
        '"' => ("quote", '"'),
        '\'' => ("single quote", '"'),
        '“' | '”' | '‘' | '’' | '„' => ("curly quote", '"'),
        '「' | '」' | '『' | '』' => ("corner bracket", '"'),
        '【' | '〔' | '［' => ("full-width bracket", '['),
        '】' | '〕' | '］' => ("full-width bracket", ']'),
        '（' => ("full-width parenthesis", '('),
        '）' => ("full-width parenthesis", ')'),
        '《' | '〈' | '‹' => ("angle bracket", '<'),
        '。' => ("ideographic full stop", '.'),
        '、' => ("ideographic comma", ','),
        '，' => ("full-width comma", ','),
        '：' => ("full-width colon", ':'),
        '；' => ("full-width semicolon", ';'),
        '−' | '–' | '—' | '‐' | '‑' => ("dash", '-'),
        '〜' | '∼' => ("wave dash", '~'),
        '！'..='～' => {
            return (
                "full-width character",
                char::from_u32(u32::from(c) - 0xFEE0),
            );
        }
        _ if c.is_control() => return ("control character", None),
        _ => return ("character", None),
    };
    (name, Some(meant))
}
