/* SPDX-License-Identifier: MIT */
/* Serves /metrics from the caller's own thread, through sockets that never block. */
#ifndef CLI_METRICS_HTTP_H
#define CLI_METRICS_HTTP_H

#include "base/error.h"

/* Gives the text, which the caller frees, or NULL. */
typedef char *metrics_renderer(void *context);

struct metrics_http;

/*
 * Check that @address is [HOST]:PORT. The caller prints the option and its value before the error.
 */
int metrics_http_check(const char *address, struct error *error);

/* Load the HTTP library, as metrics_http_open() does by itself. */
int metrics_http_load(struct error *error);

int metrics_http_open(struct metrics_http **http, const char *address, metrics_renderer *render,
		      void *context, struct error *error);
void metrics_http_close(struct metrics_http *http);

/* A descriptor that is readable when there is something to serve. */
int metrics_http_fd(const struct metrics_http *http);

/* Do what can be done without waiting. It also times out connections, so call it regularly. */
void metrics_http_serve(struct metrics_http *http);

#endif
