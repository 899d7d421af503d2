// SPDX-License-Identifier: GPL-2.0-only
// As parts.c, in Rust, which keeps no frame pointers.
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const PART_TIME: Duration = Duration::from_millis(300);

#[inline(never)]
fn index() -> usize {
    let (start, mut words) = (Instant::now(), BTreeMap::new());

    while start.elapsed() < PART_TIME {
        for word in 0..1000 {
            *words.entry(format!("{}", word * 7919 % 4093)).or_insert(0) += 1;
        }
    }
    words.len()
}

#[inline(never)]
fn rank() -> usize {
    let (start, mut total) = (Instant::now(), 0);

    while start.elapsed() < PART_TIME {
        let mut scores: Vec<usize> = (0..1000).map(|n| n * 7919 % 4093).collect();

        scores.sort();
        total += scores[1];
    }
    total
}

#[inline(never)]
fn request() -> (Duration, Duration) {
    let start = Instant::now();
    let words = index();
    let indexed = start.elapsed();

    assert!(words + rank() > 0);
    (indexed, start.elapsed() - indexed)
}

fn main() {
    let (indexed, ranked) = request();

    println!(
        r#"{{"parts_rust::index": {}, "parts_rust::rank": {}}}"#,
        indexed.as_nanos(),
        ranked.as_nanos()
    );
}
