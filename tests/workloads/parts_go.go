// SPDX-License-Identifier: GPL-2.0-only
// As parts.c, in Go, whose programs have no .eh_frame, and whose stacks move as they grow.
package main

import (
	"fmt"
	"sort"
	"time"
)

const partTime = 300 * time.Millisecond

//go:noinline
func rank() {
	scores := make([]int, 1000)
	for start := time.Now(); time.Since(start) < partTime; {
		for i := range scores {
			scores[i] = i * 7919 % 4093
		}
		sort.Ints(scores)
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func grow() {
	for start := time.Now(); time.Since(start) < partTime; {
		descend(200)
	}
}

//go:noinline
func request() (time.Duration, time.Duration) {
	start := time.Now()
	rank()
	ranked := time.Since(start)
	grow()
	return ranked, time.Since(start) - ranked
}

func main() {
	ranked, grown := request()
	fmt.Printf("{\"main.rank\": %d, \"main.grow\": %d}\n", ranked, grown)
}
