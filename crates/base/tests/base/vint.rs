//! Variable-length integers, against those that Hadoop wrote.

use firesteel_base::vint;

#[test]
fn the_bytes_are_hadoops() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/conformance/formats/vint.json");
    let cases: Vec<(i64, String)> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for (value, hex) in cases {
        let mut bytes = Vec::new();
        vint::write(value, &mut bytes);
        assert_eq!(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), hex);
        assert_eq!(vint::read(&bytes), Some((value, bytes.len())));
    }
}

#[test]
fn values_around_every_power_of_two_come_back_unless_cut() {
    let around = |bit: u32| [-1, 0, 1].map(|step| (1i64 << bit).wrapping_add(step));
    for value in (0..64).flat_map(around).flat_map(|value| [value, !value]) {
        let (bytes, len) = vint::encode(value);
        assert_eq!(vint::len_from_first(bytes[0]), len);
        assert_eq!(vint::read(&bytes), Some((value, len)));
        assert!((0..len).all(|cut| vint::read(&bytes[..cut]).is_none()), "{value}");
    }
}
