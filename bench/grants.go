package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

const (
	grantClients = 64
	firstPod     = iba.GUID(0x0200000000000000)
)

// A tenancy calls the API as a container platform does. Each answer means that the change is on disk.
type tenancy struct {
	t      testkit.T
	client http.Client
}

func (c *tenancy) call(path string, first iba.GUID, count int) error {
	members := api.Members{PKey: "0x10"}
	for i := range count {
		members.GUIDs = append(members.GUIDs, (first + iba.GUID(i)).String())
	}
	body, _ := json.Marshal(members) // strings only
	reply, err := c.client.Post("http://heddle/api/v1/partitions/"+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s", reply.Status, text)
	}
	return err
}

// oneGrant is the median time of a running pod's grant.
func (c *tenancy) oneGrant() float64 {
	var took []float64
	for range 51 {
		began := time.Now()
		check(c.t, c.call("add", firstPod+1, 1))
		took = append(took, time.Since(began).Seconds())
		check(c.t, c.call("remove", firstPod+1, 1))
	}
	slices.Sort(took)
	return took[len(took)/2]
}

// measureGrants has 16 virtual ports on each host. No peer has an API for partitions.
func measureGrants(t *trial) {
	if t.side != heddle {
		return
	}
	const functions = 16
	lab, socket := hostRig(t), filepath.Join(t.TempDir(), "api.sock")
	for i, host := range t.hosts {
		lab.network.HostPort(host).Virtualize(sim.VirtualHabits{On: true})
		for index := range uint16(functions) {
			// Those that are granted one after the other are on different hosts.
			check(t, lab.network.HostPort(host).Start(index+1, firstPod+1+iba.GUID(int(index)*len(t.hosts)+i), false))
		}
	}
	m := lab.startManager(launch{side: heddle, flags: []string{"--api-socket", socket}})
	m.WaitFor("SUBNET UP")
	t.record("bring-up", seconds, time.Since(m.Started).Seconds())
	t.record("peak memory", bytesUsed, m.peakMemory())
	m.awaitRest(briefLull)
	c := &tenancy{t, http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: grantClients,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
	running := functions * len(t.hosts)
	check(t, c.call("add", firstPod+iba.GUID(running), 1)) // the partition exists from now on
	t.record("a grant", seconds, c.oneGrant())

	const batch = 1 << 11
	for first := firstPod + 1<<32; first < firstPod+1<<32+iba.GUID(t.work.pastPods); first += batch {
		check(t, c.call("add", first, batch))
		check(t, c.call("remove", first, batch))
	}
	t.record("a grant after a million pods", seconds, c.oneGrant())

	var next atomic.Int64
	var clients sync.WaitGroup
	var failure atomic.Pointer[error]
	grants, began := min(running-1, 8192), time.Now()
	for range grantClients {
		clients.Go(func() {
			for i := next.Add(1); i <= int64(grants); i = next.Add(1) {
				if err := c.call("add", firstPod+iba.GUID(i), 1); err != nil {
					failure.Store(&err)
				}
			}
		})
	}
	clients.Wait()
	if err := failure.Load(); err != nil {
		t.Fatal(*err)
	}
	t.record("grants by 64 clients", perSecond, float64(grants)/time.Since(began).Seconds())
}
