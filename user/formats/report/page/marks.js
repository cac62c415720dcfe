// SPDX-License-Identifier: MIT
// What is marked on the time axis: the findings, each stall, and the tracer's own gaps.
import { data, findings, stageById } from './data.js';
import { formatTime } from './format.js';

// By enum tracer_gap_kind. Where @hides holds, a rate of zero may only mean that nothing was seen.
const GAP_KINDS = [
	{ hides: true, say: gap => `The tracer lost ${gap.lost} events here, so counts and rates may be too low` },
	{ hides: true, say: () => 'The tracer did not see everything here, so counts and rates may be too low' },
	{ hides: true, isBlank: true, say: () => 'Nothing was recorded here' },
	{ say: () => 'The tracer lost records of threads here, and none of frames' },
];

const describeStall = stall => `Stall of ${formatTime(stall.to - stall.from)}: nothing came out of ` +
	`${stageById.get(stall.stage)?.name ?? 'a stage'} for ${stall.stream}`;

export const findingMarks = findings.filter(finding => finding.fault).map(finding =>
	({ type: 'finding', from: finding.from, to: finding.to, text: finding.headline, finding }));
export const stallMarks = data.stalls.map(stall => ({ ...stall, type: 'stall', text: describeStall(stall) }));
export const gapMarks = data.gaps.map(gap =>
	({ ...gap, ...GAP_KINDS[gap.kind], type: 'gap', text: GAP_KINDS[gap.kind].say(gap) }));

// Whether a mark overlaps an interval. One of zero length on a boundary belongs to the earlier.
export const touches = (mark, { from, to }) => mark.from === mark.to ?
	mark.to <= to && (mark.to > from || from === data.from) : mark.from < to && mark.to > from;

// A curve's rate in an interval. It is null where a gap in the trace would otherwise look as if the
// pipeline had stopped.
export function knownRate(interval) {
	const hidden = gapMarks.some(gap => gap.hides && (gap.isBlank || !interval.rate) && touches(gap, interval));

	return hidden ? null : interval.rate;
}

// Merge the marks that overlap.
export function joinMarks(marks) {
	const joined = [];

	for (const { type, from, to } of [...marks].sort((a, b) => a.from - b.from))
		if (joined.length && from <= joined.at(-1).to)
			joined.at(-1).to = Math.max(joined.at(-1).to, to);
		else
			joined.push({ type, from, to });
	return joined;
}
