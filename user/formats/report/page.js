// SPDX-License-Identifier: MIT
// Draws the data of page_data.c. Names are untrusted: they only ever become text nodes.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const PALETTE = ['#2f6fc4', '#e0821f', '#2d9b62', '#9159c9', '#14a3b8', '#b8a010', '#d6609c',
	'#7a6a58', '#5b7fa6', '#79a832'];
const MAX_LINES = 12, MAX_PANELS = 24, MAX_NODES = 200, MAX_STREAMS = 64;

function build(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		if (typeof value === 'function')
			element.addEventListener(name, value);
		else
			element.setAttribute(name, value);
	element.append(...children.flat(2).filter(child => child || child === 0));
	return element;
}

const html = (tag, attributes = {}, ...children) =>
	build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
	build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const card = (kind, title, ...children) =>
	html('section', { class: `card ${kind}` }, html('h3', {}, title), children.flat());
const note = text => html('p', { class: 'faint' }, text);

// Characters that control or reorder text are spelt out.
const plain = text => text.replace(/[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
	character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
const shorten = (text, length) => text.length > length ? `${text.slice(0, length - 1)}\u2026` : text;
const name = text => html('div', { class: 'name', title: text }, text);
const greatest = values => values.reduce((most, value) => value > most ? value : most, 0);

const digits = value => String(Math.abs(value) >= 100 ? Math.round(value) : +value.toPrecision(3));
const absent = format => value => value === null || value === undefined ? '-' : format(value);
const count = absent(value => value.toLocaleString('en'));
const percent = absent(value => `${Math.round(100 * value)}%`);
const number = absent(value => {
	const [size, suffix] = [[1e9, 'G'], [1e6, 'M'], [1e4, 'k']]
		.find(([least]) => Math.abs(value) >= least) ?? [1, ''];

	return digits(value / (suffix === 'k' ? 1e3 : size)) + suffix;
});
const time = absent(ms => {
	const [size, unit] = [[36e5, 'h'], [6e4, 'min'], [1e3, 's'], [1, 'ms'], [1e-3, '\u00b5s']]
		.find(([least]) => ms >= least) ?? [1e-6, 'ns'];

	return ms ? `${digits(ms / size)} ${unit}` : '0';
});

function label(module, process) {
	return plain(module === null ? process : process === 'PROCESS' ? module : `${module}/${process}`);
}

function readPipelines() {
	const pipelines = new Map();

	// The first stage of each pipeline carries its verdict.
	for (const stage of data.stages) {
		if (!pipelines.has(stage.pipeline))
			pipelines.set(stage.pipeline, { name: stage.pipeline, culprit: stage.bottleneck,
				reason: stage.reason, nested: stage.nested, ranked: [] });
		const pipeline = pipelines.get(stage.pipeline);

		data.figures.forEach((figure, i) => stage[figure] = stage.figures[i]);
		stage.label = label(stage.module, stage.process);
		stage.waits = stage.process === 'INPUT_QUEUE';
		stage.works = !stage.waits && !stage.load && stage.module !== null;
		stage.isBottleneck = stage.works && stage.module === pipeline.culprit;
		stage.chart = data.charts[stage.id];
		stage.streams = data.streams[stage.id];
		pipeline.ranked.push(stage);
	}
	for (const pipeline of pipelines.values()) {
		pipeline.stages = pipeline.nested ? pipeline.ranked : inOrder(pipeline.ranked);
		pipeline.ranked.forEach((stage, i) => stage.colour =
			stage.isBottleneck ? 'var(--alarm)' :
			stage.module === null ? 'var(--ink)' : PALETTE[i % PALETTE.length]);
	}
	return [...pipelines.values()].sort((a, b) => a.stages[0].order - b.stages[0].order);
}

function inOrder(stages) {
	return [...stages].sort((a, b) => a.order - b.order);
}

// At most so many of the stages that pass the test: those that take the most time.
function leading(pipeline, test, most) {
	const chosen = pipeline.ranked.filter(test).slice(0, most);

	return pipeline.nested ? chosen : inOrder(chosen);
}

// Each module goes one column to the right of the furthest that feeds it.
function layOut(pipeline) {
	const nodes = new Map(), nodeOf = new Map(), links = new Map(), heights = [];

	for (const stage of leading(pipeline, each => each.module !== null && !each.load, MAX_NODES)) {
		if (!nodes.has(stage.module))
			nodes.set(stage.module, { stages: [], inputs: [], index: nodes.size });
		nodes.get(stage.module).stages.push(stage);
		nodeOf.set(stage.id, nodes.get(stage.module));
	}
	for (const [from, to, declared] of data.edges.map(([a, b, kind]) =>
		[nodeOf.get(a), nodeOf.get(b), kind]))
		if (from && to && from.index < to.index) {
			links.set(`${from.index} ${to.index}`, [from, to, declared]);
			to.inputs.push(from);
		}
	for (const node of nodes.values()) {
		node.column = links.size ? greatest(node.inputs.map(input => input.column + 1)) :
			node.index % 6;
		node.row = Math.max(heights[node.column] ?? 0, node.inputs[0]?.row ?? 0);
		heights[node.column] = node.row + 1;
	}
	return { nodes: [...nodes.values()], links: [...links.values()], heights };
}

const NODE = { width: 116, height: 80, across: 140, down: 94 };

function drawNode(node) {
	const main = node.stages.find(stage => stage.works) ?? node.stages[0];
	const queue = main.works && node.stages.find(stage => stage.waits);
	const dropped = node.stages.reduce((sum, stage) => sum + stage.dropped, 0);
	const line = (y, text, kind = '') => svg('text', { x: 8, y, class: kind }, text);

	return svg('g', { class: main.isBottleneck ? 'node bottleneck' : 'node',
		transform: `translate(${node.column * NODE.across} ${node.row * NODE.down})` },
	svg('title', {}, plain(main.module) + (main.isBottleneck ? ': the bottleneck' : '')),
	svg('rect', { class: 'box', width: NODE.width, height: NODE.height, rx: 6 }),
	line(18, shorten(plain(main.module), 13), 'title'),
	line(34, `${time(main.latency)}, ${number(main.fps)} fps`),
	line(48, queue ? `waits ${time(queue.latency)}` : main.waits ? 'a queue' :
		`${percent(main.utilization)} busy`),
	dropped ? line(62, `${count(dropped)} dropped`, 'drops') : null,
	main.works && svg('rect', { class: 'busy', x: 8, y: 68, height: 5,
		width: (NODE.width - 16) * main.utilization }));
}

function drawLink([from, to, declared]) {
	const x = from.column * NODE.across + NODE.width, end = to.column * NODE.across;
	const [y, toY] = [from, to].map(node => node.row * NODE.down + NODE.height / 2);

	return svg('path', { class: declared ? 'edge' : 'edge inferred',
		d: `M${x} ${y}C${x + 16} ${y} ${end - 20} ${toY} ${end - 2} ${toY}m-5 -4l5 4l-5 4` });
}

function drawGraph(pipeline) {
	const { nodes, links, heights } = layOut(pipeline);
	const width = (heights.length - 1) * NODE.across + NODE.width + 4;
	const height = (greatest(heights) - 1) * NODE.down + NODE.height + 4;

	return nodes.length > 0 && !pipeline.nested && card('graph', 'The flow of frames',
		svg('svg', { width, height, viewBox: `-2 -2 ${width} ${height}`, role: 'img' },
			links.map(drawLink), nodes.map(drawNode)),
		links.some(([, , declared]) => !declared) &&
			note('A dashed arrow is inferred from the order in which frames passed the stages.'));
}

const COLUMNS = [
	['Frames', 'completed', count], ['Dropped', 'dropped', count], ['Mean', 'latency', time],
	['p50', 'p50_latency', time], ['p99', 'p99_latency', time], ['Max', 'maximum_latency', time],
	['FPS', 'fps', number], ['Capacity', 'capacity_fps', number, 'work'],
	['Busy', 'utilization', percent, 'work'], ['Longest stall', 'longest_stall', time],
	...[['Ongoing', 'ongoing', count], ['Unknown', 'unknown', count], ['Late', 'late', count],
		['Unmatched', 'unmatched', count], ['Repeated', 'repeated', count],
		['Running', 'running_time', time],
		['CPU wait', 'cpu_wait_time', time], ['Blocked', 'blocked_time', time],
		['Cycles', 'cycles', number]].map(column => [...column, 'rare']),
];

function drawTable(pipeline) {
	const columns = COLUMNS.filter(([, figure, , kind]) =>
		kind !== 'rare' || pipeline.stages.some(stage => stage[figure]));
	const value = (stage, [, figure, , kind]) => kind === 'work' && !stage.works ? null : stage[figure];
	const body = html('tbody');
	const fill = stages => body.replaceChildren(...stages.map(stage =>
		html('tr', { class: stage.isBottleneck ? 'bottleneck' : '' },
			html('th', { scope: 'row' }, name(stage.label + (stage.load ? ' (load)' : '') +
				(stage.pieces ? ' (packets or chunks)' : ''))),
			columns.map(column => html('td', {}, column[2](value(stage, column)))))));
	const heading = (title, key) => html('th', { scope: 'col', click() {
		const sign = this.ariaSort === 'descending' ? 1 : -1;

		for (const other of this.parentNode.children)
			other.ariaSort = null;
		this.ariaSort = sign < 0 ? 'descending' : 'ascending';
		fill([...pipeline.stages].sort((a, b) => (key(a) === null) - (key(b) === null) ||
			sign * (key(a) - key(b))));
	} }, html('button', {}, title));

	fill(pipeline.stages);
	return card('stages', 'Stages', html('table', {}, html('thead', {}, html('tr', {},
		heading('Stage', stage => -stage.order),
		columns.map(column => heading(column[0], stage => value(stage, column))))), body),
		pipeline.stages.some(stage => stage.timed * 2 < stage.completed) &&
			note('A row has no latency if under half of its frames could be timed.'),
		pipeline.stages.some(stage => stage.dropped === null) &&
			note('A row has no count of drops if its stage can drop frames unseen.'));
}

const PLOT = { width: 560, height: 150, left: 58, right: 24, top: 8, bottom: 20 };

// The least round number that is at least @size. Past ten seconds, those on a clock are round.
function roundStep(size, isTime = false) {
	const power = 10 ** Math.floor(Math.log10(size || 1));
	const steps = isTime && size > 1e4 ? [0.5, 1, 2, 5, 10, 30, 60, 180, 360].map(each => each * 6e4) : [];

	return [...steps, power, 2 * power, 5 * power, 10 * power].find(step => step >= size);
}

function multiples(step, low, high) {
	const first = Math.ceil(low / step - 1e-6);

	return Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}

// A time in the trace, with the digits that tell it from one @pace away.
function moment(ms, pace) {
	const [size, unit] = [[36e5, 'h'], [3e4, 'min', 6e4], [100, 's', 1e3], [0, 'ms', 1]]
		.map(([least, text, scale]) => pace >= least && [scale ?? least, text]).find(Boolean);

	return `${+(ms / size).toPrecision(12)} ${unit}`;
}

// Each line is { colour, values }, with a value or null for each bucket.
function plot(title, lines, format) {
	const all = lines.flatMap(line => line.values);
	const least = -greatest(all.map(value => -value)), step = roundStep((greatest(all) - least) / 4);
	const low = Math.floor(least / step) * step, high = Math.ceil(greatest(all) / step) * step || step;
	const end = data.from + data.duration, pace = roundStep(data.duration / 6, true);
	const x = ms => PLOT.left + (PLOT.width - PLOT.left - PLOT.right) * ms / (data.duration || 1);
	const y = value => PLOT.top + (PLOT.height - PLOT.top - PLOT.bottom) * (high - value) / (high - low);
	const path = values => values.map((value, i) => value === null ? '' :
		`L${x(Math.min((i + 0.5) / values.length * values.span, data.duration)).toFixed(1)} ` +
		`${y(value).toFixed(1)}`).join('').replace(/^L([^L]*)/, 'M$1h0');

	return html('figure', {}, html('figcaption', { title }, title),
		svg('svg', { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: 'img' },
			multiples(step, low, high).map(value => [
				svg('path', { class: 'rule', d: `M${x(0)} ${y(value)}H${x(data.duration)}` }),
				svg('text', { x: PLOT.left - 6, y: y(value) + 4, 'text-anchor': 'end' },
					format(value))]),
			multiples(pace, data.from, end).map(ms => svg('text', { x: x(ms - data.from),
				y: PLOT.height - 4, 'text-anchor': 'middle' }, moment(ms, pace))),
			lines.map(line => svg('path', { class: 'line', style: `stroke: ${line.colour}`,
				d: path(line.values) }))));
}

// The value for each run of so many buckets. It is given them, and the ms that they cover.
function overBuckets(buckets, run, value) {
	const values = [];

	for (let i = 0; i < buckets.length; i += run)
		values.push(value(buckets.slice(i, i + run),
			Math.min(run * data.bucket, data.duration - i * data.bucket)));
	values.span = values.length * run * data.bucket;
	return values;
}

const sum = (buckets, index) => buckets.reduce((total, bucket) => total + bucket[index], 0);

// A rate over a few frames is mostly rounding, so sparse buckets are joined, and a stub is left out.
function rates(stage, index) {
	const buckets = stage.chart.buckets;
	const run = Math.min(Math.ceil(20 * buckets.length / (stage.completed || 1)), 24);

	return overBuckets(buckets, run, (some, ms) =>
		ms < run * data.bucket / 2 ? null : 1000 * sum(some, index) / ms);
}

const means = buckets => overBuckets(buckets, 1, ([bucket]) => bucket[2] ?? null);
const maxima = buckets => overBuckets(buckets, 1, ([bucket]) => bucket[3] ?? null);
const swatch = colour => html('span', { class: 'swatch', style: `background: ${colour}` });

function drawTimeline(pipeline) {
	const stages = leading(pipeline, stage => stage.chart && !stage.load, MAX_LINES);
	const hidden = new Set(), panels = html('div', { class: 'panels wide' });
	const lines = values => stages.filter(stage => !hidden.has(stage))
		.map(stage => ({ colour: stage.colour, values: values(stage) }));
	const draw = () => panels.replaceChildren(
		plot('Mean latency', lines(stage => means(stage.chart.buckets)), time),
		plot('Greatest latency', lines(stage => maxima(stage.chart.buckets)), time),
		plot('Frames a second', lines(stage => rates(stage, 0)), number),
		plot('Drops a second', lines(stage => rates(stage, 1)), number));

	draw();
	return stages.length > 0 && card('timeline', 'Over time', html('p', { class: 'legend' },
		stages.map(stage => html('button', { 'aria-pressed': true, title: 'Show or hide', click() {
			this.ariaPressed = hidden.delete(stage) || !hidden.add(stage);
			draw();
		} }, swatch(stage.colour), shorten(stage.label, 40)))), panels);
}

function drawDistribution(stage) {
	const bins = stage.chart.bins, width = 260, floor = 62, most = greatest(bins);
	const low = Math.max(stage.minimum_latency, 1e-6), range = Math.log(stage.maximum_latency / low);
	const x = ms => range > 0 ? Math.max(width * Math.log(ms / low) / range, 0) : width / 2;
	const step = width / bins.length;

	return html('figure', {}, html('figcaption', { title: stage.label }, stage.label),
		svg('svg', { viewBox: `-1 0 ${width + 2} 78`, role: 'img' },
			bins.map((frames, i) => {
				const height = frames && Math.max(floor * frames / most, 1.5);

				return svg('rect', { class: 'bin', x: i * step, y: floor - height, height,
					width: step - 0.6 }, svg('title', {}, `${count(frames)} frames`));
			}),
			[stage.p50_latency, stage.p99_latency].map(ms =>
				svg('path', { class: 'mark', d: `M${x(ms)} 0V${floor}` })),
			svg('text', { y: 75 }, time(stage.minimum_latency)),
			svg('text', { x: width, y: 75, 'text-anchor': 'end' }, time(stage.maximum_latency))));
}

function drawDistributions(pipeline) {
	const stages = leading(pipeline, stage => stage.chart?.bins, MAX_PANELS);

	return stages.length > 0 && card('distributions', 'Latency distributions',
		html('div', { class: 'panels' }, stages.map(drawDistribution)),
		note('The scale is logarithmic. The dashes mark p50 and p99.'));
}

// By their index in a stream's entry.
const HEATS = [[2, 'p99 latency', time], [1, 'Mean latency', time], [3, 'FPS', number],
	[4, 'Dropped', count]];

// How much worse than its stage's median stream: 0 for the same, and 1 for twice as bad.
function heat(value, median, index) {
	if (value === null)
		return 0;
	if (index === 3)
		return Math.min(median / value - 1, 1);
	return Math.min(value / (median || (index === 4 ? value / 2 : 0)) - 1, 1) || 0;
}

function heatTable(stages, streams, [index, , format]) {
	const columns = stages.map(stage => {
		const values = new Map(stage.streams.list.map(entry => [entry[0], entry[index]]));
		const sorted = [...values.values()].filter(value => value !== null).sort((a, b) => a - b);

		return { values, median: sorted[sorted.length - (index === 3 ? 0 : 1) >> 1] };
	});
	const cell = (column, stream) => {
		const value = column.values.get(stream) ?? null;
		const strength = 0.06 + 0.64 * Math.max(heat(value, column.median, index), 0);

		return html('td', { style: `background: rgba(224, 72, 48, ${value === null ? 0 : strength})` },
			format(value));
	};

	return html('table', {}, html('thead', {}, html('tr', {}, html('th', {}, 'Stream'),
		stages.map(stage => html('th', { scope: 'col' }, name(stage.label))))),
	html('tbody', {}, streams.map(stream => html('tr', {},
		html('th', { scope: 'row' }, name(plain(stream))),
		columns.map(column => cell(column, stream))))));
}

function drawHeatMap(pipeline) {
	// A stage with one stream has nothing to compare it with, and a camera's own branch has many.
	const least = pipeline.ranked.some(stage => stage.streams?.count > 1 && !stage.load) ? 2 : 1;
	const stages = leading(pipeline, stage => stage.streams?.count >= least && !stage.load, MAX_PANELS)
		.sort((a, b) => (b.module === null) - (a.module === null));
	const worst = new Set(Array.from({ length: MAX_STREAMS }, (_, rank) =>
		stages.flatMap(stage => stage.streams.list[rank]?.[0] ?? [])).flat());
	const streams = [...worst].slice(0, MAX_STREAMS)
		.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
	const total = Math.max(worst.size, greatest(stages.map(stage => stage.streams.count)));
	const holder = html('div', {}, heatTable(stages, streams, HEATS[0]));

	return stages.length > 0 && card('heat', 'Streams by stage',
		html('p', {}, html('select', { 'aria-label': 'Figure', change() {
			holder.replaceChildren(heatTable(stages, streams, HEATS[this.selectedIndex]));
		} }, HEATS.map(([, title]) => html('option', {}, title)))), holder,
		note('The redder, the worse than the median stream of that stage; full red is twice as bad.' +
			(total > streams.length ? ` These are the worst ${streams.length} streams.` : '')));
}

function drawJourney(journey, pipelines) {
	const stages = pipelines.find(each => each.name === journey.pipeline_name)?.stages ?? [];
	const whole = data.slowest[0].latency || 1;
	const hops = journey.path.map(hop => ({ ...hop, label: label(hop.module_name, hop.process_name) }));
	const colour = hop => stages.find(stage => stage.label === hop.label)?.colour ?? PALETTE[0];
	const row = (title, ms) => html('tr', {}, html('th', {}, title), html('td', {}, time(ms)),
		html('td', {}, percent(ms / (journey.latency || 1))));
	const what = stages[0]?.nested ? hops[0].label :
		`${plain(journey.stream_name)}, frame ${journey.frame}`;

	return html('details', {}, html('summary', {}, html('strong', {}, time(journey.latency)),
		name(`${what}, at ${(journey.end / 1000).toFixed(3)} s`),
		html('div', { class: 'path', style: `width: ${100 * journey.latency / whole}%` },
			hops.map(hop => html('div', { title: `${hop.label}: ${time(hop.latency)}`,
				style: `left: ${100 * hop.after / journey.latency}%; background: ${colour(hop)};` +
				`width: ${Math.min(100 * hop.latency / journey.latency, 100)}%` })))),
	html('table', {}, html('tbody', {},
		hops.map(hop => row([swatch(colour(hop)), hop.label], hop.latency)),
		row(`Between the stages of ${plain(journey.pipeline_name)}`, journey.between_stages))));
}

function drawPath(path, longest, pipelines) {
	const across = path.from.pipeline_name !== path.to.pipeline_name;
	const stage = each => (across ? `${plain(each.pipeline_name)}/` : '') +
		label(each.module_name, each.process_name);
	const timed = path.timed * 2 >= path.completed, whole = timed && path.latency || 1;
	const colour = part => pipelines.find(each => each.name === part.pipeline_name)?.stages
		.find(each => each.module === part.module_name && each.process === part.process_name)?.colour;
	let after = 0;
	const parts = (timed ? path.parts : []).map((part, i) => ({
		title: part.module_name === null ? `Before ${stage(path.parts[i + 1])}` : stage(part),
		colour: part.module_name === null ? 'var(--rule)' : colour(part) ?? PALETTE[0],
		latency: part.latency,
		after: (after += part.latency) - part.latency,
	}));
	const signed = ms => ms < 0 ? `-${time(-ms)}` : time(ms);

	return html('details', {}, html('summary', {}, html('strong', {}, time(timed ? path.latency : null)),
		name(`${plain(path.stream_name || '(unnamed)')}: ${stage(path.from)} \u2192 ${stage(path.to)}`),
		html('div', { class: 'path', style: `width: ${timed ? 100 * whole / longest : 0}%` },
			parts.filter(part => part.latency > 0).map(part => html('div', {
				title: `${part.title}: ${time(part.latency)}`,
				style: `left: ${100 * Math.max(part.after, 0) / whole}%; background: ${part.colour};` +
					`width: ${Math.min(100 * part.latency / whole, 100)}%` })))),
	note(`${count(path.completed)} frames, and ${count(path.dropped)} dropped on the way.` +
		(timed ? ` The p99 is ${time(path.p99_latency)}, and the maximum ${time(path.maximum_latency)}.` : '') +
		` ${path.remark ?? ''}`),
	html('table', {}, html('tbody', {}, parts.map(part => html('tr', {},
		html('th', {}, swatch(part.colour), part.title), html('td', {}, signed(part.latency)),
		html('td', {}, percent(part.latency / whole)))))));
}

function drawPaths(pipelines) {
	const longest = greatest(data.paths.map(path => path.latency)) || 1;

	return data.paths.length > 0 && card('paths', 'Paths, from source to final sink',
		data.paths.map(path => drawPath(path, longest, pipelines)),
		note('Each bar is the mean latency, in the parts that it has along the critical path.' +
			(data.paths.some(path => path.remark) ? ' Open a path to see where its evidence ends.' : '') +
			(data.omitted_paths ? ` ${count(data.omitted_paths)} more paths are left out.` : '')));
}

// Gauges are whole numbers, so some have small units.
const UNITS = new Map([['millidegC', [1e-3, '\u00b0C']], ['mW', [1e-3, 'W']],
	['thousandths', [1e-3, '']], ['millionths', [1e-6, '']], ['billionths', [1e-9, '']]]);

function drawGauge(gauge) {
	const [scale, unit] = UNITS.get(gauge.unit) ?? [1, gauge.unit];

	return plot(plain(`${gauge.group}: ${gauge.name ?? ''}${unit && ` (${unit})`}`),
		[{ colour: 'var(--calm)', values: means(gauge.buckets) }], value => number(value * scale));
}

function drawOutliers(pipeline) {
	const outliers = data.outliers.filter(([owner]) => owner === pipeline.name);

	return outliers.length > 0 && card('outliers', 'Streams that stand out',
		outliers.map(([, stream, module, reason]) => html('p', {},
			html('strong', {}, `${plain(stream || '(unnamed)')} at ${plain(module)}: `), reason)));
}

function drawFinding(finding) {
	return html('div', { class: finding.fault ? 'verdict' : 'verdict calm' },
		html('p', {}, html('strong', {}, `${plain(finding.headline)}. `), plain(finding.text)),
		finding.advice && html('p', {}, `Advice: ${plain(finding.advice)}`),
		finding.fault > 0 && note(`From ${time(finding.from)} to ${time(finding.to)}` +
			(finding.chain.length > 1 ? ` \u00b7 ${plain(finding.chain.join(' \u2192 '))}` : '')));
}

function drawPipeline(pipeline) {
	return html('article', {}, html('h2', {}, `Pipeline ${plain(pipeline.name)}`),
		pipeline.reason && note(pipeline.reason),
		[drawOutliers, drawGraph, drawTable, drawTimeline, drawHeatMap, drawDistributions]
			.map(draw => draw(pipeline)));
}

function drawPage() {
	const pipelines = readPipelines(), losses = data.losses.filter(Boolean);
	const warnings = [...data.warnings.split('\n'),
		data.omitted && `The ${count(data.omitted)} stages with the least time are left out.`,
		data.omitted_gauges && `${count(data.omitted_gauges)} counters are left out.`,
		data.omitted_findings && `${count(data.omitted_findings)} more findings are left out.`,
		data.omitted_outliers && `${count(data.omitted_outliers)} more streams stand out.`,
		!data.events && 'There are no frames here.'];

	build(document.querySelector('main'), {}, [
		html('h1', {}, 'stagetrace report'),
		note(plain([`${count(data.events)} events in ${time(data.duration)}`,
			data.from && `from ${time(data.from)} into the trace`, data.started, data.host,
			data.command, data.trigger].filter(Boolean).join(' \u00b7 '))),
		data.findings.map(drawFinding),
		warnings.filter(Boolean).map(text => html('p', { class: 'warning' }, plain(text))),
		pipelines.map(drawPipeline),
		drawPaths(pipelines),
		losses.length > 0 && card('outliers', 'Why frames were lost',
			losses.map(sentence => html('p', {}, plain(sentence)))),
		data.slowest.length > 0 && card('slowest', 'The slowest frames',
			data.slowest.map(journey => drawJourney(journey, pipelines))),
		data.gauges.length > 0 && card('gauges', 'Counters',
			html('div', { class: 'panels wide' }, data.gauges.map(drawGauge))),
	]);
}

drawPage();
