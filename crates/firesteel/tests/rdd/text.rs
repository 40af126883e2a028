//! `Text` behaves as its bytes do, at every length.

use std::hash::{BuildHasher, RandomState};
use std::thread;

use firesteel::{Group, Text, ToText};

use crate::*;

/// Inline, in each size of reused buffer, and larger.
fn lengths() -> impl Iterator<Item = usize> {
    (0..300).chain([512, 1024, 2048, 4096, 8192].into_iter().flat_map(|size| size - 18..size + 2))
}

fn any_bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| pick(rng, [0, 1, b'a', 0x80, 0xff])).collect()
}

#[test]
fn it_holds_compares_and_hashes_its_bytes() {
    let hasher = RandomState::new();
    for_seeds(2, |rng| {
        for bytes in lengths().map(|len| any_bytes(rng, len)) {
            let (text, twin) = (Text::new(&bytes), Text::from(bytes.clone()));
            assert!(text.as_bytes() == bytes && text.clone().as_bytes() == bytes);
            assert!(text == twin && hasher.hash_one(&text) == hasher.hash_one(&twin));

            let mut others = vec![[&bytes[..], &[0]].concat()];
            for at in [0, bytes.len() / 2, bytes.len().saturating_sub(1)] {
                others.push(bytes.iter().zip(0..).map(|(b, i)| b ^ u8::from(i == at)).collect());
            }
            for other in others {
                assert_eq!(text == Text::new(&other), bytes == other);
                assert_eq!(text.cmp(&Text::new(&other)), bytes.cmp(&other));
            }
        }
    });
}

#[test]
fn it_may_be_dropped_by_another_thread_even_while_that_ends() {
    thread_local!(static KEPT: std::cell::RefCell<Vec<Text>> = Default::default());
    let all = || lengths().map(|len| Text::new(&vec![len as u8; len]));
    let texts: Vec<Text> = all().collect();
    let keep = move || {
        KEPT.set(texts);
        KEPT.with_borrow(|kept| kept.iter().cloned().eq(all()))
    };
    assert!(thread::spawn(keep).join().unwrap());
}

#[test]
fn it_passes_through_a_shuffle_at_every_length() {
    let rng = &mut Rng::with_seed(0);
    let mut texts: Vec<Text> = lengths().map(|len| any_bytes(rng, len).into()).collect();
    let fixture = Fixture::with_memory(256 << 10);
    let rdd = fixture.rdd(&[&texts[..], &texts].concat(), 3);
    let mut found = rdd.distinct().collect().unwrap();
    found.sort();
    texts.sort();
    assert_same(&found, &texts);
}

fn check_words(bytes: &[u8]) {
    let words = bytes.split(|byte| b" \t\n\x0b\x0c\r".contains(byte)).filter(|w| !w.is_empty());
    let expected: Vec<Text> = words.map(Text::new).collect();
    assert_eq!(Text::new(bytes).words().collect::<Vec<_>>(), expected);
}

#[test]
fn only_ascii_white_space_divides_words() {
    (0..=255).for_each(|byte| check_words(&[b'a', byte, b'b']));
}

#[test]
fn a_word_may_start_and_end_anywhere() {
    for (before, len) in (0..70).flat_map(|before| (0..135).map(move |len| (before, len))) {
        let start = [vec![b' '; before], vec![b'w'; len]].concat();
        check_words(&[&start[..], b" x"].concat());
        // This reuses the longer text's buffer, whose bytes lie just past the end.
        check_words(&start);
    }
}

#[test]
fn words_and_fields_agree_with_a_plain_split() {
    for_seeds(600, |rng| {
        let (len, rarity) = (rng.usize(..400), pick(rng, [2, 6, 20, 70]));
        let byte = |_| if rng.u8(..rarity) == 0 { *pick(rng, b"  \t\r") } else { rng.u8(..) };
        let bytes: Vec<u8> = (0..len).map(byte).collect();
        check_words(&bytes);
        let text = Text::new(&bytes);
        assert!(text.clone().fields(b' ').eq(bytes.split(|&byte| byte == b' ')));
        let halves: Vec<_> = bytes.splitn(2, |&byte| byte == b'\t').map(Text::new).collect();
        let expected = <[Text; 2]>::try_from(halves).ok().map(Into::into);
        assert_eq!(text.split_once(b'\t'), expected);
    });
}

#[test]
fn records_are_written_with_tabs_and_commas() {
    let mut line = Vec::new();
    let lists = (vec![1.5, -2.0], Group::from(vec!['a', 'b']));
    (Text::new(b"\xff"), i128::MIN + 1, None::<u8>, Some(true), lists).write_text(&mut line);
    let rest = format!("\t-{}\t\ttrue\t1.5,-2\ta,b", i128::MAX);
    assert_eq!(line, [b"\xff", rest.as_bytes()].concat());
}

#[test]
fn fields_order_and_utf8_agree_with_those_of_slices() {
    let mut rng = fastrand::Rng::with_seed(1);
    // Zero pads a short text, and 0x80 to 0x8f give its length.
    let alphabet = [0, b',', b'a', b'a', b'a', b'a', b'a', b'a', 0x83, 0x8f, 0xc3];
    let mut previous = Vec::new();
    for _ in 0..20_000 {
        let letters = &alphabet[..rng.usize(1..=alphabet.len())];
        let bytes: Vec<u8> = (0..rng.usize(..70)).map(|_| *rng.choice(letters).unwrap()).collect();
        let (text, separator) = (Text::new(&bytes), *rng.choice(&alphabet).unwrap());
        let is_separator = |byte: &u8| *byte == separator;

        let fields: Vec<_> = bytes.split(is_separator).map(Text::new).collect();
        assert_eq!(text.clone().fields(separator).collect::<Vec<_>>(), fields);
        let halves = |at| (Text::new(&bytes[..at]), Text::new(&bytes[at + 1..]));
        assert_eq!(text.split_once(separator), bytes.iter().position(is_separator).map(halves));
        assert_eq!(text.to_str().ok(), str::from_utf8(&bytes).ok());
        assert_eq!(text.cmp(&Text::new(&previous)), bytes.cmp(&previous));
        assert_eq!(text.as_bytes(), bytes);
        previous = bytes;
    }
}
