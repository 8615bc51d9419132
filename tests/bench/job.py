#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A job with deep and varied Python stacks: it reformats and compares the library's own source.

Usage: job.py [ROUNDS]. Without a number it goes on until it is told to stop.
"""
import ast
import copy
import difflib
import itertools
import pathlib
import signal
import sys

signal.signal(signal.SIGTERM, lambda *_: sys.exit())
paths = itertools.cycle(sorted(pathlib.Path(ast.__file__).parent.glob("*.py")))
for path in itertools.islice(paths, int(sys.argv[1]) if sys.argv[1:] else None):
    source = path.read_text()
    again = ast.unparse(copy.deepcopy(ast.parse(source)))
    list(difflib.unified_diff(source.splitlines(), again.splitlines()))
