//! Order, placement and grouping.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::*;

fn grouped(input: &[(u32, u64)]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    input.iter().for_each(|&(key, value)| groups.entry(key).or_default().push(value.to_string()));
    groups.iter().map(|(key, values)| format!("{key}\t{}", values.join(","))).collect()
}

#[test]
fn groups_come_in_key_order_and_values_in_input_order() {
    let input = random_pairs(20_000, 300);
    for context in contexts() {
        let (parts, totals) =
            run(pairs(&context, &input, 3).sort().reducers(1).reduce(list)).unwrap();
        assert_eq!(parts, [grouped(&input)]);
        assert_eq!(counters::REDUCE_INPUT_GROUPS.of(&totals), 300);
        assert_eq!(counters::REDUCE_INPUT_RECORDS.of(&totals), 20_000);
    }
}

#[test]
fn a_total_order_gives_even_parts_in_order_and_counts_each_task_once() {
    let input = random_pairs(20_000, 3000);
    for context in contexts() {
        let job = pairs(&context, &input, 3).sort().total_order().reducers(4).reduce(list);
        let (parts, totals) = run(job).unwrap();
        assert_eq!(parts.concat(), grouped(&input));
        assert!(parts.iter().all(|part| (500..1000).contains(&part.len())));
        assert_eq!(counters::MAP_INPUT_RECORDS.of(&totals), 20_000);
    }
}

#[test]
fn a_partitioner_places_keys_and_must_stay_in_range() {
    let [context, _] = contexts();
    let job = || pairs(&context, &[(3u32, 'c'), (2, 'b'), (1, 'a')], 2).sort().reducers(3);
    let parts = run(job().partition_by(|key, _| key % 2).reduce(list)).unwrap().0;
    assert_eq!(parts, [vec!["2\tb"], vec!["1\ta", "3\tc"], vec![]]);
    let beyond = job().partition_by(|&key, _| key).reduce(list);
    assert_fails(beyond, &["reducer 3 of 3", "partition_by at", "keys.rs"]);
}

#[test]
fn keys_that_a_comparator_finds_equal_are_one_group_on_any_number_of_reducers() {
    let words = (0..600).map(|n| (format!("{}{}", ["w", "W"][n % 2], n / 6), 1u64));
    let words: Vec<_> = words.collect();
    for context in contexts() {
        let job =
            pairs(&context, &words, 2).sort_with(|a, b| b.to_lowercase().cmp(&a.to_lowercase()));
        let lines = run(job.reducers(3).reduce(sum)).unwrap().0.concat();
        assert_eq!((lines.len(), &*lines[0]), (100, "w99\t6"));
        assert!(lines.iter().all(|line| line.ends_with("\t6")));
    }
}

#[test]
fn a_secondary_sort_orders_groups_that_span_many_batches() {
    let input = random_pairs(10_000, 7);
    let keyed: Vec<_> = input.iter().map(|&(key, value)| ((key, Reverse(value)), value)).collect();
    let expected = grouped(&Vec::from_iter(input.into_iter().rev()));
    let reduce =
        |key: &(u32, _), values: Values<(u32, Reverse<u64>), u64>, out: &mut Emitter<_>| {
            let own = values.with_keys().map(|((_, Reverse(own)), value)| own.min(value));
            out.emit((key.0, Vec::from_iter(own)));
            Ok(())
        };
    for context in contexts() {
        let job = || pairs(&context, &keyed, 3).sort().reducers(3);
        assert_eq!(sorted_lines(job().group_by(|key| key.0).reduce(reduce)), expected);
        let placed = job().group_with(|a, b| a.0 == b.0).partition_by(|key, count| key.0 % count);
        assert_eq!(sorted_lines(placed.reduce(reduce)), expected);
    }
}

#[test]
fn settings_that_could_split_a_group_are_refused() {
    let [context, _] = contexts();
    let job =
        || pairs(&context, &[(10u32, 1u64), (11, 2)], 2).sort().group_with(|a, b| a / 10 == b / 10);
    assert_eq!(run(job().reduce(sum)).unwrap().0, [["10\t3"]]);
    assert_fails(job().reducers(2).reduce(sum), &["group_with needs partition_by"]);
    assert_fails(job().total_order().reduce(sum), &["total_order cannot"]);
    assert_fails(job().reducers(0).reduce(sum), &["at least 1"]);
}

#[test]
fn values_that_a_reducer_leaves_are_skipped() {
    let [context, _] = contexts();
    let input: Vec<_> = (0..1000u64).map(|n| (n % 3, n)).collect();
    let firsts = pairs(&context, &input, 2).sort().reduce(|&key, values, out| {
        out.extend(values.take(key as usize));
        Ok(())
    });
    assert_eq!(sorted_lines(firsts), ["1", "2", "5"]);
}
