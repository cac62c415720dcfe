// SPDX-License-Identifier: MIT
// "Over time": the latency, rate and drops of the stages and streams that the reader chooses.
import { drawTicks, zoomButtons } from './axis.js';
import { MARGINS, chartState, drawChart, resolutionOf, timeAxis } from './chart.js';
import { curveOf, curves, trendOf, wholeGrid } from './curves.js';
import { data, isOfSpans, stages, stagesOfModule } from './data.js';
import { COLOUR_COUNT, button, checkbox, colourAt, fill, html, menu, noRoomFor, note, redraw, sized, svg, swatch } from './dom.js';
import { clamp, formatCount, formatMoment, formatNumber, formatTime, greatest, parseCell, sum, trimmed } from './format.js';
import { findingMarks, gapMarks, joinMarks, knownRate, stallMarks, touches } from './marks.js';

const FIRST_LINES = 5;
const MOST_OFFERED = 40;
const MOST_FINDING_LANES = 6;
// In pixels, and enough for most fonts.
const LETTER_WIDTH = 6.6;
// The margin shown on each side of a finding, as a share of its duration.
const FINDING_MARGIN = 0.25;

// The charted curves, and the index of each one's colour, which stays for as long as it is charted.
const charted = new Map();
const legend = html('span', { class: 'legend' });
const timelineBody = html('div');

const chartedLines = () => [...charted].map(([curve, colour]) =>
	({ curve, name: curve.name, colour: colourAt(colour) }));
const chartedResolution = () => resolutionOf([...charted.keys()]);

// When there is no colour left, the oldest line gives its own up.
function addLine(curve) {
	if (charted.has(curve))
		return;
	if (charted.size === COLOUR_COUNT)
		charted.delete(charted.keys().next().value);

	const used = new Set(charted.values());

	charted.set(curve, [...Array(COLOUR_COUNT).keys()].find(index => !used.has(index)));
}

function linesChanged() {
	fill(legend, chartedLines().map(line => button([swatch(line.colour), html('span', {}, line.name),
		html('span', { class: 'cross', 'aria-hidden': true }, '\u00d7')], () => {
		charted.delete(line.curve);
		linesChanged();
		timelineBody.querySelector('.picker input').focus({ preventScroll: true });
	}, { class: 'chip', 'aria-label': `Remove ${line.name}` })));
	timeAxis.changed();
}

export function chartCurves(list) {
	list.slice(0, COLOUR_COUNT).forEach(addLine);
	linesChanged();
}

// The curves for a finding: its module, the first stage of its chain, and its pipeline as a whole.
function curvesOfFinding(finding) {
	if (!finding?.stage)
		return [];

	const whole = stages.find(stage => stage.kind === 'overall' && stage.pipeline === finding.stage.pipeline);
	const stream = finding.stream ?? (finding.fault && finding.stage.streamCount === 1 ? finding.stage.streams[0].name : null);

	return [finding.stage, ...stagesOfModule(finding.stage).slice(0, 2), finding.chain[0], whole].filter(Boolean)
		.map(stage => curveOf(stage.id, stream) ?? curveOf(stage.id)).filter(Boolean);
}

// The stage that dropped most, then those whose latency rose, and then those that take the most time.
function notableCurves() {
	const own = curves.filter(curve => curve.stream === null && curve.stage.kind !== 'overall');
	const drops = curve => parseCell(curve.stage.cells.dropped) ?? 0;
	const trends = own.map(trendOf);
	// A rise that would not show beside the slowest stage is of no interest.
	const visible = greatest(trends.map(trend => trend.usual)) / 4;
	const risen = trends.filter(trend => trend.rise > 0 && trend.peak >= visible).sort((a, b) => b.rise - a.rise);

	return [...own.filter(drops).sort((a, b) => drops(b) - drops(a)).slice(0, 1),
		...risen.slice(0, 3).map(trend => trend.curve), ...own];
}

function chartFinding(finding, isAlone) {
	const own = new Set(curvesOfFinding(finding));

	charted.clear();
	if (!isAlone || !own.size || !finding.fault)
		for (const curve of notableCurves())
			if (own.size < FIRST_LINES)
				own.add(curve);
	chartState.finding = finding;
	[...own].forEach(addLine);
}

