// SPDX-License-Identifier: MIT
#include "formats/prometheus.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/paths.h"
#include "base/text.h"
#include "base/util.h"
#include "formats/export/number_writer.h"
#include "model/cause.h"
#include "profile/histogram.h"

/*
 * Room for the longest set of labels, which is that of a part of a path: ten values in which each
 * byte may be escaped as five, and the names of the labels.
 */
#define LABELS_SIZE (10 * 5 * NAMES_MAX_LENGTH + 1024)

static const struct counter {
	const char *name, *type, *help;
	size_t offset;
} counters[] = {
#define COUNT(name) offsetof(struct row_counts, name)
	{ "frames_completed_total", "counter", "Frames that got through a stage.",
	  COUNT(completed) },
	{ "frames_dropped_total", "counter",
	  "Frames that were dropped, or taken to be. Subtract the late ones.", COUNT(dropped) },
	{ "frames_late_total", "counter",
	  "Frames that were taken to be dropped, and then completed.", COUNT(late) },
	{ "frames_unknown_total", "counter", "Frames whose fate the tracer lost.", COUNT(unknown) },
	{ "frames_in_flight", "gauge", "Frames that are in a stage now.", COUNT(ongoing) },
	{ "frames_repeated_total", "counter", "Copies of earlier frames that a stage added.",
	  COUNT(repeated) },
};

struct labels {
	char text[LABELS_SIZE];
	char *end;
};

/* The time series of one stream in one stage. */
struct series {
	const struct meter_row *row;
	char *labels;
	bool hides_drops;
};

/*
 * Append name="value". The format can escape only a backslash, a quote and a newline. Invalid UTF-8
 * and other control characters are written as text such as \xff. A real backslash before an x is
 * written in that way too, so that two different names never give the same label.
 */
static void labels_add(struct labels *labels, const char *name, const char *value)
{
	char *end = labels->end ?: labels->text;

	end = stpcpy(stpcpy(stpcpy(end, labels->end ? "," : ""), name), "=\"");
	while (*value) {
		uint32_t code;
		int length = text_decode(value, &code);
		bool spelled =
			!length || text_is_control(code) || (value[0] == '\\' && value[1] == 'x');

		if ((*value == '\\' && !spelled) || *value == '"' || *value == '\n')
			end += sprintf(end, "\\%c", *value == '\n' ? 'n' : *value);
		else if (spelled)
			end += sprintf(end, "\\\\x%02x", (unsigned char)*value);
		else
			end = mempcpy(end, value, length);
		value += spelled ? 1 : length;
	}
	labels->end = stpcpy(end, "\"");
}

static void labels_add_pipeline(struct labels *labels, const char *name, const char *user,
				const char *pipeline)
{
	char both[NAMES_MAX_LENGTH + 64];

	snprintf(both, sizeof(both), "%s%s%s", user, *user ? "/" : "", pipeline);
	labels_add(labels, name, both);
}

static const char *labels_of_stage(struct labels *labels, const char *user,
				   const struct stage_name *stage)
{
	bool gauge = stage->flags & STAGE_GAUGE;

	labels->end = NULL;
	labels_add_pipeline(labels, gauge ? "source" : "pipeline", user, stage->pipeline);
	/*
	 * Prometheus treats an empty label as absent, and an absent module means the pipeline as a
	 * whole. So a module whose name really is empty is written as \x00.
	 */
	if (stage->module && !*stage->module)
		labels->end += sprintf(labels->end, ",%s=\"\\\\x00\"", gauge ? "name" : "module");
	else
		labels_add(labels, gauge ? "name" : "module", stage->module ?: "");
	labels_add(labels, gauge ? "unit" : "process", stage->process);
	return labels->text;
}

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, PROMETHEUS_OPENING "%s %s\n# TYPE stagetrace_%s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	print_family(out, name, type, help);
	fprintf(out, "stagetrace_%s %" PRIu64 "\n", name, value);
}

