#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The GStreamer cases, replayed from what uprobes recorded.
ROUTE=probes
# shellcheck source=replay.sh
. "$(dirname "$0")/replay.sh"

tap_main "$@"
