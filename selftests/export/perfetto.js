// SPDX-License-Identifier: MIT
// node perfetto.js ENGINE TRACE SQL
//
// Loads TRACE in Perfetto's trace processor and prints the result of SQL, which selects one column
// of text. ENGINE is a directory of Perfetto's web UI, which has the processor as WebAssembly behind
// a web worker. We play the browser, and speak the protocol buffers of trace_processor.proto.
'use strict';

const fs = require('fs');
const path = require('path');
const vm = require('vm');

// Field numbers, by message.
const STREAM = { message: 1 };
const RPC = { sequence: 1, method: 2, traceData: 101, query: 103, appended: 201, result: 203 };
const QUERY = { sql: 1 };
const RESULT = { error: 2, batch: 3 };
const BATCH = { strings: 5 };

const METHOD = { append: 1, finalize: 2, query: 3 };
const WIRE = { varint: 0, bytes: 2 };

function varint(number) {
	const bytes = [];

	for (; number >= 0x80; number >>>= 7)
		bytes.push((number & 0x7f) | 0x80);
	return Buffer.from([...bytes, number]);
}

function numberField(field, number) {
	return Buffer.concat([varint(field << 3 | WIRE.varint), varint(number)]);
}

function bytesField(field, bytes) {
	return Buffer.concat([varint(field << 3 | WIRE.bytes), varint(bytes.length), bytes]);
}

// Every value of a field of bytes, in any of the messages. Replies have no fixed-width fields.
function valuesOf(messages, field) {
	const values = [];

	for (const message of messages) {
		let at = 0;
		const readVarint = () => {
			let number = 0;

			for (let scale = 1; ; scale *= 0x80) {
				number += (message[at] & 0x7f) * scale;
				if (message[at++] < 0x80)
					return number;
			}
		};

		while (at < message.length) {
			const tag = readVarint();
			const length = readVarint();

			if ((tag & 7) !== WIRE.bytes)
				continue;
			if (tag >> 3 === field)
				values.push(message.subarray(at, at + length));
			at += length;
		}
	}
	return values;
}

function startWorker(engine) {
	globalThis.self = globalThis;
	globalThis.location = { href: '' };
	globalThis.importScripts = () => {};
	globalThis.XMLHttpRequest = class {
		open() {}
		send() {
			this.response = fs.readFileSync(path.join(engine, 'trace_processor.wasm'));
		}
	};
	vm.runInThisContext(fs.readFileSync(path.join(engine, 'engine_bundle.js'), 'utf8'));
}

// Gives a function that calls a method, and returns the replies, which arrive before it returns.
function connect() {
	const chunks = [];
	const port = { postMessage: (chunk) => chunks.push(Buffer.from(chunk)) };
	let sequence = 0;

	globalThis.onmessage({ data: port });
	return (method, ...fields) => {
		const request = Buffer.concat([
			numberField(RPC.sequence, sequence++),
			numberField(RPC.method, method),
			...fields,
		]);

		port.onmessage({ data: bytesField(STREAM.message, request) });
		return valuesOf([Buffer.concat(chunks.splice(0))], STREAM.message);
	};
}

function checked(results) {
	for (const error of valuesOf(results, RESULT.error))
		throw new Error(error.toString());
	return results;
}

function query(trace, sql) {
	const call = connect();
	const loaded = call(METHOD.append, bytesField(RPC.traceData, fs.readFileSync(trace)));

	checked(valuesOf(loaded, RPC.appended));
	call(METHOD.finalize);

	const request = bytesField(RPC.query, bytesField(QUERY.sql, Buffer.from(sql)));
	const results = checked(valuesOf(call(METHOD.query, request), RPC.result));

	for (const cells of valuesOf(valuesOf(results, RESULT.batch), BATCH.strings))
		process.stdout.write(cells.toString().replaceAll('\0', '\n'));
}

const [engine, trace, sql] = process.argv.slice(2);

startWorker(engine);
// The worker is ready once it has nothing left to do.
process.once('beforeExit', () => query(trace, sql));
