// SPDX-License-Identifier: MIT
// Inside a stage: its flame graph, its top functions, and what its slowest frames did that others did not.
import { data, stageById, stagesOfModule } from './data.js';
import { button, disclosure, fill, html, menu, noRoomFor, note, redraw, table, tableRow } from './dom.js';
import { Flame, readTree } from './flame.js';
import { counted, formatTime } from './format.js';

const totalOf = tree => tree.total_running + tree.total_waiting;
const flames = data.flames.map(flame => ({ ...flame, name: flame.label ?? stageById.get(flame.stage).name }))
	.sort((a, b) => (a.stage < 0) - (b.stage < 0) || totalOf(b.all) - totalOf(a.all));
const stackBody = html('div');
const searchBox = html('input', { type: 'search', placeholder: 'Search by name', 'aria-label': 'Search by name',
	input: () => applySearch() });
let shownFlames = [], stageMenu;

function applySearch() {
	for (const flame of shownFlames)
		flame.search(searchBox.value);
}

function flameOf(finding) {
	const ids = finding?.stage ? [finding.stage, ...stagesOfModule(finding.stage)].map(stage => stage.id) : [];

	return ids.map(id => flames.find(flame => flame.stage === id)).find(Boolean);
}

// A table of functions. Each of @rows has a label as in the text report, the name to search for in
// the graphs when it is pressed, and then the cells.
const drawSpots = (headings, rows) => table(['Function', ...headings], rows.map(([name, pattern, ...cells]) =>
	tableRow(button(name, () => {
		searchBox.value = pattern;
		applySearch();
	}, { class: 'link', title: 'Mark it in the graphs' }), cells)));

// The slowest frames have few samples, so their graph differs from the usual one by chance. A cause
// is named only if the report's verdict found a difference beyond that noise.
function describeSlowest(flame) {
	const { slowest, usual } = flame, samples = Math.round(flame.samples * slowest.frames * totalOf(slowest) / totalOf(flame.all));
	const verdict = flame.verdict ?? `Its slowest 1% of frames take ${formatTime(slowest.latency)}, and the usual frame ` +
		`${formatTime(usual.latency)}. No function explains the difference beyond the noise of sampling.`;

	return [html('p', {}, verdict), note(`That is ${counted(Math.round(slowest.frames), 'frame')}, with about `,
		counted(samples, 'sample'), flame.verdict ? '.' : '. For more, record for longer or raise --stack-rate.')];
}

// Give each call of a slow frame the time of the same call, from the same callers, in a usual one.
function compareCalls(slow, usual) {
	slow.usual = usual?.total ?? 0;
	for (const child of slow.children)
		compareCalls(child, usual?.children.find(other => other.entry === child.entry));
}

function drawComparison(flame) {
	const { slowest, usual } = flame;
	const slowRoot = readTree(slowest, flame.names, 'Sampled in a slow frame');
	const usualRoot = readTree(usual, flame.names, 'Sampled in a usual frame');

	compareCalls(slowRoot, usualRoot);

	const whole = Math.max(slowRoot.total, usualRoot.total), extra = call => Math.max(1 - call.usual / call.total, 0) || 0;
	const pair = [
		new Flame(slowRoot, { whole, colour: call => `hsl(4 ${85 * extra(call)}% ${86 - 14 * extra(call)}%)`,
			remark: call => call.usual ? `In a usual frame it takes ${formatTime(call.usual)}.` :
				'No sample of a usual frame has it.' }),
		new Flame(usualRoot, { whole, colour: () => 'hsl(4 0% 86%)' }),
	];

	shownFlames.push(...pair);

	const drawSamples = () => [flame.excess.length > 0 && drawSpots(['Extra', 'Slow frame', 'Usual frame'], flame.excess),
		html('h4', {}, 'A slow frame'), pair[0].element, html('h4', {}, 'A usual frame, to the same scale'), pair[1].element,
		note('Each is the mean of its frames. The usual frames are the middle half. ',
			'The redder a call, the more of its time a usual frame does not spend.')];

	return html('div', { class: 'comparison' }, html('h3', {}, 'What the slowest 1% of frames did'), describeSlowest(flame),
		slowRoot.total > 0 && (flame.verdict ? drawSamples() : disclosure('Compare their samples all the same', drawSamples)));
}

function showFlame(flame) {
	const whole = new Flame(readTree(flame.all, flame.names, flame.name));

	shownFlames = [whole];
	stageMenu.querySelector('select').selectedIndex = flames.indexOf(flame);
	redraw(fill(stackBody, whole.element,
		note('A call\u2019s width is its time, and what it calls lies under it. Press one to zoom. ',
			!flame.of_spans && ['Orange is mostly on the CPU, and blue mostly waiting. ',
				flame.samples > 0 && `From ${counted(flame.samples, 'sample')}. `],
			flame.not_unwound && `${flame.not_unwound} of the time was not fully unwound. `,
			data.least_call >= 0.001 && `Calls of under ${+(100 * data.least_call).toFixed(2)}% are left out, to save room.`),
		!flame.of_spans && [html('h3', {}, 'The functions with the most time of their own'),
			drawSpots(['Own time', 'Running', 'Waiting'], flame.top)],
		flame.slowest && drawComparison(flame)));
	if (searchBox.value)
		applySearch();
}

export const stackSection = {
	id: 'flame',
	title: 'Flame graph',
	exists: flames.length > 0,
	linkFor: finding => flameOf(finding) && 'Flame graph',
	draw() {
		stageMenu = menu('Of', flames.map(flame => `${flame.name} (${formatTime(totalOf(flame.all))})`),
			index => showFlame(flames[index]));
		return [html('div', { class: 'controls' }, stageMenu, searchBox), stackBody,
			noRoomFor(data.omitted_flames, 'more flame graph')];
	},
	show: finding => showFlame(flameOf(finding) ?? flames[0]),
};
