package lnettool

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	lookUpTimeout = 10 * time.Second
	// ipoibAddressSize is that of a link address on IPoIB: a queue pair, and a GID.
	ipoibAddressSize = 20
)

// LookUp finds a host's address. Like Lustre, it prefers IPv4.
func LookUp(host string) (netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTimeout)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.Addr{}, err
	}
	return addrs[max(slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Unmap().Is4() }), 0)].Unmap(), nil
}

// FabricNames lists what a subnet manager may call the port that has an address, the
// surest first: its GUID, if IPoIB has learnt that, and then its host's names.
func FabricNames(ctx context.Context, addr netip.Addr) (names []string) {
	link, local := ownLinkAddress(addr)
	if !local {
		link = neighbourLinkAddress(addr)
	}
	if len(link) == ipoibAddressSize {
		names = append(names, fmt.Sprintf("0x%016x", binary.BigEndian.Uint64(link[ipoibAddressSize-8:])))
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	hosts, _ := net.DefaultResolver.LookupAddr(ctx, addr.String()) // many addresses have no name
	if own, err := os.Hostname(); err == nil && local {
		hosts = append(hosts, own)
	}
	for _, host := range hosts {
		names = append(names, shortNames(host)...)
	}
	return names
}

// shortNames drops the domain, and then a suffix such as -ib0 that names the interface.
func shortNames(host string) []string {
	host, _, _ = strings.Cut(host, ".")
	if bare, found := strings.CutSuffix(strings.TrimRight(host, "0123456789"), "-ib"); found {
		return []string{host, bare}
	}
	return []string{host}
}

func ownLinkAddress(addr netip.Addr) (link []byte, found bool) {
	interfaces, _ := net.Interfaces() // without them, the address is taken for another host's
	for _, ni := range interfaces {
		addrs, _ := ni.Addrs()
		for _, a := range addrs {
			if prefix, ok := a.(*net.IPNet); ok && prefix.IP.Equal(addr.AsSlice()) {
				return ni.HardwareAddr, true
			}
		}
	}
	return nil, false
}
