# SPDX-License-Identifier: MIT
# The programs that tools/trials runs. None links the analysis.

TRIAL := $(O)/tools/trial

$(TRIAL)/launch.o: EXTRA_FLAGS += -Iselftests $(GST_CFLAGS)
$(TRIAL)/launch: $(TRIAL)/launch.o $(TRIAL)/fault.o $(O)/selftests/gstreamer/accelerator.o
	$(link) $^ $(GST_LIBS) -pthread

$(TRIAL)/marked $(TRIAL)/peer: %: %.o $(TRIAL)/fault.o $(STATIC)
	$(link) $^ -pthread

trials: all $(TRIAL)/marked $(TRIAL)/peer $(TRIAL)/launch $(O)/tools/cameras/server
selftests: $(if $(filter 1,$(GSTREAMER)),trials)

.PHONY: trials
