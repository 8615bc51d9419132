# SPDX-License-Identifier: GPL-2.0-or-later
"""Python stacks of known shapes. Usage: frames.py MODE [SECONDS]

Each mode spends its CPU time under hot(), which first prints its callers as
sys._getframe() has them: file:line:function for each frame, from the root.
"""
import asyncio
import gc
import os
import sys
import threading
import time

seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 0.1
printed = set()
addresses = []


def print_stack(frame):
    names = []
    while frame:
        code = frame.f_code
        file = os.path.basename(code.co_filename)
        names.insert(0, f"{file}:{frame.f_lineno}:{code.co_qualname}")
        frame = frame.f_back
    line = ";".join(names) + "\n"
    if line not in printed:
        printed.add(line)
        os.write(1, line.encode())


def spin(duration):
    end = time.thread_time() + duration
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def hot(duration=seconds):
    print_stack(sys._getframe(1))
    spin(duration)


def heavy():
    hot(0.003)


def light():
    hot(0.001)


def split():
    for _ in range(int(seconds / 0.004)):
        heavy()
        light()


class Shape:
    def __init__(self, duration):
        hot(duration)

    @property
    def area(self):
        return [
            hot()
            for _ in range(1)
        ]


def größe_大小_𠀀():
    hot()


def leaves():
    try:
        yield hot()
    except KeyError:
        yield hot()


def branches():
    yield from leaves()


async def request():
    await asyncio.sleep(0)
    hot()


def shapes():
    def key(item):
        hot()
        return item

    # Often enough for the interpreter to specialize the call.
    for _ in range(100):
        shape = Shape(seconds / 100)
    shape.area
    größe_大小_𠀀()
    sorted([1], key=key)
    generator = branches()
    next(generator)
    generator.throw(KeyError)
    asyncio.run(request())


def left():
    hot()


def right():
    hot()


def threads():
    workers = [threading.Thread(target=work) for work in (left, right)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks():
    """The child goes on after its parent has exited."""
    left()
    if not os.fork():
        right()


def make(name="made0", file="file0.py", gap=1):
    gc.collect()  # without the GIL, only this frees code
    scope = {"hot": hot}
    source = f"def {name}():" + "\n" * gap + " hot(0.002)"
    exec(compile(source, file, "exec"), scope)
    function = scope.pop(name)
    addresses.append(id(function.__code__))
    return function


def replaced():
    """Each function is freed, and one that differs in one way takes its memory."""
    gc.freeze()
    for _ in range(int(seconds / 0.012)):
        make()()
        make(name="made1")()
        make()()
        make(file="file1.py")()
        make()()
        make(gap=2)()
    assert len(set(addresses)) < len(addresses) / 2


def recurse(depth):
    return recurse(depth - 1) if depth else hot()


def deep():
    recurse(900)


def too_deep():
    sys.setrecursionlimit(5000)
    recurse(3000)


def one(item):
    return item


def other(item):
    return [item]


def numbers():
    yield 1
    yield one(2)


def delegate():
    yield from numbers()


class Pair:
    def __init__(self):
        self.first = other(1)

    def __len__(self):
        return one(2)


def call_all():
    one(1)
    other(1)
    min(1, 2, key=one)
    max(1, 2, key=other)
    sum(numbers())
    len(Pair())
    for _ in delegate():
        pass


def calls():
    """Nothing but calls and returns. It prints each as caller;callee, from sys.setprofile()."""
    def trace(frame, event, _):
        if event == "call":
            print(f"{frame.f_back.f_code.co_qualname};{frame.f_code.co_qualname}")

    sys.setprofile(trace)
    call_all()
    sys.setprofile(None)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            call_all()


def wait_for_input():
    sys.stdin.read()


def wait_for_lock(lock):
    lock.acquire()


def waits():
    """Like a server's worker: a child of a fork, with a thread."""
    if os.fork():
        os.wait()
        return
    lock = threading.Lock()
    with lock:
        threading.Thread(target=wait_for_lock, args=(lock,)).start()
        print(os.getpid(), flush=True)
        wait_for_input()


def nap():
    time.sleep(3 * seconds)


def naps():
    # A wait has Python frames only if ovprof has read the interpreter before it begins.
    hot(10 * seconds)
    nap()


globals()[sys.argv[1]]()
