// SPDX-License-Identifier: GPL-2.0-only
// For each number that it reads, does so many chores with the standard library, and prints a line.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
)

type order struct {
	ID    int
	Name  string
	Items []string
}

func work(chores int) int {
	counts := map[string]int{}
	var names []string

	for i := 0; i < chores; i++ {
		var copied order

		text, _ := json.Marshal(order{i, fmt.Sprintf("user %d", i*7919%1009), []string{"tea", "jam"}})
		if json.Unmarshal(text, &copied) != nil {
			os.Exit(1)
		}
		counts[strings.ToUpper(copied.Name)]++
		names = append(names, copied.Name)
	}
	sort.Strings(names)
	return len(counts)
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		chores, _ := strconv.Atoi(lines.Text())
		fmt.Println(work(chores))
	}
}
