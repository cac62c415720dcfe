// SPDX-License-Identifier: MIT
// The modules as a graph, folded as the text's rows are, with a finding's chain of waits on it.
import { data, foldedPipelines, inFlowOrder, pipelines, stageById, stages, stagesByLeader, stagesOfModule } from './data.js';
import { disclosure, fill, html, noRoomFor, note, redraw, sized, svg } from './dom.js';
import { counted, greatest, groupBy, parseCell } from './format.js';
import { curveOf } from './curves.js';

const MOST_NODES = 120;
// In pixels. If each column of nodes cannot be this wide, the graph flows downwards instead.
const STEP_WIDTH = 136;
// On a narrower page, the parts of the graph after the first are folded away.
const WIDE_PAGE = 620;

const graphBody = html('div');
const graphed = inFlowOrder(stages.filter(stage => stage.kind === 'work' || stage.kind === 'queue'));
const foldedRows = new Map(foldedPipelines?.flatMap(pipeline => pipeline.rows.map(row => [row.id, [pipeline, row]])));

// Make a node for each module, folded as in the text report. Stages in @apart are never folded.
function makeNodes(apart) {
	const nodes = new Map(), nodeOf = new Map();

	for (const stage of graphed) {
		const leader = stage.leader ?? stage.id;
		const isFolded = !apart.has(stage) && foldedRows.has(leader) && stagesByLeader.get(leader).length > 1;
		const [pipeline, row] = isFolded ? foldedRows.get(leader) : [{ name: stage.pipeline }, stage];
		const key = JSON.stringify([pipeline.name, row.module]);

		if (!nodes.has(key) && (nodes.size < MOST_NODES || apart.has(stage)))
			nodes.set(key, { pipeline: pipeline.name, name: row.module, rows: new Set(), stages: [], links: new Map() });
		nodes.get(key)?.rows.add(row);
		nodes.get(key)?.stages.push(stage);
		nodeOf.set(stage, nodes.get(key));
	}
	for (const [from, to, isDeclared] of data.edges) {
		const [source, target] = [from, to].map(id => nodeOf.get(stageById.get(id)));

		if (source && target && source !== target)
			target.links.set(source, isDeclared || target.links.get(source));
	}
	return { nodes: [...nodes.values()], nodeOf };
}

// A node's position along the flow: one past the furthest node that feeds it. A cycle is cut where
// the search meets it again.
function stepOf(node) {
	if (node.step === undefined) {
		node.step = -1;
		node.step = greatest([...node.links.keys()].map(input => stepOf(input) + 1));
	}
	return node.step;
}

// Split the graph into connected parts, counting the chain of waits as a connection. Each node gets
// a step, which is its position along the flow, and a lane, which is its position across it.
function layOut(nodes, chain) {
	const leaderOf = node => node.joined ? (node.joined = leaderOf(node.joined)) : node;
	const join = (a, b) => leaderOf(a) === leaderOf(b) || (leaderOf(a).joined = leaderOf(b));

	nodes.forEach(node => node.links.forEach((_, input) => join(node, input)));
	chain.forEach(node => join(node, chain[0]));

	const parts = [...groupBy(nodes, leaderOf).values()];

	nodes.forEach(stepOf);
	for (const part of parts) {
		const taken = [];

		for (const node of part.sort((a, b) => a.step - b.step)) {
			node.lane = Math.max(taken[node.step] ?? 0, [...node.links.keys()][0]?.lane ?? 0);
			taken[node.step] = node.lane + 1;
		}
	}
	return parts.sort((a, b) => b.includes(chain.at(-1)) - a.includes(chain.at(-1)));
}

// The CSS class of a node in a finding's chain. With the cause "shared", the stages take turns and
// none waits for another, so all are culprits.
function roleOf(node, chain, finding) {
	if (!chain.includes(node))
		return '';
	if (!finding.fault)
		return 'named';
	return finding.cause === 'shared' || node.stages.includes(finding.stage) ? 'culprit' : 'waiting';
}

function drawNode(node, chain, finding, chart) {
	const rows = [...node.rows], isQueue = row => stageById.get(row.id)?.kind === 'queue' && !row.cells.utilization;
	const main = rows.find(row => row.bottleneck) ?? rows.find(row => !isQueue(row)) ?? rows[0];
	const queue = rows.find(row => row !== main && isQueue(row)), busy = parseCell(main.cells.utilization);
	const has = cell => parseCell(cell) !== null, place = chain.indexOf(node);
	const facts = [
		has(main.cells.latency) && `${isQueue(main) ? 'waits ' : ''}${main.cells.latency}`,
		queue && has(queue.cells.latency) && `waits ${queue.cells.latency}`,
		has(main.cells.fps) && (main.cells.fps.endsWith('*') ? `${main.cells.fps.slice(0, -1)} pieces/s` : `${main.cells.fps} fps`),
		busy !== null && `${main.cells.utilization} busy`,
	];

	node.element = html('button', { type: 'button', class: `node ${roleOf(node, chain, finding)}`, title: 'Chart it',
		style: `--step: ${node.step + 1}; --lane: ${node.lane + 1}`,
		click: () => chart(node.stages.map(stage => curveOf(stage.id)).filter(Boolean)) },
	chain.length > 1 && place >= 0 && html('span', { class: 'badge' }, `${place + 1}`),
	html('strong', {}, node.name), pipelines.length > 1 && html('span', {}, `of ${node.pipeline}`),
	facts.filter(Boolean).map(text => html('span', {}, text)),
	rows.filter(row => parseCell(row.cells.dropped)).map(row => html('span', { class: 'lost' }, `${row.cells.dropped} dropped`)),
	busy !== null && html('span', { class: 'meter' }, html('span', { style: `width: ${Math.min(busy, 100)}%` })));
	return node.element;
}

