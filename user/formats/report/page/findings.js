// SPDX-License-Identifier: MIT
// The first screen: which recording this is, its findings with links to their evidence, and warnings.
import { data, findings, isOfSpans } from './data.js';
import { disclosure, html, noRoomFor, note, table, tableRow } from './dom.js';
import { counted, formatTime } from './format.js';

// The findings after these show only their headlines and links, until they are opened.
const EXPLAINED_FINDINGS = 2, LISTED_FINDINGS = 6, LISTED_SYMPTOMS = 4;

export function drawHeader() {
	return html('header', {}, html('h1', {}, data.title), note([
		`${data.events} event${data.events === '1' ? '' : 's'} in ${data.duration}`,
		data.windowed && `from ${data.from ? formatTime(data.from) : 'the start'} to ${formatTime(data.to)}`,
		data.started && `recorded ${data.started}`, data.host && `on ${data.host}`,
		data.command !== data.title && data.command,
	].filter(Boolean).join(' \u00b7 ')), data.trigger && note(`Trigger: ${data.trigger}`));
}

function drawFinding(finding, linksOf) {
	const head = [html('span', { class: 'badge' }, `${finding.number}`), html('strong', {}, finding.headline)];
	const explain = () => [html('p', {}, finding.text),
		finding.advice && html('p', {}, html('b', {}, 'Advice: '), finding.advice)];

	return html('article', { class: `finding ${finding.fault ? 'fault' : finding.kind}`, 'data-number': finding.number },
		finding.number <= EXPLAINED_FINDINGS ? [html('h2', {}, head), explain()] : disclosure(html('h2', {}, head), explain),
		html('div', { class: 'evidence' }, linksOf(finding)));
}

function drawSymptoms(title, sentences) {
	const list = some => some.map(sentence => html('p', {}, sentence)), rest = sentences.slice(LISTED_SYMPTOMS);

	return sentences.length > 0 && html('div', { class: 'symptoms' }, html('h3', {}, title),
		list(sentences.slice(0, LISTED_SYMPTOMS)), rest.length > 0 && disclosure(`And ${rest.length} more`, () => list(rest)));
}

const drawWhatIf = ({ heading, rows, sentences }) => html('div', { class: 'what-if' }, html('h2', {}, heading),
	rows.length > 0 && table(['Output', 'FPS', 'Latency', 'Dropped'], rows.map(([label, ...cells]) => tableRow(label, cells))),
	sentences.map(sentence => html('p', {}, sentence)));

// @linksOf gives a finding's links to its evidence.
export function drawFindings(linksOf) {
	const list = some => some.map(finding => drawFinding(finding, linksOf)), rest = findings.slice(LISTED_FINDINGS);

	// For nested spans, their ranking is more useful than a finding. The text report omits it
	// too.
	return html('div', { id: 'findings' }, !isOfSpans && list(findings.slice(0, LISTED_FINDINGS)),
		rest.length > 0 && disclosure(counted(rest.length, 'more finding'), () => list(rest)),
		noRoomFor(data.omitted_findings, 'more finding'),
		data.what_if && drawWhatIf(data.what_if),
		[data.emptiness, ...data.warnings].filter(Boolean).map(text => html('p', { class: 'warning' }, text)),
		drawSymptoms('Streams that stand out', data.outliers), drawSymptoms('Why frames were lost', data.losses),
		noRoomFor(data.omitted_symptoms, 'more sentence'));
}
