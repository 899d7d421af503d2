// SPDX-License-Identifier: GPL-2.0-only

// Calls a method with arguments in Go's registers, and a function whose panic is recovered.
package main

import "runtime"

type Counter struct{ total int }

//go:noinline
func (counter *Counter) Add(amount, factor int) int {
	counter.total += scale(amount, factor)
	return amount
}

//go:noinline
func scale(amount, factor int) int {
	return amount * factor
}

//go:noinline
func measure(ratio float64, text string, offset int32, flags uint8) (int16, error) {
	return int16(len(text)) + int16(offset) + int16(flags) + int16(ratio), nil
}

//go:noinline
func fail() {
	panic("planned")
}

//go:noinline
func survive() {
	defer func() { _ = recover() }()
	fail()
}

func main() {
	var counter Counter

	runtime.LockOSThread()
	for i := 0; i < 10; i++ {
		counter.Add(i, 3)
	}
	for i := 0; i < 3; i++ {
		survive()
	}
	size, _ := measure(0.5, "ab", -9, 1)
	println(counter.total, size)
}
