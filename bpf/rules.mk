# SPDX-License-Identifier: MIT
# The BPF programs, and the part of the command that embeds and loads them.

ifeq ($(BPF),1)
# Later instruction sets, the default from clang 20, have atomics that Linux 5.10 refuses.
BPF_FLAGS := -target bpf -mcpu=v1 -O2 -g -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Iinclude \
	-nostdlibinc $(BPF_INCLUDES) -DTARGET_$(TARGET_MACHINE) \
	$(filter -fdebug-prefix-map=% -ffile-prefix-map=%,$(CFLAGS))
BPF_OBJECTS := $(call objects,$(wildcard bpf/*.bpf.c))
BPF_LOADERS := $(call objects,$(wildcard user/source/bpf/*.c))

CORE += $(BPF_LOADERS)
LIBS := $(BPF_LIBS) -ldl $(LIBS)
ifdef ALL_STATIC
$(BPF_LOADERS): EXTRA_FLAGS += -DSTATIC_COMMAND
LIBS += $(if $(filter x86_64,$(TARGET_MACHINE)),-lcapstone)
endif

$(BPF_OBJECTS): $(O)/%.o: %.c $(wildcard bpf/*.h include/uapi/*.h) $(O)/settings
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) $(if $(WERROR),-Werror) -fdebug-prefix-map=$(CURDIR)=. -c $< -o $@

$(BPF_LOADERS): $(BPF_OBJECTS)
# .incbin would lose its search path in a link-time compilation.
$(BPF_LOADERS): private override CFLAGS += -fno-lto
$(BPF_LOADERS): EXTRA_FLAGS += -Wa,-I$(O)/bpf
endif
