// SPDX-License-Identifier: MIT
/*
 * A chart over time. All charts have one axis, one interval and one cursor. A value is drawn level
 * across its interval, and no line slopes, so nothing is drawn that was not measured.
 */
import { Axis, drawTicks, makeZoomable } from './axis.js';
import { wholeGrid, zoomGrids } from './curves.js';
import { data } from './data.js';
import { fill, html, sized, svg, swatch } from './dom.js';
import { clamp, formatMoment, greatest, multiples, roundStep, trimmed } from './format.js';
import { findingMarks, gapMarks, joinMarks, stallMarks, touches } from './marks.js';

export const MARGINS = [56, 8];
const TOP = 8, BOTTOM = 22;
// Unless the user chooses an interval, it is the shortest that puts at most this many in view.
const MOST_INTERVALS = 100;
const FEWEST_INTERVALS = 4;
// A change of more than this share of the height is left unjoined, so that one slow frame is a point.
const LARGEST_STEP = 0.3;
const MOST_MARKS_TOLD = 4;

export const timeAxis = new Axis(data.from, data.to,
	time => FEWEST_INTERVALS * (zoomGrids.find(grid => grid.holds({ from: time, to: time })) ?? wholeGrid).interval);

// @joining is how many of the whole grid's intervals the user chose to show as one, or zero to
// follow the zoom. @cursor is a time, or null.
export const chartState = { joining: 0, cursor: null, active: null, finding: null };
const charts = new Set();

// The resolution at which to show @curves at the current zoom: the grid to read, how many of its
// intervals to join into one, and the resulting length in ns.
export function resolutionOf(curves) {
	const hasThem = grid => grid.holds(timeAxis) && curves.every(curve => grid.packed.has(curve.key));
	const grid = !chartState.joining && zoomGrids.find(hasThem) || wholeGrid;
	const joining = chartState.joining || (grid.joinings.find(count =>
		timeAxis.length / (count * grid.interval) <= MOST_INTERVALS) ?? grid.joinings.at(-1));

	return { grid, joining, length: joining * grid.interval };
}

function visibleIntervals(curve, { grid, joining }) {
	const last = grid.indexAt(timeAxis.to, joining), intervals = [];

	for (let first = grid.indexAt(timeAxis.from + 1, joining); first <= last; first += joining)
		intervals.push(grid.join(curve, first, joining));
	return intervals;
}

// { ticks, share }, where share() gives 0 for the bottom of the chart and 1 for its top.
function valueScale(values, { isLogarithmic, isCount }) {
	const positive = values.filter(value => value > 0);

	if (isLogarithmic && positive.length) {
		const low = Math.floor(Math.log10(Math.min(...positive)));
		const high = Math.max(Math.ceil(Math.log10(greatest(positive))), low + 1);

		return { ticks: multiples(Math.ceil((high - low) / 5), low, high).map(power => 10 ** power),
			share: value => Math.max(Math.log10(value) - low, 0) / (high - low) };
	}

	const least = -greatest(values.map(value => -value)), most = greatest(values);
	const step = Math.max(roundStep((most - least) / 4), isCount ? 1 : 0);
	const low = Math.floor(least / step) * step, high = Math.ceil(most / step) * step || (low ? 0 : step);

	return { ticks: multiples(step, low, high), share: value => (value - low) / (high - low) };
}

// Intervals without a value break the line, unless frames went on at their usual pace through them.
function runsOf(points, largestStep) {
	const runs = [];
	let last = null;

	for (const point of points) {
		if (point.y === null) {
			last = point.flows ? last : null;
			continue;
		}
		if (!last || Math.abs(point.y - last.y) > largestStep)
			runs.push([]);
		runs.at(-1).push(last = point);
	}
	return runs;
}

