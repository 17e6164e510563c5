//! Scripts as people save and type them.

use crate::program::{Folder, script};

const CLEAN: &str =
    "// 求和\n甲 = 3\nload_op(std/int/print) < [和] < load_op(std/int/add) < [甲 4] /* 完 */\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn each_way_of_saving_gives_the_same_result() {
    let marked = format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n"));
    let gbk_comments = [
        b"// \xC7\xF3\xBA\xCD\n/* \x81\x5C\xCD\xEA*/",
        CLEAN.as_bytes(),
    ]
    .concat();
    let variants = [
        CLEAN.into(),
        marked.clone().into(),
        CLEAN.replace('\n', "\r").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        gbk_comments,
        CLEAN.replace(' ', "\t").into(),
        CLEAN.replace(' ', "\u{A0}").into(),
        CLEAN.replace(' ', "\u{3000}\u{200B}").into(),
        format!("{}// no line break", CLEAN.trim_end()).into(),
        format!("#!/usr/bin/env ddq-script\n{CLEAN}").into(),
        CLEAN.replace("(std/int/add)", " ( std/int/add ) ").into(),
    ];
    variants
        .into_iter()
        .for_each(|bytes: Vec<u8>| script(bytes).prints("7\n"));
}

#[test]
fn an_empty_file_does_nothing() {
    for text in ["", "\u{FEFF}", "\n", "// nothing", "#!"] {
        script(text).prints("");
    }
}

#[test]
fn paths_may_have_spaces() {
    let folder = Folder::new().file(
        "my scripts/我的 lib/2d.ddq",
        "newop = load_op(std/int/print)",
    );
    let folder = folder.file(
        "my scripts/a b.ddq",
        "load_op(我的 lib/2d) < [1]  load_op(\"我的 lib/2d\") < [1]",
    );
    folder.run(&["my scripts/a b.ddq"]).prints("1\n1\n");
}

#[test]
fn a_stray_character_is_named_and_nothing_else_is_blamed() {
    for (text, part) in [
        (
            "load_op(std/int/print) < 【1]",
            "full-width bracket `【` (U+3010)",
        ),
        (
            "load_op(std/int/print） < [1]",
            "full-width parenthesis `）`",
        ),
        ("a ＝ 1", "type the ASCII `=`"),
        ("a = １２", "type the ASCII `1`"),
        ("f < [a，b]", "full-width comma"),
        ("a = “two words”", "curly quote `“`"),
        ("a = 'text'", "single quote"),
        ("a = −1", "dash `−` (U+2212)"),
        ("a = 1;", "statements have no terminator"),
        ("# a comment", "a comment starts with `//`"),
        ("a = 1 \u{1B}", "control character (U+001B)"),
    ] {
        let outcome = script(text);
        outcome.refused(&[part]);
        assert_eq!(outcome.err.matches("error").count(), 1, "{}", outcome.err);
        assert!(!outcome.err.contains('\u{1B}'));
    }
}

#[test]
fn another_encoding_outside_a_comment_is_refused() {
    script(b"a = \"\xC7\xF3\xBA\xCD\"").refused(&["save the file as UTF-8"]);
    script(utf16(CLEAN, u16::to_le_bytes))
        .refused(&["no byte order mark", "save the file as UTF-8"]);
    script(b"\xC7\xF3\xBA\xCD = 1").refused(&["save the file as UTF-8"]);
}

#[test]
fn carets_line_up_under_wide_characters() {
    // Each Chinese character takes two columns.
    script("甲 = 1\r\nload_op(std/int/print) < [和] < load_op(std/int/add) < [甲 乙丙]").refused(
        &[
            "main.ddq:2:58",
            "2 | load_op(std/int/print) < [和] < load_op(std/int/add) < [甲 乙丙]\n",
            &format!("  | {}^^^^\n", " ".repeat(59)),
        ],
    );
}
