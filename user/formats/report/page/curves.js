// SPDX-License-Identifier: MIT
// A curve is what one stage, one stream in a stage or one counter did in each interval.
import { data, stageById, unpack } from './data.js';
import { greatest, median, sum } from './format.js';

// The reverse of rounded() in page_curves.c.
function unround(code) {
	const size = Math.abs(code) - 1;

	return code && Math.sign(code) * Number(`${size % 900 + 100}e${Math.floor(size / 900) - 5}`);
}

// The time that some intervals cover, of which the first and the last may be short.
export function stretchOf(first, count) {
	return { from: Math.max(data.origin + first * data.interval, data.from),
		to: Math.min(data.origin + (first + count) * data.interval, data.to) };
}

class Curve {
	constructor([id, stream, ...columns]) {
		this.id = id;
		this.stream = stream;
		this.columns = columns;
		this.stage = stageById.get(id);
		this.name = this.stage && this.stage.name + (stream === null ? '' : `, stream ${stream}`);
	}

	// Unpacked when they are first needed.
	get intervals() {
		if (!this.unpacked) {
			const [timed, dropped, rates, means, maxima] = this.columns.map(unpack);
			let next = 0;

			this.unpacked = timed.map((count, i) => ({
				timed: count,
				dropped: dropped[i],
				rate: unround(rates[i]),
				mean: count ? unround(means[next]) : null,
				maximum: count ? unround(maxima[next++]) : null,
			}));
		}
		return this.unpacked;
	}

	// So many intervals from @first on, as one.
	join(first, count) {
		const some = this.intervals.slice(first, first + count);
		const timed = some.filter(each => each.timed), frames = sum(timed.map(each => each.timed));
		const lengths = some.map((_, i) => stretchOf(first + i, 1)).map(({ from, to }) => to - from || 1);

		return {
			...stretchOf(first, count),
			dropped: sum(some.map(each => each.dropped)),
			rate: sum(some.map((each, i) => each.rate * lengths[i])) / sum(lengths),
			mean: frames ? sum(timed.map(each => each.mean * each.timed)) / frames : null,
			maximum: frames ? Math.max(...timed.map(each => each.maximum)) : null,
		};
	}

	// How far its latency rose over twice what it usually is, in ns, summed over the intervals.
	get rise() {
		if (this.knownRise === undefined) {
			const means = unpack(this.columns[3]).map(unround), usual = median(means);

			this.knownRise = sum(means.map(mean => Math.max(mean - 2 * usual, 0)));
			this.usual = usual ?? 0;
			this.peak = greatest(means);
		}
		return this.knownRise;
	}
}

const allCurves = data.curves.map(columns => new Curve(columns));
const curvesByKey = new Map(allCurves.map(curve => [JSON.stringify([curve.id, curve.stream]), curve]));

// Those of the stages and their streams.
export const curves = allCurves.filter(curve => curve.stage);

// A stage with one stream has no curve for it beside its own. Undefined if the page has none.
export function curveOf(id, stream = null) {
	const alone = stageById.get(id)?.streamCount === 1;

	return curvesByKey.get(JSON.stringify([id, stream])) ??
		(alone ? curvesByKey.get(JSON.stringify([id, null])) : undefined);
}
