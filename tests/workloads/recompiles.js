// SPDX-License-Identifier: GPL-2.0-only
// Compiles step_0 to step_59 and calls each once. Collections free their addresses for later ones.
// The second half runs under `perf record --delay=-1 --control=fifo:control,ack`, which may attach
// once the FIFO `started` has been written.
const fs = require('fs');

function tell_perf(command) {
	const ack = fs.openSync('ack', 'r+');

	fs.writeFileSync('control', `${command}\n`);
	fs.readSync(ack, Buffer.alloc(16));
}

function run(first, end) {
	for (let i = first; i < end; i++) {
		if (i % 10 == 0)
			gc();
		(0, eval)(`(function step_${i}(x) { return x + ${i}; })`)(1);
	}
}

run(0, 30);
fs.writeFileSync('started', '\n');
tell_perf('enable');
run(30, 60);
tell_perf('disable');
