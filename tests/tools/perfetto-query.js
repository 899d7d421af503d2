// SPDX-License-Identifier: GPL-2.0-only
// Loads a trace in Perfetto's own trace processor, and prints each row of each query as JSON.
// Usage: node perfetto-query.js UI_FOLDER TRACE SQL...
// The processor is the web worker of Perfetto's UI, and speaks trace_processor.proto.
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const APPEND = 1, FINALIZE = 2, QUERY = 3;
const CELL_VARINT = 2, CELL_STRING = 4;

function varint(value) {
	const bytes = [];
	for (; value >= 0x80; value = Math.floor(value / 0x80))
		bytes.push(value % 0x80 | 0x80);
	return Buffer.from([...bytes, value]);
}

function field(number, value) {
	if (typeof value === 'number')
		return Buffer.concat([varint(number * 8), varint(value)]);
	return Buffer.concat([varint(number * 8 + 2), varint(value.length), value]);
}

function readVarint(cursor) {
	for (let value = 0n, shift = 0n;; shift += 7n) {
		const byte = cursor.bytes[cursor.at++];
		value |= BigInt(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return Number(BigInt.asIntN(64, value));
	}
}

// Every value of the field `number` in a message.
function values(bytes, number) {
	const found = [];
	for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length;) {
		const tag = readVarint(cursor);
		let value = readVarint(cursor);
		if ((tag & 7) === 2)
			value = bytes.subarray(cursor.at, cursor.at += value);
		if (tag >> 3 === number)
			found.push(value);
	}
	return found;
}

async function startEngine(folder) {
	Object.assign(globalThis, {
		self: globalThis,
		location: { href: 'file:///' },
		importScripts() {},
		XMLHttpRequest: class {
			open(method, name) { this.response = fs.readFileSync(path.join(folder, name)); }
			send() {}
		},
	});
	vm.runInThisContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'));
	await new Promise(resolve => setImmediate(resolve));

	const replies = [];
	const port = { postMessage: bytes => replies.push(bytes) };
	globalThis.onmessage({ data: port });
	return (method, ...fields) => {
		port.onmessage({ data: field(1, Buffer.concat([field(2, method), ...fields])) });
		return values(Buffer.concat(replies.splice(0)), 1);
	};
}

function checked(replies, number) {
	const results = replies.flatMap(reply => values(reply, number));
	for (const error of results.flatMap(result => values(result, 2)))
		if (error.length)
			throw new Error(error.toString());
	return results;
}

function cellsOf(batch) {
	const numbers = { bytes: Buffer.concat(values(batch, 2)), at: 0 };
	const strings = Buffer.concat(values(batch, 5)).toString().split('\0').values();
	return [...Buffer.concat(values(batch, 1))].map(type =>
		type === CELL_VARINT ? readVarint(numbers) :
		type === CELL_STRING ? strings.next().value : null);
}

async function main(folder, trace, ...queries) {
	const call = await startEngine(folder);
	checked(call(APPEND, field(101, fs.readFileSync(trace))), 201);
	call(FINALIZE);
	for (const sql of queries) {
		const results = checked(call(QUERY, field(103, field(1, Buffer.from(sql)))), 203);
		const width = values(results[0], 1).length;
		const cells = results.flatMap(result => values(result, 3)).flatMap(cellsOf);
		const rows = [];
		for (let at = 0; at < cells.length; at += width)
			rows.push(JSON.stringify(cells.slice(at, at + width)) + '\n');
		process.stdout.write(rows.join(''));
	}
}

main(...process.argv.slice(2));
