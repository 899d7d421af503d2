// SPDX-License-Identifier: GPL-2.0-only
// For each number that it reads, runs so many errands with the standard library, and prints a line.
use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

#[inline(never)]
fn work(errands: u64) -> usize {
    let mut counts = HashMap::new();
    let mut prices = BTreeMap::new();

    for i in 0..errands {
        let line = format!("user {:>5} paid {:.2}", i * 7919 % 1009, i as f64 / 7.0);
        let text = String::from_utf8_lossy(line.as_bytes()).to_uppercase();
        let price: f64 = text.rsplit(' ').next().unwrap().parse().unwrap();

        *counts.entry(text[..10].to_string()).or_insert(0) += 1;
        prices.insert(price as u64, text);
    }
    counts.len() + prices.len()
}

fn main() {
    for line in std::io::stdin().lock().lines() {
        println!("{}", work(line.unwrap().parse().unwrap()));
    }
}
