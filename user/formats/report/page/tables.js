// SPDX-License-Identifier: MIT
// The text's tables of stages, which sort, unfold, and open into streams.
import { data, foldedPipelines, hasProcesses, isOfSpans, pipelines, stageById, stages, stagesByLeader } from './data.js';
import { button, checkbox, fill, html, noRoomFor, note, redraw, svg, table, tableRow } from './dom.js';
import { byName, counted, formatCount, parseCell } from './format.js';
import { curveOf } from './curves.js';

const FIRST_ROWS = 100, FIRST_SPAN_ROWS = 12, FIRST_TABLES = 12;

const columnNamed = name => data.columns.find(column => column.name === name);

// The columns of the text report's ranking of spans. A column with of() takes its cell from the row
// itself.
const SPAN_COLUMNS = [
	{ ...columnNamed('own_time'), optional: false },
	{ heading: 'Own share', meaning: 'its own time, of the time that all threads spent in spans', of: row => row.own_share },
	{ ...columnNamed('total_time'), optional: false },
	{ heading: 'Total share', meaning: 'its total time, of the same', of: row => row.total_share },
	{ name: 'completed', heading: 'Calls', meaning: 'how many of its spans ended' },
	{ name: 'latency', heading: 'Mean', meaning: 'the mean length of one' },
	{ name: 'p50_latency', heading: 'p50', meaning: 'half of them were no longer than this' },
	{ name: 'p99_latency', heading: 'p99', meaning: '99 in 100 were no longer than this' },
	{ name: 'maximum_latency', heading: 'Max', meaning: 'the length of the longest' },
	{ name: 'ongoing', heading: 'Ongoing', meaning: 'how many never ended', optional: true },
];

const cellOf = (row, column) => column.of ? column.of(row) : row.cells[column.name];
const areSpans = rows => rows[0].kind === 'span';

// Optional columns come last, and only if some row has something in them.
function columnsOf(rows) {
	return (areSpans(rows) ? SPAN_COLUMNS : [...data.columns].sort((a, b) => a.optional - b.optional))
		.filter(column => rows.some(row => column.optional ? parseCell(cellOf(row, column)) : cellOf(row, column)));
}

const chartIcon = () => svg('svg', { width: 14, height: 12, 'aria-hidden': true },
	svg('path', { class: 'icon', d: 'M1 0v11h13M3 8l3-4 3 2 4-5' }));

class StageTable {
	constructor(pipeline, isFolded, chart) {
		Object.assign(this, { pipeline, isFolded, chart });
		this.columns = columnsOf(pipeline.rows);
		this.body = html('tbody');
		this.more = html('p');
		this.opened = new Set(data.with_streams ? pipeline.rows : []);
		this.isOfSpans = areSpans(pipeline.rows);
		this.limit = this.isOfSpans ? FIRST_SPAN_ROWS : FIRST_ROWS;
		this.order = { column: null, sign: 1 };
	}

	stagesIn(row) {
		return (this.isFolded ? stagesByLeader.get(row.id) : [stageById.get(row.id)]) ?? [];
	}

	drawCells(row) {
		return this.columns.map(column => html('td',
			{ class: column.name === 'dropped' && parseCell(row.cells.dropped) ? 'lost' : undefined }, cellOf(row, column)));
	}

	drawName(name, curves, ...more) {
		return html('span', { class: 'row-name' }, curves.length > 0 && button(chartIcon(), () => this.chart(curves),
			{ class: 'small chart-it', title: 'Chart it', 'aria-label': `Chart ${name}` }),
		html('span', {}, html('span', { class: 'label' }, name), more));
	}

	// The rows shown when a row is expanded: the stages that were folded into it, or else its
	// streams.
	drawInner(row) {
		const rowStages = this.stagesIn(row), [stage] = rowStages;
		const inner = (part, curve) =>
			tableRow(this.drawName(part.name, curve ? [curve] : []), this.drawCells(part), { class: 'inner' });

		if (rowStages.length > 1)
			return rowStages.map(each => inner(each, curveOf(each.id)));
		return [stage?.streams.map(stream => inner(stream, curveOf(stage.id, stream.name))),
			stage?.streamCount > stage?.streams.length && tableRow(
				`And ${formatCount(stage.streamCount - stage.streams.length)} that fare better`, [], { class: 'inner' })];
	}

