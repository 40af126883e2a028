//! The benchmark's keyed jobs: `keyed_jobs JOB INPUT OUTPUT [THREADS]`.
//!
//! `join`, `group` and `distinct` read orders, as lines of `user,item,cents`. `pagerank` reads
//! links, as lines with the numbers of two pages.

use firesteel::{Config, Context, Error, Result, Text};

const USAGE: &str = "usage: keyed_jobs join|group|distinct|pagerank INPUT OUTPUT [THREADS]";
const ROUNDS: usize = 5;

/// A user, and an item with its price.
type Order = (Text, (Text, u64));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (job, input, output, config) = match &args[..] {
        [job, input, output] => (job, input, output, Config::default()),
        [job, input, output, threads] => {
            (job, input, output, Config::default().with_threads(threads.parse()?))
        }
        _ => return Err(USAGE.into()),
    };
    let context = Context::with_config(config)?;
    match job.as_str() {
        "join" => Ok(join(&context, input, output)?),
        "group" => Ok(group(&context, input, output)?),
        "distinct" => Ok(distinct(&context, input, output)?),
        "pagerank" => Ok(pagerank(&context, input, output)?),
        _ => Err(USAGE.into()),
    }
}

/// The orders that cost more than twice their user's average.
fn join(context: &Context, input: &str, output: &str) -> Result<()> {
    let orders = context.text_file(input).try_map(parse_order);
    let totals =
        orders.map_values(|(_, cents)| (cents, 1u64)).reduce_by_key(|a, b| (a.0 + b.0, a.1 + b.1));
    orders
        .join(&totals)
        .filter(|&(_, ((_, cents), (total, count)))| cents * count > 2 * total)
        .map(|(user, ((item, cents), _))| (user, item, cents))
        .save_as_text_file(output)
}

/// For each user, the number of different items and the sum of the prices.
fn group(context: &Context, input: &str, output: &str) -> Result<()> {
    let orders = context.text_file(input).try_map(parse_order);
    orders
        .group_by_key()
        .map_values(|orders| {
            let total: u64 = orders.iter().map(|(_, cents)| cents).sum();
            let mut items: Vec<Text> = orders.into_iter().map(|(item, _)| item).collect();
            items.sort_unstable();
            items.dedup();
            (items.len(), total)
        })
        .save_as_text_file(output)
}

/// Who has bought what.
fn distinct(context: &Context, input: &str, output: &str) -> Result<()> {
    let orders = context.text_file(input).try_map(parse_order);
    orders.map(|(user, (item, _))| (user, item)).distinct().save_as_text_file(output)
}

/// The rank in thousandths of each page that is linked to. A repeated link counts once.
fn pagerank(context: &Context, input: &str, output: &str) -> Result<()> {
    let links = context.text_file(input).try_map(parse_link);
    let pages = links.distinct().group_by_key().cache();
    let mut ranks = pages.map_values(|_| 1.0).boxed();
    for _ in 0..ROUNDS {
        ranks = pages
            .join(&ranks)
            .flat_map(|(_, (targets, rank))| {
                let share = rank / targets.len() as f64;
                targets.into_iter().map(move |target| (target, share))
            })
            .reduce_by_key(|a, b| a + b)
            .map_values(|sum| 0.15 + 0.85 * sum)
            .boxed();
    }
    // The offset keeps round numbers, which are common, away from where the digits are cut.
    ranks.map_values(|rank| (rank * 1000.0 + 0.314159) as u64).save_as_text_file(output)
}

fn parse_order(line: Text) -> Result<Order> {
    let mut fields = line.fields(b',');
    match (fields.next(), fields.next(), fields.next()) {
        (Some(user), Some(item), Some(cents)) => Ok((user, (item, cents.parse()?))),
        _ => Err(Error::user("an order is a user, an item and a price")),
    }
}

fn parse_link(line: Text) -> Result<(u32, u32)> {
    let (from, to) = line.split_once(b' ').ok_or_else(|| Error::user("a link is two numbers"))?;
    Ok((from.parse()?, to.parse()?))
}
