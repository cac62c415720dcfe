// SPDX-License-Identifier: MIT
/*
 * Assembles the page from its sections, and handles navigation. A section has an id, a title, a
 * flag "exists", and draw(). One that shows evidence for a finding also has show(finding,
 * isChosen), and linkFor(finding), which gives its link's text. An address such as #graph-2 names a
 * section and a finding, so that it can be sent to someone, and Back works.
 */
import { counterSection } from './counters.js';
import { data, findings, isOfSpans } from './data.js';
import { distributionSection } from './distributions.js';
import { fill, html, note, redraw } from './dom.js';
import { drawFindings, drawHeader } from './findings.js';
import { frameSection } from './frames.js';
import { graphSection } from './graph.js';
import { stackSection } from './stacks.js';
import { streamSection } from './streams.js';
import { tableSection } from './tables.js';
import { chartCurves, timelineSection } from './timeline.js';
import { pathSection, slowestSection } from './waterfall.js';

const sections = (isOfSpans ?
	[tableSection, stackSection, frameSection, timelineSection, slowestSection, distributionSection, counterSection] :
	[timelineSection, graphSection, pathSection, frameSection, stackSection, tableSection, streamSection,
		slowestSection, distributionSection, counterSection]).filter(section => section.exists);
const main = document.querySelector('main');
let shownFinding = null;

function showFinding(finding, isChosen) {
	// The reader may have changed the charts since, so a link to them always sets them anew.
	for (const section of sections)
		if (finding !== shownFinding || section === timelineSection)
			section.show?.(finding, isChosen);
	shownFinding = finding;
	for (const subject of main.querySelectorAll('.subject'))
		fill(subject, findings.length > 1 && `For finding ${finding.number}. ${finding.headline}`);
}

function goTo(address) {
	const [, id, number] = /^#([a-z]+)(?:-(\d+))?$/.exec(address) ?? [];
	const target = id && document.getElementById(id), finding = findings[number - 1];

	if (finding)
		showFinding(finding, true);
	target?.scrollIntoView();
	target?.focus({ preventScroll: true });
}

// A link to the current address fires no hashchange event, so its click is handled here.
const linkTo = (address, text, kind) => html('a', { href: address, class: kind,
	click: () => location.hash === address && goTo(address) }, text);

const evidenceOf = finding => sections.filter(section => section.linkFor?.(finding))
	.map(section => linkTo(`#${section.id}-${finding.number}`, section.linkFor(finding), 'button'));

const actions = {
	chart(curves) {
		chartCurves(curves);
		location.hash = timelineSection.id;
		goTo(location.hash);
	},
};

function drawPage() {
	let width = main.clientWidth;

	fill(main, drawHeader(), drawFindings(evidenceOf),
		sections.length > 0 && html('nav', { 'aria-label': 'Sections' }, !isOfSpans && linkTo('#findings', 'Findings'),
			sections.map(section => linkTo(`#${section.id}`, section.title))),
		sections.map(section => html('section', { id: section.id, tabindex: -1 },
			html('h2', {}, section.title), section.show && html('p', { class: 'subject' }), section.draw(actions))),
		html('footer', {}, note(`Made by stagetrace ${data.version}. This file holds all that it shows, and loads nothing.`)));
	showFinding(findings[0], false);
	for (const section of sections.filter(each => !each.show))
		redraw(document.getElementById(section.id));
	goTo(location.hash);
	addEventListener('hashchange', () => goTo(location.hash));
	new ResizeObserver(() => {
		if (main.clientWidth !== width)
			redraw(main);
		width = main.clientWidth;
	}).observe(main);
	performance.mark('drawn');
}

drawPage();
