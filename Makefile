# SPDX-License-Identifier: MIT
# Userspace. docs/development.md lists the targets and the variables.

VERSION := 0.3.0
ABI := 0

O ?= build
CFLAGS ?= -O2 -g

all:
include features.mk

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-5s %s\n' $(1) $@)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
FEATURES := -DWITH_GSTREAMER=$(GSTREAMER) -DWITH_BPF=$(BPF) -DWITH_HTTP=$(HTTP) -DWITH_CURSES=$(CURSES) \
	-DWITH_STACKS=$(STACKS)
# Fused multiply-adds round differently, and a dump must give the same figures on every machine.
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -DVERSION='"$(VERSION)"' \
	$(FEATURES) -ffp-contract=off -Iinclude -Iuser -pthread $(BPF_CFLAGS) $(STACKS_CFLAGS)
ALL_STATIC := $(filter -static,$(LDFLAGS))
# musl gives a thread 128 KiB of stack, unless the program or a library asks for more.
THREADS := -pthread -Wl,-z,stack-size=2097152
LIBS := $(CORE_LIBS) $(THREADS)

objects = $(patsubst %.c,$(O)/%.o,$(1))

SDK := $(call objects,$(wildcard user/sdk/*.c))
PLUGIN := $(call objects,$(wildcard user/hooks/gst/*.c))
CLI := $(call objects,$(wildcard user/cli/*.c))
CORE := $(call objects,$(filter-out user/sdk/% user/hooks/% user/cli/% user/source/bpf/% \
	user/source/elf/% user/source/stacks/%,$(wildcard user/*/*.c user/*/*/*.c)))

COMMAND := $(O)/bin/stagetrace
SHARED := $(O)/lib/libstagetrace.so.$(VERSION)
STATIC := $(O)/lib/libstagetrace.a
TRACER := $(O)/lib/stagetrace/libgststagetrace.so
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

# The build directory has an install's shape, so the command finds the plugin in either.
LIBRARIES := $(STATIC) $(if $(ALL_STATIC),,$(SHARED))
all: left-out $(COMMAND) $(LIBRARIES) $(EXAMPLES)

ifeq ($(GSTREAMER),1)
all: $(TRACER)
endif

CLI_LIBS := $(if $(HTTP_SONAME),-ldl,$(HTTP_LIBS)) $(CURSES_LIBS)
$(COMMAND): LIBS += $(CLI_LIBS)
$(O)/user/cli/metrics_http.o: EXTRA_FLAGS += $(HTTP_CFLAGS) \
	$(if $(HTTP_SONAME),-DHTTP_SONAME='"$(HTTP_SONAME)"')
$(O)/user/cli/screen.o: EXTRA_FLAGS += $(CURSES_CFLAGS)
$(CLI) $(CORE): | core-libraries

include bpf/rules.mk user/source/stacks/rules.mk

# Everything is rebuilt when the compiler or its flags change.
SETTINGS := $(subst ',,$(strip $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)))
$(O)/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' >$@

$(O)/%.o: %.c $(O)/settings
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(BASE_FLAGS) $(WARNINGS) $(EXTRA_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP \
		-MT '$$(O)/$*.o' -c $< -o $@

$(SDK) $(PLUGIN): EXTRA_FLAGS += -fPIC -fvisibility=hidden
$(PLUGIN): EXTRA_FLAGS += $(GST_CFLAGS)

$(O)/core.a: $(CORE)
$(STATIC): $(SDK)
$(O)/core.a $(STATIC):
	$(call say,AR)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

link = $(call say,LD)$(newline)@mkdir -p $(@D)$(newline)$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@
define newline


endef

$(COMMAND): $(CLI) $(O)/core.a $(STATIC)
	$(link) $^ $(LIBS)

# nodelete: thread-exit and fork handlers must outlive a dlclose().
$(SHARED): $(SDK) user/sdk/libstagetrace.map
	$(link) -shared $(SDK) -pthread -Wl,-z,nodelete,-soname,libstagetrace.so.$(ABI) \
		-Wl,--version-script=user/sdk/libstagetrace.map
	$(Q)ln -sf $(@F) $(@D)/libstagetrace.so.$(ABI)
	$(Q)ln -sf $(@F) $(@D)/libstagetrace.so

# The plugin has a private copy of the library, so that it needs no search path.
$(TRACER): $(PLUGIN) $(STATIC)
	$(link) -shared $^ $(GST_LIBS) -pthread -Wl,-z,nodelete,--exclude-libs,ALL

$(EXAMPLES): %: %.o $(STATIC)
	$(link) $^ -pthread

include user/hooks/preload/rules.mk user/hooks/python/rules.mk user/reader/rules.mk dist/rules.mk

clean:
	rm -rf $(O)

# For the linters.
print-%:
	@echo $($*)

include selftests/rules.mk kmod/rules.mk tools/benchmarks/rules.mk
-include $(shell find $(O)/user $(O)/selftests $(O)/examples $(O)/tools -name '*.d' 2>/dev/null)

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
