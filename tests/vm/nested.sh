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
	./calls random 1 && ./calls random 800 && echo "warm"
	while :; do ./split 1200 && ./calls random 800; done
	;;
# One process, because each exec draws random bytes, in the other job's hot function.
yield) taskset "$cpus" ./calls yield 3600000 ;;
esac &
renice 0 $$
# The host types these on the console.
while read -r order; do
	case $order in
	record)
		ovprofd -q -F 199 --duration 10s -o /tmp/own.db
		gzip </tmp/own.db | base64 | sed 's/^/recording /'
		echo "recorded"
		;;
	symbols) grep -m 3 -F -e ' _stext' -e ' chacha_permute' -e ' chacha_block_generic' /proc/kallsyms && echo "listed" ;;
	reboot) reboot -f ;;
	esac
done
