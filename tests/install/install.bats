#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for sh
# Every way to get ovprof, each outside the checkout. Those from git take what is committed.

load ../lib

files=$BATS_FILE_TMPDIR
top=$(cd "$tests/.." && pwd)

setup_file() {
	make -s -C "$build" dist >/dev/null
	cp "$build"/ovprof-[0-9]*.tar.gz "$files/source.tar.gz"
	compile "$files/chain" chain.c
}

unpack() { mkdir source && tar -xf "$files/source.tar.gz" -C source --strip-components=1; }

# install_from DIRECTORY [CONFIGURE-ARGUMENT...]: in prefix/, which is then all that is left.
install_from() {
	local prefix=$PWD/prefix
	(cd "$1" && ./configure --enable-werror --prefix="$prefix" "${@:2}" && make -j"$(nproc)" install) >log 2>&1 || fail "$(tail -n 30 log)"
	rm -rf "$1"
	PATH=$prefix/bin:$PATH
	equal "$(type -P ovprof)" "$prefix/bin/ovprof"
	record -g "$files/chain"
	holds "$(stack_percent 'main;mid;hot$') > 80"
}

@test "from the tarball, with clang: programs, manual pages, completion and firmware sources" {
	local page
	unpack
	install_from source CC=clang --enable-oprofile-names
	prefix/bin/operf "$files/chain"
	checked prefix/bin/opreport -l | grep -w hot
	equal "$(ovprofd --version) $(ovprof-sim --version)" "$(ovprof --version | sed 's/ovprof\(.*\)/ovprofd\1 ovprof-sim\1/')"
	for page in ovprof ovprofd ovprof-sim $(ovprof --help | sed -n '/^To start/q; s/^  \([a-z]*\) .*/ovprof-\1/p'); do
		MANWIDTH=100 man --warnings -M prefix/share/man "$page" 2>warnings | grep EXAMPLES
		is_empty "$(<warnings)"
	done
	[[ -f prefix/share/bash-completion/completions/ovprof ]]
	prefix/share/ovprof/examples/msc8251/build firmware.elf -DSTANDALONE
	ovprof-sim --memory ram --cycles 3000000 firmware.elf >/dev/null
	ovprof record --firmware firmware.elf --target dump:ram
	equal "$(top_symbol event:platform-cycles)" filter
}

@test "from a clone, with no optional library: each missing feature says what it needs" {
	git -C "$top" rev-parse 2>/dev/null || skip "not a git checkout"
	git clone -q "file://$top" source
	autoreconf -i source 2>/dev/null
	install_from source --without-{libunwind,bpf,xen,capstone,curl,ncurses,unicorn} CFLAGS=-O0 --disable-lto
	equal "$(ldd prefix/bin/ovprof | grep -cE 'unwind|libbpf|xen|ncurses')" 0
	refuses 1 ncurses ovprof top true
	refuses 1 libcurl ovprof push http://127.0.0.1:1
	refuses 1 Xen ovprof record --source xen
	contains "$(ovprof annotate 2>&1)" Capstone
}

# minimal_root SUITE: makes root/ that release of Debian, with nothing but apt, and with this machine's mirror.
minimal_root() {
	local mirror
	need_root
	if [[ ! -d $files/$1 ]]; then
		mirror=$("$tests/vm/lab" mirror)
		debootstrap --variant=minbase "$1" "$files/$1" "$mirror" >log || fail "$(tail log)"
		cp /etc/hosts "$files/$1/etc/"
		# No package may start a service.
		printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$files/$1/usr/sbin/policy-rc.d"
	fi
	cp -a "$files/$1" root
}

# inside SCRIPT
inside() {
	unshare -m sh -ec 'mount --bind root root; for d in proc sys dev; do mount --rbind /$d root/$d; done
		exec env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive chroot root sh -ec "$1"' - "$1"
}

# add PACKAGE...: the shell inside expands them.
add() { inside "apt-get -y --no-install-recommends install $*" >log 2>&1 || fail "$(tail log)"; }