function drawPicker() {
	const list = html('div', { class: 'offers', hidden: '' });
	const close = () => (list.hidden = true);

	function offer() {
		const words = input.value.toLowerCase().split(/[\s,]+/);
		const found = curves.filter(curve => !charted.has(curve) && words.every(word =>
			`${curve.name} ${curve.stage.streamCount === 1 ? curve.stage.streams[0].name : ''}`
				.toLowerCase().includes(word)));

		list.hidden = false;
		fill(list, found.slice(0, MOST_OFFERED).map(curve => button(curve.name, () => {
			chartCurves([curve]);
			input.value = '';
			input.focus();
			close();
		})), found.length > MOST_OFFERED && note(`Type to search ${formatCount(found.length - MOST_OFFERED)} more.`),
		!found.length && note('No other stage or stream has that name.'));
	}

	function move(event) {
		const items = [input, ...list.querySelectorAll('button')], at = items.indexOf(event.target);

		if (event.key === 'Escape')
			close();
		else if (event.key === 'Enter' && !at && !list.hidden)
			items[1]?.click();
		else if (event.key === 'ArrowDown' && list.hidden)
			offer();
		else if (event.key === 'ArrowDown' || event.key === 'ArrowUp')
			items[at + (event.key === 'ArrowUp' ? -1 : 1)]?.focus();
		else
			return;
		event.preventDefault();
	}

	const prompt = isOfSpans ? 'Add a span' : 'Add a stage or stream';
	const input = html('input', { type: 'search', placeholder: prompt, 'aria-label': prompt,
		input: offer, click: offer });

	// Some browsers give a pressed button no focus, and the list would close before the click.
	list.addEventListener('mousedown', event => event.preventDefault());
	return html('span', { class: 'picker', keydown: move,
		focusout: event => event.currentTarget.contains(event.relatedTarget) || close() }, input, list);
}

// A lane for each finding, one for the stalls and one for the gaps, on the axis of the charts.
function drawMarkLanes() {
	const lanes = [
		...findingMarks.slice(0, MOST_FINDING_LANES - 1).map(mark => ['Finding', [mark]]),
		['More', findingMarks.slice(MOST_FINDING_LANES - 1)],
		['Stalls', joinMarks(stallMarks)], ['Gaps', joinMarks(gapMarks)],
	].filter(([, marks]) => marks.length);
	const picture = svg('svg', { height: 22 * lanes.length + 22, role: 'img',
		'aria-label': 'When each finding held, the stalls, and the gaps of the tracer' });

	// A headline may be longer than its mark, and is cut only at the width of the lane.
	function drawMark(mark, x, top, isNamed) {
		const left = x(mark.from), room = x(Infinity) - MARGINS[0] - 8, most = Math.floor(room / LETTER_WIDTH);
		const name = isNamed && `${mark.finding.number}. ${mark.text}`;
		const text = name && (name.length > most ? `${name.slice(0, most - 1)}\u2026` : name);

		return [svg('rect', { class: `mark ${mark.type}`, x: left, y: top + 2, width: Math.max(x(mark.to) - left, 3),
			height: 18, rx: 3 }),
		text && svg('text', { class: 'on-mark', y: top + 15,
			x: 5 + clamp(left, MARGINS[0], MARGINS[0] + room - LETTER_WIDTH * text.length) }, text)];
	}

	return lanes.length > 0 && sized(html('div', { class: 'marks' }, picture), width => {
		const right = width - MARGINS[1], x = timeAxis.scale(MARGINS[0], right);

		fill(picture, lanes.map(([name, marks], i) => [
			svg('text', { x: MARGINS[0] - 6, y: 22 * i + 15, 'text-anchor': 'end' }, name),
			marks.filter(mark => touches(mark, timeAxis)).map(mark => drawMark(mark, x, 22 * i, name === 'Finding'))]),
		drawTicks(timeAxis, MARGINS[0], right, 22 * lanes.length));
	});
}

// The zoom buttons, and a line with the visible time and the interval. The counters use it too.
export function drawAxisControls(resolution) {
	const state = html('span', { class: 'axis-state' });
	const update = () => {
		const { grid, length } = resolution(), moment = time => formatMoment(time, grid.interval, data.to);

		fill(state, `${moment(timeAxis.from)} to ${moment(timeAxis.to)}, in intervals of `,
			html('strong', {}, trimmed(formatTime(length))));
	};

	timeAxis.listeners.push(update);
	update();
	return html('div', { class: 'controls' }, zoomButtons(timeAxis), state);
}

