# SPDX-License-Identifier: MIT
# What is sampled is built as a user's program is: optimized, and with no sanitizer of its own.

STACKS_BIN := $(O)/selftests/stacks
SAMPLED_FLAGS := -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -Iinclude -Iuser -pthread
OWN_RULES += selftests/stacks/side_effects.c $(if $(filter 1,$(STACKS)),,$(addprefix selftests/stacks/,arm_rule_test.c python_reader_test.c turns_test.c))

$(STACKS_BIN)/side_effects: selftests/stacks/side_effects.c
	$(link) $(SAMPLED_FLAGS) -fno-sanitize=all -Wl,-z,now $<

$(STACKS_BIN)/libmangled.so: selftests/stacks/mangled.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(SAMPLED_FLAGS) -DLIBRARY -fPIC -shared -o $@ $<

$(STACKS_BIN)/mangled: selftests/stacks/mangled.cpp $(STACKS_BIN)/libmangled.so $(STATIC)
	$(call say,CXX)
	$(Q)$(CXX) $(filter -fsanitize=%,$(CFLAGS)) $(SAMPLED_FLAGS) -o $@ $< $(STATIC) -L$(@D) -lmangled \
		-Wl,-rpath,'$$ORIGIN'

benchmarks: $(STACKS_BIN)/known $(STACKS_BIN)/without_perf
selftests: $(STACKS_BIN)/side_effects $(STACKS_BIN)/mangled
