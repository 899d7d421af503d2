// SPDX-License-Identifier: GPL-2.0-only
// One call of each function, with Rust's types.
use std::hint::black_box;

#[derive(Clone, Copy)]
pub enum Method {
    Get,
    Post,
}

pub struct Header {
    pub size: u16,
    pub weight: i64,
}

pub struct Request {
    pub is_secure: bool,
    pub path: String,
    pub method: Method,
    pub headers: Vec<Header>,
    pub offset: i32,
}

// At an inlined call, gdb would not see the parameters.
#[inline(never)]
fn keep<T>(value: &T) {
    black_box(value);
}

#[inline(never)]
pub fn route(request: &Request, host: &str, method: Method, retries: i16) -> i32 {
    keep(&(request, host, method));
    retries as i32 - 100
}

#[inline(never)]
pub fn consume(request: Request, codes: &[u32], name: &String) -> usize {
    keep(&(&request, codes, name));
    request.path.len()
}

fn main() {
    let line = black_box(String::from("example.org:8080"));
    let request = black_box(Request {
        is_secure: true,
        path: String::from("/caf\u{e9}/menu"),
        method: Method::Post,
        headers: vec![Header { size: 1, weight: 2 }, Header { size: 300, weight: -4 }],
        offset: -9,
    });

    black_box(route(&request, black_box(&line[..11]), black_box(Method::Get), black_box(-3)));
    black_box(consume(request, black_box(&[404, 500]), &line));
}
