// SPDX-License-Identifier: MIT
// A time axis that several pictures share, and the ways to zoom it: buttons, a drag and keys.
import { data } from './data.js';
import { button, html, svg } from './dom.js';
import { clamp, formatMoment, multiples, roundTimeStep } from './format.js';

// A press that moves less than this many pixels is a tap.
const LEAST_DRAG = 8;
const TICK_SPACING = 84;

export class Axis {
	// The axis covers @start to @end. shortestAt(time) gives the shortest length that it can be
	// zoomed to, when that time is in the middle.
	constructor(start, end, shortestAt) {
		this.start = this.from = start;
		this.end = this.to = Math.max(end, start + 1);
		this.shortestAt = time => Math.min(shortestAt(time), this.end - start);
		this.listeners = [];
	}

	get length() {
		return this.to - this.from;
	}

	get shortest() {
		return this.shortestAt((this.from + this.to) / 2);
	}

	get isWhole() {
		return this.from === this.start && this.to === this.end;
	}

	show(from, to) {
		const length = clamp(to - from, this.shortestAt((from + to) / 2), this.end - this.start);

		this.from = clamp((from + to - length) / 2, this.start, this.end - length);
		this.to = length === this.end - this.start ? this.end : this.from + length;
		this.changed();
	}

	changed() {
		for (const listener of this.listeners)
			listener();
	}

	// The time @around stays where it is.
	zoom(factor, around = (this.from + this.to) / 2) {
		const scale = Math.max(factor, this.shortest / this.length);

		this.show(around - (around - this.from) * scale, around + (this.to - around) * scale);
	}

	pan(share) {
		this.show(this.from + share * this.length, this.to + share * this.length);
	}

	reset() {
		this.show(this.start, this.end);
	}

	// Returns a function that maps a time to an x coordinate, clamped between @left and @right.
	scale(left, right) {
		return time => left + (right - left) * clamp((time - this.from) / this.length, 0, 1);
	}
}

// Ticks and labels under a picture whose lower edge is at @top. A label that would be cut off at
// the side is moved inwards.
export function drawTicks(axis, left, right, top) {
	const most = Math.max((right - left) / TICK_SPACING, 2), x = axis.scale(left, right);
	const step = Math.max(roundTimeStep(axis.length / most), 1);

	return multiples(step, axis.from, axis.to).map(time => {
		const label = formatMoment(time, step, data.to), half = 3.6 * label.length;

		return [svg('path', { class: 'rule', d: `M${x(time)} ${top}v4` }),
			svg('text', { class: 'tick', x: clamp(x(time), half, right + 4 - half), y: top + 16,
				'text-anchor': 'middle' }, label)];
	});
}

export function zoomButtons(axis) {
	const actions = [
		['Zoom in', () => axis.zoom(0.5), () => axis.length > axis.shortest * 1.001],
		['Zoom out', () => axis.zoom(2), () => !axis.isWhole],
		['\u2190', () => axis.pan(-0.5), () => axis.from > axis.start, 'Earlier'],
		['\u2192', () => axis.pan(0.5), () => axis.to < axis.end, 'Later'],
		['Show all', () => axis.reset(), () => !axis.isWhole],
	];
	const buttons = actions.map(([text, act, , name]) => button(text, act, { 'aria-label': name }));
	// Not `disabled`, which would take the keyboard's focus away.
	const update = () => buttons.forEach((each, i) => each.setAttribute('aria-disabled', !actions[i][2]()));

	axis.listeners.push(update);
	update();
	return html('span', { class: 'buttons zoom' }, buttons);
}

/*
 * Let the pointer and the keys on @surface zoom @axis. The picture lies between its @margins, left
 * and right. @handlers has three functions: point(time, event) is called for mouse moves and taps;
 * key(name) is called for keys that do not zoom, and returns whether it used the key; and anchor()
 * gives the time that stays in place when a key zooms.
 */
export function makeZoomable(surface, axis, margins, handlers) {
	const selection = html('div', { class: 'selection', hidden: '' });
	const place = event => clamp(event.clientX - surface.getBoundingClientRect().left, margins[0],
		surface.clientWidth - margins[1]);
	const timeAt = x => axis.from +
		axis.length * (x - margins[0]) / (surface.clientWidth - margins[0] - margins[1]);
	const zoomKeys = { '+': () => axis.zoom(0.5, handlers.anchor()), '-': () => axis.zoom(2, handlers.anchor()),
		'=': () => axis.zoom(0.5, handlers.anchor()), 0: () => axis.reset() };
	let pressed = null;

	function release() {
		pressed = null;
		selection.hidden = true;
	}

	const listeners = {
		pointerdown(event) {
			pressed = event.button ? null : place(event);
		},
		pointermove(event) {
			const x = place(event);

			if (pressed !== null && Math.abs(x - pressed) >= LEAST_DRAG) {
				surface.setPointerCapture(event.pointerId);
				selection.hidden = false;
				selection.style.left = `${Math.min(x, pressed)}px`;
				selection.style.width = `${Math.abs(x - pressed)}px`;
			} else if (event.pointerType === 'mouse') {
				handlers.point(timeAt(x), event);
			}
		},
		pointerup(event) {
			const x = place(event), from = pressed;

			release();
			if (from !== null && Math.abs(x - from) >= LEAST_DRAG)
				axis.show(timeAt(Math.min(x, from)), timeAt(Math.max(x, from)));
			else if (from !== null)
				handlers.point(timeAt(x), event);
		},
		pointercancel: release,
		pointerleave: () => selection.hidden && release(),
		dblclick: () => axis.reset(),
		// A pinch on a touchpad comes as this too. The wheel alone scrolls the page.
		wheel(event) {
			if (!event.ctrlKey)
				return;
			event.preventDefault();
			axis.zoom(2 ** clamp(event.deltaY / 100, -1, 1), timeAt(place(event)));
		},
		keydown(event) {
			if (event.ctrlKey || event.metaKey || event.altKey)
				return;
			if (Object.hasOwn(zoomKeys, event.key))
				zoomKeys[event.key]();
			else if (!handlers.key(event.key))
				return;
			event.preventDefault();
		},
	};

	for (const [name, listener] of Object.entries(listeners))
		surface.addEventListener(name, listener, { passive: false });
	surface.classList.add('zoomable');
	surface.tabIndex = 0;
	surface.append(selection);
	return surface;
}
