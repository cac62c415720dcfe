/* SPDX-License-Identifier: MIT */
/* The paths and the graph's edges, for people and for programs. */
#ifndef FORMATS_REPORT_PATH_REPORT_H
#define FORMATS_REPORT_PATH_REPORT_H

#include "formats/report/printer.h"
#include "formats/report/report.h"

#define PATH_REMARK_SIZE 512

/* What must be known to read the figures of @path rightly, as sentences. It quotes no name. */
const char *path_remark(char remark[PATH_REMARK_SIZE], const struct path_summary *path);

void paths_text(FILE *out, const struct report *report);

/* The members that every row of figures has. */
void figures_json(struct printer *printer, const struct figures *figures);

void path_json(struct printer *printer, const struct path_summary *path);

/* The members "paths", "broken_links" and "edges". */
void paths_json(struct printer *printer, const struct summary *summary);

#endif
