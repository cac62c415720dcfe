# SPDX-License-Identifier: MIT
# The stand-ins are built one way, whatever the flags, since programs of any kind get the hooks.

STAND_INS := $(O)/selftests/runtimes
STAND_IN_FLAGS := -O1 -Wall -Wno-psabi -Iinclude -pthread
OWN_RULES += selftests/runtimes/openvino.c selftests/runtimes/player.c

$(STAND_INS)/libvendors.so: selftests/runtimes/vendors.cpp selftests/runtimes/vendors.h
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(STAND_IN_FLAGS) -shared -fPIC -Wl,-soname,$(@F),-z,relro $< -o $@

$(STAND_INS)/caller: selftests/runtimes/caller.cpp $(STAND_INS)/libvendors.so
	$(call say,CXX)
	$(Q)$(CXX) $(STAND_IN_FLAGS) -O0 $^ -Wl,-rpath,'$$ORIGIN' -ldl -o $@

$(STAND_INS)/player: selftests/runtimes/player.c $(STAND_INS)/libvendors.so
	$(call say,CC)
	$(Q)$(CC) $(STAND_IN_FLAGS) $(GST_CFLAGS) $^ $(GST_LIBS) -Wl,-rpath,'$$ORIGIN' -o $@

selftests: $(STAND_INS)/caller $(if $(filter 1,$(GSTREAMER)),$(STAND_INS)/player)
