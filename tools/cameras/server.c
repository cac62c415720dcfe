// SPDX-License-Identifier: MIT
/*
 * server NAME[:FAULT]=DESCRIPTION...: stand-ins for cameras, at rtsp://127.0.0.1:PORT/NAME. Each
 * description is a pipeline that ends in payloaders named pay0, pay1 and so on. It prints the port,
 * and then a line "NAME FAULT" for each packet of pay0 that a fault strikes, which is one in
 * twenty:
 *
 *	lose	it is never sent
 *	delay	it is sent half a second late
 *
 * On SIGUSR1 the cameras vanish: all connections are closed, and no camera is found until SIGUSR2.
 */
#include <err.h>
#include <glib-unix.h>
#include <gst/rtsp-server/rtsp-server.h>
#include <stdio.h>
#include <string.h>

#include "stamp.h"

#define PERIOD 20
#define DELAY (500 * G_TIME_SPAN_MILLISECOND)

struct camera {
	const char *name, *fault;
	guint packets;
	GQueue delayed; /* each with the time at which it is due as its offset */
	gboolean resending;
};

static GstPadProbeReturn strike(GstPad *pad, struct camera *camera, GstBuffer *packet)
{
	GstBuffer *due;

	while ((due = g_queue_peek_head(&camera->delayed)) &&
	       (gint64)due->offset < g_get_monotonic_time()) {
		camera->resending = TRUE;
		gst_pad_push(pad, g_queue_pop_head(&camera->delayed));
		camera->resending = FALSE;
		printf("%s %s\n", camera->name, camera->fault);
	}
	if (++camera->packets % PERIOD)
		return GST_PAD_PROBE_OK;
	if (!strcmp(camera->fault, "delay")) {
		due = gst_buffer_copy(packet);
		due->offset = g_get_monotonic_time() + DELAY;
		g_queue_push_tail(&camera->delayed, due);
		return GST_PAD_PROBE_DROP;
	}
	printf("%s %s\n", camera->name, camera->fault);
	return GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn on_packets(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
	struct camera *camera = data;

	if (camera->resending)
		return GST_PAD_PROBE_OK;
	if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
		return strike(pad, camera, info->data);
	for (guint i = 0; i < gst_buffer_list_length(info->data); i++)
		gst_pad_push(pad, gst_buffer_ref(gst_buffer_list_get(info->data, i)));
	return GST_PAD_PROBE_DROP;
}

static void on_media(GstRTSPMediaFactory *factory, GstRTSPMedia *media, gpointer data)
{
	g_autoptr(GstElement) bin = gst_rtsp_media_get_element(media);
	g_autoptr(GstElement) payloader = gst_bin_get_by_name(GST_BIN(bin), "pay0");
	struct camera *camera = data;

	stamp_watch(bin);
	if (camera->fault && payloader)
		gst_pad_add_probe(payloader->srcpads->data,
				  GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
				  on_packets, camera, NULL);
}

static void camera_add(GstRTSPMountPoints *mounts, char *argument)
{
	GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new();
	struct camera *camera = g_new0(struct camera, 1);
	char *name = strsep(&argument, "=");
	g_autofree char *launch = NULL, *path = NULL;

	if (!argument)
		errx(2, "usage: server NAME[:FAULT]=DESCRIPTION...");
	camera->name = strsep(&name, ":");
	camera->fault = name;
	launch = g_strdup_printf("( %s )", argument);
	path = g_strdup_printf("/%s", camera->name);
	gst_rtsp_media_factory_set_launch(factory, launch);
	g_signal_connect(factory, "media-configure", G_CALLBACK(on_media), camera);
	gst_rtsp_mount_points_add_factory(mounts, path, factory);
}

static GstRTSPMountPoints *cameras;

static GstRTSPFilterResult client_close(GstRTSPServer *server, GstRTSPClient *client, gpointer data)
{
	return GST_RTSP_FILTER_REMOVE;
}

static gboolean on_vanish(gpointer server)
{
	g_autoptr(GstRTSPMountPoints) none = gst_rtsp_mount_points_new();

	gst_rtsp_server_set_mount_points(server, none);
	gst_rtsp_server_client_filter(server, client_close, NULL);
	return G_SOURCE_CONTINUE;
}

static gboolean on_return(gpointer server)
{
	gst_rtsp_server_set_mount_points(server, cameras);
	return G_SOURCE_CONTINUE;
}

int main(int argc, char **argv)
{
	GstRTSPServer *server;

	gst_init(NULL, NULL);
	server = g_object_new(GST_TYPE_RTSP_SERVER, "address", "127.0.0.1", "service", "0", NULL);
	/* Its one thread would otherwise start the cameras one after another. */
	gst_rtsp_thread_pool_set_max_threads(gst_rtsp_server_get_thread_pool(server), -1);
	gst_rtsp_server_set_backlog(server, 128);
	cameras = gst_rtsp_server_get_mount_points(server);
	for (int i = 1; i < argc; i++)
		camera_add(cameras, argv[i]);
	g_unix_signal_add(SIGUSR1, on_vanish, server);
	g_unix_signal_add(SIGUSR2, on_return, server);
	if (!gst_rtsp_server_attach(server, NULL))
		errx(1, "cannot listen on 127.0.0.1");
	setlinebuf(stdout);
	printf("%d\n", gst_rtsp_server_get_bound_port(server));
	g_main_loop_run(g_main_loop_new(NULL, FALSE));
	return 0;
}
