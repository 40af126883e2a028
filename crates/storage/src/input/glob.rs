//! Hadoop's glob syntax, over names that need not be UTF-8.

use std::ops::RangeInclusive;

const MAX_ALTERNATIVES: usize = 1_000_000;

/// Why a pattern cannot be used.
pub type Malformed = &'static str;

pub fn has_glob_syntax(pattern: &[u8]) -> bool {
    pattern.iter().any(|byte| br"*?[{\".contains(byte))
}

/// Every pattern without braces that `pattern` stands for. Braces may nest and hold slashes.
pub fn expand_braces(pattern: &[u8]) -> Result<Vec<Vec<u8>>, Malformed> {
    let (mut pending, mut done) = (vec![pattern.to_vec()], Vec::new());
    while let Some(pattern) = pending.pop() {
        match first_group(&pattern)? {
            None => done.push(pattern),
            Some(marks) => {
                let (head, tail) = (&pattern[..marks[0]], &pattern[marks[marks.len() - 1] + 1..]);
                let choices = marks.windows(2).map(|pair| &pattern[pair[0] + 1..pair[1]]);
                pending.extend(choices.map(|choice| [head, choice, tail].concat()));
            }
        }
        if pending.len() + done.len() > MAX_ALTERNATIVES {
            return Err("its braces stand for over a million paths");
        }
    }
    Ok(done)
}

/// Where the first group's `{`, own commas and `}` are.
fn first_group(pattern: &[u8]) -> Result<Option<Vec<usize>>, Malformed> {
    let (mut marks, mut depth, mut in_set) = (Vec::new(), 0, false);
    let mut bytes = pattern.iter().enumerate();
    while let Some((at, &byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => _ = bytes.next(),
            (b'[' | b']', _) => in_set = byte == b'[',
            _ if in_set => {}
            (b'{', 0) | (b',', 1) => {
                marks.push(at);
                depth = 1;
            }
            (b'}', 1) => {
                marks.push(at);
                return Ok(Some(marks));
            }
            (b'{', _) => depth += 1,
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(None) } else { Err("a { is not closed") }
}

/// A character, or a byte that is not part of one.
type Unit = Result<char, u8>;

fn units(bytes: &[u8]) -> impl Iterator<Item = Unit> {
    bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().copied().map(Err))
    })
}

enum Token {
    Star,
    Literal(Unit),
    Set { negated: bool, ranges: Vec<RangeInclusive<Unit>> },
}

/// A pattern for one name: no slashes, and no braces.
pub struct NamePattern(Vec<Token>);

impl NamePattern {
    pub fn parse(pattern: &[u8]) -> Result<Self, Malformed> {
        let units: Vec<Unit> = units(pattern).collect();
        let (mut rest, mut tokens) = (&units[..], Vec::new());
        while !rest.is_empty() {
            tokens.push(if eat(&mut rest, '*') {
                Token::Star
            } else if eat(&mut rest, '?') {
                Token::Set { negated: true, ranges: Vec::new() }
            } else if eat(&mut rest, '[') {
                set(&mut rest)?
            } else {
                Token::Literal(literal(&mut rest).ok_or("it ends in a backslash")?)
            });
        }
        Ok(Self(tokens))
    }

    /// The one name that this matches, if it has no wildcards.
    pub fn as_literal(&self) -> Option<Vec<u8>> {
        self.0.iter().all(|token| matches!(token, Token::Literal(_))).then(|| self.literal_prefix())
    }

    /// What stands before the first wildcard.
    pub fn literal_prefix(&self) -> Vec<u8> {
        let mut name = Vec::new();
        for token in &self.0 {
            match token {
                Token::Literal(Ok(c)) => name.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                Token::Literal(Err(byte)) => name.push(*byte),
                _ => break,
            }
        }
        name
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        let name: Vec<Unit> = units(name).collect();
        let (mut token, mut at) = (0, 0);
        // Only the last star ever has to take more, so matching is never exponential.
        let mut last_star = None;
        while let Some(unit) = name.get(at) {
            let fits = match self.0.get(token) {
                Some(Token::Star) => {
                    token += 1;
                    last_star = Some((token, at));
                    continue;
                }
                Some(Token::Literal(literal)) => literal == unit,
                Some(Token::Set { negated, ranges }) => {
                    ranges.iter().any(|range| range.contains(unit)) != *negated
                }
                None => false,
            };
            (token, at) = match &mut last_star {
                _ if fits => (token + 1, at + 1),
                Some((after_star, taken_to)) => {
                    *taken_to += 1;
                    (*after_star, *taken_to)
                }
                None => return false,
            };
        }
        self.0[token..].iter().all(|token| matches!(token, Token::Star))
    }
}

fn eat(rest: &mut &[Unit], wanted: char) -> bool {
    rest.first() == Some(&Ok(wanted)) && rest.split_off_first().is_some()
}

fn literal(rest: &mut &[Unit]) -> Option<Unit> {
    eat(rest, '\\');
    rest.split_off_first().copied()
}

fn set(rest: &mut &[Unit]) -> Result<Token, Malformed> {
    const OPEN: Malformed = "a [ is not closed";
    let negated = eat(rest, '^') || eat(rest, '!');
    let mut ranges = Vec::new();
    while ranges.is_empty() || !eat(rest, ']') {
        let low = literal(rest).ok_or(OPEN)?;
        let is_range = rest.get(1) != Some(&Ok(']')) && eat(rest, '-');
        ranges.push(low..=if is_range { literal(rest).ok_or(OPEN)? } else { low });
    }
    Ok(Token::Set { negated, ranges })
}
