//! Draws parallel efficiency against the size of a firing, as SVG.

use std::fmt::{self, Write};

/// An engine's name, and its efficiency at each size in nanoseconds.
pub type Series<'a> = (&'a str, Vec<(f64, f64)>);

const STYLES: [(&str, &str); 3] = [("#0b62a4", "none"), ("#c4581a", "7 3"), ("#4d4d4d", "2 3")];

/// Sizes from 1 ns to 10 µs.
fn x(size: f64) -> f64 {
    70.0 + 135.0 * size.log10()
}

fn y(efficiency: f64) -> f64 {
    310.0 - 280.0 * efficiency
}

pub fn efficiency(all: &[Series]) -> Result<String, fmt::Error> {
    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 360" font-family="sans-serif" font-size="13">"#
    )?;
    writeln!(svg, r#"<rect width="640" height="360" fill="white"/>"#)?;
    for (power, label) in (0..).zip(["1 ns", "10 ns", "100 ns", "1 µs", "10 µs"]) {
        let x = x(10f64.powi(power));
        writeln!(
            svg,
            r#"<path d="M{x} 30V310" stroke="gainsboro"/><text x="{x}" y="328" text-anchor="middle">{label}</text>"#
        )?;
    }
    for percent in [0, 25, 50, 75, 100] {
        let (y, colour) = (
            y(f64::from(percent) / 100.0),
            if percent == 50 { "gray" } else { "gainsboro" },
        );
        writeln!(
            svg,
            r#"<path d="M70 {y}H610" stroke="{colour}"/><text x="62" y="{y}" dy="4" text-anchor="end">{percent}%</text>"#
        )?;
    }
    writeln!(
        svg,
        r#"<text x="340" y="350" text-anchor="middle">time of one firing in the plain loop</text>"#
    )?;
    writeln!(
        svg,
        r#"<text x="340" y="18" text-anchor="middle">Parallel efficiency of the stencil on two threads</text>"#
    )?;
    for (row, ((name, points), (colour, dashes))) in (0..).zip(all.iter().zip(STYLES)) {
        let line = format!(
            r#"fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}""#
        );
        let points: Vec<_> = points
            .iter()
            .map(|&(size, share)| format!("{:.1},{:.1}", x(size), y(share)))
            .collect();
        let y = 50 + 20 * row;
        writeln!(svg, r#"<polyline points="{}" {line}/>"#, points.join(" "))?;
        writeln!(
            svg,
            r#"<path d="M84 {y}h30" {line}/><text x="122" y="{y}" dy="4">{name}</text>"#
        )?;
    }
    Ok(svg + "</svg>\n")
}
