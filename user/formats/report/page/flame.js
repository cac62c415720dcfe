// SPDX-License-Identifier: MIT
// A flame graph, with callers above what they call. A press zooms to a call, and a search marks some.
import { unpack } from './data.js';
import { button, fill, html, redraw, sized } from './dom.js';
import { formatShare, formatTime, sum } from './format.js';

const CALL_HEIGHT = 20;
// In pixels. A narrower call is drawn once a zoom has widened it.
const NARROWEST_CALL = 1.5;

// "name (file:line)", from an entry of a flame's names.
const functionLabel = ([name, file, line]) => file ? `${name} (${file}${line ? `:${line}` : ''})` : name;

// Decode one of the call trees that page_stacks.c wrote, and return its root. A call's @start is
// its distance from the left edge of the graph, in ns.
export function readTree(tree, names, rootName) {
	const [depths, functions, running, waiting, own] =
		['depths', 'functions', 'running', 'waiting', 'own'].map(name => unpack(tree[name]));
	const root = { entry: [rootName], depth: 0, start: 0, own: 0, children: [],
		waiting: tree.total_waiting, total: tree.total_running + tree.total_waiting };
	const callers = [root];

	depths.forEach((depth, i) => {
		const parent = callers[depth], before = parent.children.at(-1);

		callers[depth + 1] = { entry: names[functions[i]], depth: depth + 1, parent, children: [], own: own[i],
			start: before ? before.start + before.total : parent.start, waiting: waiting[i], total: running[i] + waiting[i] };
		parent.children.push(callers[depth + 1]);
	});
	return root;
}

// Orange for a call that is mostly on the CPU and blue for one that mostly waits, varied a little
// by name. The root, and a placeholder whose name is in parentheses, are grey.
function colourByState(call) {
	const [name, file] = call.entry;
	const hash = [...name.slice(0, 40)].reduce((value, letter) => (value * 31 + letter.codePointAt(0)) % 997, 0);

	if (!call.parent || !file && /^\(.*\)$/.test(name))
		return 'hsl(215 12% 80%)';
	return call.waiting * 2 > call.total ? `hsl(${198 + hash % 24} 70% ${74 + hash % 9}%)` :
		`hsl(${18 + hash % 28} 92% ${68 + hash % 11}%)`;
}

export class Flame {
	// @whole is the time, in ns, that the full width stands for. remark(call) gives extra text
	// for the details of a call.
	constructor(root, { whole = root.total, colour = colourByState, remark = () => '' } = {}) {
		Object.assign(this, { root, whole, colour, remark, zoomed: root, chosen: root, pattern: '' });
		this.details = html('p', { class: 'details', role: 'status' });
		this.matches = html('span', { class: 'matches', role: 'status' });
		this.reset = button('Zoom out', () => this.zoom(root));
		this.surface = sized(html('div', { class: 'flame', tabindex: 0, role: 'group',
			'aria-label': 'Flame graph. The arrow keys move between calls, and Enter zooms.',
			keydown: event => this.press(event.key) && event.preventDefault() }), width => this.draw(width));
		this.element = html('div', { class: 'flame-view' }, this.surface,
			html('div', { class: 'flame-foot' }, this.details, this.matches, this.reset));
		this.tell(root);
	}

	isMatch(call) {
		return this.pattern !== '' && call !== this.root && functionLabel(call.entry).toLowerCase().includes(this.pattern);
	}

	// A match inside a match is not counted again.
	matchedTime(call) {
		return this.isMatch(call) ? call.total : sum(call.children.map(child => this.matchedTime(child)));
	}

	search(text) {
		this.pattern = text.trim().toLowerCase();

		const time = this.matchedTime(this.root);

		fill(this.matches, this.pattern && (time ?
			`Matches take ${formatShare(time / this.root.total)} (${formatTime(time)})` : 'No match'));
		redraw(this.surface);
	}

	zoom(call) {
		this.zoomed = this.chosen = call;
		this.tell(call);
		redraw(this.surface);
	}

	tell(call) {
		fill(this.details, html('strong', {}, functionLabel(call.entry)),
			` ${formatTime(call.total)}, ${formatShare(call.total / this.root.total || 0)} of all. `,
			call.parent && `Its own time is ${formatTime(call.own)}. `,
			call.waiting > 0 && `Off the CPU for ${formatShare(call.waiting / call.total)}. `, this.remark(call));
	}

	drawCall(call, left, width, isCaller) {
		const kinds = ['call', this.pattern && (this.isMatch(call) ? 'match' : 'other'), isCaller && 'caller',
			call === this.chosen && 'chosen'];

		return html('div', { class: kinds.filter(Boolean).join(' '),
			style: `left: ${left}px; width: ${width}px; top: ${call.depth * CALL_HEIGHT}px; --colour: ${this.colour(call)}`,
			click: () => this.zoom(call), pointermove: () => this.tell(call) },
		width > 24 && call.entry[0] + (call.entry[2] ? `:${call.entry[2]}` : ''));
	}

	draw(width) {
		const { zoomed } = this, scale = width / ((zoomed === this.root ? this.whole : zoomed.total) || 1), boxes = [];
		let deepest = 0;

		for (let caller = zoomed.parent; caller; caller = caller.parent)
			boxes.unshift(this.drawCall(caller, 0, width, true));
		for (const pending = [zoomed]; pending.length;) {
			const call = pending.pop();

			if (call.total * scale < NARROWEST_CALL && call !== zoomed)
				continue;
			boxes.push(this.drawCall(call, (call.start - zoomed.start) * scale, call.total * scale, false));
			deepest = Math.max(deepest, call.depth);
			pending.push(...[...call.children].reverse());
		}
		fill(this.surface, boxes).style.height = `${(deepest + 1) * CALL_HEIGHT}px`;
		this.reset.setAttribute('aria-disabled', zoomed === this.root);
	}

	press(key) {
		const { chosen } = this, peers = chosen.parent?.children ?? [chosen], at = peers.indexOf(chosen);
		const moves = new Map([['ArrowUp', chosen.parent], ['ArrowLeft', peers[at - 1]], ['ArrowRight', peers[at + 1]],
			['ArrowDown', [...chosen.children].sort((a, b) => b.total - a.total)[0]]]);

		if (key === 'Enter' || key === 'Escape') {
			this.zoom(key === 'Enter' ? chosen : this.root);
			return true;
		}
		if (moves.get(key)) {
			this.chosen = moves.get(key);
			if (this.chosen.depth <= this.zoomed.depth)
				this.zoomed = this.chosen;
			this.tell(this.chosen);
			redraw(this.surface);
		}
		return moves.has(key);
	}
}
