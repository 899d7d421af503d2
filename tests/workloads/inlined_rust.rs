// SPDX-License-Identifier: GPL-2.0-only
//! inlined_rust ROUNDS: work() is one large function, into which iterators and maps are inlined.
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;

#[inline(always)]
fn mix(value: u64) -> u64 {
    (0..2000).fold(value, |value, i| (value ^ value >> 7).wrapping_mul(31).wrapping_add(i))
}

#[inline(always)]
fn shuffle<T: Ord + Hash + Clone + Debug>(mut items: Vec<T>) -> u64 {
    let mut counts = HashMap::new();
    let mut by_count: BTreeMap<usize, BTreeSet<T>> = BTreeMap::new();

    for item in &items {
        *counts.entry(item.clone()).or_insert(0) += 1;
    }
    for (item, count) in counts {
        by_count.entry(count).or_default().insert(item);
    }
    for set in by_count.values_mut() {
        items.iter().step_by(2).for_each(|item| drop(set.take(item)));
    }
    let queue: VecDeque<T> = items.iter().cloned().collect::<BinaryHeap<T>>().into_sorted_vec().into();
    items.clone().sort();
    items.sort_unstable();
    (format!("{:?}", by_count).len() + queue.iter().zip(&items).filter(|(a, b)| a == b).count()) as u64
}

#[no_mangle]
#[inline(never)]
pub extern "C" fn work(round: u64) -> u64 {
    let numbers: Vec<u64> = (0..100).map(|i| mix(round + i)).collect();

    shuffle(numbers.iter().map(|n| format!("w{}", n % 370)).collect())
        + shuffle(numbers.iter().map(|&n| (n as u8, n >> 60)).collect())
        + shuffle(numbers.iter().map(|&n| vec![n as u16; n as usize % 3]).collect())
        + shuffle(numbers)
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(0, |text| text.parse().unwrap());

    println!("{}", (0..rounds).map(|round| work(round)).sum::<u64>());
}
