// SPDX-License-Identifier: MIT
/*
 * A curve is what one stage, one stream in a stage or one counter did in each interval of a grid.
 * One grid covers the whole report. Each zoom grid has shorter intervals, for the time around one
 * finding.
 */
import { data, stageById, unpack } from './data.js';
import { clamp, greatest, median, sum } from './format.js';

// The reverse of rounded() in page_curves.c.
function unround(code) {
	const size = Math.abs(code) - 1;

	return code && Math.sign(code) * Number(`${size % 900 + 100}e${Math.floor(size / 900) - 5}`);
}

const keyOf = (id, stream) => JSON.stringify([id, stream]);
const isRoundTime = ns => /^(1|2|25|5)0*$/.test(ns) && ns <= 1e10 || [15, 30, 60, 120, 300, 600, 1800, 3600].includes(ns / 1e9);

class Grid {
	constructor({ from, to, origin, interval, count, curves }) {
		Object.assign(this, { from, to, origin, interval, count });
		this.packed = new Map(curves.map(([id, stream, ...columns]) => [keyOf(id, stream), columns]));
		this.unpacked = new Map();
		// The numbers of intervals that may be joined into one: those that make a round
		// time, or powers of two if the interval itself is not round.
		this.joinings = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60].filter(joining => joining === 1 ||
			joining < count / 2 && (isRoundTime(joining * interval) || !isRoundTime(interval) && 8 % joining === 0));
	}

	holds({ from, to }) {
		return this.from <= from && to <= this.to;
	}

	// The first of the @joining intervals that are shown as one at @time.
	indexAt(time, joining) {
		const index = clamp(Math.ceil((time - this.origin) / this.interval) - 1, 0, this.count - 1);

		return index - index % joining;
	}

	// The first interval of a grid and its last may be short.
	stretchOf(first, joining) {
		return { from: Math.max(this.origin + first * this.interval, this.from),
			to: Math.min(this.origin + (first + joining) * this.interval, this.to) };
	}

	intervalsOf(curve) {
		if (!this.unpacked.has(curve)) {
			const [timed, dropped, rates, means, maxima] = this.packed.get(curve.key).map(unpack);
			let next = 0;

			this.unpacked.set(curve, timed.map((count, i) => ({
				timed: count,
				dropped: dropped[i],
				rate: unround(rates[i]),
				mean: count ? unround(means[next]) : null,
				maximum: count ? unround(maxima[next++]) : null,
			})));
		}
		return this.unpacked.get(curve);
	}

	join(curve, first, joining) {
		const some = this.intervalsOf(curve).slice(first, first + joining);
		const timed = some.filter(each => each.timed), frames = sum(timed.map(each => each.timed));
		const lengths = some.map((_, i) => this.stretchOf(first + i, 1)).map(({ from, to }) => to - from || 1);

		return {
			...this.stretchOf(first, joining),
			dropped: sum(some.map(each => each.dropped)),
			rate: sum(some.map((each, i) => each.rate * lengths[i])) / sum(lengths),
			mean: frames ? sum(timed.map(each => each.mean * each.timed)) / frames : null,
			maximum: frames ? Math.max(...timed.map(each => each.maximum)) : null,
		};
	}
}

export const wholeGrid = new Grid(data.whole);
export const zoomGrids = data.zooms.map(zoom => new Grid(zoom));

const curvesByKey = new Map(data.whole.curves.map(([id, stream]) => {
	const stage = stageById.get(id), key = keyOf(id, stream);

	return [key, { key, stream, stage, name: stage && stage.name + (stream === null ? '' : `, stream ${stream}`) }];
}));

// The curves of the stages and their streams, without those of the counters.
export const curves = [...curvesByKey.values()].filter(curve => curve.stage);

// Undefined if the page has no such curve. A stage with only one stream has no separate curve for
// it, so the stage's own is returned.
export const curveOf = (id, stream = null) => curvesByKey.get(keyOf(id, stream)) ??
	(stageById.get(id)?.streamCount === 1 ? curvesByKey.get(keyOf(id, null)) : undefined);

// From a curve's mean latency in each interval: the median (usual), the greatest (peak), and the
// sum of the amounts by which they exceed twice the median (rise).
export function trendOf(curve) {
	const means = unpack(wholeGrid.packed.get(curve.key)[3]).map(unround), usual = median(means) ?? 0;

	return { curve, usual, peak: greatest(means), rise: sum(means.map(mean => Math.max(mean - 2 * usual, 0))) };
}
