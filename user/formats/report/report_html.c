// SPDX-License-Identifier: MIT
/*
 * One page: its style, its data as JSON, and a script that draws them. Names reach the page only as
 * JSON strings, and the script sets them only as text.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/memstream.h"
#include "base/text.h"
#include "formats/report/format.h"
#include "formats/report/page_parts.h"

#define INCLUDE(file) ".incbin \"user/formats/report/page/" file "\"\n"
#define EMBED(name, files)                                               \
	extern const char(name)[] __attribute__((visibility("hidden"))); \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection")

/* clang-format off */
EMBED(page_style, INCLUDE("style.css"));
/* Each comes after those that it imports. */
EMBED(page_script,
      INCLUDE("format.js")
      INCLUDE("dom.js")
      INCLUDE("data.js")
      INCLUDE("curves.js")
      INCLUDE("axis.js")
      INCLUDE("marks.js")
      INCLUDE("chart.js")
      INCLUDE("timeline.js")
      INCLUDE("counters.js")
      INCLUDE("frames.js")
      INCLUDE("graph.js")
      INCLUDE("waterfall.js")
      INCLUDE("flame.js")
      INCLUDE("stacks.js")
      INCLUDE("tables.js")
      INCLUDE("streams.js")
      INCLUDE("distributions.js")
      INCLUDE("findings.js")
      INCLUDE("main.js"));
/* clang-format on */

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/*
 * Join the JavaScript modules into one by dropping "import" lines and the word "export", since a
 * self-contained page has no files to import. So each import must be on one line.
 */
static void print_script(FILE *out)
{
	for (const char *line = page_script, *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		if (starts_with(line, "export "))
			line += strlen("export ");
		if (!starts_with(line, "import "))
			fwrite(line, 1, end + 1 - line, out);
	}
}

static void print_markup_text(FILE *out, const char *text)
{
	char *escaped = NULL;
	size_t size;
	FILE *memory = memstream_open(&escaped, &size);

	if (memory)
		text_print(memory, text);
	if (memory && !fclose(memory))
		for (const char *at = escaped; *at; at++)
			fprintf(out, strchr("<&", *at) ? "&#%d;" : "%c", *at);
	free(escaped);
}

/*
 * The title is in the HTML itself, for programs that show it without running the script. It has the
 * host and the date, since many dumps have the same name, such as run.stg.
 */
static void print_title(FILE *out, const struct report *report)
{
	char date[REPORT_DATE_SIZE];

	print_markup_text(out, report->title);
	fputs(*report->info->host ? " on " : "", out);
	print_markup_text(out, report->info->host);
	fprintf(out, "%s - stagetrace",
		report_date(date, report->info, ", %Y-%m-%d %H:%M UTC") ?: "");
}

/* The parts' budgets add up to 1.8 MB. The charts come last, and use what the others left. */
static int write_data(struct page_buffer *out, const struct report *report)
{
	static void (*const parts[])(struct page * page) = {
		page_findings, page_tables, page_paths, page_frames, page_stacks, page_curves,
	};
	struct page page = { .out = out,
			     .report = report,
			     .is_shown = calloc(report->names->stage_count + 1, sizeof(bool)) };

	out->bytes.failed = !page.is_shown;
	page_enter(out, NULL, '{');
	for (size_t i = 0; i < ARRAY_SIZE(parts) && !out->bytes.failed; i++)
		parts[i](&page);
	page_leave(out, '}');
	free(page.stages);
	free(page.is_shown);
	return out->bytes.failed ? -ENOMEM : 0;
}

int report_html(FILE *out, const struct report *report)
{
	struct page_buffer data = { 0 };
	int status = write_data(&data, report);

	if (!status) {
		fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
		      out);
		print_title(out, report);
		fprintf(out,
			"</title>\n<style>\n%s</style>\n<main></main>\n"
			"<noscript>This report needs JavaScript to draw itself.</noscript>\n"
			"<script type=\"application/json\" id=\"data\">\n",
			page_style);
		fwrite(data.bytes.data, 1, data.bytes.size, out);
		fputs("\n</script>\n<script type=\"module\">\n", out);
		print_script(out);
		fputs("</script>\n</html>\n", out);
	}
	free(data.bytes.data);
	return status;
}