function drawRun(run, colour) {
	const [first] = run;

	if (run.length === 1)
		return svg('circle', { class: 'point', cx: (first.left + first.right) / 2, cy: first.y, r: 3,
			style: `fill: ${colour}` });
	return svg('path', { class: 'line', style: `stroke: ${colour}`, d: `M${first.left} ${first.y}` +
		run.slice(1).map(point => `H${point.left}V${point.y}`).join('') + `H${run.at(-1).right}` });
}

// Draw one series as bars. The @count series that have bars stand side by side in each interval.
function drawBars(points, colour, index, count, floor) {
	return points.filter(point => point.y !== null && point.y < floor).map(point => {
		const width = (point.right - point.left) / count;

		return svg('rect', { class: 'bar', x: point.left + index * width, y: Math.min(point.y, floor - 2),
			width: Math.max(width - 1, 2), height: Math.max(floor - point.y, 2), style: `fill: ${colour}` });
	});
}

// The stalls and gaps, and the chosen finding if it held for only a part of the time.
function drawBands(x, floor) {
	const marks = [...findingMarks.filter(mark => mark.finding === chartState.finding && mark.finding.transient),
		...joinMarks(stallMarks), ...joinMarks(gapMarks.filter(gap => gap.hides))];

	return marks.filter(mark => touches(mark, timeAxis)).map(mark =>
		svg('rect', { class: `band ${mark.type}`, x: x(mark.from), y: TOP,
			width: Math.max(x(mark.to) - x(mark.from), 1.5), height: floor - TOP }));
}

/*
 * @spec describes the chart. It has a title, a height and these functions: lines() gives [{ curve,
 * name, colour }]; resolution() gives a result of resolutionOf(); value(interval) gives the number
 * to draw, or null; tell(interval) gives the text for the readout; and format(value) labels the
 * axis.
 *
 * It may also set isCount to draw bars, isOfFrames if only intervals with frames have values, and
 * isLogarithmic.
 */
class Chart {
	constructor(spec) {
		this.spec = spec;
		this.picture = svg('svg', { height: spec.height, 'aria-hidden': true });
		this.cursor = html('div', { class: 'cursor', hidden: '' });
		this.readout = html('div', { class: 'readout', role: 'status', hidden: '' });
		this.surface = html('div', {
			role: 'group',
			'aria-label': `${spec.title}. The arrow keys read it, and plus and minus zoom.`,
			focus: () => this.surface.matches(':focus-visible') && this.moveCursor(0),
			blur: () => chartState.active === this && this.point(null),
			pointerleave: event => event.pointerType === 'mouse' && this.point(null),
		}, this.picture, this.cursor, this.readout);
		makeZoomable(this.surface, timeAxis, MARGINS, {
			point: time => this.point(clamp(time, timeAxis.from + 1, timeAxis.to)),
			key: name => this.press(name),
			anchor: () => chartState.cursor ?? undefined,
		});
		sized(this.surface, width => this.draw(width));
	}

	draw(width) {
		const { spec } = this, floor = spec.height - BOTTOM, right = width - MARGINS[1];
		const resolution = spec.resolution();
		const lines = spec.lines().map(line => ({ ...line, intervals: visibleIntervals(line.curve, resolution) }))
			.filter(line => !spec.isCount || line.intervals.some(spec.value));
		const scale = valueScale(lines.flatMap(line => line.intervals.map(spec.value))
			.filter(value => value !== null), spec);
		const x = timeAxis.scale(MARGINS[0], right), pixel = place => Math.round(place * 10) / 10;
		const y = value => value === null ? null : pixel(floor - (floor - TOP) * scale.share(value));
		const largestStep = spec.isOfFrames ? LARGEST_STEP * (floor - TOP) : Infinity;
		const drawLine = (line, index) => {
			const points = line.intervals.map(each => ({ left: pixel(x(each.from)), right: pixel(x(each.to)),
				y: y(spec.value(each)), flows: spec.isOfFrames && each.rate > 0 && line.curve.stage.kind !== 'span' }));

			return svg('g', { class: 'series', 'data-name': line.name }, spec.isCount ?
				drawBars(points, line.colour, index, lines.length, floor) :
				runsOf(points, largestStep).map(run => drawRun(run, line.colour)));
		};

		Object.assign(this, { x, width, resolution });
		fill(this.picture, drawBands(x, floor),
			scale.ticks.map(value => [
				svg('path', { class: 'rule', d: `M${MARGINS[0]} ${y(value)}H${right}` }),
				svg('text', { class: 'level', x: MARGINS[0] - 6, y: y(value) + 4, 'text-anchor': 'end' },
					value ? trimmed(spec.format(value)) : '0')]),
			drawTicks(timeAxis, MARGINS[0], right, floor), lines.map(drawLine).reverse());
		this.drawCursor();
	}