static void print_tracer(FILE *out, const struct tracer_figures *tracer)
{
	static const char lost[] = "stagetrace_lost_events_total{cause=\"%s\"} %" PRIu64 "\n";

	print_single(out, "events_total", "counter",
		     "Begins, ends and drops that reached the recorder.", tracer->events);
	print_family(
		out, "lost_events_total", "counter",
		"Events that the tracer lost. Those lost to the disk are still in these metrics.");
	fprintf(out, lost, "buffer", tracer->lost_to_buffers);
	fprintf(out, lost, "disk_slow", tracer->lost_to_slow_disk);
	fprintf(out, lost, "disk_full", tracer->lost_to_full_disk);
	fprintf(out, lost, "limit", tracer->lost_to_limits);
	fprintf(out, lost, "unreadable", tracer->lost_unreadable);
	print_family(out, "blind_seconds_total", "counter",
		     "Time in which probes were out, so that frames passed uncounted.");
	fprintf(out, "stagetrace_blind_seconds_total %.3f\n",
		(double)tracer->blind_time / NS_PER_S);
	print_single(out, "disk_full", "gauge", "1 if the latest events found no room on the disk.",
		     tracer->disk_is_full);
	print_single(out, "processes", "gauge", "Processes that are being traced.",
		     tracer->processes);
	print_single(out, "triggers_total", "counter",
		     "Times that the flight recorder was triggered.", tracer->triggers);
	print_single(out, "files_total", "counter",
		     "Slices or flight recorder dumps that were begun.", tracer->files);
}

static void print_busy(FILE *out, const struct user_meter *meters, size_t count)
{
	struct labels labels;

	print_family(out, "busy_seconds_total", "counter",
		     "Time in which a stage worked on any frame.");
	for (const struct user_meter *each = meters; each < meters + count; each++) {
		const struct meter *meter = each->meter;

		for (size_t id = 0; id < meter->stage_count; id++)
			if (meter->stages[id].has_rows)
				fprintf(out, "stagetrace_busy_seconds_total{%s} %.9f\n",
					labels_of_stage(&labels, each->user,
							&meter->names->stages[id]),
					meter->stages[id].busy / NS_PER_S);
	}
}

static void print_gauges(FILE *out, const struct meter *meter, int64_t now)
{
	struct labels labels;

	print_family(out, "sample", "gauge", "The latest value from a sampler or a device.");
	for (size_t id = 0; id < meter->stage_count; id++)
		if (meter_gauge_is_current(&meter->stages[id], now))
			fprintf(out, "stagetrace_sample{%s} %" PRId64 "\n",
				labels_of_stage(&labels, "", &meter->names->stages[id]),
				meter->stages[id].value);
}

/*
 * Whether to print this counter for this row. Drops are omitted where the stage can drop frames
 * unseen. Few stages ever repeat a frame, so that counter appears only once it is not zero.
 */
static bool series_has(const struct series *series, const struct counter *counter)
{
	if (counter->offset == COUNT(dropped))
		return !series->hides_drops;
	return counter->offset != COUNT(repeated) || series->row->counts.repeated;
}

static void print_losses(FILE *out, const struct series *series, bool packets)
{
	const char *name = packets ? "packets_lost_total" : "frames_lost_total";

	print_family(out, name, "counter",
		     packets ? "Packets that were lost or of no use, by cause." :
			       "The dropped frames whose cause is known.");
	for (; series->row; series++) {
		for (int cause = 0; cause < CAUSE_COUNT; cause++) {
			const struct loss *loss = &series->row->counts.losses[cause];
			uint64_t count = packets ? loss->packets : loss->frames;

			if (count)
				fprintf(out, "stagetrace_%s{%s,cause=\"%s\"} %" PRIu64 "\n", name,
					series->labels, cause_words[cause].name, count);
		}
	}
}

static void print_counters(FILE *out, const struct series *series)
{
	for (const struct counter *counter = counters; counter < counters + ARRAY_SIZE(counters);
	     counter++) {
		print_family(out, counter->name, counter->type, counter->help);
		for (const struct series *each = series; each->row; each++)
			if (series_has(each, counter))
				fprintf(out, "stagetrace_%s{%s} %" PRIu64 "\n", counter->name,
					each->labels,
					*(const uint64_t *)((const char *)&each->row->counts +
							    counter->offset));
	}
}

struct bounds {
	char texts[METER_BUCKETS + 1][16];
};

static struct bounds bounds_make(void)
{
	struct bounds bounds = { .texts[METER_BUCKETS] = "+Inf" };

