#!/usr/bin/env perl
# SPDX-License-Identifier: GPL-2.0-or-later
# A GDB server for a pretended Cortex-M. It has the habits of real servers, as read in their source.
# It prints its port, serves one client, and prints the number of halts and how the core was left.
#
# Usage: mock_gdb_server.pl CODE-FILE PC,PC,PC [NAME=VALUE...]
# The core spends 50%, 30% and 20% of each millisecond of the host's clock at the three addresses.
#   server=openocd|pyocd|trap  whose habits to have; the last answers an interrupt with SIGTRAP
#   pcsr=1                     the core has DWT_PCSR
#   unreadable=1               its code cannot be read
#   stop=N at=PC               it stops by itself at PC, after N samples
#   late=1                     and the server notices only when it is interrupted
#   stopped=1                  it has stopped before the client comes
#   hang=N                     print "hanging" in halt number N, and do not answer there
use strict;
use warnings;
use IO::Socket::INET;
use Socket qw(IPPROTO_TCP TCP_NODELAY);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my $code = do { local (@ARGV, $/) = shift; <> };
my @pcs = map hex, split /,/, shift;
my %is = (stop => -1, hang => -1, map { split /=/ } @ARGV);
my ($openocd, $pyocd) = map { $is{server} eq $_ } qw(openocd pyocd);
my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) or die;
$| = 1;
$SIG{PIPE} = 'IGNORE';
print $listener->sockport, "\n";
my $client = $listener->accept;
$client->setsockopt(IPPROTO_TCP, TCP_NODELAY, 1);

my ($state, $pc, $halts, $samples, $non_stop) = ($is{stopped} ? 'stopped' : 'halted', $pcs[0], 0, 0, 0);
my $resumed_a_stop;

sub send_packet { syswrite $client, sprintf '%s%s#%02x', $_[1] // '$', $_[0], unpack '%8C*', $_[0] }

# A frame takes 1.013 ms. One of 1 ms would keep step with the scheduler's tick, as no real board does.
sub current_pc {
	my $phase = clock_gettime(CLOCK_MONOTONIC) * 1e6 / 1.013 % 1000;
	return $pcs[($phase >= 500) + ($phase >= 800)];
}

sub maybe_stop {
	return if $samples != $is{stop} || $state ne 'running';
	($state, $pc) = ('stopped', hex $is{at});
	send_packet($non_stop ? ('Stop:T05', '%') : 'T05') unless $is{late};
}

sub resume {
	$resumed_a_stop ||= $state eq 'stopped';
	$state = 'running';
	maybe_stop;
}

sub read_memory {
	my ($address, $size) = @_;
	return substr $code, $address, $size if $address + $size <= length $code && !$is{unreadable};
	return pack 'V', 1 << 24 if $address == 0xe000edfc;
	return pack 'V', $state eq 'stopped' && $pyocd ? 8 : 0 if $address == 0xe000ed30;
	return if $address != 0xe000101c;
	return pack 'V', $is{pcsr} ? 0xffffffff : 0 if $state ne 'running';
	$samples++;
	maybe_stop;
	return pack 'V', current_pc;
}

sub monitor {
	my ($command) = @_;
	return '' unless $openocd;
	my $output = $command eq 'version' ? "Open On-Chip Debugger 0.12.0\n" :
		$command =~ /^md[bw] (\S+)/ && defined read_memory(hex $1, 1) ? "$1: 00\n" : "Failed to read memory\n";
	send_packet('O' . unpack 'H*', $output);
	return 'OK';
}

sub answer {
	local ($_) = @_;
	return 'E01' if $pyocd && $_ eq 'qSupported';
	return 'PacketSize=800' . ($pyocd ? ';QNonStop+' : '') if /^qSupported/;
	return monitor pack 'H*', $1 if /^qRcmd,(.*)/;
	return $openocd && $state ne 'stopped' ? 'S02' : 'T05' if $_ eq '?';
	if ($_ eq 'g' && $halts == $is{hang}) {
		print "hanging\n";
		return;
	}
	# The stack pointer is at memory that cannot be read.
	return unpack 'H*', pack 'V16', (0) x 13, 0x30000000, 0, $pc if $_ eq 'g';
	return unpack 'H*', read_memory(hex $1, hex $2) // ($openocd ? "\0" x hex $2 : return 'E01') if /^m(.*),(.*)/;
	if ($pyocd && $_ eq 'QNonStop:1') {
		$non_stop = 1;
		return 'OK';
	}
	return '' unless $_ eq 'c' || $_ eq 'vCont;c';
	resume;
	return $non_stop ? 'OK' : undef;
}

sub interrupt {
	return if $state eq 'halted' || ($state eq 'stopped' && !$is{late});
	($state, $pc) = ('halted', current_pc) if $state eq 'running';
	$halts++, $samples++;
	send_packet($is{server} eq 'trap' ? 'T05' : 'T02');
}

sub is_deaf { $pyocd && !$non_stop && $state eq 'running' }

for (my $input = ''; sysread $client, $input, 4096, length $input;) {
	while ($input =~ s/^\+*(?:(\x03)|\$([^#]*)#..)//) {
		interrupt, next if $1;
		my $packet = $2;
		syswrite $client, '+';
		my $reply = is_deaf ? undef : answer $packet;
		send_packet $reply if defined $reply;
	}
}
print "$halts ", $resumed_a_stop ? 'resumed' : is_deaf ? 'hung' : $state, "\n";
