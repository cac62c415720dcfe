// SPDX-License-Identifier: MIT
// What a browser must draw of the traces in pages.sh. Charts are read back through their own axes' labels.
'use strict';

const assert = require('assert/strict');
const fs = require('fs');

const WIDE = 1280, NARROW = 390;

const expectNear = (actual, expected, tolerance) => assert.ok(Math.abs(actual - expected) <= tolerance,
	`${actual} is not within ${tolerance} of ${expected}`);
const textOf = name => fs.readFileSync(`${name}.txt`, 'utf8');

// In seconds, if it is a time.
const valueOf = label => label.split(':').reduce((sum, part) => 60 * sum + parseFloat(part), 0) *
	({ us: 1e-6, ms: 1e-3 }[label.split(' ')[1]] ?? 1);

// A function from a pixel to a value, by two labels of an axis.
const scaleOf = ([a, b]) => pixel => valueOf(a.text) + (pixel - a.at) * (valueOf(b.text) - valueOf(a.text)) / (b.at - a.at);

// Each thing that is drawn, as { from, to, low, high } in the axes' own units, and the pixel of a time.
async function readChart(page, chart, name) {
	const seen = await page.see(`(chart => {
		const labels = (kind, axis, shift) => [...chart.querySelectorAll(kind)]
			.map(each => ({ text: each.textContent, at: each.getAttribute(axis) - shift }));
		const shapes = list => [...list].map(each => {
			const { x, y, width, height } = each.getBBox(), r = each.r?.baseVal.value ?? 0;

			return { kind: each.getAttribute('class'), d: each.getAttribute('d'),
				left: x + r, right: x + width - r, top: y + r, bottom: y + height - r };
		});
		const series = [...chart.querySelectorAll('.series')].find(each => each.dataset.name === ${JSON.stringify(name)});

		chart.scrollIntoView({ block: 'center' });
		return { ticks: labels('.tick', 'x', 0).slice(1), levels: labels('.level', 'y', 4), frame: box(chart.querySelector('svg')),
			shapes: shapes(series?.children ?? []), bands: shapes(chart.querySelectorAll('.band')) };
	})(one('.chart.${chart}'))`);
	const time = scaleOf(seen.ticks), value = scaleOf(seen.levels);
	const read = ({ kind, d, left, right, top, bottom }) =>
		({ kind, d, from: time(left), to: time(right), low: value(bottom), high: value(top) });

	return { shapes: seen.shapes.map(read), bands: seen.bands.map(read),
		placeOf: seconds => [seen.frame.left + (seconds - time(0)) / (time(1) - time(0)), seen.frame.top + 40] };
}

// The value of a line of steps at a time, or undefined where it has none.
function levelAt(shapes, seconds) {
	const { d, from, to, low, high } = shapes.find(shape => shape.d && shape.from <= seconds && seconds <= shape.to) ?? {};

	if (!d)
		return undefined;

	const [xs, ys] = [/[MH][\d.]+/g, /[ V][\d.]+/g].map(pattern => d.match(pattern).map(each => Number(each.slice(1))));
	const x = xs[0] + (seconds - from) / (to - from) * (xs.at(-1) - xs[0]), y = ys[xs.findLastIndex(each => each <= x)];

	return high - (high - low) * ((y - Math.min(...ys)) / (Math.max(...ys) - Math.min(...ys)) || 0);
}

const readout = page => page.see('texts(".readout:not([hidden]) > *")');
const axisState = async page => (await page.see('texts(".axis-state")'))[0];
const legend = page => page.see('texts(".chip span:nth-child(2)")');
const callShares = page => page.see(`Object.fromEntries([...one('.flame').children].map(call =>
	[call.textContent, Math.round(100 * box(call).width / box(one('.flame')).width)]))`);
const tableRows = page => page.see(`all('#stages tbody tr').map(row =>
	[row.querySelector('.label').textContent, ...[...row.querySelectorAll('td')].map(cell => cell.textContent)])`);

