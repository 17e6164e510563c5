//! Tables as people save them, and as we write them.

use crate::program::{Folder, Outcome};

const CLEAN: &str = "name,size,note\nalpha,1.5,\"a, b; \"\"c\"\"\"\nbeta,-3,\n";

fn read(table: impl AsRef<[u8]>) -> Outcome {
    Folder::new().file("t.csv", table).main(
        r#"[row] < load_op(std/table/rows) < ["t.csv"]
        [name] < load_op(std/table/get) < [row "name"]
        [size] < load_op(std/table/number) < [row "size"]
        [note] < load_op(std/table/get) < [row "note"]
        load_op(std/str/print) < [line] < load_op(std/str/printf) < ["%s|%g|%s" name size note]"#,
    )
}

#[test]
fn each_way_of_saving_gives_the_same_rows() {
    let separated = |by: &str| CLEAN.replace(',', by).replace(&format!("a{by} b"), "a, b");
    let variants = [
        CLEAN.to_owned(),
        separated(";"),
        separated("\t"),
        separated(" , "),
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n  \n,,,\n"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace("name,size", " NAME ,\"Size\""),
        CLEAN.replace("1.5", "0.15D+01").replace("-3", "-.3d1"),
        format!("Sizes, as measured\n\n{CLEAN}"),
        format!("Report,,\nExported,today,\nBy,us,\nAt,noon,\n,,\n{CLEAN}"),
        format!("sep=;\n{}", separated(";")),
        ",note,size,name\n0,\"a, b; \"\"c\"\"\",1.5,alpha\n1,,-3,beta".to_owned(),
    ];
    for table in variants {
        println!("{table:?}");
        read(table).prints("alpha|1.5|a, b; \"c\"\nbeta|-3|\n");
    }
    read("name,size,note\n").prints("");
    read("name;size;note\na;1.250;x\nb;0.125;y").prints("a|1.25|x\nb|0.125|y\n");
    read("NAME,name,size,note\nA,a,1.0-100,\"1,2\"").prints("a|1e-100|1,2\n");
}

#[test]
fn an_ambiguous_table_gets_its_place_and_a_remedy() {
    for (table, parts) in [
        (
            "name;size;note\r\n\r\na;1,5;x",
            ["line 3 of t.csv, column \"size\"", r#"`decimal:","`"#],
        ),
        (
            "name,size,note\na,\"1,500\",x",
            ["line 2 of t.csv", "between thousands"],
        ),
        (
            "name,size,note\na,1,5,x",
            ["line 2 of t.csv has 4 cells", "decimal comma"],
        ),
        (
            "name,size,note\na,1,5,x\nb,2,5,y",
            ["line 2 of t.csv has 4 cells", "in quotes"],
        ),
        (
            "name,size,note\na,1,\"x\nb,2,y\n",
            ["line 2 of t.csv", "never closed"],
        ),
        (
            "name,size,note\ra,1,x\rb,2",
            ["line 3 of t.csv", "only 2 of the header's 3"],
        ),
        (
            "name,size,note\na,1,x\nTotal,1,",
            ["line 3 of t.csv", "totals"],
        ),
        (
            "name,size,note\n,mm,\na,1,x",
            ["line 2 of t.csv", "\"mm\" is not a number"],
        ),
        (
            "name,size,size,note\na,1,2,x",
            ["columns 2 and 3", "rename"],
        ),
        (
            "name,note\na,x",
            ["no column \"size\"", "has \"name\", \"note\""],
        ),
        (
            "name;size;note\na;1.200;x\nb;7;y",
            ["line 2 of t.csv", "points between thousands"],
        ),
        ("\n,,\n", ["t.csv is empty", "header"]),
    ] {
        read(table).says(1, &parts);
    }
}

#[test]
fn decimal_commas_are_read_as_the_script_says() {
    for (decimal, expected) in [
        (",", "1234.5\n1200\n1.2\na,b\n"),
        (".", "1.234,5\n1.200\n1.2\na,b\n"),
    ] {
        let folder = Folder::new().file("t.csv", "n;x\n1;1.234,5\n2;1.200\n3;1.2\n4;a,b");
        let outcome = folder.main(format!(
            r#"[row] < load_op(std/table/rows) < ["t.csv" decimal:"{decimal}"]
            load_op(std/str/print) < [x] < load_op(std/table/get) < [row "x"]"#
        ));
        outcome.prints(expected);
    }
}

#[test]
fn text_stays_text_and_reads_back_as_it_was() {
    let texts = [
        "=1+1",
        "'=x",
        "-3",
        "-n",
        " @a",
        "\tb",
        " c ",
        "d,\"e\"\r\nf",
        "'g'",
        "Total",
    ];
    let quoted = texts.map(|text| text.replace('"', "\\\"").replace('\r', "\\r"));
    for path in ["out.csv", "out.tsv"] {
        let script = format!(
            r#"[text] < load_op(std/str/split) < ["{}" "|"]
            [n] < load_op(std/str/len) < [text]
            [count] < load_op(std/table/write) < ["{path}" "text, n, x" text n 0.5]
            [row] < load_op(std/table/rows) < ["{path}" after:count]
            load_op(std/str/print) < [back] < load_op(std/table/get) < [row "text"]"#,
            quoted.join("|")
        );
        let folder = Folder::new().file("main.ddq", script);
        folder.run(&["main.ddq"]).prints(&(texts.join("\n") + "\n"));
        let written = std::fs::read_to_string(folder.path().join(path)).unwrap();
        let start = "text,n,x\n\"'=1+1\",4,0.5\n\"''=x\",3,0.5\n-3,2,0.5\n\"'-n\",2,0.5\n";
        let separator = if path == "out.tsv" { "\t" } else { "," };
        assert!(
            written.starts_with(&start.replace(',', separator)),
            "{written}"
        );
    }
}

#[test]
fn a_table_of_no_rows_has_its_header_and_a_failure_leaves_the_old_one() {
    let script = r#"newop < [n columns]
        [_] < load_op(std/table/write) < ["out.csv" columns i]
        [i] < load_op(std/int/range) < [0 n]"#;
    let folder = Folder::new().file("main.ddq", script);
    let written = || std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    folder.run(&["main.ddq", "n=0", "columns=i"]).prints("");
    assert_eq!(written(), "i\n");
    (folder.run(&["main.ddq", "n=2", "columns=i,j"])).says(1, &["2 columns, but is given 1"]);
    assert_eq!(written(), "i\n");
}

#[test]
fn the_macro_has_the_operators_of_any_ports() {
    let folder = Folder::new();
    let path = folder.path().join("out.csv").display().to_string();
    let graph = ddq_core::ddq! {
        [count] < newop < [path]
        [i] < load_op(std/int/range) < [9 12]
        [text] < load_op(std/str/printf) < ["%03d" i]
        [tens ones] < load_op(std/regex/captures) < [text r"(\d)(\d)$"]
        [count] < load_op(std/table/write) < [path "tens,ones" tens ones]
    };
    assert_eq!(graph.run(path.clone()).unwrap(), 3);
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        "tens,ones\n0,9\n1,0\n1,1\n"
    );
}
