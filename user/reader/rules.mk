# SPDX-License-Identifier: MIT
# libstagetrace-reader: user/reader, and as much of the core as that calls.

READER := $(call objects,$(wildcard user/reader/*.c))
READER_SHARED := $(O)/lib/libstagetrace-reader.so.$(VERSION)
READER_STATIC := $(O)/lib/libstagetrace-reader.a

$(CORE): EXTRA_FLAGS += -fPIC -fvisibility=hidden
$(O)/user/formats/report/report_html.o: $(wildcard user/formats/report/page/*)

# One object whose inner names are local, so that they cannot clash with a program's.
$(O)/reader.o: $(READER) $(O)/core.a
	$(call say,LD)
	$(Q)$(CC) $(filter -m% --target=% --sysroot=%,$(CFLAGS)) -r -nostdlib -Wl,--force-group-allocation -o $@ $^
	$(Q)$(OBJCOPY) --localize-hidden $@

$(READER_STATIC): $(O)/reader.o
	$(call say,AR)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(READER_SHARED): $(O)/reader.o user/reader/libstagetrace-reader.map
	$(link) -shared $< $(CORE_LIBS) $(THREADS) -Wl,-soname,libstagetrace-reader.so.$(ABI) \
		-Wl,--version-script=user/reader/libstagetrace-reader.map
	$(Q)ln -sf $(@F) $(@D)/libstagetrace-reader.so.$(ABI)
	$(Q)ln -sf $(@F) $(@D)/libstagetrace-reader.so

# A static build may have no shared yajl and zlib to link with.
READER_LIBRARIES := $(READER_STATIC) $(if $(ALL_STATIC),,$(READER_SHARED))
all: $(READER_LIBRARIES)