	drawRow(row) {
		const rowStages = this.stagesIn(row), isOpen = this.opened.has(row);
		const inside = rowStages.length > 1 ? counted(rowStages.length, 'stage') :
			rowStages[0]?.streams.length > 1 &&
				counted(rowStages[0].streamCount, this.isOfSpans ? 'thread' : 'stream');
		const opener = inside && button(inside, () => {
			if (!this.opened.delete(row))
				this.opened.add(row);
			this.fillBody();
			this.body.querySelector(`[data-id="${row.id}"] .opener`).focus();
		}, { class: 'small opener', 'aria-expanded': isOpen });

		return [tableRow(this.drawName(row.label, rowStages.map(stage => curveOf(stage.id)).filter(Boolean),
			this.isOfSpans && hasProcesses && html('span', { class: 'note' }, `${row.module} `), opener),
		this.drawCells(row), { class: row.bottleneck ? 'bottleneck' : undefined, 'data-id': row.id }),
		isOpen && this.drawInner(row)];
	}

	// Rows without the figure come last, whichever way it is sorted.
	fillBody() {
		const { column, sign } = this.order, rows = [...this.pipeline.rows];
		const values = new Map(rows.map(row => [row, column && parseCell(cellOf(row, column)?.replace('<1', '0.1'))]));

		if (column)
			rows.sort((a, b) => (values.get(a) === null) - (values.get(b) === null) || sign * (values.get(a) - values.get(b)));
		else if (sign < 0)
			rows.sort((a, b) => byName(a.label, b.label));
		fill(this.body, rows.filter((row, i) => i < this.limit || row.bottleneck).map(row => this.drawRow(row)));
		fill(this.more, rows.length > this.limit && button(`Show all ${formatCount(rows.length)} rows`, () => {
			this.limit = Infinity;
			this.fillBody();
		}));
	}

	// Pressing a figure's heading sorts from the greatest, and pressing it again from the
	// least. The first column alternates between the order of names and the order in which
	// frames flow.
	sortBy(column) {
		const sign = this.order.column === column ? -this.order.sign : column ? -1 : 1;

		this.order = { column, sign };
		this.headings.forEach((heading, i) => {
			const isSorted = (i ? this.columns[i - 1] : null) === column && (column || sign < 0);

			heading.setAttribute('aria-sort', !isSorted ? 'none' : column && sign < 0 ? 'descending' : 'ascending');
		});
		this.fillBody();
	}

	element() {
		const heading = (text, column) => html('th', { scope: 'col', 'aria-sort': 'none' },
			button(text, () => this.sortBy(column), { class: 'sorter', title: column?.meaning }));

		this.headings = [heading(this.isOfSpans ? 'Span' : 'Stage', null),
			...this.columns.map(column => heading(column.heading, column))];
		if (this.isOfSpans)
			this.sortBy(this.columns[0]);
		else
			this.fillBody();
		return [pipelines.length > 1 || !this.isOfSpans ?
			html('h3', {}, `${this.isOfSpans ? 'What took the time in' : 'Pipeline'} ${this.pipeline.name}`) : null,
		table(this.headings, this.body), this.more];
	}
}

function drawKey(shown, isFolded) {
	const marks = shown.flatMap(pipeline => pipeline.rows).reduce((all, row) => all | row.marks, 0);
	const columns = new Set(shown.flatMap(pipeline => columnsOf(pipeline.rows)));

	return [html('dl', { class: 'key' }, [...columns].map(column =>
		html('div', {}, html('dt', {}, column.heading), html('dd', {}, `${column.meaning}.`)))),
	[...isFolded ? data.fold_keys : [], ...data.mark_keys.filter((_, bit) => marks >> bit & 1)].map(key => note(key))];
}

function drawTables(isFolded, chart) {
	const shown = isFolded ? foldedPipelines : pipelines, rest = shown.slice(FIRST_TABLES);
	const draw = list => list.map(pipeline => new StageTable(pipeline, isFolded, chart).element());
	const more = html('div', {}, rest.length > 0 &&
		html('p', {}, button(`Show ${counted(rest.length, 'more pipeline')}`, () => redraw(fill(more, draw(rest))))));

	return [draw(shown.slice(0, FIRST_TABLES)), more, drawKey(shown, isFolded)];
}

export const tableSection = {
	id: 'stages',
	title: isOfSpans ? 'What took the time' : 'Stages',
	exists: stages.length > 0,
	draw({ chart }) {
		const body = html('div', {}, drawTables(Boolean(foldedPipelines), chart));

		return [foldedPipelines && html('div', { class: 'controls' },
			checkbox('Show every row', checked => redraw(fill(body, drawTables(!checked, chart))))), body,
		noRoomFor(data.omitted_stages, 'more row', ', with less time'),
		noRoomFor(data.omitted_streams, 'list', ' of streams')];
	},
};
