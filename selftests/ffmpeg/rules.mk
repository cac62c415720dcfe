# SPDX-License-Identifier: MIT

OWN_RULES += selftests/ffmpeg/copy.c

$(O)/selftests/ffmpeg/player: private LIBS += -lavformat -lavcodec -lavutil
