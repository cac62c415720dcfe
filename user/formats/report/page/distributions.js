// SPDX-License-Identifier: MIT
// How the latencies of each stage are spread.
import { inFlowOrder, isOfSpans, stages, unpack } from './data.js';
import { disclosure, fill, html, note, sized, svg } from './dom.js';
import { clamp, counted, formatTime, greatest, parseCell } from './format.js';

const FIRST_DISTRIBUTIONS = 8, MOST_DISTRIBUTIONS = 200;
const BIN_HEIGHT = 56;

const distributed = stages.filter(stage => stage.bins && stage.kind !== 'load').slice(0, MOST_DISTRIBUTIONS);

function drawDistribution(stage) {
	const bins = unpack(stage.bins), most = greatest(bins), { cells } = stage;
	const low = Math.max(stage.least, 1), range = Math.max(Math.log(parseCell(cells.maximum_latency) / low), 0);
	const edge = index => formatTime(low * Math.exp(range * index / bins.length));
	const picture = svg('svg', { height: BIN_HEIGHT + 18, 'aria-hidden': true });
	const percentiles = `p50 ${cells.p50_latency}, p99 ${cells.p99_latency}`;
	const reading = html('div', { class: 'note', role: 'status' }, percentiles);
	let chosen = null;

	function choose(index) {
		chosen = index === null ? null : clamp(index, 0, bins.length - 1);
		picture.querySelectorAll('.bin').forEach((bin, i) => bin.classList.toggle('chosen', i === chosen));
		fill(reading, chosen === null ? percentiles :
			`${edge(chosen)} to ${edge(chosen + 1)}: ${counted(bins[chosen], isOfSpans ? 'span' : 'frame')}`);
	}

	function draw(width) {
		const step = width / bins.length;
		const x = cell => range ? clamp(width * Math.log(parseCell(cell) / low) / range, 1, width - 1) : width / 2;

		fill(picture, bins.map((frames, i) => {
			const height = frames && Math.max(BIN_HEIGHT * frames / most, 2);

			return svg('rect', { class: 'bin', x: i * step, y: BIN_HEIGHT - height, height, width: Math.max(step - 1, 1) });
		}), [cells.p50_latency, cells.p99_latency].filter(parseCell)
			.map(cell => svg('path', { class: 'percentile', d: `M${x(cell)} 0V${BIN_HEIGHT}` })),
		svg('text', { y: BIN_HEIGHT + 14 }, formatTime(stage.least)),
		svg('text', { x: width, y: BIN_HEIGHT + 14, 'text-anchor': 'end' }, cells.maximum_latency));
	}

	const point = event => choose(Math.floor(bins.length *
		(event.clientX - picture.getBoundingClientRect().left) / event.currentTarget.clientWidth));
	const surface = html('div', { tabindex: 0, role: 'group', 'aria-label': `Latencies of ${stage.name}`,
		pointermove: point, pointerdown: point, blur: () => choose(null),
		pointerleave: event => event.pointerType === 'mouse' && choose(null),
		focus: () => chosen === null && choose(bins.indexOf(most)),
		keydown: ({ key }) => /^Arrow(Left|Right)$/.test(key) && choose(chosen + (key === 'ArrowLeft' ? -1 : 1)) }, picture);

	return html('figure', {}, html('figcaption', {}, html('strong', {}, stage.name)), sized(surface, draw), reading);
}

function drawDistributions() {
	const panels = list => html('div', { class: 'panels' }, (isOfSpans ? list : inFlowOrder(list)).map(drawDistribution));
	const rest = distributed.slice(FIRST_DISTRIBUTIONS);

	return [panels(distributed.slice(0, FIRST_DISTRIBUTIONS)),
		rest.length > 0 && disclosure(`${rest.length} more, which take less time`, () => panels(rest)),
		note('The scale is logarithmic. The dashes mark p50 and p99.')];
}

export const distributionSection = { id: 'distributions', title: 'Latency distributions', exists: distributed.length > 0,
	draw: drawDistributions };
