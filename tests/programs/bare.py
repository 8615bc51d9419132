# SPDX-License-Identifier: GPL-2.0-or-later
"""Works, sleeps and works again, with none of the standard library's files."""
import time


def key(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def work(seconds):
    sorted([seconds], key=key)


def nap():
    time.sleep(0.1)


work(2)
nap()
work(1)
