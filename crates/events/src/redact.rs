//! Keeps credentials, and texts of any length, out of events.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use firesteel_base::is_secret;

use crate::{Application, Counters, Kind, Outcome};

const HIDDEN: &str = "[redacted]";
/// A shorter value is hidden where it is set, but not hunted in other texts, which it would garble.
const SHORTEST_HUNTED: usize = 6;
const LONGEST_ERROR: usize = 16 << 10;
const LONGEST_TEXT: usize = 1000;
const LONGEST_KEY: usize = 120;

/// Finds credentials by their names and their place in a URL, and remembers their values, so that
/// it also finds them in an error's text.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Longest first, as one may hold another.
    secrets: BTreeSet<(Reverse<usize>, String)>,
}

impl Redactor {
    /// Remembers any credential in a setting or an environment variable.
    pub fn learn(&mut self, name: &str, value: &str) {
        let found = credentials(value).into_iter().map(|range| &value[range]);
        for secret in found.chain(is_secret(name).then_some(value)) {
            if secret.len() >= SHORTEST_HUNTED {
                self.secrets.insert((Reverse(secret.len()), secret.into()));
            }
        }
    }

    /// Takes all credentials out of an event, and cuts its long texts short.
    pub fn clean(&mut self, event: &mut Kind) {
        match event {
            Kind::ApplicationStarted(application) => self.clean_start(application),
            Kind::ExecutorRemoved { reason, .. } => self.scrub(reason, LONGEST_ERROR),
            Kind::JobStarted(job) => {
                let texts = job.group.iter_mut().chain(&mut job.description);
                texts.for_each(|text| self.scrub(text, LONGEST_TEXT));
            }
            Kind::JobEnded { outcome, counters, .. } => self.scrub_end(outcome, counters),
            Kind::TaskEnded(end) => {
                self.scrub_end(&mut end.outcome, &mut end.counters);
                end.metrics
                    .heaviest_key
                    .iter_mut()
                    .for_each(|it| self.scrub(&mut it.key, LONGEST_KEY));
                end.metrics
                    .unsplit_file
                    .iter_mut()
                    .for_each(|it| self.scrub(&mut it.file, LONGEST_TEXT));
            }
            Kind::Sample(sample) => {
                sample.stages.iter_mut().for_each(|it| self.scrub(&mut it.status, LONGEST_TEXT));
            }
            _ => {}
        }
    }

    fn clean_start(&mut self, Application { name, arguments, settings, .. }: &mut Application) {
        let mut flag = String::new();
        for argument in arguments.iter_mut() {
            let is_flag = argument.starts_with('-') && !argument.contains(['=', ' ']);
            let next = if is_flag { argument.clone() } else { String::new() };
            self.hide(&std::mem::replace(&mut flag, next), argument);
        }
        settings.iter_mut().for_each(|(name, value)| self.hide(name, value));
        let texts = arguments.iter_mut().chain(settings.values_mut()).chain([name]);
        texts.for_each(|text| self.scrub(text, LONGEST_TEXT));
    }

    /// Learns and hides the credentials in a `value` that may be an assignment, or a command.
    fn hide(&mut self, name: &str, value: &mut String) {
        self.learn(name, value);
        if is_secret(name) {
            *value = HIDDEN.into();
        } else if let Some((name, secret)) = value.split_once('=')
            && !name.contains([' ', '/'])
            && is_secret(name)
        {
            self.learn(name, secret);
            *value = format!("{name}={HIDDEN}");
        }
        let words = Vec::from_iter(value.split(' ').map(String::from));
        for [flag, secret] in words.array_windows() {
            if flag.starts_with('-') && !flag.contains('=') && is_secret(flag) {
                self.learn(flag, secret.trim_matches(['"', '\'']));
                *value = value.replace(&format!("{flag} {secret}"), &format!("{flag} {HIDDEN}"));
            }
        }
    }

    fn scrub_end(&self, outcome: &mut Outcome, counters: &mut Counters) {
        if let Outcome::Failed { error } = outcome {
            self.scrub(error, LONGEST_ERROR);
        }
        let scrubbed = |mut name| {
            self.scrub(&mut name, LONGEST_TEXT);
            name
        };
        let groups = std::mem::take(counters).into_iter().map(|(group, named)| {
            (scrubbed(group), named.into_iter().map(|(name, sum)| (scrubbed(name), sum)).collect())
        });
        *counters = groups.collect();
    }

    fn scrub(&self, text: &mut String, longest: usize) {
        for (_, secret) in &self.secrets {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
        let found = credentials(text);
        if !found.is_empty() {
            let (mut clean, mut copied) = (String::new(), 0);
            for range in found {
                clean.extend([&text[copied..range.start], HIDDEN]);
                copied = range.end;
            }
            *text = clean + &text[copied..];
        }
        // Both ends stay, since a traceback has its cause last.
        if text.len() > longest {
            let end = text.ceil_char_boundary(text.len() - longest / 2);
            *text = [&text[..text.floor_char_boundary(longest / 2)], &text[end..]].join(" … ");
        }
    }
}

/// Where `text` has the password of a URL or the value of a `secret=value`, in order.
fn credentials(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(mark) = text[at..].find(['=', ':']) {
        let (before, mark) = (&text[at..at + mark], at + mark);
        at = mark + 1;
        let place = match text[mark..].starts_with("://") {
            true => password(text, mark + 3),
            false => value(text, before, mark),
        };
        if let Some(place) = place.filter(|place| !place.is_empty()) {
            at = place.end;
            found.push(place);
        }
    }
    found
}

/// In `user:password@host`, from `start`. S3's secret keys may hold a slash, and are found too.
fn password(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..text.floor_char_boundary(start + 4096)];
    let url = rest.split(|c: char| c.is_whitespace() || "\"'".contains(c)).next()?;
    let (user, after) = url.split_once(':').filter(|(user, _)| !user.contains('/'))?;
    let is_port = after.split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
    let start = start + user.len() + 1;
    Some(start..start + after.rfind('@').filter(|_| !is_port)?)
}

/// What follows the `=` or `:` at `mark`, if `before` ends in the name of a credential.
fn value(text: &str, before: &str, mark: usize) -> Option<Range<usize>> {
    const QUOTES: [char; 2] = ['"', '\''];
    let name = before.trim_end_matches(' ').trim_end_matches(QUOTES);
    let name = name.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).next()?;
    // A colon counts only after a quoted name, as in JSON: prose has them too.
    if !is_secret(name) || (text[mark..].starts_with(':') && !before.ends_with(QUOTES)) {
        return None;
    }
    let rest = text[mark + 1..].trim_start_matches(' ');
    let quote = rest.chars().next().filter(|c| QUOTES.contains(c));
    // With spaces and no quotes it is a line of source code, which names a variable.
    if quote.is_none() && before.ends_with(' ') {
        return None;
    }
    let rest = &rest[usize::from(quote.is_some())..];
    let ends =
        |c: char| quote.map_or(c.is_whitespace() || "&\"'".contains(c), |q| c == q || c == '\n');
    let start = text.len() - rest.len();
    Some(start..start + rest.find(ends).unwrap_or(rest.len()))
}
