package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

func measureIdle(t *trial) {
	lab := hostRig(t)
	m := lab.bringUp(launch{side: t.side, flags: []string{"--sweep", "1"}})
	time.Sleep(time.Second) // for the work that follows a bring-up
	used := m.cpu()
	time.Sleep(t.work.idle)
	t.record("CPU in a second", seconds, (m.cpu()-used)/t.work.idle.Seconds())
	t.record("resident memory", bytesUsed, m.residentMemory())
}

func measureKill(t *trial) { measureFailover(t, os.Kill) }
func measureStop(t *trial) { measureFailover(t, syscall.SIGTERM) }

func measureFailover(t *trial, signal os.Signal) {
	lab := startRig(t)
	timers := filepath.Join(t.TempDir(), "opensm.conf") // as quick as heddle's own
	check(t, os.WriteFile(timers, []byte("sminfo_polling_timeout 200\npolling_retry_number 5\n"), 0o644))
	master := lab.bringUp(launch{side: t.side, options: timers, flags: []string{"--priority", "2"}})
	standby := lab.startManager(launch{side: t.side, host: len(t.hosts) - 1, options: timers, flags: []string{"--priority", "1"}})
	standby.WaitFor("Entering STANDBY state")
	master.awaitRest(briefLull)
	standby.awaitRest(2 * briefLull)
	if strings.Contains(standby.Log(), "SUBNET UP") {
		t.Fatal("the standby took over while the master ran")
	}
	began := time.Now()
	master.Signal(signal)
	standby.WaitFor("SUBNET UP")
	took := time.Since(began)
	standby.Kill()
	f, routes := lab.readBack()
	judgeSubnet(t, f, routes)
	t.record("time", seconds, took.Seconds())
}
