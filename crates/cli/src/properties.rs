//! Hadoop's `-D NAME=VALUE`.

use firesteel::{Config, Error, Result};

#[derive(clap::Args)]
pub struct Properties {
    /// Sets a Hadoop property: fs.s3a.* and dfs.* for storage, and mapreduce.job.maps (teragen)
    /// or mapreduce.job.reduces (terasort) for the number of files. Others are ignored
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_property)]
    pairs: Vec<(String, String)>,
}

impl Properties {
    pub fn apply(&self, config: &Config) {
        self.pairs.iter().for_each(|(name, value)| config.storage.set(name, value));
    }

    /// The last count that is given under one of `names`.
    pub fn count(&self, names: [&str; 2]) -> Result<Option<u32>> {
        let last = self.pairs.iter().rfind(|(name, _)| names.contains(&name.as_str()));
        let parse = |(name, value): &(String, String)| match value.trim().parse() {
            Ok(count @ 1..) => Ok(count),
            _ => Err(Error::invalid(format_args!("{name} must be 1 or more, not {value:?}"))),
        };
        last.map(parse).transpose()
    }
}

fn parse_property(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| Error::invalid("it has no ="))?;
    Ok((name.trim().into(), value.into()))
}
