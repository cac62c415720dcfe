// SPDX-License-Identifier: MIT
// A heat map of the streams in the stages that they share.
import { inFlowOrder, isOfSpans, stages } from './data.js';
import { fill, html, menu, note, redraw, table, tableRow } from './dom.js';
import { byName, clamp, greatest, median, parseCell } from './format.js';

const MOST_HEAT_STAGES = 24, MOST_HEAT_STREAMS = 64;
const HEAT_FIGURES = [['p99_latency', 'p99 latency'], ['latency', 'Mean latency'], ['fps', 'FPS'], ['dropped', 'Dropped']];

// A stage with one stream has nothing to compare it with. The pipeline as a whole comes first.
const sharedStages = inFlowOrder(stages.filter(stage => stage.streams.length > 1 && stage.kind !== 'load')
	.slice(0, MOST_HEAT_STAGES)).sort((a, b) => (b.kind === 'overall') - (a.kind === 'overall'));

// How much worse than its stage's median stream: 0 for the same, and 1 for twice as bad.
function heatOf(value, usual, figure) {
	if (value === null || value === usual)
		return 0;
	return clamp((figure === 'fps' ? usual / value : value / usual) - 1, 0, 1);
}

function drawHeatTable(streams, figure) {
	const columns = sharedStages.map(stage => {
		const cells = new Map(stage.streams.map(stream => [stream.name, stream.cells[figure]]));

		return { cells, usual: median([...cells.values()].map(parseCell).filter(value => value !== null)) };
	});

	return table(['Stream', ...sharedStages.map(stage => stage.name)], streams.map(stream =>
		tableRow(stream, columns.map(({ cells, usual }) => {
			const cell = cells.get(stream) ?? '', heat = heatOf(parseCell(cell), usual, figure);

			return html('td', { style: `background: rgba(224, 72, 48, ${0.6 * heat})` }, cell);
		}))));
}

function drawHeatMap() {
	// Each stage's worst stream, then each one's second worst, and so on.
	const worst = new Set(Array.from({ length: MOST_HEAT_STREAMS }, (_, rank) =>
		sharedStages.flatMap(stage => stage.worstStreams[rank]?.name ?? [])).flat());
	const streams = [...worst].slice(0, MOST_HEAT_STREAMS).sort(byName);
	const isCut = Math.max(worst.size, greatest(sharedStages.map(stage => stage.streamCount))) > streams.length;
	const holder = html('div', { class: 'heat' }, drawHeatTable(streams, HEAT_FIGURES[0][0]));

	return [html('div', { class: 'controls' }, menu('Figure', HEAT_FIGURES.map(([, name]) => name),
		index => redraw(fill(holder, drawHeatTable(streams, HEAT_FIGURES[index][0]))))), holder,
	note('The redder a cell, the worse it is than the median stream of its stage. Full red is twice as bad.',
		isCut && ` These are the worst ${streams.length} streams.`)];
}

export const streamSection = { id: 'streams', title: 'Streams', exists: sharedStages.length > 0 && !isOfSpans, draw: drawHeatMap };
