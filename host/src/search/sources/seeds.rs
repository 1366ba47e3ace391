//! Which seeds a command runs, and which of them fall to this machine.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use sha2::{Digest, Sha256};

/// `A..B`, with both ends.
#[derive(Clone, Debug)]
pub struct Seeds(pub RangeInclusive<u64>);

impl Seeds {
    pub fn count(&self) -> u64 {
        (self.0.end() - self.0.start()).saturating_add(1)
    }
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("..").map(|(first, last)| (first.parse(), last.parse())) {
            Some((Ok(first), Ok(last))) if first <= last => Ok(Self(first..=last)),
            Some((Ok(_), Ok(_))) => Err("the first seed is above the last".into()),
            _ => Err("expected A..B, as in 1..24".into()),
        }
    }
}

/// `I/N`: every Nth item, beginning with the Ith.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub fn is_whole(self) -> bool {
        self.take(0..2).count() == 2
    }

    pub fn take<I: Iterator>(self, items: I) -> impl Iterator<Item = I::Item> {
        items.skip(self.index - 1).step_by(self.count)
    }

    /// For items that the shards may not list alike.
    pub fn owns(self, name: &str) -> bool {
        let hash = Sha256::digest(name);
        usize::from(u16::from_le_bytes([hash[0], hash[1]])) % self.count == self.index - 1
    }

    /// How many of `total` items fall to this shard.
    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(self.index as u64 - 1).div_ceil(self.count as u64)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => Err("expected I/N with I from 1 to N, as in 2/4".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_leave_no_gap_and_no_overlap() {
        let seeds: Seeds = "3..13".parse().unwrap();
        for count in 1..=13 {
            let mut all = Vec::new();
            for index in 1..=count {
                let shard: Shard = format!("{index}/{count}").parse().unwrap();
                let part: Vec<_> = shard.take(seeds.0.clone()).collect();
                assert_eq!(part.len() as u64, shard.share(seeds.count()));
                all.extend(part);
            }
            all.sort_unstable();
            assert_eq!(all, (3..=13).collect::<Vec<_>>());
        }
    }

    #[test]
    fn backward_ranges_and_impossible_shards_are_refused() {
        assert!(["5..4", "5", "a..b"].iter().all(|text| text.parse::<Seeds>().is_err()));
        assert!(["0/2", "3/2", "1/0", "2"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
