# SPDX-License-Identifier: MIT

$(O)/selftests/races/producers: LIBS += -Wl,--wrap=mmap64,--wrap=munmap
