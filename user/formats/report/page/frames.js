// SPDX-License-Identifier: MIT
// The single frames around a finding: a lane for each thread, and for each stage that holds frames.
import { Axis, drawTicks, makeZoomable, zoomButtons } from './axis.js';
import { data, findings, hasProcesses, inFlowOrder, isOfSpans, stageById, unpack } from './data.js';
import { colourAt, fill, html, noRoomFor, note, redraw, sized, svg, swatch } from './dom.js';
import { clamp, counted, formatMoment, formatTime, greatest, groupBy, sum } from './format.js';
import { gapMarks, joinMarks, stallMarks, touches } from './marks.js';

// By enum frame_fate.
const FATES = ['completed', 'dropped', 'unknown', 'ongoing'];
const MOST_LANES = 48, MOST_NAMES = 8;
const ROW_HEIGHT = 18, LANE_HEIGHT = 90, SPAN_LANE_HEIGHT = 400;
// The first view has about this many visits of the finding's own stage.
const FIRST_VISITS = 12;
// A pointer within this many pixels of a bar selects it.
const REACH = 12;

const framesBody = html('div');

function readVisits(excerpt) {
	const [begins, lengths, ids, threads, frames, fates] =
		['begins', 'lengths', 'stages', 'threads', 'frames', 'fates'].map(name => unpack(excerpt[name]));

	return begins.map((from, i) => ({
		from, to: from + Math.max(lengths[i], 0), isTimed: lengths[i] >= 0, stage: stageById.get(ids[i]),
		thread: threads[i], frame: excerpt.names[frames[i]], fate: FATES[fates[i]],
	}));
}

// Find the stages that hold several frames at once on one thread. An encoder does, since it keeps
// frames between calls.
function findKeepers(visits) {
	const keepers = new Set(), ends = new Map();

	for (const visit of visits) {
		const key = `${visit.stage.id} ${visit.thread}`;

		if (visit.from < ends.get(key))
			keepers.add(visit.stage);
		ends.set(key, visit.to);
	}
	return keepers;
}

// A frame that waits in a queue, is kept between calls or is handed to another thread does not
// occupy a thread. It is drawn in a "Held in" lane for its stage.
function laneName(visit, keepers) {
	if (visit.stage.kind === 'span')
		return hasProcesses ? `${visit.frame[0]} of ${visit.stage.module}` : visit.frame[0];
	return visit.stage.kind === 'queue' || !visit.thread || keepers.has(visit.stage) ?
		`Held in ${visit.stage.name}` : `Thread ${visit.thread}`;
}

// Each visit takes the first row that is free, so a call lies under its caller.
function makeLane([name, visits]) {
	const ends = [];

	for (const visit of visits) {
		const free = ends.findIndex(end => end <= visit.from);

		visit.row = free < 0 ? ends.length : free;
		ends[visit.row] = visit.to;
	}

	const rowHeight = Math.min(ROW_HEIGHT, (isOfSpans ? SPAN_LANE_HEIGHT : LANE_HEIGHT) / ends.length);

	return { name, visits, rowHeight, height: rowHeight * ends.length,
		stages: inFlowOrder(new Set(visits.map(visit => visit.stage))) };
}

function describeVisit(visit) {
	const length = formatTime(visit.to - visit.from);
	const moment = formatMoment(visit.from, clamp(10 ** Math.floor(Math.log10(visit.to - visit.from)), 1e3, 1e6), data.to);

	if (!visit.isTimed)
		return `${visit.fate === 'dropped' ? 'dropped' : 'left'} at ${moment}, with no known begin`;
	return `from ${moment}, ` + {
		completed: `for ${length}`,
		dropped: `dropped after ${length}`,
		unknown: 'until the tracer lost track of it',
		ongoing: `still there after ${length}`,
	}[visit.fate];
}

class FrameView {
	constructor(finding) {
		const { excerpt } = finding;

		this.excerpt = excerpt;
		this.visits = readVisits(excerpt);

		const keepers = findKeepers(this.visits);

		this.lanes = [...groupBy(this.visits, visit => laneName(visit, keepers))].map(makeLane)
			.sort((a, b) => isOfSpans ? b.visits.length - a.visits.length : a.stages[0].order - b.stages[0].order);
		this.laneCount = this.lanes.length;
		this.lanes = this.lanes.filter((lane, i) => i < MOST_LANES || lane.stages.includes(finding.stage));
		// Colours may repeat, so the stages with the widest bars get theirs first.
		this.colours = new Map([...groupBy(this.visits, visit => visit.stage)]
			.map(([stage, visits]) => [stage, sum(visits.map(visit => visit.to - visit.from))])
			.sort((a, b) => b[1] - a[1]).map(([stage], i) => [stage, colourAt(i)]));
		this.axis = new Axis(excerpt.from, excerpt.to, () => 1e3);
		this.chosen = null;
		this.details = html('div', { class: 'details', role: 'status' });
		this.showAround(finding);
	}