// The page's first columns are the text's, of which p50 may have made room for a name.
async function expectRowsOfText(page, name) {
	const lines = textOf(name).split(/^Pipeline .*\n/m)[1].split('\n\n')[0].split('\n')
		.filter(line => /^[> ] \S.* \d/.test(line) && !/^ {2}\S+: /.test(line) && !/^ +Stage /.test(line));
	const hasP50 = / p50 /.test(textOf(name));
	const squeeze = text => text.replace(/ +/g, ' ').trim();
	const rows = (await tableRows(page)).map(row => squeeze(row.slice(0, 10).filter((_, i) => hasP50 || i !== 4).join(' ')));

	assert.deepEqual(rows, lines.map(line => squeeze(line.slice(2).replace(/ [#.]{10}$/, ''))));
	return rows;
}

module.exports = {
	async 'a hang is a gap and one point, and a freeze another gap'(page) {
		await page.open('hang', WIDE);

		const { shapes, bands } = await readChart(page, 'latency', 'detect');
		const points = shapes.filter(shape => shape.high > 0.1);

		assert.deepEqual(points.map(point => point.kind), ['point']);
		expectNear(points[0].high, 3, 0.02);
		expectNear(points[0].from, 5.011, 0.2);
		for (const [from, to] of [[2.2, 4.9], [8.1, 10.9]])
			assert.deepEqual(shapes.filter(shape => shape.to > from && shape.from < to), []);
		for (const time of [1, 6, 12])
			expectNear(levelAt(shapes, time), 0.005, 0.01);
		assert.ok(shapes.every(shape => !shape.d || /^M[\d. HV]+$/.test(shape.d)), 'a line slopes');
		assert.deepEqual(bands.filter(band => band.kind !== 'band finding')
			.map(band => [band.kind, +band.from.toFixed(1), +band.to.toFixed(1)]),
			[['band stall', 2, 5], ['band stall', 8, 11], ['band gap', 12.4, 13]]);

		const rates = (await readChart(page, 'rate', 'detect')).shapes;

		// The time that the tracer lost is not a rate of zero.
		assert.deepEqual([1, 3.5, 6.5, 9.5, 12, 12.7].map(time => Math.abs(Math.round(levelAt(rates, time)))),
			[25, 0, 25, 0, 25, NaN]);
	},

	async 'a stall of a second in ten minutes has a close-up that shows its gap'(page) {
		await page.open('long', WIDE);
		assert.match(await axisState(page), /^0:00:00 to 0:10:00, in intervals of 10 s$/);
		await page.click('one(".evidence a", "When it happened")');
		assert.match(await axisState(page), /^0:04:59.\d+ to 0:05:01.\d+, in intervals of 50 ms$/);

		const { shapes } = await readChart(page, 'rate', 'detect');

		assert.deepEqual([299.9, 300.5, 301.2].map(time => Math.abs(Math.round(levelAt(shapes, time)))), [10, 0, 10]);
	},

	async 'a steady rate is flat at every zoom, and one drop is one mark'(page) {
		await page.open('steady', WIDE);
		for (const interval of ['100 ms', '20 ms']) {
			const { shapes } = await readChart(page, 'rate', 'detect');

			assert.match(await axisState(page), new RegExp(`in intervals of ${interval}$`));
			assert.equal(shapes.length, 1);
			expectNear(shapes[0].low, 160, 0.5);
			expectNear(shapes[0].high, 160, 0.5);

			const drops = await readChart(page, 'drops', 'detect');

			assert.equal(drops.shapes.length, 1);
			expectNear(drops.shapes[0].high, 1, 0.01);
			assert.ok(drops.shapes[0].from <= 3.051 && drops.shapes[0].to >= 3.051);
			expectNear(drops.shapes[0].to - drops.shapes[0].from, valueOf(interval), 0.01);
			await page.browser.mouse([drops.placeOf(2.8), 'down', drops.placeOf(3), drops.placeOf(3.4), 'up']);
		}
	},

	async 'a mouse, a tap and the keys each give the time and every value'(page) {
		await page.open('hang', WIDE);
		await page.browser.mouse([(await readChart(page, 'latency', 'detect')).placeOf(1.1)]);
		assert.deepEqual((await readout(page)).sort(), ['1.0 s to 1.2 s', 'detect5.00 ms at most, mean 5.00 ms',
			'read1.00 ms at most, mean 1.00 ms', 'show2.00 ms at most, mean 2.00 ms']);
		assert.equal(await page.see('all(".cursor:not([hidden])").length'), 3);

		await page.browser.mouse([[2, 2]]);
		await page.see('one(".latency input").focus()');
		await page.press('Tab');
		assert.equal((await readout(page))[0], '0.0 s to 0.2 s');
		await page.press('Tab', 'End', 'ArrowLeft', ...Array(5).fill('ArrowLeft'));
		assert.deepEqual((await readout(page)).filter(line => /^(12|detect|The)/.test(line)),
			['12.6 s to 12.8 s', 'detectnot known', 'The tracer lost 90 events here, so counts and rates may be too low']);

		await page.open('hang', NARROW);
		await page.tap((await readChart(page, 'latency', 'detect')).placeOf(3.5));

		const told = await readout(page);

		assert.ok(told.includes('detectno frame ended'), told);
		assert.ok(told.some(line => /^Stall of 3.04 s: nothing came out of show for door$/.test(line)), told);
		assert.ok(await page.see('isInView(one(".readout:not([hidden])"))'));
	},

	async 'all charts zoom together, and a counter that never changes has none'(page) {
		await page.open('hang', WIDE);

		const { shapes, placeOf } = await readChart(page, 'counter', 'soc');
		const ticks = () => page.see(`[...new Set(all('#time .chart, .marks').map(chart =>
			[...chart.querySelectorAll('.tick')].map(tick => tick.textContent + tick.getAttribute('x')).join()))]`);

		assert.deepEqual([3, 10].map(time => Math.round(levelAt(shapes, time))), [40, 60]);
		await page.browser.mouse([placeOf(4.01), 'down', placeOf(5), placeOf(7.99), 'up']);
		assert.match(await axisState(page), /^4.0\d s to (7.9|8.0)\d s, in intervals of 50 ms$/);
		assert.match((await ticks()).join('|'), /^4.5 s[^|]+7.5 s[\d.]+(,8.0 s[\d.]+)?$/);
		await page.click('one("#time button", "Show all")');
		assert.match(await axisState(page), /^0.00 s to 14.00 s/);
		assert.deepEqual(await page.see('texts("#counters figcaption strong")'), ['board: soc (degC)']);
		await page.click('one("summary", "1 counter that never changed")');
		assert.deepEqual(await page.see('texts(".constant tbody :is(th, td)")'), ['board: fan', '900', 'rpm']);
	},

	async 'the one slow stage of 33 has its line, and any stage or stream can be added'(page) {
		await page.open('many_stages', WIDE);

		const { shapes } = await readChart(page, 'latency', 'step7');

		assert.deepEqual([5, 10, 15].map(time => Math.round(1000 * levelAt(shapes, time))), [2, 30, 2]);
		await page.click('one(".picker input")');
		await page.press(...'step12 till', 'Enter');
		await page.click('one("#stages tr", "step20").querySelector(".chart-it")');
		assert.deepEqual((await legend(page)).slice(-2), ['step12, stream till', 'step20']);
		assert.ok(await page.see('isInView(one(".latency"))'));
		expectNear(levelAt((await readChart(page, 'rate', 'step12, stream till')).shapes, 10), 2.5, 0.05);

		const colours = await page.see('all(".latency .series").map(each => getComputedStyle(each.querySelector(".line")).stroke)');

		assert.equal(new Set(colours).size, (await legend(page)).length);
		await page.click('one(".chip", "step7")');
		assert.deepEqual((await readChart(page, 'latency', 'step7')).shapes, []);
	},

	async 'the tables have the rows, names and figures of the text'(page) {
		await page.open('cam11', WIDE);
		assert.equal((await expectRowsOfText(page, 'cam11')).length, 7);
		await page.open('cameras', WIDE);

		const rows = await expectRowsOfText(page, 'cameras'), text = textOf('cameras').replace(/\s+/g, ' ');

		assert.ok(rows.length < 12 && rows.some(row => row.startsWith('[cam0] +14 ')), rows);
		for (const line of await page.see(`[...texts('.finding h2 strong, .finding p'),
			...all('#paths .head').slice(1)
				.map(head => [...head.querySelectorAll('.label, b')].map(each => each.textContent).join(' ')),
			...all('#slowest .head')
				.map(head => head.querySelector('b').textContent + ': ' + head.querySelector('.label').textContent)]`))
			assert.ok(text.includes(line), `the text lacks '${line}'`);
		assert.match((await page.see('texts("#slowest .label")'))[0], /^cam\d+, frame #\d+ of nvr/);
		assert.deepEqual(await page.see('texts("#stages dt")'), (await page.see('texts("#stages thead th")')).slice(1));

		await page.click('one("#stages .opener", "16 stages")');
		assert.equal((await tableRows(page)).length, rows.length + 16);
		await page.click('one("#stages label", "Show every row")');
		await page.click('one("#stages .sorter", "Frames")');
		assert.deepEqual((await tableRows(page)).map(row => row[1]), ['950', ...Array(90).fill('60'), ...Array(6).fill('50')]);
	},

	async 'a finding is on the first screen, and each piece of its evidence is one click away'(page) {
		const follow = async (text, target) => {
			await page.click(`[...one('.finding', 'detect (hung)').querySelectorAll('a')]
				.find(link => link.textContent === '${text}')`);
			assert.ok(await page.see(`isInView(${target})`), `${text} does not lead to ${target}`);
		};

		for (const width of [WIDE, NARROW]) {
			await page.open('hang', width);
			assert.ok(await page.see('all(".finding h2").concat(one(".evidence")).every(isInView)'));
			assert.deepEqual(await page.see('[document.title, one("h1").textContent]'),
				['hang.stg on board7, 2023-11-14 22:13 UTC - stagetrace', 'hang.stg']);

			await follow('When it happened', 'one(".latency")');
			assert.match(await axisState(page), /^1.2\d s to 5.7\d s/);
			await follow('Chain of waits', 'one(".node.culprit")');
			assert.deepEqual(await page.see('texts(".chain, .culprit strong")'), ['1show waits for 2detect.', 'detect']);
			assert.deepEqual(await page.see('[all(".wait").length, all(".edge").length]'), [1, 2]);

			await follow('Path', 'one("#paths .step.blamed")');

			const steps = await page.see('all("#paths .step .rail span").map(box)');

			assert.deepEqual(await page.see('texts("#paths .step .label")'), ['read', 'detect', 'show']);
			expectNear(steps[1].left, steps[0].right, 1);
			expectNear(steps[2].width / steps[0].width, 2, 0.05);

			await follow('Single frames', 'one(".lanes")');
			assert.deepEqual(await page.see('texts(".lane-name strong")'), ['Thread 100', 'Thread 101', 'Thread 102']);
			await page.tap(await page.placeOf('all(".visit").sort((a, b) => box(b).width - box(a).width)[0]'));
			assert.deepEqual((await page.see('texts("#frames .details > *")')).slice(0, 2),
				['door, frame at PTS 2.010 s', 'detectfrom 2.011 s, for 3.00 s']);
			assert.equal(await page.see('all(".visit:not(.dim)").length'), 3);
		}
		await page.open('hang', WIDE, `#graph-${await page.see('one(".finding", "starved").dataset.number')}`);
		assert.deepEqual(await page.see('[texts(".culprit strong"), isInView(one(".culprit"))]'), [['read'], true]);
	},

	async 'a flame graph zooms and searches, and shows what only the slowest frames did'(page) {
		await page.open('stacks', WIDE);
		assert.equal((await page.see('texts(".what-if :is(h2, thead th + th, tbody th, td, p)")')).join(' '),
			/^What if [^]*?(?=\n\n)/m.exec(textOf('stacks'))[0].replace(/\s+/g, ' '));
		await page.click('one(".evidence a", "Flame graph")');
		// 2,400, 800 and 168 ms.
		assert.deepEqual(await callShares(page),
			{ detect: 100, main: 100, 'run<b>': 76, infer: 71, collect_garbage: 5, read_file: 24 });
		await page.click('one(".call", "run<b>")');
		assert.deepEqual(await callShares(page), { detect: 100, main: 100, 'run<b>': 100, infer: 93, collect_garbage: 7 });
		await page.press('ArrowDown', 'Enter');
		assert.match((await page.see('texts(".flame-view .details")'))[0], /^infer \(shop\) 2.40 s, 71% of all/);
		await page.click('one(".flame-view button", "Zoom out")');
		await page.click('one("#flame input")');
		await page.press(...'FILE');
		assert.deepEqual(await page.see('[texts(".matches")[0], [...new Set(texts(".call.match"))]]'),
			['Matches take 24% (800 ms)', ['read_file']]);

		const [verdict, basis] = await page.see('texts(".comparison p")');

		assert.match(verdict, /take 50.0 ms, and the usual frame 8.00 ms. They spend 42.0 ms more in collect_garbage/);
		assert.match(basis, /^That is 4 frames/);
		assert.deepEqual(await page.see('texts(".comparison tbody :is(th, td)")'), ['collect_garbage', '42.0 ms', '42.0 ms', '-']);
		for (const line of [verdict, ...await page.see(`[...one('#flame tbody').rows].map(row =>
			[2, 3, 0].map(index => row.cells[index].textContent).join(' '))`)])
			assert.ok(textOf('stacks').replace(/\s+/g, ' ').includes(line), `the text lacks '${line}'`);

		const [slow, usual] = await page.see('all(".comparison .flame").map(flame => box(flame.firstChild).width)');

		expectNear(usual / slow, 8 / 50, 0.01);
		await page.see('one("#flame select").focus()');
		await page.press('End');
		assert.match((await page.see('texts(".comparison p")'))[0],
			/They lose 42.0 ms in detect. They spend 42.0 ms more in collect_garbage/);
		await page.press('ArrowUp');
		assert.deepEqual(await callShares(page), { show: 100, main: 100, paint: 100 });
	},

	async 'a framework\'s trace opens with what took the time, and has a flame graph'(page) {
		await page.open('spans', WIDE);
		assert.equal(await page.see('one("section").id'), 'stages');
		assert.deepEqual((await page.see('texts("#stages thead th")')).slice(0, 6),
			['Span', 'Own', 'Own share', 'Total', 'Total share', 'Calls']);
		assert.deepEqual((await tableRows(page)).map(row => row.slice(0, 6).join(' ')),
			['hot 50.0 ms 50% 60.0 ms 60% 10', 'main 40.0 ms 40% 100 ms 100% 1', 'leaf 10.0 ms 10% 10.0 ms 10% 10']);
		assert.deepEqual(Object.entries(await callShares(page)).slice(1), [['main', 100], ['hot', 60], ['leaf', 10]]);
		assert.equal(await page.see('new Set(all(".visit").map(each => each.getAttribute("y"))).size'), 3);
	},

	async 'at 390 px, labels keep their size, bars their width, and figures their names'(page) {
		for (const name of ['cameras', 'odd']) {
			await page.open(name, NARROW);
			assert.deepEqual(await page.see(`all('svg text').filter(each => box(each).height < 11 || box(each).left < 0 ||
				box(each).right > innerWidth).map(each => each.textContent)`), []);
			assert.ok(await page.see('box(one("#slowest .rail")).width > 250'));
			assert.deepEqual(await page.see(`all('.label, .node strong, .chip, figcaption, th')
				.filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth)
				.map(each => each.textContent)`), []);
		}
		await page.open('many_stages', NARROW);
		await page.placeOf('one("#stages .scroller")');
		await page.see('one("#stages .scroller").scrollTo(9999, 9999)');
		assert.deepEqual(await page.see(`[one('#stages .scroller').scrollTop > 100, ...[all('#stages thead th').at(-1),
			all('#stages tbody th').at(-1), all('#stages td').at(-1)].map(isInView)]`), [true, true, true, true]);
	},

	async 'names stay text, and a trace with little or nothing in it draws cleanly'(page) {
		await page.open('odd', WIDE);
		await page.see('(all("details").forEach(each => each.open = true), settled())');
		assert.equal(await page.see('all("main :is(img, i, u, script)").length'), 0);
		assert.match(await page.see('document.title'), /^<u>&amp;.stg on <b>, /);

		const names = (await tableRows(page)).map(row => row[0]);

		for (const name of ['</script><img src=x>', '\\x1b[2J\\u202e', 'idle', 'constructor'])
			assert.ok(names.includes(name) && textOf('odd').includes(name), `${name} is not in ${names}`);
		assert.match((await page.see('texts(".warning")')).join(), /3 events were lost/);
		await page.open('empty', NARROW);
		assert.match((await page.see('texts(".warning")')).join(), /No frames were recorded/);
	},
};
