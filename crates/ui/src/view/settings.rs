//! How the program was started.

use std::time::{Duration, UNIX_EPOCH};

use firesteel_events::units::bytes;
use maud::{Markup, html};

use super::View;
use super::parts::card;

/// The last millisecond that has a year of four digits, as the format needs.
const LATEST: u64 = 253_402_300_799_999;

pub fn view(view: &View) -> Markup {
    let application = &view.model.application;
    let started = UNIX_EPOCH + Duration::from_millis(application.started_at.min(LATEST));
    let about = html! {
        dl.facts {
            dt { "Name" } dd { (view.application_name()) }
            dt { "Started" } dd { (humantime::format_rfc3339_seconds(started)) }
            dt { "Command" } dd { code { (application.arguments.join(" ")) } }
            dt { "Tasks run on" } dd { (application.backend) }
            dt { "Budget of a node" } dd { (bytes(application.memory)) }
            dt { "Release" } dd { "Firesteel " (application.release) }
        }
    };
    let settings = html! {
        dl.facts {
            @for (name, value) in &application.settings {
                dt { code { (name) } } dd { code { (value) } }
            }
        }
    };
    html! {
        (card("Program", "", about))
        @if !application.settings.is_empty() {
            (card("Settings", "Credentials are left out", settings))
        }
    }
}
