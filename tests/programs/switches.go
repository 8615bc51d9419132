// SPDX-License-Identifier: GPL-2.0-or-later

// Command switches spends its time where Go leaves a goroutine's stack: in C, in the vDSO and on the
// system stack.
package main

/*
__attribute__((noinline)) static void c_leaf(long rounds) { while (rounds--) __asm__ volatile(""); }
static void c_entry(long rounds) { c_leaf(rounds); __asm__ volatile(""); }
*/
import "C"

import (
	"runtime"
	"syscall"
	"time"
)

const period = 600 * time.Millisecond

//go:noinline
func callC() { C.c_entry(100003) }

//go:noinline
func walk() { runtime.Callers(0, make([]uintptr, 16)) }

//go:noinline
func readClock() { time.Now() }

//go:noinline
func grow(depth int) int {
	var frame [100]int
	if depth > 0 {
		frame[depth%100] = grow(depth - 1)
	}
	return frame[7]
}

func growNewStack() {
	done := make(chan int)
	go func() { done <- grow(200) }()
	<-done
}

func userTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func repeat(work func()) {
	for start := userTime(); userTime()-start < period; {
		for i := 0; i < 500; i++ {
			work()
		}
	}
}

func main() {
	for _, work := range []func(){callC, walk, readClock, growNewStack} {
		repeat(work)
	}
}
