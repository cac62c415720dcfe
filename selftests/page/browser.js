// SPDX-License-Identifier: MIT
/*
 * Headless Chromium and Firefox behind one interface: open(file, width), evaluate(expression), and real
 * mouse, touch and key input. Chromium is driven over a pipe, and Firefox over WebDriver BiDi on loopback.
 * Neither can look a name up, so neither reaches a network.
 */
'use strict';

const { spawn } = require('child_process');
const { once } = require('events');
const fs = require('fs');
const { pathToFileURL } = require('url');
const WebSocket = require('ws');

const HEIGHT = 800;
// WebDriver's codes, and Windows', which Chromium wants.
const KEYS = { Tab: ['\ue004', 9], Enter: ['\ue006', 13], Escape: ['\ue00c', 27], End: ['\ue010', 35], Home: ['\ue011', 36],
	ArrowLeft: ['\ue012', 37], ArrowUp: ['\ue013', 38], ArrowRight: ['\ue014', 39], ArrowDown: ['\ue015', 40] };
// Runs before the page's own script.
const WATCH = `window.faults = [];
	addEventListener('error', event => faults.push(event.message + ' at line ' + event.lineno));
	addEventListener('securitypolicyviolation', event => faults.push('loads ' + event.blockedURI));`;

const FIREFOX_SETTINGS = {
	'network.dns.disabled': true,
	'network.captive-portal-service.enabled': false,
	'network.connectivity-service.enabled': false,
	'network.proxy.type': 0,
	'network.trr.mode': 5,
	'services.settings.server': 'data:,#remote-settings-dummy/v1',
	'app.normandy.enabled': false,
	'browser.region.update.enabled': false,
	'browser.region.network.url': '',
	'browser.newtabpage.enabled': false,
	'browser.newtab.preload': false,
	'datareporting.policy.dataSubmissionEnabled': false,
	'dom.push.connection.enabled': false,
	'extensions.update.enabled': false,
	'media.gmp-manager.updateEnabled': false,
	'ui.click_hold_context_menus.delay': 600000,
	// Each further process costs half a second.
	'dom.ipc.processPrelaunch.enabled': false,
	'fission.autostart': false,
	'browser.sessionhistory.max_total_viewers': 0,
	'places.history.enabled': false,
	'ui.prefersReducedMotion': 1,
	'ui.caretBlinkTime': 0,
};

// Requests and their answers, which both protocols match by an id.
class Browser {
	constructor(child) {
		this.child = child;
		this.pending = new Map();
		this.nextId = 1;
		this.exit = once(child, 'exit');
		this.exit.then(() => this.pending.forEach(({ reject }) => reject(new Error('the browser has exited'))));
	}

	call(method, params = {}, extra = {}) {
		return new Promise((resolve, reject) => {
			this.pending.set(this.nextId, { resolve, reject });
			this.send(JSON.stringify({ id: this.nextId++, method, params, ...extra }));
		});
	}

	receive(text) {
		const { id, error, result } = JSON.parse(text), request = this.pending.get(id);

		this.pending.delete(id);
		if (request && error)
			request.reject(new Error(text));
		else if (request)
			request.resolve(result);
	}

	// Each address is new, so that the page is loaded anew.
	addressOf(file, hash) {
		return `${pathToFileURL(file)}?${this.nextId}${hash}`;
	}
}

