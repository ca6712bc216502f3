package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// ticksPerSecond is the unit of the times in /proc.
const ticksPerSecond = 100

// cpuTimes are seconds of processor time. They are zero without Linux's /proc.
type cpuTimes struct {
	ours float64 // this process, the server, and children that have ended
	all  float64 // the host's, with what a hypervisor withheld
}

func readCPUTimes(serverPID int) (t cpuTimes) {
	// User, nice, system, interrupts, soft interrupts and steal.
	t.all = sumTicks("/proc/stat", "cpu ", 0, 1, 2, 5, 6, 7)
	for _, pid := range []int{os.Getpid(), serverPID} {
		t.ours += sumTicks(fmt.Sprintf("/proc/%d/stat", pid), ") ", 11, 12, 13, 14)
	}
	return t
}

// sumTicks adds up some of the fields that follow a marker.
func sumTicks(path, marker string, indices ...int) (seconds float64) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), marker)
	fields := strings.Fields(rest)
	for _, i := range indices {
		if i < len(fields) {
			ticks, _ := strconv.ParseFloat(fields[i], 64)
			seconds += ticks / ticksPerSecond
		}
	}
	return seconds
}
