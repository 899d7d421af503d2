// SPDX-License-Identifier: GPL-2.0-only
// With cgo there is a C function `main`, of which main.warm is no piece.
package main

import "C"
import "syscall"

// The sampler takes the stack of each sleep.
//
//go:noinline
func warm() {
	for i := 0; i < 4; i++ {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 10000000}, nil)
	}
}

//go:noinline
func work() { warm() }

func main() { work() }
