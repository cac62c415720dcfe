# SPDX-License-Identifier: MIT
# The man pages, and installing.

PREFIX ?= /usr/local
LIBDIR ?= lib
PYTHONDIR ?= $(prefix)/lib/python3/dist-packages

MAN := $(O)/share/man
PAGES := $(MAN)/man1/stagetrace.1 $(MAN)/man5/stagetrace-config.5 $(MAN)/man3/libstagetrace.3 \
	$(MAN)/man3/libstagetrace-reader.3

# Two pages come from the option tables, so a cross build also makes a command that runs here.
ifdef TARGET_IS_FOREIGN
NATIVE_COMMAND := $(O)/native/bin/stagetrace
$(NATIVE_COMMAND): FORCE
	$(Q)$(MAKE) --no-print-directory O=$(O)/native CROSS_COMPILE= CC=$(call quote,$(HOSTCC)) AR=ar \
		CPPFLAGS= CFLAGS=$(call quote,$(HOSTCFLAGS)) LDFLAGS=$(call quote,$(HOSTLDFLAGS)) \
		$(addsuffix =0,$(PARTS)) $@
else
NATIVE_COMMAND := $(COMMAND)
endif

$(MAN)/man1/stagetrace.1 $(MAN)/man5/stagetrace-config.5: $(NATIVE_COMMAND)
$(MAN)/man3/libstagetrace.3: include/stagetrace.h
$(MAN)/man3/libstagetrace-reader.3: include/stagetrace_reader.h
$(PAGES): tools/manual $(O)/settings
	$(call say,MAN)
	@mkdir -p $(@D)
	$(Q)tools/manual $(@F) $(VERSION) $(filter %.h $(NATIVE_COMMAND),$^) >$@

ifeq ($(MANUALS),1)
all: $(PAGES)
install: install-manuals
endif

space := $() $()
comma := ,

# Make would split a path at a space, so its functions get a stand-in.
pack = $(subst $(space),<space>,$(1))
unpack = $(subst <space>,$(space),$(1))
packed_prefix = $(abspath $(call pack,$(PREFIX)))
prefix = $(call unpack,$(packed_prefix))

# LIBDIR may be absolute. This is the way to it from PREFIX, and then the way back.
ups = $(subst $(space),/,$(patsubst %,..,$(subst /, ,$(1))))
packed_base = $(patsubst %/,%,$(packed_prefix))
packed_libdir = $(abspath $(if $(filter /%,$(call pack,$(LIBDIR))),,$(packed_base)/)$(call pack,$(LIBDIR)))
inside = $(patsubst $(packed_base)/%,%,$(filter $(packed_base)/%,$(packed_libdir)))
to_libdir = $(call unpack,$(or $(inside),$(call ups,$(packed_base))$(packed_libdir)))
from_libdir = $(call unpack,$(if $(inside),$(call ups,$(inside)),$(call ups,$(packed_libdir))$(packed_base)))

to = '$(DESTDIR)$(call unpack,$(abspath $(packed_base)/$(call pack,$(1))))'

# $(call fill,TEMPLATE,FILE). The loader needs no hint to find a library under /usr.
fill = install -d $(call to,$(2)/..) && sed \
	-e 's|@PREFIX@|$(subst &,\&,$(prefix))|' \
	-e 's|@ESCAPED_PREFIX@|$(subst $(space),\\ ,$(subst &,\&,$(prefix)))|' \
	-e 's|@RPATH@|$(if $(filter /usr,$(prefix)),, -Wl$(comma)-rpath$(comma)$${libdir})|' \
	-e 's|@LIBDIR@|$(to_libdir)|; s|@VERSION@|$(VERSION)|; s|@ABI@|$(ABI)|' \
	-e 's|@UP_FROM_LIBDIR@|$(from_libdir)|' \
	$(1) >$(call to,$(2)) && chmod 644 $(call to,$(2))

