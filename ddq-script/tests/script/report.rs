//! The HTML report, in headless Chromium.

use std::process::Command;

use serde_json::Value;

use crate::observing::{HOSTILE, hostile};
use crate::program::{Folder, outcome};

/// Goes before the page's own scripts. Once they have run, it uses the page and says what it saw.
const PROBE: &str = r##"<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("load", () => {
  const all = (query) => [...document.querySelectorAll(query)];
  const texts = (query) => all(query).map((it) => it.textContent);
  const pixels = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const inked = (canvas) => pixels(canvas).filter((value, at) => at % 4 === 3 && value).length;
  const seen = { errors, ink: all("canvas").map(inked), names: texts("#operators td.name"), rows: texts("#operators tr"),
    path: texts("#path td.name"), graphs: texts("option"), verdict: texts("#verdict li") };
  seen.zooms = all("canvas").map((canvas) => {
    const before = canvas.toDataURL();
    document.querySelector(`#${canvas.id}-tools button`).click();
    return canvas.toDataURL() !== before;
  });
  all("#operators tbody tr").forEach((row, index) => index < 5 && row.click());
  seen.chosen = texts("#chosen")[0];
  seen.bold = all("b").length;
  seen.fetched = performance.getEntriesByType("resource").length;
  document.title = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
});
</script>"##;

/// What the report of `main.ddq` shows in a browser.
fn seen(folder: Folder) -> Value {
    let is_there = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let browser = (["chromium", "chromium-browser"].into_iter().find(is_there))
        .expect("this test needs chromium in PATH");
    let run = folder.run(&["main.ddq", "--no-opt", "--report", "r.html"]);
    assert_eq!(run.status, Some(0), "{}", run.err);
    let page = std::fs::read_to_string(folder.path().join("r.html")).unwrap();
    let folder = folder.file(
        "r.html",
        page.replacen("<header>", &format!("{PROBE}<header>"), 1),
    );

    let mut command = Command::new(browser);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --window-size=1300,1000 --dump-dom";
    command
        .args(flags.split(' '))
        .arg("--host-resolver-rules=MAP * ~NOTFOUND");
    // SAFETY: it only reads the user's number.
    if unsafe { libc::geteuid() } == 0 {
        command.arg("--no-sandbox");
    }
    let place = folder.path().display().to_string();
    command.args([
        format!("--user-data-dir={place}/profile"),
        format!("file://{place}/r.html"),
    ]);
    let dump = outcome(&mut command);
    let mut parts = dump.out.split("SEEN").nth(1).expect(&dump.err).split('%');
    let mut bytes = Vec::from(parts.next().unwrap());
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    let seen: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(seen["errors"], serde_json::json!([]));
    assert_eq!(seen["zooms"], serde_json::json!([true, true]));
    assert_eq!([&seen["bold"], &seen["fetched"]], [0, 0]);
    assert!(
        seen["ink"]
            .as_array()
            .unwrap()
            .iter()
            .all(|ink| ink.as_u64() > Some(1000))
    );
    assert!(seen["chosen"].as_str().unwrap().contains("Retired"));
    seen
}

#[test]
fn names_stay_text_and_waits_are_shown() {
    let seen = seen(hostile());
    assert!(seen["names"].as_array().unwrap().contains(&HOSTILE.into()));
    assert_eq!(
        seen["path"],
        serde_json::json!(["std/int/range", HOSTILE, "std/int/print"])
    );
    assert_eq!(seen["graphs"][1], format!("{HOSTILE}, 3 calls"));
    assert!(
        seen["rows"].to_string().contains("for a value of y"),
        "{seen}"
    );
    assert!(
        seen["verdict"][0]
            .as_str()
            .unwrap()
            .starts_with("Latency bound")
    );
}

#[test]
fn five_thousand_operators_are_shown() {
    let script = "x(0) = 0  for i in 0..5000 { [x(i + 1)] < load_op(std/int/add) < [x(i) 1] }
        load_op(std/int/print) < [x(5000)]";
    let seen = seen(Folder::new().file("main.ddq", script));
    assert_eq!(seen["path"].as_array().unwrap().len(), 5001);
    assert_eq!(seen["names"].as_array().unwrap().len(), 200);
}
