// SPDX-License-Identifier: MIT
#include "formats/report/gauge_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct gauge_text gauge_text(const struct gauge_summary *gauge)
{
	const double values[] = { gauge->mean, (double)gauge->minimum, (double)gauge->maximum,
				  (double)gauge->last };
	bool degrees = !strcmp(gauge->unit, "millidegC");
	bool gigahertz = !strcmp(gauge->unit, "MHz") && gauge->maximum >= 1000;
	struct gauge_text text = { .unit = degrees   ? "degC" :
					   gigahertz ? "GHz" :
						       gauge->unit,
				   .divisor = degrees || gigahertz ? 1000 : 1 };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct units_text *reading = &text.readings[i];
		double value = values[i] / text.divisor;

		if ((degrees || gigahertz) && fabs(value) < 1e4)
			snprintf(reading->text, sizeof(reading->text), "%.*f", degrees ? 1 : 2,
				 value);
		else
			snprintf(reading->text, sizeof(reading->text), "%s%.30s",
				 value < 0 ? "-" : "", units_number(fabs(value)).text);
	}
	return text;
}
