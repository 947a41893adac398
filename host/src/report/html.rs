//! A report on a page. It needs no script and no other file.

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use super::{Histogram, Report, histogram::edge};
use crate::{
    page::{self, grouped, percent},
    screen::Verdict,
};

/// Where a chart's tallest bar starts and where every bar ends, in pixels from its top.
const TOP: f64 = 36.0;
const BASE: f64 = 156.0;

impl Report {
    /// The whole file that `report --html` writes.
    pub fn page(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    (page::head("holdgate report"))
                    meta http-equiv="content-security-policy"
                        content="default-src 'none'; style-src 'unsafe-inline'";
                    style { (PreEscaped(page::THEME)) }
                }
                body { (self) }
            }
        };
        page.into_string()
    }
}

impl Render for Report {
    fn render(&self) -> Markup {
        let [before, after] = self.tables();
        html! {
            .sheet {
                div {
                    h1 { "Report" }
                    p.quiet { (self.scope()) ", as of " (self.at.strftime("%F %R UTC")) }
                }
                .tiles { @for (verdict, count) in &self.verdicts {
                    .card data-tone=(verdict) { b { (grouped(count)) } span.quiet { (verdict) } }
                } }
                @for table in before { (table) }
                @for histogram in &self.scores { (histogram) }
                @for table in after { (table) }
            }
        }
    }
}

impl Render for Histogram {
    fn render(&self) -> Markup {
        let width = edge(1);
        html! {
            section.card {
                div { h2 { (self.title()) } p.quiet { (self.caption()) } }
                svg width="100%" height=(BASE + 20.0) role="img" aria-label=(self.title()) {
                    @for (from, count, height) in self.bars().filter(|bar| bar.1 > 0) {
                        @let height = (height * (BASE - TOP)).ceil();
                        rect data-tone=(Verdict::of(from, self.thresholds)) rx="2"
                            x=(percent(from + width * 0.06)) width=(percent(width * 0.88))
                            y=(BASE - height) height=(height) {
                            title { (format!("{} from {from:.2}", grouped(count))) }
                        }
                        text.count x=(percent(from + width / 2.0)) y=(BASE - height - 4.0)
                            text-anchor="middle" { (grouped(count)) }
                    }
                    line x1="0" x2="100%" y1=(BASE) y2=(BASE) {}
                    @for (tick, anchor) in [(0.0, "start"), (0.25, "middle"), (0.5, "middle"), (0.75, "middle"), (1.0, "end")] {
                        text x=(percent(tick)) y=(BASE + 16.0) text-anchor=(anchor) { (tick) }
                    }
                    @for (verdict, at) in self.marks() { (threshold(verdict, at)) }
                }
            }
        }
    }
}

fn threshold(verdict: Verdict, at: f64) -> Markup {
    // The two labels stand on different lines, and each on the side that has room.
    let y = if verdict == Verdict::Flag { 8 } else { 20 };
    let (anchor, dx) = if at < 0.3 { ("start", 5) } else { ("end", -5) };
    html! {
        g.threshold data-tone=(verdict) {
            line x1=(percent(at)) x2=(percent(at)) y1=(y - 8) y2=(BASE) {}
            text x=(percent(at)) dx=(dx) y=(y) text-anchor=(anchor) { (verdict) "_at " (at) }
        }
    }
}
