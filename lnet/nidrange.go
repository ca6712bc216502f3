package lnet

import (
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// MaxNIDs is the most NIDs that a list may expand to.
const MaxNIDs = 1 << 16

var errTooManyNIDs = fmt.Errorf("more than %d NIDs", MaxNIDs)

// ParseNIDs expands a list of NIDs and ranges as Lustre writes them, such as
// "10.0.[1-4].[2-20/2,31]@o2ib 10.1.0.*@tcp,10.2.0.0/28@tcp1 [1-8]@gni".
// The result keeps the list's order and names each NID once.
func ParseNIDs(list string) ([]NID, error) {
	var nids []NID
	seen := map[NID]bool{}
	room := MaxNIDs
	for _, item := range splitList(list) {
		expanded, err := expand(item, room)
		if err != nil {
			return nil, err
		}
		room -= len(expanded)
		for _, nid := range expanded {
			if !seen[nid] {
				seen[nid] = true
				nids = append(nids, nid)
			}
		}
	}
	return nids, nil
}

// splitList cuts at spaces and commas outside brackets.
func splitList(list string) []string {
	var spaced strings.Builder
	inside := false
	for _, r := range list {
		inside = r == '[' || inside && r != ']'
		switch {
		case inside && unicode.IsSpace(r):
			continue
		case !inside && r == ',':
			r = ' '
		}
		spaced.WriteRune(r)
	}
	return strings.Fields(spaced.String())
}

func expand(item string, room int) ([]NID, error) {
	address, net, err := splitNID(item)
	if err != nil {
		return nil, err
	}
	var nids []NID
	switch {
	case room == 0:
		err = errTooManyNIDs
	case strings.ContainsAny(address, "[*"):
		nids, err = expandPattern(address, net, room)
	case strings.Contains(address, "/") && net.Type.usesIP():
		nids, err = expandPrefix(address, net, room)
	default:
		nid, err := ParseNID(item)
		return []NID{nid}, err
	}
	if err != nil {
		return nil, fmt.Errorf("NID range %q: %w", item, err)
	}
	return nids, nil
}

func expandPrefix(address string, net Net, room int) ([]NID, error) {
	prefix, err := netip.ParsePrefix(address)
	if err != nil {
		return nil, err
	}
	var nids []NID
	for addr := prefix.Masked().Addr(); prefix.Contains(addr); addr = addr.Next() {
		if len(nids) == room {
			return nil, errTooManyNIDs
		}
		nids = append(nids, IPNID(addr, net))
	}
	return nids, nil
}

func expandPattern(address string, net Net, room int) ([]NID, error) {
	parts, largest := []string{address}, uint64(math.MaxUint32)
	if net.Type.usesIP() {
		if parts, largest = strings.Split(address, "."), math.MaxUint8; len(parts) != 4 {
			return nil, fmt.Errorf("want the four parts of an IPv4 address, found %d", len(parts))
		}
	}
	addresses := []uint32{0}
	for _, part := range parts {
		values, err := expandNumbers(part, largest, room/len(addresses))
		if err != nil {
			return nil, err
		}
		longer := make([]uint32, 0, len(addresses)*len(values))
		for _, high := range addresses {
			for _, low := range values {
				longer = append(longer, high<<8|low)
			}
		}
		addresses = longer
	}
	nids := make([]NID, len(addresses))
	for i, number := range addresses {
		nids[i] = NumberNID(number, net)
	}
	return nids, nil
}

// expandNumbers reads 7, * or [1-9/2,12].
func expandNumbers(part string, largest uint64, room int) ([]uint32, error) {
	spans := []string{part}
	if part == "*" {
		spans[0] = fmt.Sprintf("0-%d", largest)
	} else if strings.HasPrefix(part, "[") && strings.HasSuffix(part, "]") {
		spans = strings.Split(part[1:len(part)-1], ",")
	}
	var values []uint32
	for _, span := range spans {
		bounds, stride, strided := strings.Cut(span, "/")
		from, to, ranged := strings.Cut(bounds, "-")
		if !ranged {
			to = from
		}
		if !strided {
			stride = "1"
		}
		first, err1 := strconv.ParseUint(from, 10, 32)
		last, err2 := strconv.ParseUint(to, 10, 32)
		step, err3 := strconv.ParseUint(stride, 10, 32)
		if err1 != nil || err2 != nil || err3 != nil || step == 0 || first > last || last > largest {
			return nil, fmt.Errorf("%q is not N, LOW-HIGH or LOW-HIGH/STEP within 0-%d", span, largest)
		}
		for v := first; v <= last; v += step {
			if len(values) == room {
				return nil, errTooManyNIDs
			}
			values = append(values, uint32(v))
		}
	}
	return values, nil
}
