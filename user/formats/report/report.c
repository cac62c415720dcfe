// SPDX-License-Identifier: MIT
/* What every format says about the recording itself. */
#include "formats/report/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"

const char *report_date(char date[REPORT_DATE_SIZE], const struct trace_info *info,
			const char *format)
{
	time_t seconds = info->start.wall / NS_PER_S;
	struct tm parts;

	if (!info->start.wall || seconds != info->start.wall / NS_PER_S ||
	    !gmtime_r(&seconds, &parts) || !strftime(date, REPORT_DATE_SIZE, format, &parts))
		return NULL;
	return date;
}

struct window report_finding_window(const struct report *report, const struct finding *finding)
{
	return finding_window(finding, report->info->start.monotonic,
			      (struct window){ report->from, report->from + report->duration });
}

bool report_lacks_events(const struct report *report)
{
	return report->summary->lost_events || report->summary->uncounted_gaps ||
	       report->summary->probe_gaps || report->summary->broken_links ||
	       report->summary->frames_past_paths || report->summary->frames_past_inputs ||
	       report->info->unfinished || report->info->damage.places ||
	       report->info->damage.uncounted || *report->info->unfound ||
	       report->info->foreign_events || *report->info->remarks;
}

bool report_has_streams(const struct summary *summary)
{
	for (size_t i = 0; i < summary->pipeline_count; i++)
		for (size_t j = 0; j < summary->pipelines[i].module_count; j++)
			if (summary->pipelines[i].modules[j].processes->stream_count)
				return true;
	return false;
}

const char *report_why_empty(const struct report *report)
{
	if (report->windowed)
		return "No frame began or ended in this window. Try a wider one.";
	if (report_lacks_events(report) || report->partial)
		return "No frames are in what remains of this trace.";
	if (report_has_streams(report->summary))
		return "No frames were recorded: the sources were open, but sent none.";
	return "No frames were recorded. The program may have run no GStreamer pipeline and made no "
	       "call to libstagetrace, or no frame may have moved while it was traced. Check that it "
	       "is the process that handles the frames, or record for longer.";
}

static __attribute__((format(printf, 3, 4))) void say(FILE *out, const char *prefix,
						      const char *format, ...)
{
	int column = prefix ? fprintf(out, "%s", prefix) : 0;
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (prefix)
		text_print_wrapped(out, text, column, column, REPORT_COLUMNS);
	else
		fprintf(out, "%s\n", text);
}

void report_losses(FILE *out, const char *prefix, const struct trace_info *info,
		   const struct summary *summary)
{
	const struct trace_damage *damage = &info->damage;
	uint64_t lost_events = summary->lost_events;

	for (const char *line = info->remarks, *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		say(out, prefix, "%.*s", (int)(end - line), line);
	}
	if (*info->unfound)
		say(out, prefix, "No process was ever found for --follow %s.", info->unfound);
	if (info->unfinished && !info->explained)
		say(out, prefix,
		    "The dump has no end: it was cut short, or its recorder was killed or is still "
		    "running. Whatever came after %s is missing.",
		    units_time(info->end.monotonic - info->start.monotonic).text);
	if (damage->places && !info->explained)
		say(out, prefix,
		    "The dump is damaged: %s could not be read, in %" PRIu64 " %s byte %" PRIu64
		    ".",
		    units_size(damage->bytes).text, damage->places,
		    damage->places == 1 ? "place at" : "places from", damage->first_offset);
	if (lost_events)
		say(out, prefix,
		    "%s%s %s lost %s, so the counts and rates may be too low. This is not the "
		    "pipeline's doing, and is never counted as drops.",
		    damage->uncounted ? "At least " : "", units_count(lost_events).text,
		    lost_events == 1 ? "event was" : "events were",
		    damage->places ? "in recording or to that damage" : "in recording");
	else if (damage->uncounted)
		say(out, prefix, "An unknown number of events went missing from the dump.");
	if (summary->uncounted_gaps)
		say(out, prefix,
		    "A process ran unrecorded for a time (%s %s), so events may be missing that are "
		    "not counted as lost. An export shows when.",
		    units_count(summary->uncounted_gaps).text,
		    summary->uncounted_gaps == 1 ? "gap" : "gaps");
	if (summary->probe_gaps)
		say(out, prefix,
		    "The probes were not in place the whole time. Calls in such a gap are not counted.");
	if (summary->broken_links)
		say(out, prefix,
		    "%s %s of stagetrace_link() named a frame that no stage saw here, and %s no path.",
		    units_count(summary->broken_links).text,
		    summary->broken_links == 1 ? "call" : "calls",
		    summary->broken_links == 1 ? "is on" : "are on");
	if (summary->frames_past_paths)
		say(out, prefix,
		    "There are more paths than a profile can hold, so %s frames are on none. "
		    "Choose some with --stream or --pipeline.",
		    units_count(summary->frames_past_paths).text);
	if (summary->frames_past_inputs)
		say(out, prefix,
		    "%s %s made from more frames than can be followed back, so the paths lack some of those.",
		    units_count(summary->frames_past_inputs).text,
		    summary->frames_past_inputs == 1 ? "batch was" : "batches were");
	if (info->foreign_events)
		say(out, prefix, "%s events need a newer stagetrace, and were left out.",
		    units_count(info->foreign_events).text);
}

void report_warnings(FILE *out, const struct trace_info *info, const struct summary *summary)
{
	report_losses(out, NULL, info, summary);
}
