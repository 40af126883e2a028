//! A command's output reads the same in any pieces, and no bytes make its reader panic.

use fastrand::Rng;

use super::*;

const PROTOCOLS: [Protocol; 4] =
    [Protocol::Text, Protocol::KeyOnlyText, Protocol::RawBytes, Protocol::TypedBytes];
/// Line ends, separators and type codes.
const ALPHABET: &[u8] = b"\0\x01\x02\x03\x07\x08\x09\x0a\x0d\x32\xff::a";

type Records = Vec<[Vec<u8>; 2]>;

fn decoder(protocol: Protocol) -> Decoder {
    Decoder { protocol, separator: b"::".into(), key_fields: 2 }
}

fn read(decoder: &Decoder, mut bytes: &[u8], mut piece: impl FnMut() -> usize) -> Option<Records> {
    let (mut records, mut pending) = (Records::new(), Vec::new());
    let mut reader = decoder.reader(1 << 16, |key: &[u8], value: &[u8]| {
        let [keys, values] = decoder.kinds();
        keys.print(key, &mut Vec::new());
        values.print(value, &mut Vec::new());
        records.push([key.into(), value.into()]);
        Ok(())
    });
    while !bytes.is_empty() {
        pending.extend(bytes.split_off(..piece().min(bytes.len()))?);
        pending.drain(..reader(&pending, false).ok()?);
    }
    assert_eq!(reader(&pending, true).ok()?, pending.len());
    drop(reader);
    Some(records)
}

fn noise(random: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..random.usize(..16) {
        match random.bool() {
            true => bytes.extend(random.u32(..3).to_be_bytes()),
            false => bytes.push(ALPHABET[random.usize(..ALPHABET.len())]),
        }
    }
    bytes
}

#[test]
fn any_bytes_read_the_same_in_any_pieces() {
    let mut random = Rng::with_seed(1);
    for protocol in PROTOCOLS {
        let (decoder, mut records) = (decoder(protocol), 0);
        for _ in 0..5000 {
            let bytes = noise(&mut random);
            let whole = read(&decoder, &bytes, || usize::MAX);
            assert_eq!(read(&decoder, &bytes, || random.usize(1..5)), whole, "{bytes:?}");
            records += whole.map_or(0, |whole| whole.len());
        }
        assert!(records > 0, "{protocol:?} never had a record");
    }
}

#[test]
fn binary_records_come_back_as_they_were_written() {
    let mut random = Rng::with_seed(2);
    for (protocol, header) in [(Protocol::RawBytes, 0), (Protocol::TypedBytes, 5)] {
        let encoder = Encoder { protocol, separator: Vec::new(), ignore_key: false };
        let records: Records = (0..500).map(|_| [(); 2].map(|()| noise(&mut random))).collect();
        let mut bytes = Vec::new();
        records.iter().for_each(|[k, v]| encoder.write([Kind::Bytes; 2], (k, v), &mut bytes));
        let back = read(&decoder(protocol), &bytes, || random.usize(1..100)).unwrap();
        assert!(back.concat().iter().map(|item| &item[header..]).eq(records.concat()));
    }
}
