# SPDX-License-Identifier: MIT

OWN_RULES += selftests/gstreamer/capture.c selftests/gstreamer/accelerator.c
GSTREAMER_TESTS := $(O)/selftests/gstreamer

# The demo and the benchmarks use it too. It is no part of what is tested, and so is never sanitized.
$(O)/tools/cameras/server: tools/cameras/server.c tools/cameras/stamp.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -D_GNU_SOURCE $(WARNINGS) $< $(GST_CFLAGS) $(GST_LIBS) -lgstrtspserver-1.0 -o $@

$(GSTREAMER_TESTS)/capture: $(GSTREAMER_TESTS)/capture.o $(CLI) $(O)/core.a $(STATIC)
	$(link) $^ $(LIBS) $(CLI_LIBS) -Wl,--wrap=gst_interpreter_write

$(GSTREAMER_TESTS)/dispatch_test: $(O)/user/hooks/gst/dispatch.o $(O)/user/hooks/gst/imports.o
$(GSTREAMER_TESTS)/dispatch_test: LIBS += -ldl
$(GSTREAMER_TESTS)/play: $(GSTREAMER_TESTS)/accelerator.o

selftests: $(if $(filter 1,$(GSTREAMER)),$(O)/tools/cameras/server $(GSTREAMER_TESTS)/capture)
