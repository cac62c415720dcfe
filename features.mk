# SPDX-License-Identifier: MIT
# The tools, and which parts of the product they can build.

# A tool that the user or a build system names is used as it is, whatever CROSS_COMPILE says.
# $(call tool,VARIABLE,NAME)
tool = $(if $(filter default undefined,$(origin $(1))),$(eval $(1) = $(2)))
ifdef CROSS_COMPILE
$(call tool,CC,$(CROSS_COMPILE)gcc)
$(call tool,CXX,$(CROSS_COMPILE)g++)
$(call tool,AR,$(CROSS_COMPILE)ar)
$(call tool,OBJCOPY,$(CROSS_COMPILE)objcopy)
endif
OBJCOPY ?= $(TARGET_OBJCOPY)
CLANG ?= clang

# For the build machine, under Buildroot's names, or else Yocto's or autoconf's.
HOSTCC ?= $(or $(BUILD_CC),$(CC_FOR_BUILD),cc)
HOSTCFLAGS ?= $(or $(strip $(BUILD_CPPFLAGS) $(BUILD_CFLAGS)),$(CPPFLAGS_FOR_BUILD) $(CFLAGS_FOR_BUILD))
HOSTLDFLAGS ?= $(or $(BUILD_LDFLAGS),$(LDFLAGS_FOR_BUILD))

# Each is built if it can be. NAME=0 leaves it out, and NAME=1 insists on it.
PARTS := GSTREAMER BPF STACKS HTTP CURSES MANUALS
GSTREAMER_TITLE := the GStreamer plugin
BPF_TITLE := eBPF
STACKS_TITLE := --stacks, and the types of --probe
HTTP_TITLE := --metrics-listen
CURSES_TITLE := the screen of top
MANUALS_TITLE := the man pages

quote = '$(subst ','\'',$(1))'

WANTED := $(foreach part,$(PARTS),$(if $(filter 0,$($(part))),,$(part)))
DEMANDED := $(foreach part,$(PARTS),$(if $(filter 1,$($(part))),$(part)))

# These goals compile nothing for userspace.
ifneq ($(filter-out clean modules install-dkms print-VERSION,$(or $(MAKECMDGOALS),all)),)
$(shell tools/detect $(O)/features PARTS='$(strip $(WANTED))' $(foreach name,CC CPPFLAGS CFLAGS LDFLAGS \
	CROSS_COMPILE CLANG PKG_CONFIG HOSTCC HOSTCFLAGS HOSTLDFLAGS,$(name)=$(call quote,$(strip $($(name))))))
include $(O)/features
endif

$(if $(TARGET_LACKS),$(error stagetrace needs $(TARGET_LACKS)))
$(foreach part,$(DEMANDED),$(if $($(part)_LACKS),$(error $(part)=1 needs $($(part)_LACKS))))
$(foreach part,$(PARTS),$(eval override $(part) := \
	$(if $(filter $(part),$(WANTED)),$(if $($(part)_LACKS),0,1),0)))

GST_CFLAGS := $(GSTREAMER_CFLAGS)
GST_LIBS := $(GSTREAMER_LIBS)

left-out:
	@$(foreach part,$(WANTED),$(if $($(part)_LACKS), \
		echo $(call quote,Leaving out $($(part)_TITLE): that needs $($(part)_LACKS)) >&2;)) :

# Not an error for every goal, since the library that programs link needs only libc.
core-libraries:
	$(if $(CORE_LACKS),$(error stagetrace needs $(CORE_LACKS)))

.PHONY: left-out core-libraries
