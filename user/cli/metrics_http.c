// SPDX-License-Identifier: MIT
#include "cli/metrics_http.h"

#include <errno.h>

#if WITH_HTTP

#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "formats/prometheus.h"

/* This bounds memory, since each connection can hold a whole response. */
#define MAX_CONNECTIONS 32
#define IDLE_SECONDS 5
#define LOOPBACK "127.0.0.1"

#ifdef HTTP_SONAME

#include <dlfcn.h>

#define mhd(function) ((__typeof__(MHD_##function) *)dlsym(library, "MHD_" #function))

/* Loaded only when needed: with GnuTLS, it would more than double the start of every command. */
static void *library;

int metrics_http_load(struct error *error)
{
	library = library ?: dlopen(HTTP_SONAME, RTLD_LAZY);
	return library ? 0 :
			 error_set(error, -ENOENT,
				   "--metrics-listen needs libmicrohttpd; install it (%s)",
				   dlerror());
}

#else

#define mhd(function) MHD_##function

int metrics_http_load(struct error *error)
{
	return 0;
}

#endif

/* An int until libmicrohttpd 0.9.71, and an enum since. */
typedef __typeof__(MHD_run(NULL)) http_result;

struct metrics_http {
	struct MHD_Daemon *daemon;
	metrics_renderer *render;
	void *context;
};

struct endpoint {
	char host[256];
	const char *port;
};

static int endpoint_parse(struct endpoint *endpoint, const char *address, struct error *error)
{
	const char *colon = strrchr(address, ':');
	size_t length = colon ? (size_t)(colon - address) : 0;
	bool bracketed = length >= 2 && *address == '[' && colon[-1] == ']';
	char *end;
	long port;

	endpoint->port = colon ? colon + 1 : address;
	port = strtol(endpoint->port, &end, 10);
	if (*endpoint->port < '0' || *endpoint->port > '9' || *end || port < 1 || port > 65535 ||
	    length >= sizeof(endpoint->host) || (!bracketed && memchr(address, ':', length)))
		return error_set(
			error, -EINVAL,
			"give [HOST]:PORT with a port from 1 to 65535, such as :9464, 0.0.0.0:9464 or [::1]:9464");
	snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", (int)length - 2 * bracketed,
		 address + bracketed);
	if (!*endpoint->host)
		memcpy(endpoint->host, LOOPBACK, sizeof(LOOPBACK));
	return 0;
}

int metrics_http_check(const char *address, struct error *error)
{
	struct endpoint endpoint;

	return endpoint_parse(&endpoint, address, error);
}

static int socket_listen(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), code;

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, 128))
		return fd;
	code = errno;
	if (fd >= 0)
		close(fd);
	return -code;
}

static int endpoint_listen(const char *address, struct error *error)
{
	struct endpoint endpoint;
	struct addrinfo *found;
	int result = endpoint_parse(&endpoint, address, error);

	if (result)
		return result;
	result = getaddrinfo(endpoint.host, endpoint.port,
			     &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (result)
		return error_set(error, -EINVAL,
				 "cannot listen on %s: %s; give an address of this machine",
				 address, gai_strerror(result));
	result = socket_listen(found);
	freeaddrinfo(found);
	if (result < 0)
		return error_set(
			error, result, "cannot listen on %s: %s; give --metrics-listen another %s",
			address, strerror(-result), result == -EADDRNOTAVAIL ? "address" : "port");
	return result;
}

/*
 * Send and free @text, which may be NULL. The connection is then closed, since one that is kept
 * alive would occupy one of only MAX_CONNECTIONS.
 */
static http_result respond(struct MHD_Connection *connection, unsigned int status, char *text)
{
	struct MHD_Response *response =
		text ? mhd(create_response_from_buffer)(strlen(text), text, MHD_RESPMEM_MUST_FREE) :
		       NULL;
	http_result result;

	if (!response) {
		free(text);
		return MHD_NO;
	}
	mhd(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, PROMETHEUS_TYPE);
	mhd(add_response_header)(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		mhd(add_response_header)(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = mhd(queue_response)(connection, status, response);
	mhd(destroy_response)(response);
	return result;
}

static http_result handle_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *body,
				  size_t *body_size, void **request)
{
	struct metrics_http *http = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, strdup("Use GET.\n"));
	if (strcmp(url, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND,
			       strdup("The metrics are at /metrics.\n"));
	return respond(connection, MHD_HTTP_OK, http->render(http->context));
}

int metrics_http_open(struct metrics_http **opened, const char *address, metrics_renderer *render,
		      void *context, struct error *error)
{
	int fd = metrics_http_load(error) ?: endpoint_listen(address, error);
	struct metrics_http *http;

	if (fd < 0)
		return fd;
	http = malloc(sizeof(*http));
	if (!http) {
		close(fd);
		return error_no_memory(error);
	}
	http->render = render;
	http->context = context;
	http->daemon = mhd(start_daemon)(MHD_USE_EPOLL, 0, NULL, NULL, handle_request, http,
					 MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
					 MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
					 IDLE_SECONDS, MHD_OPTION_END);
	if (!http->daemon) {
		free(http);
		return error_set(error, -EIO, "cannot serve metrics on %s", address);
	}
	*opened = http;
	return 0;
}

void metrics_http_close(struct metrics_http *http)
{
	if (http)
		mhd(stop_daemon)(http->daemon);
	free(http);
}

int metrics_http_fd(const struct metrics_http *http)
{
	return mhd(get_daemon_info)(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

/*
 * MHD_run() advances each connection by one step, and the socket does not become readable for the
 * next step. So run again for as long as libmicrohttpd asks for a timeout of zero.
 */
void metrics_http_serve(struct metrics_http *http)
{
	MHD_UNSIGNED_LONG_LONG wait;
	int runs = 0;

	do
		mhd(run)(http->daemon);
	while (++runs < 16 && mhd(get_timeout)(http->daemon, &wait) == MHD_YES && !wait);
}

#else

int metrics_http_load(struct error *error)
{
	return error_set(
		error, -ENOSYS,
		"this build has no HTTP; use --metrics-file, or install libmicrohttpd-dev and build again");
}

int metrics_http_check(const char *address, struct error *error)
{
	return metrics_http_load(error);
}

int metrics_http_open(struct metrics_http **http, const char *address, metrics_renderer *render,
		      void *context, struct error *error)
{
	return metrics_http_check(address, error);
}

void metrics_http_close(struct metrics_http *http)
{
}

int metrics_http_fd(const struct metrics_http *http)
{
	return -1;
}

void metrics_http_serve(struct metrics_http *http)
{
}

#endif
