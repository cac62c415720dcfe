# SPDX-License-Identifier: MIT
# The scripts build these themselves, since how each is built is the point.
OWN_RULES += selftests/preload/launcher.c selftests/preload/side_effects.c