class Chromium extends Browser {
	static async start(profile) {
		const browser = new Chromium(spawn('chromium', ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run',
			'--disable-sync', '--disable-background-networking', '--disable-component-update', '--disable-extensions',
			'--host-resolver-rules=MAP * ^NOTFOUND', '--no-proxy-server', '--hide-scrollbars', '--no-startup-window',
			'--disable-back-forward-cache', '--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup',
			'--remote-debugging-pipe', `--user-data-dir=${profile}`, ...process.getuid() ? [] : ['--no-sandbox']],
		{ stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] }));
		let unread = '';

		browser.child.stdio[4].setEncoding('utf8').on('data', text => {
			const messages = (unread + text).split('\0');

			unread = messages.pop();
			messages.forEach(message => browser.receive(message));
		});

		const { targetId } = await browser.call('Target.createTarget', { url: 'about:blank' });

		browser.session = await browser.call('Target.attachToTarget', { targetId, flatten: true });
		await browser.callPage('Page.enable');
		await browser.callPage('Emulation.setFocusEmulationEnabled', { enabled: true });
		await browser.callPage('Page.addScriptToEvaluateOnNewDocument', { source: WATCH });
		return browser;
	}

	send(text) {
		this.child.stdio[3].write(`${text}\0`);
	}

	callPage(method, params) {
		return this.call(method, params, this.session);
	}

	resize(width, height = HEIGHT) {
		return this.callPage('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
	}

	async open(file, width, hash = '') {
		await this.resize(width);
		await this.callPage('Page.navigate', { url: this.addressOf(file, hash) });
		await this.evaluate(`document.readyState === 'complete' ||
			new Promise(done => addEventListener('load', () => done(true)))`);
	}

	async evaluate(expression) {
		const { result, exceptionDetails } = await this.callPage('Runtime.evaluate',
			{ expression, returnByValue: true, awaitPromise: true });

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	// @steps are 'down', 'up', or an [x, y] to move to.
	async mouse(steps) {
		let buttons = 0;

		for (const step of steps) {
			const type = { down: 'mousePressed', up: 'mouseReleased' }[step] ?? 'mouseMoved';

			this.place = type === 'mouseMoved' ? { x: step[0], y: step[1] } : this.place;
			buttons = type === 'mouseMoved' ? buttons : Number(step === 'down');
			await this.callPage('Input.dispatchMouseEvent', { type, ...this.place, buttons,
				button: buttons || step === 'up' ? 'left' : 'none', clickCount: Number(type !== 'mouseMoved') });
		}
	}

	// Both go at once, since on a busy machine a wait between them would make a long press.
	tap([x, y]) {
		return Promise.all([this.callPage('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x, y }] }),
			this.callPage('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] })]);
	}

	async press(keys) {
		for (const key of keys)
			for (const type of ['keyDown', 'keyUp'])
				await this.callPage('Input.dispatchKeyEvent', { type, key, windowsVirtualKeyCode: KEYS[key]?.[1],
					text: KEYS[key] ? undefined : key });
	}

	async screenshot() {
		return Buffer.from((await this.callPage('Page.captureScreenshot')).data, 'base64');
	}

	close() {
		this.call('Browser.close').catch(() => {});
		return this.exit;
	}
}

class Firefox extends Browser {
	static async start(profile) {
		fs.mkdirSync(profile);
		fs.writeFileSync(`${profile}/user.js`, Object.entries(FIREFOX_SETTINGS)
			.map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`).join(''));

		const browser = new Firefox(spawn('firefox-esr',
			['--headless', '--no-remote', '--kiosk', '--profile', profile, '--remote-debugging-port', '0', 'about:blank'],
			{ stdio: ['ignore', 'ignore', 'pipe'],
				env: { ...process.env, HOME: profile, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' } }));
		const address = await new Promise((resolve, reject) => {
			let said = '';

			browser.exit.then(() => reject(new Error(`Firefox has exited: ${said}`)));
			browser.child.stderr.on('data', text => {
				const match = /listening on (ws:\S+)\s/.exec(said += text);

				if (match)
					resolve(match[1]);
			});
		});

		browser.socket = new WebSocket(`${address}/session`).on('message', text => browser.receive(String(text)));
		await once(browser.socket, 'open');
		await browser.call('session.new', { capabilities: {} });
		browser.context = (await browser.call('browsingContext.create', { type: 'tab' })).context;
		await browser.call('script.addPreloadScript', { functionDeclaration: `() => { ${WATCH} }` });
		return browser;
	}

	send(text) {
		this.socket.send(text);
	}

	callPage(method, params) {
		return this.call(method, { context: this.context, ...params });
	}

	resize(width, height = HEIGHT) {
		return this.callPage('browsingContext.setViewport', { viewport: { width, height } });
	}

	async open(file, width, hash = '') {
		await this.resize(width);
		await this.callPage('browsingContext.navigate', { url: this.addressOf(file, hash), wait: 'complete' });
	}

	async evaluate(expression) {
		const { result, exceptionDetails } = await this.call('script.evaluate', { target: { context: this.context },
			expression: `(async () => JSON.stringify(await (${expression})))()`, awaitPromise: true });

		if (exceptionDetails)
			throw new Error(exceptionDetails.text);
		return result.value && JSON.parse(result.value);
	}

	point(pointerType, steps) {
		const actions = steps.map(step => Array.isArray(step) ?
			{ type: 'pointerMove', x: Math.round(step[0]), y: Math.round(step[1]) } :
			{ type: step === 'down' ? 'pointerDown' : 'pointerUp', button: 0 });

		return this.callPage('input.performActions',
			{ actions: [{ type: 'pointer', id: pointerType, parameters: { pointerType }, actions }] });
	}

	mouse(steps) {
		return this.point('mouse', steps);
	}

	tap(place) {
		return this.point('touch', [place, 'down', 'up']);
	}

	press(keys) {
		const actions = keys.flatMap(key => ['keyDown', 'keyUp'].map(type => ({ type, value: KEYS[key]?.[0] ?? key })));

		return this.callPage('input.performActions', { actions: [{ type: 'key', id: 'keys', actions }] });
	}

	async screenshot() {
		return Buffer.from((await this.callPage('browsingContext.captureScreenshot')).data, 'base64');
	}

	close() {
		this.call('browser.close').catch(() => {});
		return this.exit;
	}
}

module.exports = { chromium: Chromium, firefox: Firefox };
