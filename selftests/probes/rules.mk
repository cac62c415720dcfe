# SPDX-License-Identifier: MIT
# What the tests probe is built one way, whatever the flags: they count on its shape.

PROBED := $(O)/selftests/probes
PROBED_FLAGS := -O2 -Wall -D_GNU_SOURCE -Iinclude -idirafter /usr/include/$(shell gcc -dumpmachine)
OWN_RULES += $(addprefix selftests/probes/,subject.c vendor.c fences.c)

$(PROBED)/libvendor.so.1: selftests/probes/vendor.c selftests/probes/vendor.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROBED_FLAGS) -shared -fPIC -s -Wl,-soname,$(@F) $< -o $@

$(PROBED)/subject $(PROBED)/subject-fixed: selftests/probes/subject.c $(PROBED)/libvendor.so.1 \
		$(wildcard user/sdk/*.[ch])
	$(call say,CC)
	$(Q)$(CC) $(PROBED_FLAGS) -Iuser $(if $(filter %-fixed,$@),-no-pie,-fPIE -pie) \
		$(filter-out %.h,$^) -Wl,-rpath,'$$ORIGIN' -pthread -ldl -o $@

$(PROBED)/thrower: selftests/probes/thrower.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(PROBED_FLAGS) $< -o $@

$(PROBED)/typed-O%: selftests/probes/typed.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(PROBED_FLAGS) -g -O$* $< -o $@

$(PROBED)/unwinder: selftests/probes/unwinder.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CROSS_COMPILE)g++ $(PROBED_FLAGS) $(GST_CFLAGS) $< $(GST_LIBS) -lavformat -lavcodec -lavutil \
		-pthread -o $@

$(PROBED)/fences: selftests/probes/fences.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROBED_FLAGS) $< -o $@

selftests: $(addprefix $(PROBED)/,subject subject-fixed thrower typed-O0 typed-O2)
selftests: $(if $(filter 1,$(GSTREAMER)),$(PROBED)/unwinder)
