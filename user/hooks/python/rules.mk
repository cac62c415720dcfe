# SPDX-License-Identifier: MIT
# The Python package, and the hooks that the command puts on a program's PYTHONPATH. The extension
# is built like the preloaded library, and has its own copy of the same objects of the sdk.

PYTHON_DIRECTORY := $(O)/lib/stagetrace-python
PYTHON_EXTENSION := $(PYTHON_DIRECTORY)/stagetrace/_native.abi3.so
PYTHON_OBJECTS := $(patsubst %.c,$(O)/user/preloaded/%.o,$(wildcard user/hooks/python/*.c)) \
	$(filter $(O)/user/preloaded/user/sdk/%,$(PRELOAD_OBJECTS))
PYTHON_COPIES := $(patsubst user/hooks/python/%,$(PYTHON_DIRECTORY)/%,$(wildcard \
	$(addprefix user/hooks/python/,*.py stagetrace/*.py* stagetrace/py.typed stagetrace/*/*.py)))
PYTHON_FILES := $(if $(ALL_STATIC),,$(PYTHON_EXTENSION) $(PYTHON_COPIES))

$(PYTHON_COPIES): $(PYTHON_DIRECTORY)/%: user/hooks/python/%
	@mkdir -p $(@D)
	$(Q)cp $< $@

$(PYTHON_EXTENSION): $(PYTHON_OBJECTS) user/hooks/python/exports.map
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(call unsanitized,$(CFLAGS) $(LDFLAGS)) -shared -o $@ $(PYTHON_OBJECTS) -pthread -ldl \
		-Wl,-z,nodelete,--version-script=$(lastword $^)

all: $(PYTHON_FILES)