function drawLatencyChart(unit) {
	const spec = {
		name: 'latency', title: 'Latency', height: 200, lines: chartedLines, resolution: chartedResolution,
		format: formatTime, isOfFrames: true, figure: 'maximum',
		value: interval => interval[spec.figure],
		tell: interval => interval.mean === null ? `no ${unit} ${interval.rate ? 'timed' : 'ended'}` :
			`${formatTime(interval.maximum)} at most, mean ${formatTime(interval.mean)}`,
	};
	const set = changes => {
		Object.assign(spec, changes);
		redraw(timelineBody);
	};

	return drawChart(spec, [
		menu('of', [`the slowest ${unit} in each interval`, `the mean ${unit} in each interval`],
			index => set({ figure: index ? 'mean' : 'maximum' })),
		checkbox('Log scale', isLogarithmic => set({ isLogarithmic }))]);
}

// The lines of the chart of drops. A stage's drops also count in its pipeline's overall line, so
// that line is left out unless it has more drops than the charted stages.
function droppingLines() {
	const lines = chartedLines(), dropsOf = line => sum(wholeGrid.intervalsOf(line.curve).map(each => each.dropped));
	const inStages = whole => sum(lines.filter(({ curve: { stage } }) =>
		stage.kind !== 'overall' && stage.pipeline === whole.pipeline).map(dropsOf));

	return lines.filter(line => line.curve.stage.kind !== 'overall' || dropsOf(line) > inStages(line.curve.stage));
}

function drawCharts() {
	const unit = isOfSpans ? 'span' : 'frame';
	const hasDrops = stages.some(stage => parseCell(stage.cells.dropped) || stage.cells.dropped === '?');

	return [
		drawLatencyChart(unit),
		drawChart({ name: 'rate', title: isOfSpans ? 'Spans a second' : 'Frames a second', height: 150,
			lines: chartedLines, resolution: chartedResolution, format: formatNumber, value: knownRate,
			tell: interval => knownRate(interval) === null ? 'not known' : formatNumber(interval.rate) }),
		hasDrops && drawChart({ name: 'drops', title: 'Frames dropped in each interval', height: 110, isCount: true,
			lines: droppingLines, resolution: chartedResolution, format: formatNumber,
			value: interval => interval.dropped,
			tell: interval => formatCount(interval.dropped) }),
	];
}

function drawTimeline() {
	const intervals = wholeGrid.joinings.map(count => trimmed(formatTime(count * wholeGrid.interval)));
	const controls = drawAxisControls(chartedResolution);

	controls.append(menu('Interval', ['follows the zoom', ...intervals], index => {
		chartState.joining = wholeGrid.joinings[index - 1] ?? 0;
		timeAxis.changed();
	}));
	timeAxis.listeners.push(() => redraw(timelineBody));
	return fill(timelineBody, html('div', { class: 'controls' }, legend, drawPicker()), controls,
		drawMarkLanes(), drawCharts(),
		note('Point at a chart, tap it or tab to it for its values. Drag across it to zoom all charts. ',
			'A latency is drawn where its frame ended, and a line breaks where none did. ',
			stallMarks.length > 0 && 'A red band is a stall. ',
			gapMarks.length > 0 && 'A grey band is a gap of the tracer, and not the pipeline\u2019s doing.'),
		noRoomFor(data.whole.omitted, 'more line', ': choose some with --module or --stream'));
}

export const timelineSection = {
	id: 'time',
	title: 'Over time',
	exists: curves.length > 0,
	linkFor: finding => finding.transient ? 'When it happened' : 'Over time',
	draw: drawTimeline,
	// When the page first opens, the charts cover the whole time and add other notable stages.
	// When the user follows a finding's link (@isChosen), they zoom to that finding.
	show(finding, isChosen) {
		chartFinding(finding, isChosen);
		if (isChosen) {
			const margin = !finding.transient ? Infinity :
				Math.max(FINDING_MARGIN * (finding.to - finding.from), timeAxis.shortestAt(finding.from));

			timeAxis.show(Math.max(finding.from - margin, data.from), Math.min(finding.to + margin, data.to));
		}
		linesChanged();
	},
};
