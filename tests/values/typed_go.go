// SPDX-License-Identifier: GPL-2.0-only

// One call of each function, with Go's types and its calling convention.
package main

import (
	"os"
	"strings"
)

type Path string

type Base struct{ ID int32 }

type Request struct {
	Base
	Path  Path
	Sizes []int16
	Body  []byte
	Next  *Request
}

type Span struct {
	From  int8
	Ratio float64
	To    uint32
}

type Server struct{ Port uint16 }

//go:noinline
func (s *Server) Handle(r *Request, host string, retry bool) (int, error) {
	if retry {
		return int(s.Port) - len(host) - int(r.ID), nil
	}
	return 0, os.ErrClosed
}

// The array goes on the stack, and so does what finds no register.
//
//go:noinline
func spread(span Span, pair [2]int32, weight float32, names []string, a, b, c, d int, late string) int {
	return int(span.From) + int(span.Ratio) + int(span.To) + int(pair[1]) + int(weight) +
		len(names) + a + b + c + d + len(late)
}

// The last two come in R10 and R11, which it overwrites before its first branch.
//
//go:noinline
func nine(a, b, c, d, e, f, g, h, i int) int {
	if h^i > 0 {
		return a + b + c + d
	}
	return e + f + g
}

func main() {
	words := strings.Fields(strings.ToLower("EXAMPLE.ORG /A/B ONE TWO"))
	request := &Request{Base{-5}, Path(words[1]), []int16{1, -2}, []byte("hello"), &Request{Base: Base{6}}}
	status, _ := (&Server{8080}).Handle(request, words[0], len(os.Args) > 0)

	status += spread(Span{-1, 2, 3}, [2]int32{4, 5}, 6, words[2:], 7, 8, 9, -10, words[3])
	status += nine(1, 2, 3, 4, 5, 6, 7, 8, 9)
	os.Exit(status & 0)
}
