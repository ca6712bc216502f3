package lnettool

import (
	"bytes"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// neighbourLinkAddress looks in the kernel's ARP table. /proc cuts IPoIB's addresses short.
func neighbourLinkAddress(addr netip.Addr) []byte {
	table, _ := syscall.NetlinkRIB(unix.RTM_GETNEIGH, unix.AF_INET) // a failure leaves it empty
	entries, _ := syscall.ParseNetlinkMessage(table)
	for _, entry := range entries {
		if entry.Header.Type != unix.RTM_NEWNEIGH {
			continue
		}
		entry.Header.Type = unix.RTM_NEWROUTE // whose header is as long, and which the parser knows
		attributes, _ := syscall.ParseNetlinkRouteAttr(&entry)
		values := map[uint16][]byte{}
		for _, a := range attributes {
			values[a.Attr.Type] = a.Value
		}
		if bytes.Equal(values[unix.NDA_DST], addr.AsSlice()) && values[unix.NDA_LLADDR] != nil {
			return values[unix.NDA_LLADDR]
		}
	}
	return nil
}
