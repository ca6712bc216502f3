package lnettool

import (
	"context"
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// Serve answers pings and selftests on the given NIDs, and nowhere else, until
// ctx ends. It calls ready once it is listening.
func Serve(ctx context.Context, network Network, nids []lnet.NID, acceptAll bool, ready func()) error {
	if len(nids) > lnet.MaxInterfaces {
		return fmt.Errorf("%d NIDs, over the limit of %d for one node", len(nids), lnet.MaxInterfaces)
	}
	var drivers []lnet.Driver
	for _, nid := range nids {
		driver, err := network.listen(nid, acceptAll)
		if err != nil {
			for _, opened := range drivers {
				err = errors.Join(err, opened.Close())
			}
			return err
		}
		drivers = append(drivers, driver)
	}
	node, err := lnet.Open(lnet.Config{Drivers: drivers, Routes: network.routes(), PeerCredits: 64})
	if err != nil {
		return err
	}
	server := selftest.NewServer(node, network.Log)
	server.Source = !acceptAll // or anyone could aim our load
	ready()
	return errors.Join(server.Run(ctx), node.Close())
}

func (n *Network) listen(nid lnet.NID, acceptAll bool) (lnet.Driver, error) {
	switch nid.Net.Type {
	case lnet.GM:
		return n.openShared(nid)
	case lnet.O2IB:
		return n.openRDMA(o2iblnd.Config{NID: nid, Listen: true, AcceptAll: acceptAll})
	case lnet.TCP:
		cfg := n.tcpConfig(nid)
		cfg.AcceptAll, cfg.Listen = acceptAll, n.locate(nid)
		return socklnd.New(cfg)
	}
	return nil, fmt.Errorf("cannot serve %v: heddle has drivers for tcp and o2ib, and for gm over shared memory", nid)
}