	for (size_t i = 0; i < METER_BUCKETS; i++)
		snprintf(bounds.texts[i], sizeof(bounds.texts[i]), "%g",
			 (double)meter_bounds[i] / NS_PER_S);
	return bounds;
}

/*
 * Buckets are most of the lines, and printf() would take a tenth of the recorder's time for them.
 */
static void print_histogram(FILE *out, const char *name, const char *labels,
			    const struct bounds *bounds, const uint64_t *buckets, double seconds)
{
	char start[LABELS_SIZE + 128];
	uint64_t count = 0;
	struct number_writer numbers;

	_Static_assert(sizeof(start) + 64 <= NUMBER_WRITER_ROOM, "a line fits");
	snprintf(start, sizeof(start), "stagetrace_%s_bucket{%s,le=\"", name, labels);
	numbers.out = out;
	numbers.used = 0;
	for (size_t i = 0; i <= METER_BUCKETS; i++) {
		count += buckets[i];
		number_writer_make_room(&numbers);
		number_writer_text(&numbers, start);
		number_writer_text(&numbers, bounds->texts[i]);
		number_writer_text(&numbers, "\"} ");
		number_writer_unsigned(&numbers, count);
		number_writer_text(&numbers, "\n");
	}
	number_writer_flush(&numbers);
	fprintf(out, "stagetrace_%s_sum{%s} %.9f\n", name, labels, seconds);
	fprintf(out, "stagetrace_%s_count{%s} %" PRIu64 "\n", name, labels, count);
}

static void print_histograms(FILE *out, const struct series *series)
{
	struct bounds bounds = bounds_make();

	print_family(out, "latency_seconds", "histogram",
		     "Time from a frame's entry into a stage to its exit.");
	for (; series->row; series++)
		print_histogram(out, "latency_seconds", series->labels, &bounds,
				series->row->buckets, series->row->latency_sum / NS_PER_S);
}

static const char *labels_of_path(struct labels *labels, const char *user,
				  const struct path_summary *path)
{
	labels->end = NULL;
	labels_add(labels, "stream", path->stream);
	labels_add_pipeline(labels, "from_pipeline", user, path->from.pipeline);
	labels_add(labels, "from_module", path->from.module);
	labels_add(labels, "from_process", path->from.process);
	labels_add_pipeline(labels, "to_pipeline", user, path->to.pipeline);
	labels_add(labels, "to_module", path->to.module);
	labels_add(labels, "to_process", path->to.process);
	return labels->text;
}

static double path_seconds(const struct path_summary *path, double mean)
{
	return path->figures.timed ? mean * (double)path->figures.timed / 1000 : 0;
}

static void print_path(FILE *out, const struct bounds *bounds, const char *user,
		       const struct path_summary *path)
{
	uint64_t buckets[METER_BUCKETS + 1], below = 0;
	struct labels labels;

	for (size_t i = 0; i <= METER_BUCKETS; i++) {
		buckets[i] =
			(i < METER_BUCKETS ? histogram_count_to(path->latencies, meter_bounds[i]) :
					     path->figures.timed) -
			below;
		below += buckets[i];
	}
	print_histogram(out, "path_latency_seconds", labels_of_path(&labels, user, path), bounds,
			buckets, path_seconds(path, path->figures.latency));
}

static void print_parts(FILE *out, const char *user, const struct path_summary *path)
{
	struct labels labels;

	for (const struct path_part *part = path->parts; part < path->parts + path->part_count;
	     part++) {
		const struct stage_label *stage = path_part_stage(part);

		labels_of_path(&labels, user, path);
		labels_add_pipeline(&labels, "pipeline", user, stage->pipeline);
		labels_add(&labels, "module", stage->module);
		labels_add(&labels, "process", stage->process);
		labels_add(&labels, "place", part->label.module ? "in" : "before");
		fprintf(out, "stagetrace_path_part_seconds_total{%s} %.9f\n", labels.text,
			path_seconds(path, part->latency));
	}
}

