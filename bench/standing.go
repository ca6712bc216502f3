package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

func measureIdle(t *trial) {
	const sweeps = 3
	lab := t.hostLab()
	m := t.bringUp(lab.Lab, launch{side: t.side, flags: []string{"--sweep", "1"}})
	time.Sleep(time.Second) // for the work that follows a bring-up
	used := m.cpu()
	time.Sleep(sweeps * time.Second)
	t.record("CPU in a second", seconds, (m.cpu()-used)/sweeps)
	t.record("resident memory", bytesUsed, m.residentMemory())
}

func measureKill(t *trial) { t.measureFailover(os.Kill) }
func measureStop(t *trial) { t.measureFailover(syscall.SIGTERM) }

func (t *trial) measureFailover(signal os.Signal) {
	lab := t.startLab()
	timers := filepath.Join(t.TempDir(), "opensm.conf") // as quick as heddle's own
	t.check(os.WriteFile(timers, []byte("sminfo_polling_timeout 200\npolling_retry_number 5\n"), 0o644))
	master := t.bringUp(lab, launch{side: t.side, options: timers, flags: []string{"--priority", "2"}})
	standby := t.startManager(lab, launch{side: t.side, host: len(t.hosts) - 1, options: timers, flags: []string{"--priority", "1"}})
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
	t.judge(t.readBack(lab))
	t.record("time", seconds, took.Seconds())
}