// Points are [along the flow, across it], so that one drawing serves both directions.
function drawArrows(part, chain, isDown) {
	const sides = (start, length, side, breadth) =>
		({ start, end: start + length, side, far: side + breadth, middle: side + breadth / 2 });
	const box = ({ element: { offsetLeft, offsetTop, offsetWidth, offsetHeight } }) => isDown ?
		sides(offsetTop, offsetHeight, offsetLeft, offsetWidth) : sides(offsetLeft, offsetWidth, offsetTop, offsetHeight);
	const at = (along, across) => isDown ? `${across} ${along}` : `${along} ${across}`;

	function drawEdge(from, to, isDeclared) {
		return svg('path', { class: isDeclared ? 'edge' : 'edge inferred',
			d: `M${at(from.end, from.middle)}C${at(from.end + 14, from.middle)} ${at(to.start - 18, to.middle)} ` +
				`${at(to.start - 1, to.middle)}m${at(-5, -4)}l${at(5, 4)}l${at(-5, 4)}` });
	}

	// Draw the arrow of a wait. It arcs over the top between nodes in the same lane, and
	// otherwise joins the sides that face each other.
	function drawWait(from, to) {
		const shift = Math.sign(to.start - from.start) * 10;
		const start = (from.start + from.end) / 2 + shift, end = (to.start + to.end) / 2 - shift;
		const [leaves, enters] = to.side > from.far ? [1, -1] : to.far < from.side ? [-1, 1] : [-1, -1];
		const first = leaves > 0 ? from.far : from.side, last = (enters > 0 ? to.far : to.side) + 2 * enters;

		return svg('path', { class: 'wait', d: `M${at(start, first)}C${at(start, first + 20 * leaves)} ` +
			`${at(end, last + 20 * enters)} ${at(end, last)}` +
			`m${at(-4, 6 * enters)}l${at(4, -6 * enters)}l${at(4, 6 * enters)}` });
	}

	return [part.map(node => [...node.links].map(([input, isDeclared]) => drawEdge(box(input), box(node), isDeclared))),
		part.includes(chain[0]) && chain.slice(1).map((node, i) => drawWait(box(chain[i]), box(node)))];
}

function drawPart(part, chain, finding, chart) {
	const arrows = svg('svg', { 'aria-hidden': true }), waits = finding?.cause === 'shared' ? [] : chain;
	const grid = html('div', { class: 'flow' }, arrows, part.map(node => drawNode(node, chain, finding, chart)));
	const holder = html('div', { class: 'flow-holder' }, grid);

	return sized(holder, width => {
		const last = part.includes(chain.at(-1)) && chain.at(-1).element;
		const isDown = STEP_WIDTH * (part.at(-1).step + 1) > width;

		grid.classList.toggle('down', isDown);
		fill(arrows, drawArrows(part, waits, isDown));
		if (last && last.offsetLeft + last.offsetWidth > width)
			holder.scrollLeft = last.offsetLeft - width / 2;
	});
}

function describeChain(chain, finding) {
	if (chain.length < 2)
		return null;

	const names = chain.map((node, i) => [i > 0 && (finding.cause === 'shared' ? ', ' : ' waits for '),
		html('strong', {}, html('span', { class: 'badge' }, `${i + 1}`), node.name)]);

	return html('p', { class: 'chain' }, finding.cause === 'shared' && 'These take turns: ', names,
		finding.cause === 'deadlock' ? ', and the waits form a circle.' : '.');
}

function drawGraph(finding, chart) {
	const named = [...finding?.chain ?? [], finding?.stage].filter(Boolean);
	const { nodes, nodeOf } = makeNodes(new Set(finding?.fault ? named.flatMap(stagesOfModule) : []));
	const chain = [...new Set(named.map(stage => nodeOf.get(stage)).filter(Boolean))];
	const parts = layOut(nodes, chain), omitted = graphed.filter(stage => !nodeOf.get(stage)).length;
	const alone = parts.filter(part => part.length === 1), joined = parts.filter(part => part.length > 1);
	const shown = graphBody.clientWidth < WIDE_PAGE ? 1 : Infinity, rest = joined.slice(shown);
	const drawParts = some => some.map(part => drawPart(part, chain, finding, chart));

	return [describeChain(chain, finding),
		drawParts(joined.slice(0, shown)),
		rest.length > 0 && disclosure(counted(rest.length, 'more branch', 'es'), () => drawParts(rest)),
		alone.length > 0 && html('div', { class: 'unlinked' }, alone.map(([node]) => drawNode(node, chain, finding, chart))),
		note('Each box has a module\u2019s mean latency, rate and busy time. Press it to chart it. ',
			nodes.some(node => [...node.links.values()].some(isDeclared => !isDeclared)) &&
				'A dashed arrow is inferred from the order in which frames passed the stages.'),
		noRoomFor(omitted, 'more stage'), noRoomFor(data.omitted_edges, 'more arrow')];
}

export const graphSection = {
	id: 'graph',
	title: 'The flow of frames',
	exists: graphed.length > 0,
	linkFor: finding => graphed.includes(finding.stage) && (finding.chain.length > 1 ? 'Chain of waits' : 'In the graph'),
	draw({ chart }) {
		this.chart = chart;
		return graphBody;
	},
	show(finding) {
		redraw(fill(graphBody, drawGraph(finding, this.chart)));
	},
};
