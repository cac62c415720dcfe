// SPDX-License-Identifier: MIT
// Numbers for axes and readouts, as base/units.c writes them. The tables' figures come formatted.

const TIME_UNITS = [[' ns', 1], [' us', 1e3], [' ms', 1e6], [' s', 1e9], [' min', 6e10],
	[' h', 36e11], [' d', 864e11]];
const NUMBER_UNITS = [['', 1], ['k', 1e3], ['M', 1e6], ['G', 1e9], ['T', 1e12]];
// Steps for a time axis from 15 s upwards, which are round numbers on a clock.
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map(s => s * 1e9);

// Format with three digits, in the smallest unit in which the value is under 1,000.
function threeDigits(value, units) {
	const [name, scale] = units.find(unit => Math.abs(value) / unit[1] < 999.5) ?? units.at(-1);
	const size = Math.abs(value / scale);

	return (value / scale).toFixed(name === ' ns' ? 0 : (size < 9.995) + (size < 99.95)) + name;
}

export const formatTime = ns => threeDigits(ns, TIME_UNITS);
export const formatNumber = value => threeDigits(value, NUMBER_UNITS);
export const formatCount = value => String(value).replace(/\B(?=(\d{3})+$)/g, ',');
export const formatShare = share => share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`;
export const counted = (count, noun, plural = 's') => `${formatCount(count)} ${noun}${count === 1 ? '' : plural}`;

// For a round value: "5 ms" in the place of "5.00 ms".
export const trimmed = text => text.replace(/(\.\d*?)0+(?!\d)/, '$1').replace(/\.(?!\d)/, '');

// The number that a table's cell shows, with times in ns; or null.
export function parseCell(cell) {
	const [, digits, unit] = /^(-?[\d,.]+)([^*%]*)/.exec(cell) ?? [];
	const scale = [...TIME_UNITS, ...NUMBER_UNITS].find(([name]) => name === unit)?.[1];

	return scale ? digits.replaceAll(',', '') * scale : null;
}

// The least of 1, 2, 5, 10 and so on that is no less than @size.
export function roundStep(size) {
	const power = 10 ** Math.floor(Math.log10(size || 1));

	return [1, 2, 5, 10].map(factor => factor * power).find(step => step >= size);
}

export const roundTimeStep = ns => ns > 1e10 && CLOCK_STEPS.find(step => step >= ns) || roundStep(ns);

export function multiples(step, low, high) {
	const first = Math.ceil(low / step - 1e-6);

	return Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}

// Format a time in the recording, with enough digits to tell it from one that is @step away.
export function formatMoment(ns, step, end) {
	const [name, scale] = end < 1e6 ? [' us', 1e3] : end < 1e9 ? [' ms', 1e6] : [' s', 1e9];
	const most = Math.min(Math.max(Math.ceil(Math.log10(scale / step) - 1e-9), 0) + 2, 9);
	let digits = 0;

	while (digits < most && step * 10 ** digits % scale)
		digits++;
	if (end < 3e11)
		return (ns / scale).toFixed(digits) + name;

	// A long recording's times read as on a clock: 1:05:30.
	const [whole, fraction] = (ns / 1e9).toFixed(digits).split('.');
	const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];

	return parts.map((part, i) => String(part).padStart(i ? 2 : 1, '0')).join(':') +
		(fraction ? `.${fraction}` : '');
}

export const greatest = values => values.reduce((most, value) => value > most ? value : most, 0);
export const sum = values => values.reduce((total, value) => total + value, 0);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const median = values => [...values].sort((a, b) => a - b)[values.length - 1 >> 1];
export const byName = new Intl.Collator('en', { numeric: true }).compare;

export function groupBy(items, keyOf) {
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item);

		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	}
	return groups;
}
