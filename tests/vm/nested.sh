# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2154 # job comes from the kernel's command line
# What the guests under KVM and Xen do. Each job has a hot kernel function that the other lacks.
# Two CPUs that take turns on one boot slowly, so the second may have been held back.
[ -z "$cpus" ] || echo 1 >/sys/devices/system/cpu/cpu1/online
echo "ready to work"
# What it is ordered to do comes before the job.
renice 19 $$
case $job in
random)
	# The first call waits for entropy.
	./calls random 1 && ./calls random 800 && echo "warmed up"
	while :; do ./split 1200 && ./calls random 800; done
	;;
# One process, because each exec draws random bytes, in the other job's hot function.
yield) taskset "$cpus" ./calls yield 3600000 ;;
esac &
renice 0 $$

# beside COMMAND...: runs it over and over, until the order "calm".
beside() {
	# shellcheck disable=SC2016
	setsid sh -c 'renice 19 $$; while :; do "$@"; done' loop "$@" &
	extra="$extra -$!"
}

# The host looks for words in the same log, so the short ones come with a space, which base64 lacks.
send() { gzip </tmp/own.db | base64 | sed "s/^/$1 /"; }

# The host has no files at these paths.
cp first second /tmp
# The host types these on the console.
while read -r order; do
	case $order in
	record)
		ovprofd -q -F 199 --duration 10s -o /tmp/own.db
		send recording
		echo "recorded"
		;;
	stacks)
		ovprofd -q -F 67 -g --no-bpf --duration 20s -o /tmp/own.db
		send stacks
		echo "unwound"
		;;
	twins)
		insmod "spin-$(uname -r).ko"
		beside taskset 1 /tmp/first 3600000
		beside taskset "${cpus:-1}" /tmp/second 3600000
		beside ./calls write 3600000 /sys/module/spin/parameters/spin_ms 200
		echo "started"
		;;
	churn) beside /tmp/first 40 /tmp/second 40 ;;
	calm)
		# shellcheck disable=SC2086
		kill -9 $extra
		extra=
		;;
	symbols) grep -m 3 -F -e ' _stext' -e ' chacha_permute' -e ' chacha_block_generic' /proc/kallsyms && echo "listed" ;;
	reboot) reboot -f ;;
	esac
done
