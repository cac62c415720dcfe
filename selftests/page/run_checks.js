// SPDX-License-Identifier: MIT
// run_checks.js chromium|firefox [PATTERN]: run those of checks.js on the pages in this directory, in one browser.
'use strict';

const assert = require('assert/strict');
const path = require('path');
const browsers = require('./browser.js');
const checks = require('./checks.js');

// What the checks' expressions may use, in the page.
const HELPERS = `
	window.all = selector => [...document.querySelectorAll(selector)];
	window.one = (selector, text) => all(selector).find(each => text === undefined || each.textContent.includes(text));
	window.texts = selector => all(selector).map(each => each.textContent);
	window.box = element => element.getBoundingClientRect().toJSON();
	window.isInView = element => box(element).top >= 0 && box(element).bottom <= innerHeight &&
		box(element).left >= 0 && box(element).right <= innerWidth;
	window.settled = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));`;

// A page in a browser, used as a reader would use it.
class Page {
	constructor(browser) {
		this.browser = browser;
	}

	async open(name, width, hash) {
		await this.expectNoFaults();
		await this.browser.open(path.resolve(`${name}.html`), width, hash);
		await this.see(`(() => { ${HELPERS} })()`);
		this.isOpen = true;
	}

	see(expression) {
		return this.browser.evaluate(expression);
	}

	// No error, nothing loaded, nothing drawn nowhere, and no scrolling sideways.
	async expectNoFaults() {
		if (!this.isOpen)
			return;
		this.isOpen = false;
		assert.deepEqual(await this.see(`[...faults, ...document.querySelector('main').outerHTML
			.match(/.{0,40}(NaN|Infinity|undefined|\\[object|>(null|false)<).{0,20}/) ?? [],
			...document.documentElement.scrollWidth > innerWidth ? ['too wide'] : []]`), []);
	}

	// The middle of an element, or a place so far across it, once it is in view.
	async placeOf(element, across = 0.5) {
		const { left, top, width, height } = await this.see(
			`(element => (element.scrollIntoView({ block: 'center' }), box(element)))(${element})`);

		return [left + across * width, top + height / 2];
	}

	async click(element) {
		await this.browser.mouse([await this.placeOf(element), 'down', 'up']);
		await this.see('settled()');
	}

	async tap(place) {
		await this.browser.tap(place);
		await this.see('settled()');
	}

	press(...keys) {
		return this.browser.press(keys);
	}
}

async function main([name, pattern = '']) {
	const browser = await browsers[name].start(path.resolve(`${name}-profile`));
	const page = new Page(browser);

	for (const [title, check] of Object.entries(checks).filter(([each]) => each.includes(pattern))) {
		try {
			await check(page);
			await page.expectNoFaults();
		} catch (error) {
			console.log(`FAILED: ${title}\n${error.stack}`);
			page.isOpen = false;
			process.exitCode = 1;
		}
	}
	await browser.close();
}

main(process.argv.slice(2));
