// SPDX-License-Identifier: MIT
// Inside a stage: its flame graph, its top functions, and what its slowest frames did that others did not.
import { data, stageById, stagesOfModule } from './data.js';
import { button, fill, html, menu, noRoomFor, note, redraw, table, tableRow } from './dom.js';
import { Flame, functionLabel, readTree } from './flame.js';
import { counted, formatShare, formatTime } from './format.js';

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

const functionButton = entry => button(functionLabel(entry), () => {
	searchBox.value = functionLabel(entry);
	applySearch();
}, { class: 'link', title: 'Mark it in the graphs' });

function drawTop(flame) {
	const share = ns => ns ? formatShare(ns / totalOf(flame.all)) : '-';

	return table(['Function', 'Own time', 'Running', 'Waiting'], flame.top.map(([index, running, waiting]) =>
		tableRow(functionButton(flame.names[index]), [formatTime(running + waiting), share(running), share(waiting)])));
}

// Give each call of a slow frame the time of the same call, from the same callers, in a usual one.
function compareCalls(slow, usual) {
	slow.usual = usual?.total ?? 0;
	for (const child of slow.children)
		compareCalls(child, usual?.children.find(other => other.entry === child.entry));
}

function drawComparison(flame) {
	const { slowest, usual } = flame;
	const slowRoot = readTree(slowest, flame.names, 'a slow frame');
	const usualRoot = readTree(usual, flame.names, 'a usual frame');

	compareCalls(slowRoot, usualRoot);

	const whole = Math.max(slowRoot.total, usualRoot.total), extra = call => Math.max(1 - call.usual / call.total, 0) || 0;
	const pair = [
		new Flame(slowRoot, { whole, colour: call => `hsl(4 ${85 * extra(call)}% ${86 - 14 * extra(call)}%)`,
			remark: call => call.usual ? `In a usual frame it takes ${formatTime(call.usual)}.` :
				'No sample of a usual frame has it.' }),
		new Flame(usualRoot, { whole, colour: () => 'hsl(4 0% 86%)' }),
	];

	shownFlames.push(...pair);
	return html('div', { class: 'comparison' }, html('h3', {}, 'What the slowest 1% of frames did'),
		html('p', {}, `The slowest 1% (${counted(Math.round(slowest.frames), 'frame')}) took `,
			html('strong', {}, formatTime(slowest.latency)), ' on average, and the usual frame ',
			html('strong', {}, formatTime(usual.latency)), '. ',
			!slowRoot.total ? 'No sample fell in a slow frame: record for longer, or raise --stack-rate.' :
				flame.excess.length ? 'These functions took longer in a slow frame:' : 'No function took longer in them.'),
		flame.excess.length > 0 && table(['Function', 'Extra', 'Slow frame', 'Usual frame'],
			flame.excess.map(([index, slow, normal]) => tableRow(functionButton(flame.names[index]),
				[`+${formatTime(slow - normal)}`, formatTime(slow), normal ? formatTime(normal) : '-']))),
		slowRoot.total > 0 && [html('h4', {}, 'A slow frame'), pair[0].element,
			html('h4', {}, 'A usual frame, to the same scale'), pair[1].element,
			note('Each is the mean of its frames. The usual frames are the middle half. The redder a call, the more of its ',
				'time a usual frame does not spend.')]);
}

function showFlame(flame) {
	const whole = new Flame(readTree(flame.all, flame.names, flame.name));

	shownFlames = [whole];
	stageMenu.querySelector('select').selectedIndex = flames.indexOf(flame);
	redraw(fill(stackBody, whole.element,
		note('A call\u2019s width is its time, and what it calls lies under it. Press one to zoom. ',
			!flame.of_spans && ['Orange is mostly on the CPU, and blue mostly waiting. ',
				flame.samples > 0 && `From ${counted(flame.samples, 'sample')}. `],
			flame.not_unwound > 0 &&
				`${formatShare(flame.not_unwound / totalOf(flame.all))} of the time could not be unwound all the way. `,
			data.least_call >= 0.001 && `Calls of under ${+(100 * data.least_call).toFixed(2)}% are left out, to save room.`),
		!flame.of_spans && [html('h3', {}, 'The functions with the most time of their own'), drawTop(flame)],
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
