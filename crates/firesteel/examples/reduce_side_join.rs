//! Puts the customer's name on each order: `reduce_side_join CUSTOMERS ORDERS OUTPUT`.
//!
//! Lines of input are `id,name` and `id,item`. Each input has its own mapper, and a tag in the key
//! sorts a customer before the orders. Those without a customer go to the named output `orphans`.

use firesteel::format::TextOutput;
use firesteel::mapreduce::{Counters, Emitter, Job, Outcome};
use firesteel::{Context, Result, Text};

const CUSTOMER: u8 = 0;
const ORDER: u8 = 1;

fn tag(line: Text, side: u8, out: &mut Emitter<((u64, u8), Text)>) -> Outcome {
    let (id, rest) = line.split_once(b',').ok_or("a line has no comma")?;
    out.emit(((id.parse()?, side), rest));
    Ok(())
}

fn join(context: &Context, customers: &str, orders: &str, output: &str) -> Result<Counters> {
    Job::map(&context.text_file(customers), |line, out| tag(line, CUSTOMER, out))
        .and(Job::map(&context.text_file(orders), |line, out| tag(line, ORDER, out)))
        .sort()
        .group_by(|&(id, _)| id)
        .reduce(|_, rows, out| {
            let mut name = None;
            for ((id, side), row) in rows.with_keys() {
                match (side, &name) {
                    (CUSTOMER, _) => name = Some(row),
                    (_, Some(name)) => out.emit((id, name.clone(), row)),
                    (_, None) => out.write_to("orphans", &TextOutput::new(), &(id, row)),
                }
            }
            Ok(())
        })
        .save(output, TextOutput::new())
}

fn main() -> Outcome {
    let [_, customers, orders, output] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: reduce_side_join CUSTOMERS ORDERS OUTPUT".into());
    };
    join(&Context::new()?, customers, orders, output)?;
    Ok(())
}

#[test]
fn orders_get_their_customer_or_are_orphans() -> Outcome {
    let dir = tempfile::tempdir()?;
    let [customers, orders, output] =
        ["customers", "orders", "out"].map(|name| dir.path().join(name).display().to_string());
    std::fs::write(&customers, "1,Forge\n2,Mill\n")?;
    std::fs::write(&orders, "2,flint\n3,tinder\n2,steel\n")?;
    let context = Context::new()?;
    join(&context, &customers, &orders, &output)?;
    let joined = context.text_file(format!("{output}/part-*")).collect()?;
    assert_eq!(joined, ["2\tMill\tflint", "2\tMill\tsteel"]);
    assert_eq!(context.text_file(format!("{output}/orphans")).collect()?, ["3\ttinder"]);
    Ok(())
}