	stretchAt(time) {
		const { grid, joining } = this.resolution;

		return grid.stretchOf(grid.indexAt(time, joining), joining);
	}

	drawCursor() {
		const { cursor } = chartState;

		this.cursor.hidden = cursor === null || cursor < timeAxis.from || cursor > timeAxis.to || !this.x;
		this.readout.hidden = this.cursor.hidden || chartState.active !== this;
		if (this.cursor.hidden)
			return;

		const stretch = this.stretchAt(cursor);
		const left = this.x(stretch.from), right = this.x(stretch.to), isLeft = left > this.width / 2;

		this.cursor.style.cssText = `left: ${left}px; width: ${Math.max(right - left, 1)}px; ` +
			`top: ${TOP}px; bottom: ${BOTTOM}px`;
		this.readout.style.cssText = isLeft ? `right: ${this.width - left + 10}px` : `left: ${right + 10}px`;
		if (!this.readout.hidden)
			this.tell(stretch);
	}

	tell(stretch) {
		const { grid, joining, length } = this.resolution, first = grid.indexAt(chartState.cursor, joining);
		const marks = [...gapMarks, ...findingMarks.filter(mark => mark.finding.transient), ...stallMarks]
			.filter(mark => touches(mark, stretch));
		const texts = [...new Set(marks.map(mark => mark.text))];
		const moment = time => formatMoment(time, time % length ? length / 10 : length, data.to);

		fill(this.readout, html('strong', {}, `${moment(stretch.from)} to ${moment(stretch.to)}`),
			this.spec.lines().map(line => html('div', { class: 'reading' },
				html('span', {}, swatch(line.colour), line.name),
				html('b', {}, this.spec.tell(grid.join(line.curve, first, joining))))),
			texts.slice(0, MOST_MARKS_TOLD).map(text => html('div', { class: 'mark-text' }, text)),
			texts.length > MOST_MARKS_TOLD &&
				html('div', { class: 'mark-text' }, `And ${texts.length - MOST_MARKS_TOLD} more`));
	}

	point(time) {
		chartState.cursor = time;
		chartState.active = time === null ? null : this;
		for (const chart of charts)
			chart.drawCursor();
	}

	// If the cursor moves past the edge of a zoomed axis, the axis pans to follow it.
	moveCursor(steps) {
		const { cursor } = chartState, isInView = cursor !== null && cursor > timeAxis.from && cursor <= timeAxis.to;
		const time = clamp((isInView ? cursor : timeAxis.from + 1) + steps * this.resolution.length, data.from + 1, data.to);

		if (time <= timeAxis.from || time > timeAxis.to)
			timeAxis.pan((time - timeAxis.from) / timeAxis.length - 0.5);
		this.point(time);
	}

	press(key) {
		const steps = new Map([['ArrowLeft', -1], ['ArrowRight', 1], ['PageUp', -10], ['PageDown', 10],
			['Home', -Infinity], ['End', Infinity]]).get(key);

		if (steps)
			this.moveCursor(steps);
		else if (key === 'Escape')
			this.point(null);
		return Boolean(steps);
	}
}

export function drawChart(spec, controls) {
	const chart = new Chart(spec);

	charts.add(chart);
	return html('figure', { class: `chart ${spec.name}` },
		html('figcaption', {}, html('strong', {}, spec.title), controls), chart.surface);
}
