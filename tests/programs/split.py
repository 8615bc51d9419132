# SPDX-License-Identifier: GPL-2.0-or-later
# Spends three quarters of its work under major() and a quarter under minor(), in a forked child.
# Usage: python split.py MILLISECONDS, of CPU time.
import os
import random
import sys
import time


def hot(rounds):
    x = 0
    for i in range(rounds):
        x = (x * 31 + i) & 0xFFFFFF


def major(rounds):
    hot(3 * rounds)


def minor(rounds):
    hot(rounds)


def main():
    while time.process_time() < int(sys.argv[1]) / 1000:
        rounds = random.randrange(5000, 10000)
        major(rounds)
        minor(rounds)


if os.fork():
    os.wait()
else:
    main()
