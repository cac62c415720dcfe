// SPDX-License-Identifier: MIT
/*
 * unwinder ffmpeg|gstreamer throw|longjmp|cancel|switch
 *
 * Sends 40 frames through the library. Every fourth call is left from inside a callback: for good,
 * or with "switch" while a coroutine on another stack makes a call of its own. A GStreamer frame
 * takes 2 ms, and 20 ms pass after each call that was left. With $PATIENT that is 200 ms.
 * With $GATE, it creates that file, and
 * starts once the file is gone.
 */
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}
#include <csetjmp>
#include <fstream>
#include <gst/gst.h>
#include <pthread.h>
#include <string>
#include <ucontext.h>
#include <unistd.h>

namespace
{

constexpr int FRAMES = 40, PICTURE = 16 * 16;

std::string way;
bool leaving;
std::jmp_buf landing;
ucontext_t first, second;
void (*frame)(int);

// Called from inside the library.
void maybe_leave()
{
	if (!leaving)
		return;
	leaving = false;
	if (way == "throw")
		throw 1;
	if (way == "longjmp")
		std::longjmp(landing, 1);
	if (way == "switch") {
		swapcontext(&first, &second);
		return;
	}
	pthread_cancel(pthread_self());
	pthread_testcancel();
}

struct Camera {
	AVFormatContext *input = avformat_alloc_context();
	AVCodecContext *decoder = avcodec_alloc_context3(nullptr);
	AVPacket *packet = av_packet_alloc();
	AVFrame *picture = av_frame_alloc();

	static int read(void *, uint8_t *, int size)
	{
		maybe_leave();
		return size;
	}

	explicit Camera(const char *name)
	{
		AVDictionary *options = nullptr;

		av_dict_parse_string(&options, "video_size=16x16,pixel_format=gray", "=", ",", 0);
		input->pb = avio_alloc_context(static_cast<uint8_t *>(av_mallocz(PICTURE)), PICTURE,
					       0, nullptr, read, nullptr, nullptr);
		if (avformat_open_input(&input, name, av_find_input_format("rawvideo"), &options))
			exit(1);
		avcodec_parameters_to_context(decoder, input->streams[0]->codecpar);
		avcodec_open2(decoder, avcodec_find_decoder(decoder->codec_id), nullptr);
	}

	void decode()
	{
		if (av_read_frame(input, packet) || avcodec_send_packet(decoder, packet) ||
		    avcodec_receive_frame(decoder, picture))
			exit(1);
		av_packet_unref(packet);
	}
};

Camera *cameras[2];
GstPad *pads[2];

// A call that is left keeps its pad's stream lock, which only the same thread can take again.
GstFlowReturn on_chain(GstPad *pad, GstObject *, GstBuffer *buffer)
{
	GST_PAD_STREAM_UNLOCK(pad);
	maybe_leave();
	usleep(2000);
	GST_PAD_STREAM_LOCK(pad);
	gst_buffer_unref(buffer);
	return GST_FLOW_OK;
}

GstPad *pad_new(const char *name, const char *sink_name)
{
	GstElement *sink = gst_element_factory_make("fakesink", sink_name);
	GstPad *pad = gst_pad_new(name, GST_PAD_SRC),
	       *peer = gst_element_get_static_pad(sink, "sink");
	GstSegment segment;

	g_object_set(sink, "async", FALSE, nullptr);
	gst_pad_set_chain_function(peer, on_chain);
	gst_pad_link(pad, peer);
	gst_pad_set_active(pad, TRUE);
	gst_element_set_state(sink, GST_STATE_PLAYING);
	gst_segment_init(&segment, GST_FORMAT_TIME);
	gst_pad_push_event(pad, gst_event_new_stream_start(name));
	gst_pad_push_event(pad, gst_event_new_segment(&segment));
	return pad;
}

void push(int stream)
{
	static GstClockTime pts;
	GstBuffer *buffer = gst_buffer_new();

	GST_BUFFER_PTS(buffer) = pts += GST_MSECOND;
	gst_pad_push(pads[stream], buffer);
}

// Later calls come from further down the stack, past memory that nothing has overwritten.
__attribute__((noipa)) void frame_below(size_t bytes)
{
	void *room = __builtin_alloca(bytes);

	__asm__ volatile("" : : "r"(room) : "memory");
	frame(0);
	__asm__ volatile("" : : "r"(room) : "memory");
}

void *frame_leave(void *)
{
	leaving = true;
	try {
		if (!setjmp(landing))
			frame_below(32 << 10);
	} catch (int) {
	}
	return nullptr;
}

void coroutine()
{
	for (;;) {
		frame(1);
		swapcontext(&second, &first);
	}
}

void gate_wait(const char *gate)
{
	std::ofstream{ gate };
	while (!access(gate, F_OK))
		usleep(10000);
}

} // namespace

int main(int argc, char **argv)
{
	static char stack[256 << 10];
	bool ffmpeg = argc == 3 && std::string(argv[1]) == "ffmpeg";
	pthread_t thread;

	if (argc != 3)
		return 2;
	way = argv[2];
	if (!ffmpeg)
		gst_init(nullptr, nullptr);
	if (getenv("GATE"))
		gate_wait(getenv("GATE"));
	if (ffmpeg) {
		cameras[0] = new Camera("left");
		cameras[1] = new Camera("other");
		frame = [](int stream) { cameras[stream]->decode(); };
	} else {
		pads[0] = pad_new("left", "sink");
		pads[1] = pad_new("other", "other_sink");
		frame = push;
	}
	getcontext(&second);
	second.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(&second, coroutine, 0);

	for (int i = 0; i < FRAMES; i++) {
		if (i % 4 != 1) {
			frame_below(i % 4 == 2 ? 64 << 10 : 16);
			continue;
		}
		if (way != "cancel")
			frame_leave(nullptr);
		else if (pthread_create(&thread, nullptr, frame_leave, nullptr) ||
			 pthread_join(thread, nullptr))
			return 1;
		usleep(getenv("PATIENT") ? 200000 : 20000);
	}
	return 0;
}
