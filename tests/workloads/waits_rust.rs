// SPDX-License-Identifier: GPL-2.0-only
// As waits.c, with a Mutex. Its second argument is the milliseconds.
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{mpsc, Arc, Mutex};
use std::time::{Duration, Instant};

static HAS_ASKED: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn rebuild_index(index: &mut u64, time: Duration) {
    let mut start = Instant::now();

    while !HAS_ASKED.load(Relaxed) || start.elapsed() < time {
        if !HAS_ASKED.load(Relaxed) {
            start = Instant::now();
        }
        for i in 0..20000 {
            unsafe { std::ptr::write_volatile(index, i) };
        }
    }
}

#[inline(never)]
fn request(index: &Mutex<u64>, is_slow: bool) -> u64 {
    HAS_ASKED.fetch_or(is_slow, Relaxed);
    *index.lock().unwrap()
}

fn main() {
    let time = Duration::from_millis(std::env::args().nth(2).unwrap().parse().unwrap());
    let index = Arc::new(Mutex::new(0));

    for i in 0..5 {
        if i == 2 {
            let (sender, has_begun) = mpsc::channel();
            let index = index.clone();
            let maintain = move || {
                let mut held = index.lock().unwrap();

                sender.send(()).unwrap();
                rebuild_index(&mut held, time);
            };

            std::thread::Builder::new().name("janitor".into()).spawn(maintain).unwrap();
            has_begun.recv().unwrap();
        }
        println!("{}", request(&index, i == 2));
    }
}
