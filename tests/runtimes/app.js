// SPDX-License-Identifier: GPL-2.0-only
// Handles 30 requests. The 20th also rebuilds an index.
function parse(size) {
  let length = 0;
  for (let i = 0; i < size; i++) length += String(i).length;
  return length;
}

function rebuildIndex(size) {
  const index = new Map();
  for (let i = 0; i < size; i++) index.set(i % 5000, String(i));
  return index.size;
}

function handle(serial) {
  process.geteuid();
  parse(100000);
  if (serial === 20) rebuildIndex(3000000);
  process.getegid();
}

for (let serial = 0; serial < 30; serial++) handle(serial);
