# SPDX-License-Identifier: MIT
# Every tools/benchmarks/NAME.c is a program for the scripts to run. Each may call anything in user/
# but the commands, and links the shared library, as a user's program does.

BENCH_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tools/benchmarks/*.c))

$(O)/tools/benchmarks/%.o: EXTRA_FLAGS += -Itools/benchmarks
$(O)/tools/benchmarks/emit_lttng: LIBS += $(shell $(or $(PKG_CONFIG),pkg-config) --silence-errors --libs lttng-ust)
$(O)/tools/benchmarks/known_gst.o $(O)/tools/benchmarks/churn.o: EXTRA_FLAGS += $(GST_CFLAGS)
$(O)/tools/benchmarks/known_gst $(O)/tools/benchmarks/churn: LIBS += $(GST_LIBS)
# So that installing the peer is noticed.
$(O)/tools/benchmarks/emit_lttng.o: FORCE

$(BENCH_PROGRAMS): %: %.o $(O)/core.a $(SHARED)
	$(link) $< $(O)/core.a -L$(O)/lib -Wl,--as-needed,-rpath,'$$ORIGIN/../../lib' -lstagetrace $(LIBS)

benchmarks: all $(BENCH_PROGRAMS)

ifeq ($(GSTREAMER),1)
$(O)/tools/benchmarks/floor/tracer.o: EXTRA_FLAGS += -fPIC $(GST_CFLAGS)
$(O)/tools/benchmarks/floor/libgstfloor.so: $(O)/tools/benchmarks/floor/tracer.o
	$(link) -shared $< $(GST_LIBS)
benchmarks: $(O)/tools/benchmarks/floor/libgstfloor.so
endif

.PHONY: benchmarks
