// SPDX-License-Identifier: MIT
// The paths and the slowest frames, each as a waterfall of the stages that its time went to.
import { timeAxis } from './chart.js';
import { data, isOfSpans, stageById, stagesOfModule } from './data.js';
import { button, checkbox, colourAt, disclosure, fill, html, noRoomFor, note } from './dom.js';
import { clamp, formatShare, greatest, parseCell, sum } from './format.js';
import { curveOf } from './curves.js';

const PATH_FIGURES = ['Frames', 'Dropped', 'Mean', 'p99', 'Max'];
const FIRST_SLOWEST = 10;
// At least FEWEST_FOLDED consecutive parts, each under SMALL_PART of the whole, share a line.
const FEWEST_FOLDED = 4, SMALL_PART = 0.01;

const pathBody = html('div');

// @begin and @length are shares of the whole. @begin is null for time scattered along the path.
function readLines(lines) {
	let colours = 0;

	return lines.map(([label, id, begin, length, time, share]) =>
		({ label, stage: stageById.get(id), begin, length, time, share, colour: id < 0 ? 'var(--edge)' : colourAt(colours++) }));
}

function drawSegment(line) {
	const left = clamp(line.begin, 0, 1);

	return line.begin !== null && line.length > 0 && html('span',
		{ style: `left: ${100 * left}%; width: ${100 * Math.min(line.length, 1 - left)}%; background: ${line.colour}` });
}

const drawStep = (line, blamed) => html('div', { class: blamed.includes(line.stage) ? 'step blamed' : 'step' },
	html('span', { class: 'label' }, line.label), html('span', { class: 'time' }, line.time),
	html('span', { class: 'share' }, line.share), html('span', { class: 'rail' }, drawSegment(line)));

// One line for many small parts in a row, until it is pressed.
function drawSmallSteps(lines) {
	const length = sum(lines.map(line => line.length));
	const opener = button(`${lines.length} small parts`, () => step.replaceWith(...lines.map(line => drawStep(line, []))),
		{ class: 'small opener', 'aria-expanded': false });
	const step = drawStep({ label: opener, share: formatShare(length), begin: lines[0].begin, length, colour: 'var(--edge)' }, []);

	return step;
}

function drawLines(lines, blamed = []) {
	const isSmall = line => line && line.begin !== null && Math.abs(line.length) < SMALL_PART && !blamed.includes(line.stage);
	const runs = [];

	lines.forEach((line, i) => isSmall(line) && isSmall(lines[i - 1]) ? runs.at(-1).push(line) : runs.push([line]));
	return html('div', { class: 'waterfall' }, runs.map(run =>
		run.length >= FEWEST_FOLDED ? drawSmallSteps(run) : run.map(line => drawStep(line, blamed))));
}

// @scale is the length of this path or frame, as a share of the longest in its list.
const drawHead = (label, figures, lines, scale) => html('span', { class: 'head' },
	html('span', { class: 'label' }, label),
	html('span', { class: 'figures' }, figures.map(([name, value]) => html('span', {}, `${name} `, html('b', {}, value)))),
	html('span', { class: 'whole' }, html('span', { class: 'rail', style: `width: ${100 * scale}%` }, lines.map(drawSegment))));

function drawPath(path, longest, isOpen, blamed) {
	const lines = readLines(path.lines);

	return disclosure(drawHead(path.label, PATH_FIGURES.map((name, i) => [name, path.cells[i]]), lines,
		(parseCell(path.cells[2]) ?? 0) / longest),
	() => [drawLines(lines, blamed), path.remark && note(path.remark)], { class: 'path', open: isOpen ? '' : undefined });
}

// The finding's own path comes first, and is expanded. Its row from the text report is used if that
// shows the finding's stage separately, and otherwise its unfolded row.
function drawPaths(finding, showsAll) {
	const { rows, omitted } = showsAll ? data.all_paths : data.paths;
	const blamed = finding?.fault && finding.stage ? stagesOfModule(finding.stage) : [];
	const isOwn = path => path.index === finding?.path && !path.others;
	const showsStage = path => !finding.fault || path.lines.some(([label, id]) =>
		blamed.includes(stageById.get(id)) && label.includes(finding.stage.module));
	const own = rows.find(path => isOwn(path) && showsStage(path)) ??
		(finding?.fault ? data.all_paths.rows.find(isOwn) : null) ?? rows[0];
	const listed = [own, ...rows.filter(path => path !== own && !(isOwn(own) && isOwn(path)))].filter(Boolean);
	const longest = greatest(listed.map(path => parseCell(path.cells[2]))) || 1;

	return [listed.map(path => drawPath(path, longest, path === own, blamed)),
		note('A path is the way from a source to a final sink. Its parts are the mean times along each frame\u2019s ',
			'critical path, so they add up to its mean. ',
			listed.some(path => path.others) && 'STREAM +N: it and N like it. The p99 and the maximum are the worst.'),
		noRoomFor(omitted, 'more path')];
}

export const pathSection = {
	id: 'paths',
	title: 'Paths',
	exists: data.paths.rows.length > 0,
	linkFor: finding => finding.path >= 0 && 'Path',
	showsAll: false,
	draw() {
		const isFolded = JSON.stringify(data.paths.rows) !== JSON.stringify(data.all_paths.rows);

		return [isFolded && html('div', { class: 'controls' }, checkbox('Show every path and stage', checked => {
			this.showsAll = checked;
			this.show(this.finding);
		})), pathBody];
	},
	show(finding) {
		this.finding = finding;
		fill(pathBody, drawPaths(finding, this.showsAll));
	},
};

function drawSlowFrame(frame, chart) {
	const lines = readLines(frame.lines), [slowest] = data.slowest;
	const worst = lines.filter(line => line.stage).sort((a, b) => b.length - a.length)[0];
	const showTime = () => {
		const margin = Math.max(frame.to - frame.from, 2 * timeAxis.shortestAt(frame.to));

		timeAxis.show(frame.from - margin, frame.to + margin);
		chart([curveOf(worst?.stage.id)].filter(Boolean));
	};

	return disclosure(drawHead(isOfSpans && worst ? `${worst.label}: ${frame.label}` : frame.label,
		[['Latency', frame.latency]], lines, (frame.to - frame.from) / (slowest.to - slowest.from || 1)),
	() => [drawLines(lines), html('p', {}, button('Show when it happened', showTime))], { class: 'path' });
}

export const slowestSection = {
	id: 'slowest',
	title: isOfSpans ? 'The longest spans' : 'The slowest frames',
	exists: data.slowest.length > 0,
	draw({ chart }) {
		const list = frames => frames.map(frame => drawSlowFrame(frame, chart)), rest = data.slowest.slice(FIRST_SLOWEST);

		return [list(data.slowest.slice(0, FIRST_SLOWEST)),
			rest.length > 0 && disclosure(`The next ${rest.length}`, () => list(rest)),
			noRoomFor(data.omitted_slowest, 'more frame')];
	},
};
