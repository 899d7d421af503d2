// SPDX-License-Identifier: GPL-2.0-only
// With cgo there is a C function `main`, of which main.warm is no piece.
package main

import "C"

var sink int

//go:noinline
func warm() { sink++ }

//go:noinline
func work() { warm() }

func main() { work() }
