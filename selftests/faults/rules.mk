# SPDX-License-Identifier: MIT
# Without CFLAGS: it stands in front of a sanitizer's allocator, and must not need that sanitizer.
$(O)/selftests/faults/inject.so: selftests/faults/preload/inject.c $(O)/settings
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE -Wall -O1 -shared -fPIC -o $@ $<

selftests: $(O)/selftests/faults/inject.so

OWN_RULES += $(if $(filter 1,$(GSTREAMER)),,selftests/faults/gst_viewer.c)
$(O)/selftests/faults/gst_viewer.o: EXTRA_FLAGS += $(GST_CFLAGS)
$(O)/selftests/faults/gst_viewer: private LIBS += $(GST_LIBS)
$(O)/selftests/faults/ffmpeg_viewer: private LIBS += -lavformat -lavcodec -lavutil
