//go:build !linux

package lnettool

import "net/netip"

// neighbourLinkAddress finds nothing where there is no IPoIB.
func neighbourLinkAddress(netip.Addr) []byte { return nil }
