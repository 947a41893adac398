//! The page itself, which is empty until its script fetches a view with the token.

use maud::{DOCTYPE, Markup, html};

use crate::{control::Action, page};

pub(super) fn page() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (page::head("holdgate console"))
                link rel="stylesheet" href="/console.css";
                script type="module" src="/console.js" {}
            }
            body {
                header {
                    b { "holdgate" }
                    nav { @for tab in ["holds", "shadow", "report", "health"] {
                        a href={ "#" (tab) } { (tab) }
                    } }
                    a #status href="#health" {}
                }
                main {
                    aside #queue aria-label="Queue" {}
                    article #view tabindex="-1" {}
                }
                footer {
                    output #notice {}
                    span.keys {
                        kbd { "j" } kbd { "k" } " move " kbd { "x" } " select " kbd { "a" } " select all"
                    }
                }
                dialog #confirm {
                    p #question {}
                    .actions {
                        button data-answer="" { "Cancel" }
                        button.primary data-answer="yes" { "Go ahead" kbd { "y" } }
                    }
                }
            }
        }
    }
}

/// The button for `action`. The page asks before it acts if there is a `caution`.
pub(super) fn button(action: Action, is_primary: bool, caution: Option<&str>) -> Markup {
    let (name, key) = match action {
        Action::Release => ("Release", "r"),
        Action::Drop => ("Drop", "d"),
        Action::Rescreen => ("Rescreen", "s"),
    };
    html! {
        button.primary[is_primary] data-action=(action) aria-keyshortcuts=(key) data-caution=[caution] {
            (name) kbd aria-hidden="true" { (key) }
        }
    }
}