# $(call install_library,NAME,FILES)
define install_library
	install -D -m 644 -t $(call to,$(to_libdir)) $(2)
	$(if $(ALL_STATIC),,ln -sf $(1).so.$(VERSION) $(call to,$(to_libdir)/$(1).so.$(ABI)))
	$(if $(ALL_STATIC),,ln -sf $(1).so.$(VERSION) $(call to,$(to_libdir)/$(1).so))
endef

# $(call install_python,FILES,DIRECTORY)
install_python = for file in $(patsubst $(PYTHON_DIRECTORY)/%,%,$(1)); do \
	install -D -m 644 $(PYTHON_DIRECTORY)/$$file $(2)/$$file || exit; done

# $(call link_functions,DIRECTORY,NAME): each function's name leads to its library's page.
link_functions = for name in $$(sed -n 's/^\t\(stagetrace_.*[^_]\);$$/\1/p' $(1)/$(2).map); do \
	ln -sf $(2).3 $(call to,share/man/man3)/$$name.3 || exit; done

install: all install-library install-reader install-hooks
	install -D -m 755 -t $(call to,bin) $(COMMAND)
	$(call fill,dist/stagetrace.service.in,lib/systemd/system/stagetrace.service)
	install -D -m 644 -t $(call to,share/stagetrace) dist/*.json dist/*.yml
	install -D -m 644 dist/completion.bash $(call to,share/bash-completion/completions/stagetrace)

install-library: $(LIBRARIES)
	install -D -m 644 -t $(call to,include) include/stagetrace.h
	$(call install_library,libstagetrace,$^)
	$(call fill,user/sdk/stagetrace.pc.in,$(to_libdir)/pkgconfig/stagetrace.pc)
	$(call fill,dist/config.cmake.in,$(to_libdir)/cmake/stagetrace/stagetrace-config.cmake)
	$(call fill,dist/version.cmake.in,$(to_libdir)/cmake/stagetrace/stagetrace-config-version.cmake)

# What the command loads into the programs that it starts.
install-hooks: $(PRELOAD) $(if $(filter 1,$(GSTREAMER)),$(TRACER)) | $(PYTHON_FILES)
	$(if $^,install -D -m 644 -t $(call to,lib/stagetrace) $^)
	$(call install_python,$|,$(call to,lib/stagetrace-python))

# The package alone, for programs that run without the command. It is no part of "install".
install-python: $(filter-out %/sitecustomize.py $(PYTHON_DIRECTORY)/stagetrace/_hooks/%,$(PYTHON_FILES))
	$(call install_python,$^,'$(DESTDIR)$(PYTHONDIR)')

install-reader: $(READER_LIBRARIES)
	install -D -m 644 -t $(call to,include) include/stagetrace_reader.h
	$(call install_library,libstagetrace-reader,$^)
	$(call fill,user/reader/stagetrace-reader.pc.in,$(to_libdir)/pkgconfig/stagetrace-reader.pc)

install-manuals: $(PAGES)
	for page in $(PAGES:$(O)/%=%); do install -D -m 644 $(O)/$$page $(call to,)/$$page || exit; done
	$(call link_functions,user/sdk,libstagetrace)
	$(call link_functions,user/reader,libstagetrace-reader)

DKMS_TREE := src/stagetrace-$(VERSION)

install-dkms:
	for file in Kbuild include/linux/*.h include/uapi/linux/*.h kmod/*.[ch]; do \
		install -D -m 644 $$file $(call to,$(DKMS_TREE))/$$file || exit; done
	$(call fill,dist/dkms.conf.in,$(DKMS_TREE)/dkms.conf)
	install -m 755 dist/keep-symvers $(call to,$(DKMS_TREE))
	install -D -m 644 -t $(call to,lib/udev/rules.d) kmod/60-stagetrace.rules

.PHONY: install install-library install-hooks install-python install-reader install-manuals \
	install-dkms
