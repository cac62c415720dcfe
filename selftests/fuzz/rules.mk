# SPDX-License-Identifier: MIT

OWN_RULES += selftests/fuzz/engine.c

# With libFuzzer, which tools/fuzz asks for, a target has no main() of its own.
ifneq ($(findstring -fsanitize=fuzzer-no-link,$(CFLAGS)),)
FUZZ_TARGETS := $(patsubst %.c,$(O)/%,$(filter-out %/engine.c,$(wildcard selftests/fuzz/*.c)))
$(O)/selftests/fuzz/%.o: EXTRA_FLAGS += -DFUZZING
$(FUZZ_TARGETS): LIBS += -fsanitize=fuzzer -Wl,--wrap=calloc,--wrap=free
$(FUZZ_TARGETS): $(O)/selftests/fuzz/engine.o
endif

# The option table is the command's, and calls into the rest of it.
OWN_RULES += selftests/fuzz/config.c
$(O)/selftests/fuzz/config: LIBS += $(CLI_LIBS)
$(O)/selftests/fuzz/config: $(O)/selftests/fuzz/config.o $(filter-out %/main.o,$(CLI)) $(O)/core.a $(STATIC)
	$(link) $^ $(LIBS)
selftests: $(O)/selftests/fuzz/config

$(O)/selftests/fuzz/procfs: private LIBS += -Wl,--wrap=open,--wrap=open64,--wrap=fopen,--wrap=fopen64
