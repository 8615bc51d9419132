// SPDX-License-Identifier: GPL-2.0-or-later

// Command names spins in a goroutine.
package main

//go:noinline
func hot(rounds int) (total int) {
	for i := 0; i < rounds; i++ {
		total = total*31 ^ i
	}
	return total
}

//go:noinline
func mid(done chan int) {
	total := 0
	for round := 0; round < 400; round++ {
		total += hot(1000003)
	}
	done <- total
}

func main() {
	done := make(chan int)
	go mid(done)
	<-done
}