	// Set the first view. It covers a stall with a margin on each side, and for any other
	// finding a few frames around the focus.
	showAround(finding) {
		const { focus } = this.excerpt, own = this.visits.filter(visit => visit.stage === finding.stage);
		const distances = own.map(visit => Math.abs(visit.to - focus)).sort((a, b) => a - b);
		const reach = Math.max(distances[FIRST_VISITS] ?? Infinity,
			greatest(this.visits.filter(visit => visit.fate === 'completed' && visit.from <= focus && visit.to >= focus)
				.map(visit => visit.to - visit.from)));

		if (finding.kind === 'stall')
			this.axis.show(Math.max(focus - reach, this.axis.start), Math.min(finding.to + reach, this.axis.end));
		else if (reach < Infinity)
			this.axis.show(focus - reach, focus + reach);
	}

	drawVisit(visit, lane, x) {
		const left = x(visit.from), y = visit.row * lane.rowHeight;
		const width = Math.max(x(visit.to) - left, 2);
		const height = Math.max(lane.rowHeight - (lane.rowHeight > 4), 1);
		const frame = visit.frame[1]?.replace(/^frame (at |with )?/, '');
		const label = (frame ? [lane.stages.length > 1 && `${visit.stage.label} ${frame}`, frame] : [visit.stage.label])
			.find(text => text && width > 7 * text.length + 6);
		const isDim = this.chosen && (isOfSpans ? visit.stage !== this.chosen.stage : visit.frame !== this.chosen.frame);
		// An outline would cover a thin bar.
		const kinds = ['visit', height >= 8 && visit.fate, isDim && 'dim', visit === this.chosen && 'chosen'];

		return [
			svg('rect', { class: kinds.filter(Boolean).join(' '),
				x: left, y, width, height, style: `fill: ${this.colours.get(visit.stage)}` }),
			height >= 14 && label && !isDim &&
				svg('text', { class: 'on-bar', x: left + 4, y: y + height - 4.5 }, label),
			visit.fate === 'dropped' && visit.to <= this.axis.to && svg('path', { class: 'drop',
				d: `M${x(visit.to) - 4} ${y + height / 2 - 4}l8 8m0 -8l-8 8` }),
		];
	}

	draw(width) {
		const { axis } = this, x = axis.scale(0, width);
		const bands = [...joinMarks(stallMarks.filter(stall => this.colours.has(stageById.get(stall.stage)))),
			...joinMarks(gapMarks.filter(gap => gap.hides))].filter(mark => touches(mark, axis));
		const isInView = visit => visit.to >= axis.from && visit.from <= axis.to;

		for (const lane of this.lanes)
			fill(lane.picture, bands.map(mark => svg('rect', { class: `band ${mark.type}`, x: x(mark.from),
				width: x(mark.to) - x(mark.from), height: lane.height })),
			lane.visits.filter(isInView).map(visit => this.drawVisit(visit, lane, x)));
		for (const ruler of this.rulers)
			fill(ruler, drawTicks(axis, 0, width - 4, 0));
	}

	// Show the details of @visit: every stage that its frame passed, as far as the excerpt has
	// them.
	tell(visit) {
		if (!visit) {
			fill(this.details, note(`Point at a bar, tap it, or tab here and use the arrow keys, to follow its ${
				isOfSpans ? 'span' : 'frame'}. Drag to zoom.`),
			!isOfSpans && note('A cross is a drop, and an outlined bar a frame that had not left. ',
				'\u2018stagetrace export\u2019 gives every frame of the recording, for Perfetto.'));
			return;
		}

		const way = isOfSpans ? [visit] : this.visits.filter(other => other.frame === visit.frame).slice(0, 64);

		fill(this.details, html('strong', {}, visit.frame.join(', ')),
			[visit, ...way.filter(other => other !== visit)].map(other =>
				html('div', { class: other === visit ? 'reading chosen' : 'reading' },
					html('span', {}, swatch(this.colours.get(other.stage)), other.stage.name),
					html('span', {}, describeVisit(other)))));
	}

