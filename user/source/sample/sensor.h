/* SPDX-License-Identifier: MIT */
/* A file that the kernel keeps a reading in, and the families of such files. Private to sample/. */
#ifndef SOURCE_SAMPLE_SENSOR_H
#define SOURCE_SAMPLE_SENSOR_H

#include "source/sample/sampler.h"

#define SENSOR_WORD 64

struct sensor {
	const struct sensor_family *family;
	int fd;
	int partner; /* a second file that the reading needs, or -1 */
	uint64_t range; /* the highest value, or zero if that is not known */
	char name[4 * SENSOR_WORD];
};

/* A file that has been found, and the parts of the name that it will get. */
struct sensor_site {
	const char *path;
	const char *file; /* the last part of @path */
	char title[SENSOR_WORD], channel[SENSOR_WORD];
};

struct sensor_family {
	enum sampler_id sampler;
	const char *pattern; /* the part with the first wildcard names the device */
	const char *unit;
	double scale; /* from the file's unit */
	const char *title; /* a file beside it that says what the device is, or NULL */
	const char *what; /* ends the name, or NULL */
	/*
	 * Says whether the file belongs to this family, and does any further setup. NULL accepts
	 * every file.
	 */
	bool (*admit)(struct sensor *sensor, struct sensor_site *site);
	/* Turns the file's text into samples. NULL for one whole number. */
	void (*take)(struct sampler *sampler, const struct sensor *sensor, char *text);
};

/* It ends with a row of zeroes. */
extern const struct sensor_family sensor_families[];

/* Open the file @name, relative to the site's directory. Gives -1 on failure. */
int sensor_open_beside(const struct sensor_site *site, const char *name);

/* The first line of such a file. If there is none, @text is left as it is. */
bool sensor_read_beside(const struct sensor_site *site, const char *name, char text[SENSOR_WORD]);

/*
 * Parse a text or a file that holds one integer and nothing else. Otherwise give NAN, which makes
 * no sample.
 */
double sensor_number(const char *text);
double sensor_read_number(int fd);

/* Add a sample, given in the file's unit. */
void sensor_add(struct sampler *sampler, const struct sensor *sensor, double value);

#endif
