# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2016 # the user's shell expands them
# In a guest that has Debian 11's glibc and GStreamer, and the archive: take its steps with no rights.
set -e
echo 1 >/proc/sys/kernel/unprivileged_bpf_disabled
mkdir -p /etc /home
echo 'user:x:1000:1000::/home:/bin/sh' >/etc/passwd
chown 1000 /home /out

su user -c 'tar -xzf /stagetrace.tar.gz -C /home && prefix=$(echo /home/stagetrace-*) && cd /out &&
	GST_REGISTRY_FORK=no PATH=$prefix/bin:/usr/bin:/bin LD_LIBRARY_PATH=$prefix/lib sh -e /archive_steps.sh'