	choose(visit) {
		if (visit === this.chosen)
			return;
		this.chosen = visit;
		this.tell(visit);
		if (visit && (visit.to < this.axis.from || visit.from > this.axis.to))
			this.axis.pan((visit.from - (this.axis.from + this.axis.to) / 2) / this.axis.length);
		else
			redraw(framesBody);
	}

	point(time, event) {
		const lane = this.lanes.find(each => event.clientY <= each.picture.getBoundingClientRect().bottom + 4);
		const box = lane?.picture.getBoundingClientRect();
		let nearest = null, least = REACH;

		for (const visit of lane?.visits ?? []) {
			const across = Math.max(visit.from - time, time - visit.to, 0);
			const down = Math.abs(box.top + (visit.row + 0.5) * lane.rowHeight - event.clientY) - lane.rowHeight / 2;
			const distance = Math.hypot(across * box.width / this.axis.length, Math.max(down, 0));

			if (distance < least)
				[nearest, least] = [visit, distance];
		}
		// A mouse that moves on leaves the last frame chosen, so that its details can be read.
		if (nearest || event.type === 'pointerup')
			this.choose(nearest);
	}

	press(key) {
		const { chosen } = this, at = Math.max(this.lanes.findIndex(lane => lane.visits.includes(chosen)), 0);
		const along = { ArrowLeft: -1, ArrowRight: 1 }[key], across = { ArrowUp: -1, ArrowDown: 1 }[key];
		const { visits } = this.lanes[clamp(at + (chosen && across || 0), 0, this.lanes.length - 1)];

		if (key === 'Escape')
			this.choose(null);
		else if (along && chosen)
			this.choose(visits[visits.indexOf(chosen) + along] ?? chosen);
		else if (along || across)
			this.choose(visits.find(visit => !isOfSpans && visit.frame === chosen?.frame) ??
				visits.find(visit => visit.to >= (chosen?.from ?? this.axis.from)) ?? visits.at(-1));
		return Boolean(along || across);
	}

	drawLane(lane) {
		const isOfOne = lane.name.startsWith('Held in ') && !isOfSpans;
		const inside = lane.visits.filter(visit => visit.fate === 'ongoing').length;
		const names = isOfSpans ? [] : lane.stages.slice(0, MOST_NAMES);

		lane.picture = svg('svg', { height: lane.height, 'aria-hidden': true });
		return html('div', { class: 'lane' }, html('div', { class: 'lane-name' },
			html('strong', {}, isOfOne && swatch(this.colours.get(names[0])), lane.name),
			!isOfOne && names.map(stage => html('span', {}, swatch(this.colours.get(stage)), stage.label)),
			names.length === MOST_NAMES && lane.stages.length > MOST_NAMES && `and ${lane.stages.length - MOST_NAMES} more`,
			inside > 0 && html('span', { class: 'lost' }, `${counted(inside, isOfSpans ? 'span' : 'frame')} had not left`)),
		lane.picture);
	}

	element() {
		this.rulers = [0, 1].map(() => svg('svg', { height: 20, 'aria-hidden': true }));

		const surface = html('div', { class: 'lanes', role: 'group', 'aria-label': 'Frames on their threads' },
			this.rulers[0], this.lanes.map(lane => this.drawLane(lane)), this.rulers[1]);

		makeZoomable(surface, this.axis, [0, 0], { point: (time, event) => this.point(time, event),
			key: name => this.press(name), anchor: () => this.chosen?.from });
		this.axis.listeners.push(() => redraw(surface));
		this.tell(null);
		return [html('div', { class: 'controls' }, zoomButtons(this.axis)), sized(surface, width => this.draw(width)),
			this.details,
			noRoomFor(this.laneCount - this.lanes.length, 'more lane'),
			this.excerpt.cut > 0 && note('Too many frames were under way at once, so some are left out.')];
	}
}

function drawFrames(finding) {
	const { excerpt } = finding;

	if (!excerpt)
		return note('There was no room for the frames of this finding. Choose its time with --from and --to.');
	if (excerpt.missing)
		return note('These frames could not be read a second time, as a trace from a pipe cannot. Give the trace as a file.');
	return excerpt.names.length ? new FrameView(finding).element() : note('No frame was in these stages around that time.');
}

export const frameSection = {
	id: 'frames',
	title: isOfSpans ? 'Spans on their threads' : 'Single frames',
	exists: findings.some(({ excerpt }) => excerpt?.missing || excerpt?.names.length),
	linkFor: () => 'Single frames',
	draw: () => framesBody,
	show: finding => redraw(fill(framesBody, drawFrames(finding))),
};
