// SPDX-License-Identifier: MIT
// The gauges: a chart for each that changes, on the axis of the others, and a table of the rest.
import { drawChart, resolutionOf, timeAxis } from './chart.js';
import { data } from './data.js';
import { colourAt, disclosure, html, noRoomFor, redraw, table, tableRow } from './dom.js';
import { counted, formatNumber } from './format.js';
import { drawAxisControls } from './timeline.js';
import { curveOf } from './curves.js';

const FIRST_COUNTERS = 8;

const gaugeName = gauge => `${gauge.group}: ${gauge.name}`;
const changingGauges = data.gauges.filter(gauge => gauge.changes && curveOf(gauge.id));
const gaugeResolution = () => resolutionOf(changingGauges.map(gauge => curveOf(gauge.id)));

function drawGauge(gauge) {
	const [mean, least, most, last] = gauge.readings, scaled = value => formatNumber(value / gauge.divisor);
	const lines = [{ curve: curveOf(gauge.id), name: gauge.name, colour: colourAt(0) }];

	return drawChart({
		name: 'counter', title: gaugeName(gauge) + (gauge.unit && ` (${gauge.unit})`), height: 120,
		lines: () => lines, resolution: gaugeResolution, format: formatNumber,
		value: interval => interval.mean === null ? null : interval.mean / gauge.divisor,
		tell: interval => interval.mean === null ? 'no value' :
			`mean ${scaled(interval.mean)}, ${scaled(interval.maximum)} at most`,
	}, html('span', { class: 'note' }, `Mean ${mean}, min ${least}, max ${most}, last ${last}`));
}

const gaugeTable = gauges => table(['Counter', 'Mean', 'Min', 'Max', 'Last', 'Unit'],
	gauges.map(gauge => tableRow(gaugeName(gauge), [...gauge.readings, gauge.unit])));

function drawCounters() {
	const uncharted = data.gauges.filter(gauge => gauge.changes && !curveOf(gauge.id));
	const constant = data.gauges.filter(gauge => !gauge.changes), rest = changingGauges.slice(FIRST_COUNTERS);
	const panels = gauges => html('div', { class: 'panels wide' }, gauges.map(drawGauge));
	const body = html('div', {},
		changingGauges.length > 0 && [drawAxisControls(gaugeResolution), panels(changingGauges.slice(0, FIRST_COUNTERS))],
		rest.length > 0 && disclosure(`${counted(rest.length, 'more counter')} that changed`, () => panels(rest)),
		uncharted.length > 0 && disclosure(`${counted(uncharted.length, 'counter')} with no room for a chart`,
			() => gaugeTable(uncharted)),
		constant.length > 0 && disclosure(`${counted(constant.length, 'counter')} that never changed`,
			() => table(['Counter', 'Value', 'Unit'],
				constant.map(gauge => tableRow(gaugeName(gauge), [gauge.readings[3], gauge.unit]))),
			{ class: 'constant' }),
		noRoomFor(data.omitted_gauges, 'more counter'));

	timeAxis.listeners.push(() => redraw(body));
	return body;
}

export const counterSection = { id: 'counters', title: 'Counters', exists: data.gauges.length > 0, draw: drawCounters };
