//! The HTML document around the views: empty when it is served, and full when it is exported.

use firesteel_base::Result;
use firesteel_events::Model;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::access::secret;
use crate::view::{self, Origin};

/// The flame of the header, as the tab's icon.
const ICON: &str = "data:image/svg+xml,\
    %3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%23f06a25' d='";

/// The page of a saved log as one HTML file, which needs no server and no network.
pub fn export(model: &Model) -> Result<String> {
    with_views(model, Origin::Log)
}

pub(crate) fn with_views(model: &Model, origin: Origin) -> Result<String> {
    let views = html! {
        @for (name, view) in view::for_export(model, origin) {
            template data-view=(name) { (view) }
        }
    };
    document("file", "'none'", &views)
}

/// The document that asks the server for its views.
pub(crate) fn shell(origin: Origin) -> Result<String> {
    document(if origin == Origin::Program { "live" } else { "log" }, "'self'", &html! {})
}

fn document(source: &str, may_reach: &str, views: &Markup) -> Result<String> {
    // Were a user's text ever to be taken for HTML, it could not know this, and so could not run.
    let nonce = secret()?;
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; \
         connect-src {may_reach}; base-uri 'none'; form-action 'none'"
    );
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width";
                title { "Firesteel" }
                link rel="icon" href={(ICON) (view::FLAME) "'/%3E%3C/svg%3E"};
                style nonce=(nonce) { (PreEscaped(include_str!("../assets/page.css"))) }
            }
            body data-source=(source) {
                noscript { "This page needs JavaScript." }
                #root {}
                #tip hidden {}
                #band hidden {}
                #notice role="alert" hidden {}
                (views)
                script nonce=(nonce) { (PreEscaped(include_str!("../assets/page.js"))) }
            }
        }
    };
    Ok(document.into_string())
}
