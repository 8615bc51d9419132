# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# In a guest: waits until a recording has enough, however slowly the emulator runs.
# Usage: sh enough.sh ROWS SAMPLES REPORT-ARGUMENT...
rows=$1 samples=$2
shift 2
until [ "$(ovprof report "$@" 2>/dev/null | tr -d , | awk -v least="$samples" '$1 ~ /%$/ && $2 >= least' | wc -l)" -ge "$rows" ]; do
	sleep 3
done
