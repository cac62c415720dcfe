/* SPDX-License-Identifier: MIT */
/* The paths and the graph's edges, for people and for programs. */
#ifndef FORMATS_REPORT_PATH_REPORT_H
#define FORMATS_REPORT_PATH_REPORT_H

#include "formats/report/printer.h"
#include "formats/report/report.h"

void paths_text(FILE *out, const struct report *report);

/* The members that every row of figures has. */
void figures_json(struct printer *printer, const struct figures *figures);

/* The members "pipeline_name", "module_name" and "process_name". */
void stage_label_json(struct printer *printer, const struct stage_label *label);
void path_json(struct printer *printer, const struct path_summary *path);

/* The members "paths", "broken_links" and "edges". */
void paths_json(struct printer *printer, const struct summary *summary);

#endif
