# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# Two real ClickHouse servers on loopback, 1 and 2, which are the shards of the cluster "ovprof".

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

start_server() {
	"$("$tests/vm/lab" clickhouse)" --config-file="$servers/$1/config.xml" &>>"$servers/$1/log" 3>&- &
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

# create_fleet node|cluster DATABASE: $url is then where it is.
create_fleet() {
	local n
	url="http://127.0.0.1:$(<"$servers/1/http")?database=$2"
	for n in 1 2; do
		[[ -e $servers/$n/pid ]] || start_server $n
		[[ $1$n == node2 ]] || ovprof push --schema "$1" "$url" |
			clickhouse-client --host 127.0.0.1 --port "$(<"$servers/$n/tcp")" --multiquery
	done
}
