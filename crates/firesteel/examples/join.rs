//! Joins orders to customers, and prints each country's orders and revenue, the greatest first.
//!
//! `cargo run --release --example join [CUSTOMERS ORDERS]`, where the lines of the files are
//! `customer,country` and `customer,amount`.

use std::cmp::Reverse;

use firesteel::{Context, Error, Result, Text};

fn main() -> Result<()> {
    let context = Context::new()?;
    let (customers, orders) = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => (
            context.range(0..1000).map(random_customer).boxed(),
            context.range(0..50_000).map(random_order).boxed(),
        ),
        [customers, orders] => (
            context.text_file(customers).try_map(parse_customer).boxed(),
            context.text_file(orders).try_map(parse_order).boxed(),
        ),
        _ => return Err(Error::invalid("give a file of customers and one of orders, or neither")),
    };

    orders
        .left_outer_join(&customers)
        .map(|(_, (amount, country))| (country.unwrap_or("unknown".into()), (1u64, amount)))
        .reduce_by_key(|a, b| (a.0 + b.0, a.1 + b.1))
        .sort_by(|&(_, (_, revenue))| Reverse(revenue))
        .write_text(std::io::stdout())
}

fn parse_customer(line: Text) -> Result<(u64, Text)> {
    let (customer, rest) = line.split_once(b',').ok_or_else(|| Error::user("there is no comma"))?;
    Ok((customer.parse()?, rest))
}

fn parse_order(line: Text) -> Result<(u64, u64)> {
    let (customer, amount) = parse_customer(line)?;
    Ok((customer, amount.parse()?))
}

fn random_customer(customer: u64) -> (u64, Text) {
    let mut random = fastrand::Rng::with_seed(customer);
    (customer, ["Fiji", "Kenya", "Norway", "Peru"][random.usize(..4)].into())
}

/// A few orders name a customer who is not known.
fn random_order(seed: u64) -> (u64, u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    (random.u64(..1010), random.u64(1..200))
}
