//! Combiners of every kind give the result of none.

use crate::*;

#[test]
fn a_combiner_and_a_fold_keep_the_result_and_the_order_of_values() {
    let input = random_pairs(20_000, 2000);
    let input: Vec<_> = input.into_iter().map(|(key, value)| (key, format!("{value} "))).collect();
    let concat = |key: &u32, values: Values<u32, String>, out: &mut Emitter<(u32, String)>| {
        out.emit((*key, values.collect()));
        Ok(())
    };
    for context in contexts() {
        let job = || pairs(&context, &input, 2).sort().reducers(3);
        let plain = run(job().reduce(concat)).unwrap().0;
        for shuffle in [job().combine(concat), job().fold(|a, b| a + &b)] {
            let (parts, totals) = run(shuffle.check_combiner().reduce(concat)).unwrap();
            assert_eq!(parts, plain);
            assert_eq!(counters::MAP_OUTPUT_RECORDS.of(&totals), 20_000);
            assert_eq!(counters::COMBINE_INPUT_RECORDS.of(&totals), 20_000);
            let combined = counters::COMBINE_OUTPUT_RECORDS.of(&totals);
            assert!(combined < 20_000 && combined == counters::REDUCE_INPUT_RECORDS.of(&totals));
        }
    }
}

#[test]
fn a_combiner_that_changes_keys_and_their_order_leaves_each_key_one_group() {
    let input = random_pairs(20_000, 5000);
    let folded: Vec<_> = input.iter().map(|&(key, value)| (key % 37, value)).collect();
    for context in contexts() {
        let expected = run(pairs(&context, &folded, 2).sort().reducers(3).reduce(sum)).unwrap().0;
        let job = pairs(&context, &input, 2).sort().reducers(3);
        let job = job.combine(|key, values, out| sum(&(key % 37), values, out)).reduce(sum);
        assert_eq!(run(job).unwrap().0, expected);
    }
}

#[test]
fn the_check_shows_a_key_for_a_mean_of_means_and_allows_rounding() {
    let [context, _] = contexts();
    let input = [('a', 0.1), ('b', 1.0), ('b', 2.0), ('b', 9.0), ('a', 0.1)];
    let mean = |key: &char, values: Values<char, f64>, out: &mut Emitter<(char, f64)>| {
        let values: Vec<_> = values.collect();
        out.emit((*key, values.iter().sum::<f64>() / values.len() as f64));
        Ok(())
    };
    let means = pairs(&context, &input, 1).sort().combine(mean).check_combiner().reduce(mean);
    assert_fails(means, &[r#"the key "b" gets 4.0 without it, 4.0 after one pass and 3.25"#]);

    let tenths = [('a', 0.1), ('a', 0.2), ('a', 0.3)];
    let sums = pairs(&context, &tenths, 1).sort().fold(|a, b| a + b).check_combiner();
    let sums = sums.reduce(|&key, values, out| {
        out.emit((key, values.sum::<f64>()));
        Ok(())
    });
    assert_eq!(sorted_lines(sums), ["a\t0.6000000000000001"]);
}

#[test]
fn a_combiner_cannot_write_a_named_output() {
    let [context, _] = contexts();
    let job = pairs(&context, &[(1u32, 1u64)], 1).sort().combine(|key, _, out| {
        out.write_to("seen", &TextOutput::new(), key);
        Ok(())
    });
    assert_fails(job.reduce(sum), &["\"seen\" cannot be written by a combiner"]);
}
