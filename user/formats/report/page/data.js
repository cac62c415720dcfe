// SPDX-License-Identifier: MIT
// The data that page_parts.h describes. Times are ns after the start of the recording.
import { byName, groupBy } from './format.js';

export const data = JSON.parse(document.getElementById('data').textContent);

const DIGITS = new Map([...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+_']
	.map((digit, value) => [digit, value]));

// Decode the numbers that page_packed() wrote. They may exceed 32 bits, which rules out shifts.
export function unpack(text) {
	const values = [];
	let at = 0, last = 0;

	function next() {
		let number = 0;

		for (let scale = 1; ; scale *= 32) {
			const digit = DIGITS.get(text[at++]);

			number += digit % 32 * scale;
			if (digit < 32)
				return number;
		}
	}

	while (at < text.length) {
		const step = next();

		last += step % 2 ? -(step + 1) / 2 : step / 2;
		for (let repeats = step ? 0 : next(); repeats >= 0; repeats--)
			values.push(last);
	}
	return values;
}

// The figures of a row, as the text shows them, by their names in JSON.
const readCells = cells =>
	Object.fromEntries(cells.split('|').map((cell, i) => [data.columns[i].name, cell]));

function readRow(row) {
	row.cells = readCells(row.cells);
	if (row.module === undefined)
		row.module = row.label;
	return row;
}

// The stages, with those that take the most time first.
export const stages = data.stages.map(readRow);
export const stageById = new Map(stages.map(stage => [stage.id, stage]));
export const inFlowOrder = list => [...list].sort((a, b) => a.order - b.order);

// The tables of the text report, as { name, rows }. A folded row has the id of one of its stages.
export const pipelines = [...groupBy(inFlowOrder(stages), stage => stage.pipeline)]
	.map(([name, rows]) => ({ name, rows }));
export const foldedPipelines = data.folded && [
	...data.folded.filter(pipeline => pipeline.rows.length).map(({ name, rows }) => ({ name, rows: rows.map(readRow) })),
	...pipelines.filter(pipeline => pipeline.rows[0].kind === 'span')];
export const stagesByLeader = groupBy(inFlowOrder(stages), stage => stage.leader ?? stage.id);

// Another program's trace has nested spans on threads, and no frames.
export const isOfSpans = stages.length > 0 && stages.every(stage => stage.kind === 'span');
// Whether the spans come from several processes. Their labels then name the process too.
export const hasProcesses = new Set(stages.filter(stage => stage.kind === 'span').map(stage => stage.module)).size > 1;

for (const stage of stages) {
	const owner = stage.kind === 'span' ? hasProcesses && stage.module : pipelines.length > 1 && stage.pipeline;

	stage.name = owner ? `${stage.label} of ${owner}` : stage.label;
	stage.streams = [];
	stage.streamCount = 0;
}
for (const { id, count, rows } of data.streams) {
	const stage = stageById.get(id);

	stage.streamCount = count;
	stage.worstStreams = rows.map(([name, cells]) => ({ name, cells: readCells(cells) }));
	stage.streams = [...stage.worstStreams].sort((a, b) => byName(a.name, b.name));
}

export const stagesOfModule = stage =>
	stages.filter(other => other.pipeline === stage.pipeline && other.module === stage.module);

export const findings = data.findings.map((finding, index) => ({
	...finding,
	number: index + 1,
	stage: stageById.get(finding.stage),
	chain: finding.chain.map(id => stageById.get(id)).filter(Boolean),
	excerpt: data.excerpts[index],
}));
