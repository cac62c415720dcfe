/* SPDX-License-Identifier: MIT */
/*
 * Formats a gauge for display. Gauges are stored as whole numbers, so some are converted from a
 * smaller unit: millidegC to degC, and MHz to GHz.
 */
#ifndef FORMATS_REPORT_GAUGE_TEXT_H
#define FORMATS_REPORT_GAUGE_TEXT_H

#include "base/units.h"
#include "profile/summary.h"

struct gauge_text {
	struct units_text readings[4]; /* the mean, the least, the greatest and the last */
	const char *unit; /* untrusted */
	double divisor; /* from a stored value to @unit */
};

struct gauge_text gauge_text(const struct gauge_summary *gauge);

#endif
