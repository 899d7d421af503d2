// SPDX-License-Identifier: GPL-2.0-only
// An HTTP server under concurrent load from itself. Request N calls step() N%5+1 times, blocks after
// each, and returns N+1000. Every tenth also sleeps for long, and number 7 spins until it is preempted.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const clients, requests = 8, 40

//go:noinline
func step() {}

//go:noinline
func elsewhere(flag *int32) { atomic.StoreInt32(flag, 1) }

//go:noinline
func spin(flag *int32) {
	for atomic.LoadInt32(flag) == 0 {
		for i := 0; i < 1000; i++ {
		}
	}
}

//go:noinline
func handle(id int) int {
	for i := 0; i <= id%5; i++ {
		step()
		if i%2 == 0 {
			time.Sleep(time.Millisecond)
		} else {
			runtime.Gosched()
		}
	}
	if id%10 == 0 {
		time.Sleep(3 * time.Second)
	}
	if id == 7 {
		flag := new(int32)
		go elsewhere(flag)
		spin(flag)
	}
	return id + 1000
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.URL.Path[1:])
		fmt.Fprint(w, handle(id))
	}))
	var all sync.WaitGroup
	for client := 0; client < clients; client++ {
		all.Add(1)
		go func(first int) {
			defer all.Done()
			for id := first; id < requests; id += clients {
				reply, err := http.Get(fmt.Sprint(server.URL, "/", id))
				if err != nil {
					panic(err)
				}
				if body, _ := io.ReadAll(reply.Body); string(body) != fmt.Sprint(id+1000) {
					panic(string(body))
				}
				reply.Body.Close()
			}
		}(client)
	}
	all.Wait()
}
