#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The GStreamer cases, replayed from what the plugin recorded.
ROUTE=plugin
# shellcheck source=replay.sh
. "$(dirname "$0")/replay.sh"

tap_main "$@"
