// SPDX-License-Identifier: GPL-2.0-only
//! Generic functions and methods, which Rust's two manglings spell differently.

/// Hides a value from the optimiser.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

pub trait Area {
    fn area(&self) -> u64;
}

pub struct Square<T>(T);

impl<T: Into<u64> + Copy> Square<T> {
    #[inline(never)]
    fn side(&self) -> u64 {
        opaque(self.0).into() + 10
    }
}

impl<T: Into<u64> + Copy> Area for Square<T> {
    #[inline(never)]
    fn area(&self) -> u64 {
        opaque(self.0).into() * 7
    }
}

#[inline(never)]
fn widen<T: Into<u64> + Copy>(value: T) -> u64 {
    opaque(value).into() + std::mem::size_of::<T>() as u64
}

#[inline(never)]
fn measure(text: &str, offset: i32, mask: u32) -> i32 {
    (opaque(text).len() as i32 + offset) ^ (opaque(mask) >> 31) as i32
}

fn main() {
    let sum = widen(opaque(1u8))
        + widen(opaque(2u32))
        + Square(opaque(3u8)).side()
        + Square(opaque(4u32)).area();

    println!("{} {}", sum, measure(opaque("ab"), opaque(-9), opaque(0x9000_0000)));
}