# boot < SCRIPT: starts root/ in QEMU with its own kernel and systemd. The script's files come to out/.
boot() {
	mkdir root/out
	cat >root/script
	cat >root/etc/systemd/system/script.service <<-'END'
		[Unit]
		After=multi-user.target
		SuccessAction=poweroff
		FailureAction=poweroff
		[Service]
		WorkingDirectory=/out
		ExecStart=sh -ex /script
		StandardOutput=kmsg+console
	END
	mkfs.ext4 -q -d root disk 4G
	timeout 600 qemu-system-x86_64 -accel tcg -smp 2 -m 1G -nic none -display none -monitor none -no-reboot \
		-serial file:console -drive file=disk,format=raw,if=virtio -kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* \
		-append 'console=ttyS0 panic=-1 root=/dev/vda rw systemd.wants=script.service sysctl.kernel.perf_cpu_time_max_percent=0'
	debugfs -R 'rdump out .' disk
	! grep -q 'script.service: Failed' console || fail "$(grep -a ' sh\[' console | tail -n 30)"
}

@test "Debian packages install in a minimal root, record and report, and work when it is booted" {
	need_x86
	minimal_root "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
	unpack
	(cd source && DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b --no-sign) >log 2>&1 || fail "$(tail -n 30 log)"
	cp ./*.deb "$files/chain" root/opt/
	# The packages need the libraries that they were built with, which may be security updates.
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >root/etc/apt/sources.list
	inside 'apt-get update' >log
	add '/opt/ovprof_*.deb'
	inside 'cd /tmp && ovprof record -g /opt/chain && ovprof report -g mid' >log
	grep 'calls hot' log
	[[ -f root/usr/share/man/man1/ovprof-record.1.gz && -f root/lib/systemd/system/ovprofd.service && -f root/etc/ovprof/daemon.conf ]]
	is_empty "$(find root/etc/systemd -name 'ovprofd*')"
	add '/opt/ovprof-dkms_*.deb' linux-{headers,image}-cloud-amd64 systemd-sysv udev
	contains "$(inside 'dkms status')" installed

	inside 'systemctl enable ovprofd'
	boot <<-'END'
		samples() { until ovprof status | grep sampling; do sleep 1; done; }
		samples
		/opt/chain 3000
		ovprof dump
		systemctl kill -s KILL ovprofd
		samples
		/opt/chain 3000
		systemctl stop ovprofd
		systemctl show -P Result ovprofd >result
		cp /var/lib/ovprof/ovprof.db daemon.db

		modprobe ovprof
		udevadm settle
		as_nobody="setpriv --reuid=nobody --regid=nogroup --clear-groups --inh-caps=+sys_admin --ambient-caps=+sys_admin"
		$as_nobody ovprof record --source kmod -F 499 -o /tmp/kmod.db /opt/chain 1000
		cp /tmp/kmod.db .
	END
	equal "$(<out/result) $(sqlite3 out/daemon.db 'SELECT group_concat(complete) FROM runs')" "success 0,1"
	equal "$(top_symbol -i out/daemon.db process:chain) $(top_symbol -i out/kmod.db)" "hot hot"
	rm root/etc/systemd/system/script.service

	inside 'apt-get -y purge ovprof ovprof-dkms' >log 2>&1 || fail "$(tail log)"
	is_empty "$(find root/{usr,etc} -name '*ovprof*' -not -path '*/systemd/*')"
}

# follow_readme SUITE
follow_readme() {
	git -C "$top" rev-parse 2>/dev/null || skip "not a git checkout"
	minimal_root "$1"
	git clone -q "file://$top" root/source
	inside 'cd /source && scripts/quickstart' >log
	grep count_collatz_steps log
	inside 'cd /source && scripts/check' >log 2>&1 || fail "$(grep -A 12 '^not ok' log || tail -n 30 log)"
	echo "# $(tail -n 1 log)" >&3
}

@test "the README's two commands work in a minimal Debian 12" {
	follow_readme bookworm
}

@test "the README's two commands work in a minimal Debian 13" {
	follow_readme trixie
}
