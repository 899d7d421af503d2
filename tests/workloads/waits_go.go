// SPDX-License-Identifier: GPL-2.0-only
// Usage: waits_go SCENE MS. As waits.c, with goroutines. Prints the id of the one that works.
package main

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	scene          = os.Args[1]
	ms, _          = strconv.Atoi(os.Args[2])
	work           = time.Duration(ms) * time.Millisecond
	results, relay = make(chan int), make(chan int)
	lock           sync.Mutex
	near, far      net.Conn
	sum            int
	hasAsked       int32
)

//go:noinline
func grow(depth int) int {
	var room [200]int

	if depth > 0 {
		room[depth] = grow(depth - 1)
	}
	return room[depth]
}

//go:noinline
func rebuildIndex() {
	for start := time.Now(); atomic.LoadInt32(&hasAsked) == 0 || time.Since(start) < work; {
		if atomic.LoadInt32(&hasAsked) == 0 {
			start = time.Now()
		}
		if scene == "sleeper" {
			time.Sleep(work)
		}
		for i := 0; i < 20000; i++ {
			sum += i
		}
	}
}

//go:noinline
func maintain(hasBegun chan bool) {
	stack := make([]byte, 64)

	fmt.Println(strings.Fields(string(stack[:runtime.Stack(stack, false)]))[1])
	lock.Lock()
	hasBegun <- true
	rebuildIndex()
	// A stack that grows is resumed, although it was never parked.
	grow(100)
	lock.Unlock()
	switch scene {
	case "channel", "sleeper":
		results <- 1
	case "chain":
		relay <- 1
	case "network":
		far.Write([]byte{0})
	}
}

//go:noinline
func forward() { results <- <-relay }

//go:noinline
func request(isSlow bool) {
	if !isSlow {
		return
	}
	atomic.StoreInt32(&hasAsked, 1)
	switch scene {
	case "mutex":
		lock.Lock()
		lock.Unlock()
	case "network":
		near.Read([]byte{0})
	case "sleep":
		time.Sleep(work)
	case "collector":
		runtime.GC()
	default:
		<-results
	}
}

func main() {
	if scene == "network" {
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		near, _ = net.Dial("tcp", listener.Addr().String())
		far, _ = listener.Accept()
	}
	go forward()
	for i := 0; i < 5; i++ {
		if i == 2 && scene != "sleep" && scene != "collector" {
			hasBegun := make(chan bool)

			go maintain(hasBegun)
			<-hasBegun
		}
		request(i == 2)
	}
}
