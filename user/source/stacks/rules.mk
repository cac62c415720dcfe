# SPDX-License-Identifier: MIT
# The sampler of stacks, and the reading of ELF files, which the probes need too.

ELF_WITH_LIBDW := user/source/elf/debug_file.c

ifneq ($(filter 1,$(BPF) $(STACKS)),)
CORE += $(call objects,$(filter-out $(ELF_WITH_LIBDW),$(wildcard user/source/elf/*.c)))
LIBS := -lsupc++ $(LIBS)
endif

ifeq ($(STACKS),1)
CORE += $(call objects,$(wildcard user/source/stacks/*.c) $(ELF_WITH_LIBDW))
LIBS := $(STACKS_LIBS) $(LIBS)
endif
