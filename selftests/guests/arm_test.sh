#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
. "$(dirname "$0")/guest.sh"
guest_main arm "$@"