static int print_paths(FILE *out, const struct user_meter *meters, size_t count)
{
	struct summary *summaries = calloc(count, sizeof(*summaries));
	struct bounds bounds = bounds_make();
	int result = summaries ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < count; i++)
		result = meters[i].profile ? paths_list(meters[i].profile, &summaries[i]) : 0;
	print_family(out, "path_latency_seconds", "histogram",
		     "Time from a frame's source to its final sink.");
	for (size_t i = 0; !result && i < count; i++)
		for (size_t j = 0; j < summaries[i].path_count; j++)
			if (meter_has_label(meters[i].meter, summaries[i].paths[j].stream_id))
				print_path(out, &bounds, meters[i].user, &summaries[i].paths[j]);
	print_family(out, "path_part_seconds_total", "counter",
		     "The part of that time in a stage, or between stages before it.");
	for (size_t i = 0; !result && i < count; i++)
		for (size_t j = 0; j < summaries[i].path_count; j++)
			if (meter_has_label(meters[i].meter, summaries[i].paths[j].stream_id))
				print_parts(out, meters[i].user, &summaries[i].paths[j]);
	for (size_t i = 0; summaries && i < count; i++)
		summary_release(&summaries[i]);
	free(summaries);
	return result;
}

static int by_place(const void *left, const void *right)
{
	const struct row_counts *a = &((const struct series *)left)->row->counts;
	const struct row_counts *b = &((const struct series *)right)->row->counts;

	if (a->stage != b->stage)
		return a->stage > b->stage ? 1 : -1;
	return (a->stream > b->stream) - (a->stream < b->stream);
}

static int series_fill(struct series *series, const struct meter *meter, const char *user)
{
	const struct meter_row *row;
	struct labels labels;
	size_t count = 0;

	table_for_each(&meter->rows, row) {
		const struct stage_name *stage = &meter->names->stages[row->counts.stage];
		uint32_t stream = row->counts.stream;

		labels_of_stage(&labels, user, stage);
		labels_add(&labels, "stream",
			   stream == METER_OTHER_STREAMS ? NAMES_OTHER_STREAMS :
							   meter->names->streams[stream]);
		series[count] = (struct series){ row, strdup(labels.text),
						 stage->flags & STAGE_HIDES_DROPS };
		if (!series[count++].labels)
			return -ENOMEM;
	}
	qsort(series, count, sizeof(*series), by_place);
	return 0;
}

static void print_finding(FILE *out, const char *user, const struct current_finding *finding)
{
	struct labels labels = { .end = NULL };

	labels_add(&labels, "kind", finding_kind_name(finding->kind));
	labels_add(&labels, "cause", finding->cause ?: "");
	labels_add_pipeline(&labels, "pipeline", user, finding->pipeline ?: "");
	labels_add(&labels, "module", finding->module ?: "");
	labels_add(&labels, "stream", finding->stream);
	fprintf(out, "stagetrace_finding{%s} 1\n", labels.text);
}

static void print_findings(FILE *out, const struct user_meter *meters, size_t count)
{
	print_family(out, "finding", "gauge",
		     "1 for each finding of a report that has held in the last 30 seconds.");
	for (const struct user_meter *each = meters; each < meters + count; each++)
		for (size_t i = 0; each->findings && i < each->findings->count; i++)
			print_finding(out, each->user, &each->findings->list[i]);
}

int prometheus_print(FILE *out, const struct user_meter *meters, size_t count,
		     const struct tracer_figures *tracer)
{
	size_t rows = 0, filled = 0;
	struct series *series;
	int result;

	for (size_t i = 0; i < count; i++)
		rows += meters[i].meter->rows.count;
	series = calloc(rows + 1, sizeof(*series));
	result = series ? 0 : -ENOMEM;
	for (size_t i = 0; !result && i < count; filled += meters[i++].meter->rows.count)
		result = series_fill(series + filled, meters[i].meter, meters[i].user);
	if (!result) {
		print_findings(out, meters, count);
		print_tracer(out, tracer);
		print_busy(out, meters, count);
		print_gauges(out, meters->meter, tracer->now);
		print_counters(out, series);
		print_losses(out, series, false);
		print_losses(out, series, true);
		print_histograms(out, series);
		result = print_paths(out, meters, count);
	}
	for (size_t i = 0; series && series[i].row; i++)
		free(series[i].labels);
	free(series);
	return result;
}
