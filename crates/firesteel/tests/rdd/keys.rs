//! Users' own types, as keys and as values.

use std::collections::{BTreeMap, HashSet};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::*;

/// A key with no order, whose equal values encode differently.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Name {
    text: String,
    /// Gives all keys the same hash.
    collides: bool,
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.text.eq_ignore_ascii_case(&other.text)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if !self.collides {
            self.text.to_ascii_lowercase().hash(state);
        }
    }
}

/// The first spelling of each name, and its values.
fn grouped(pairs: &[(Name, String)]) -> BTreeMap<String, Vec<String>> {
    let (mut firsts, mut groups) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (Name { text, .. }, value) in pairs {
        let first = firsts.entry(text.to_ascii_lowercase()).or_insert(text);
        groups.entry(first.to_string()).or_default().push(value.clone());
    }
    groups
}

fn check_names(collides: bool, names: u32, count: u32) {
    let fixtures = Fixture::both();
    for_seeds(3, |rng| {
        let pair = |number| {
            let text = format!("{}{}", pick(rng, ["ab", "aB", "Ab", "AB"]), rng.u32(..names));
            (Name { text, collides }, format!("{number};"))
        };
        let pairs: Vec<_> = (0..count).map(pair).collect();
        let groups = grouped(&pairs);
        let expected: Vec<_> =
            groups.iter().map(|(k, values)| (k.clone(), values.concat())).collect();
        let spelled = |rdd: Rdd<(Name, String)>| -> Vec<_> {
            rdd.collect().unwrap().into_iter().map(|(name, value)| (name.text, value)).collect()
        };

        let [roomy, tiny] = fixtures.each_ref().map(|fixture| {
            let rdd = fixture.rdd(&pairs, 3);
            let reduced = rdd.reduce_by_key(|a, b| a + &b).boxed();
            let gathered = rdd.group_by_key().map_values(|group| group.iter().collect()).boxed();
            let joined = rdd.join(&reduced).map_values(|(_, all)| all).boxed();
            [reduced, gathered, joined].map(spelled)
        });
        assert!(roomy == tiny, "the budget changed the order");
        let [mut reduced, mut gathered, joined] = roomy;
        reduced.sort();
        gathered.sort();
        assert_same(&reduced, &expected);
        assert_same(&gathered, &expected);
        assert_eq!(joined.len(), pairs.len());
        for (text, all) in joined {
            assert!(expected.iter().any(|(k, v)| k.eq_ignore_ascii_case(&text) && *v == all));
        }
    });
}

#[test]
fn equal_keys_are_one_however_they_encode_and_the_first_stands_for_them() {
    check_names(false, 400, 900);
}

#[test]
fn keys_that_share_a_hash_stay_apart() {
    check_names(true, 30, 300);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Shape {
    Dot,
    Line(i8, u128),
    Label { text: Option<String>, marks: BTreeMap<char, ()> },
    Nest(Vec<Shape>),
}

fn any_shape(rng: &mut Rng) -> Shape {
    match rng.u8(..4) {
        0 => Shape::Dot,
        1 => Shape::Line(rng.i8(-3..3), u128::MAX >> rng.u8(..100)),
        2 => Shape::Label {
            text: rng.bool().then(|| "é\0".repeat(rng.usize(..80))),
            marks: (0..rng.u8(..3)).map(|_| (rng.char('α'..'ε'), ())).collect(),
        },
        _ => Shape::Nest((0..rng.u8(..4)).map(|_| any_shape(rng)).collect()),
    }
}

#[test]
fn structs_and_enums_pass_through_shuffles_and_the_cache() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Placed {
        shape: Shape,
        at: (f64, f32),
    }
    for fixture in Fixture::both() {
        let rng = &mut Rng::with_seed(1);
        let any = |_| Placed { shape: any_shape(rng), at: (rng.f64() - 0.5, rng.f32()) };
        let mut placed: Vec<_> = (0..1000).map(any).collect();
        let rdd = fixture.rdd(&placed, 3).cache().boxed();

        let shapes = rdd.map(|placed| placed.shape).distinct().collect().unwrap();
        let expected: HashSet<_> = placed.iter().map(|placed| &placed.shape).collect();
        assert!(shapes.len() == expected.len() && HashSet::from_iter(&shapes) == expected);
        placed.sort_by(|a, b| a.at.0.total_cmp(&b.at.0));
        assert_same(&rdd.sort_by(|placed| placed.at).collect().unwrap(), &placed);
    }
}

#[test]
fn records_of_no_bytes_count() {
    for fixture in Fixture::both() {
        let units = fixture.numbers(3000, 3).map(|_| ((), ())).cache().boxed();
        assert_eq!(units.repartition(2).count().unwrap(), 3000);
        assert_eq!(units.sort_by_key().count().unwrap(), 3000);
        assert_eq!(units.group_by_key().map(|(_, group)| group.len()).collect().unwrap(), [3000]);
    }
}

#[test]
fn a_type_that_the_encoding_cannot_carry_is_named() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u64),
    }
    let loose = Fixture::roomy().numbers(3, 1).map(Loose::Number);
    assert_fails(loose.repartition(2).count(), &["Loose", "untagged"]);
}
