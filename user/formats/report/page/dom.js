// SPDX-License-Identifier: MIT
// Making elements. Names are untrusted, so whatever is not an element becomes a text node.
import { counted } from './format.js';

function build(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		if (typeof value === 'function')
			element.addEventListener(name, value);
		else if (value !== undefined)
			element.setAttribute(name, value);
	return fill(element, children);
}

// Replace an element's children. Arrays are flattened, and null, false and '' are left out.
export function fill(element, ...children) {
	const fragment = document.createDocumentFragment();

	for (const child of children.flat(Infinity))
		if (child)
			fragment.append(child);
	element.replaceChildren(fragment);
	return element;
}

// An attribute whose value is a function listens for the event of that name.
export const html = (tag, attributes = {}, ...children) =>
	build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
	build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const note = (...text) => html('p', { class: 'note' }, text);
// A note that @count things were left out of the page, or nothing if none were.
export const noRoomFor = (count, noun, rest = '') => count > 0 && note(`There was no room for ${counted(count, noun)}${rest}.`);
export const button = (text, click, attributes = {}) =>
	html('button', { type: 'button', click, ...attributes }, text);
export const swatch = colour => html('span', { class: 'swatch', style: `background: ${colour}` });

// A control with its name before it. @options are their texts, and @change is given an index.
export function menu(name, options, change, chosen = 0) {
	const select = html('select', { change: () => change(select.selectedIndex) },
		options.map(text => html('option', {}, text)));

	select.selectedIndex = chosen;
	return html('label', {}, `${name} `, select);
}

export function checkbox(name, change, checked = false) {
	const input = html('input', { type: 'checkbox', change: () => change(input.checked) });

	input.checked = checked;
	return html('label', {}, input, ` ${name}`);
}

// A collapsible section. make() builds its content when it is first opened.
export function disclosure(summary, make, attributes = {}) {
	const body = html('div');
	const draw = () => body.firstChild || redraw(fill(body, make()));
	const element = html('details', { toggle: draw, ...attributes },
		html('summary', { click: () => (element.open || draw()) }, summary), body);

	if (element.open)
		draw();
	return element;
}

// A table whose headings and first column stay in view as it scrolls. A phone shows no scroll bar,
// so a hint appears when there are more columns to the side.
export function table(headings, body) {
	const hint = html('div', { class: 'note more-columns', hidden: '' }, 'Scroll sideways for more columns \u2192');
	const scroller = html('div', { class: 'scroller', tabindex: 0 }, html('table', {},
		html('thead', {}, html('tr', {}, headings.map(heading =>
			heading instanceof Element ? heading : html('th', { scope: 'col' }, heading)))),
		body instanceof Element ? body : html('tbody', {}, body)));

	return [hint, sized(scroller, width => (hint.hidden = scroller.scrollWidth <= width + 1))];
}

export const tableRow = (name, cells, attributes = {}) =>
	html('tr', attributes, html('th', { scope: 'row' }, name),
		cells.map(cell => cell instanceof Element ? cell : html('td', {}, cell)));

// Pictures are drawn at the size that they have, so that their text is never scaled.
const drawings = new WeakMap();

export function sized(element, draw) {
	element.classList.add('sized');
	drawings.set(element, draw);
	return element;
}

// All widths are read before anything is drawn, so that the page is laid out only once.
export function redraw(root) {
	const elements = [root, ...root.querySelectorAll('.sized')].filter(each => drawings.has(each));
	const widths = elements.map(element => element.clientWidth);

	elements.forEach((element, i) => widths[i] && drawings.get(element)(widths[i]));
}

export const COLOUR_COUNT = 10;
export const colourAt = index => `var(--series${index % COLOUR_COUNT})`;
