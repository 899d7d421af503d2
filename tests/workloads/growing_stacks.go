// SPDX-License-Identifier: GPL-2.0-only

// Twenty goroutines each call handle once, which outgrows its stack and then blocks on a channel.
// With an argument, each stays on its thread.
package main

import (
	"fmt"
	"os"
	"runtime"
)

//go:noinline
func descend(depth int) int {
	var frame [64]int
	frame[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[depth%64]
}

//go:noinline
func handle(id int, waiting chan<- bool, release <-chan int) int {
	sum := descend(200)
	waiting <- true
	return sum + id + <-release
}

func main() {
	const calls = 20
	waiting, release, results := make(chan bool), make(chan int), make(chan int)
	total := 0
	for id := 0; id < calls; id++ {
		go func(id int) {
			if len(os.Args) > 1 {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			results <- handle(id, waiting, release)
		}(id)
		<-waiting
		runtime.GC() // Walks the blocked stack, and would find a hijacked return address.
		release <- 1
		total += <-results
	}
	fmt.Println(total)
}
