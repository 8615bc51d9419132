# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# Two real ClickHouse servers on loopback, 1 and 2, which are the shards of the cluster "ovprof".
# If OVPROF_CHDB names where npm has installed chdb, there is only server 1, with that current engine.

servers=$BATS_FILE_TMPDIR

# N free ports, below those that the kernel hands out.
free_ports() {
	perl -MIO::Socket::INET -e 'my %found; while (keys %found < $ARGV[0]) { my $port = 15000 + int rand 15000;
		$found{$port} = 1 if IO::Socket::INET->new(LocalAddr => "127.0.0.1:$port") } print join(" ", keys %found), "\n"' "$1"
}

configure_servers() {
	local n ports
	read -ra ports < <(free_ports 4)
	cat >"$servers/users.xml" <<-END
		<yandex><profiles><default/><reader><readonly>1</readonly></reader></profiles><quotas><default/></quotas><users>
		<default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default>
		<writer><password>s3:cr3t</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></writer>
		<odd><password>&#160;a&#160; b&#160;</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></odd>
		<reader><password/><networks><ip>127.0.0.1</ip></networks><profile>reader</profile><quota>default</quota></reader>
		</users></yandex>
	END
	for n in 1 2; do
		mkdir -p "$servers/$n"
		echo "${ports[n - 1]}" >"$servers/$n/http"
		echo "${ports[n + 1]}" >"$servers/$n/tcp"
		cat >"$servers/$n/config.xml" <<-END
			<yandex><path>$servers/$n/</path><listen_host>127.0.0.1</listen_host>
			<http_port>${ports[n - 1]}</http_port><tcp_port>${ports[n + 1]}</tcp_port>
			<logger><level>warning</level><console>1</console></logger><timezone>UTC</timezone>
			<users_config>$servers/users.xml</users_config><mark_cache_size>67108864</mark_cache_size>
			<remote_servers><ovprof>
			<shard><replica><host>127.0.0.1</host><port>${ports[2]}</port></replica></shard>
			<shard><replica><host>127.0.0.1</host><port>${ports[3]}</port></replica></shard>
			</ovprof></remote_servers></yandex>
		END
	done
}

# ask N SQL
ask() { curl -sSf --noproxy '*' --data-binary "$2" "http://127.0.0.1:$(<"$servers/$1/http")/"; }

# run_sql N < STATEMENTS
run_sql() {
	if [[ -n ${OVPROF_CHDB:-} ]]; then
		ask "$1" @-
	else
		clickhouse-client --host 127.0.0.1 --port "$(<"$servers/$1/tcp")" --multiquery
	fi
}

need_real_servers() { [[ -z ${OVPROF_CHDB:-} ]] || skip "chdb has no shards and no users"; }

start_server() {
	local server=(env "NODE_PATH=${OVPROF_CHDB:-}/node_modules" node "$tests/fleet/chdb_server.js" "$servers/$1" "$(<"$servers/$1/http")")
	[[ -n ${OVPROF_CHDB:-} ]] || server=("$("$tests/vm/lab" clickhouse)" --config-file="$servers/$1/config.xml")
	(exec "${server[@]}") &>>"$servers/$1/log" 3>&- &
	echo $! >"$servers/$1/pid"
	disown
	wait_until ask "$1" 'SELECT 1'
}

has_ended() { ! kill -0 "$1" || [[ $(ps -o stat= -p "$1") == Z* ]]; }

kill_server() {
	[[ -e $servers/$1/pid ]] || return 0
	kill -9 "$(<"$servers/$1/pid")"
	wait_until has_ended "$(<"$servers/$1/pid")"
	rm "$servers/$1/pid"
}

# on_servers node|cluster COMMAND...: runs the SQL that COMMAND prints, on each server of such a fleet.
on_servers() {
	local n
	for n in 1 2; do
		[[ $n == 1 || -z ${OVPROF_CHDB:-} ]] || break
		[[ -e $servers/$n/pid ]] || start_server $n
		[[ $1$n == node2 ]] || "${@:2}" | run_sql $n
	done
}

url_of() { echo "http://127.0.0.1:$(<"$servers/1/http")?database=$1"; }

# create_fleet node|cluster DATABASE: $url is then where it is. With chdb, a cluster is one node too.
create_fleet() {
	local kind=$1
	[[ -z ${OVPROF_CHDB:-} ]] || kind=node
	url=$(url_of "$2")
	on_servers "$kind" ovprof push --schema "$kind" "$url"
}
