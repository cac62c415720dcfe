# SPDX-License-Identifier: MIT
# The preloaded library. It is loaded into programs that have no sanitizer's runtime, so it never
# needs one, and its objects are built apart from those of the same sources in the command.

# GStreamer searches this directory, and would load any file that ends in .so as a plugin.
PRELOAD := $(if $(ALL_STATIC),,$(O)/lib/stagetrace/libstagetrace-preload.so.0)
PRELOAD_SOURCES := $(wildcard user/hooks/preload/*.c user/hooks/preload/*/*.c) user/base/program.c \
	$(addprefix user/sdk/,contact.c meter.c pmu.c region.c registry.c writer.c)
PRELOAD_OBJECTS := $(patsubst %.c,$(O)/user/preloaded/%.o,$(PRELOAD_SOURCES))
unsanitized = $(filter-out -fsanitize% -fno-sanitize%,$(1))

# Unwind tables let an exception or a cancellation through a hook, also on 32-bit ARM.
$(O)/user/preloaded/%.o: %.c $(O)/settings
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(BASE_FLAGS) $(WARNINGS) $(EXTRA_FLAGS) $(CPPFLAGS) $(call unsanitized,$(CFLAGS)) \
		-DREGION_ON_DEMAND -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-lto \
		-MMD -MP -MT '$$(O)/user/preloaded/$*.o' -c $< -o $@

$(O)/user/preloaded/exports.map: user/hooks/preload/exports.map.in $(O)/settings
	@mkdir -p $(@D)
	$(Q)$(CC) -E -P -x c -imacros features.h $< -o $@

$(PRELOAD): $(PRELOAD_OBJECTS) $(O)/user/preloaded/exports.map
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(call unsanitized,$(CFLAGS) $(LDFLAGS)) -shared -o $@ $(PRELOAD_OBJECTS) -pthread -ldl \
		-Wl,-z,now,-z,nodelete,-z,defs,--version-script=$(lastword $^)

all: $(PRELOAD)
