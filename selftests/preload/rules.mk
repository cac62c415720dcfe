# SPDX-License-Identifier: MIT
# These scripts build their own programs, since how each is built is the point.
OWN_RULES += selftests/preload/launcher.c
