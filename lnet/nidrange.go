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
// "10.0.[1-4].[2-20/2,31]@o2ib 10.1.0.*@tcp,10.2.0.0/28@tcp1 [1-8]@gni", or of mount
// sources, such as "10.0.0.1@o2ib,10.1.0.1@tcp:10.0.0.2@o2ib:/scratch".
// The result keeps the list's order and names each NID once.
func ParseNIDs(list string) ([]NID, error) { return ResolveNIDs(list, nil) }

// ResolveNIDs is ParseNIDs for a list that may have host names in place of
// addresses, such as "mds1@o2ib:mds2@o2ib:/scratch".
func ResolveNIDs(list string, lookUp func(host string) (netip.Addr, error)) ([]NID, error) {
	var nids []NID
	seen := map[NID]bool{}
	room := MaxNIDs
	for _, item := range splitList(list) {
		expanded, err := expand(item, room, lookUp)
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

// splitList cuts at spaces and commas outside brackets, and between failover partners.
func splitList(list string) (items []string) {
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
	for word := range strings.FieldsSeq(spaced.String()) {
		items = appendPartners(items, word)
	}
	return items
}

// appendPartners cuts at the colons that are no part of an IPv6 address, and drops
// the file system's name.
func appendPartners(items []string, word string) []string {
	for first := true; word != "" && (first || word[0] != '/'); first = false {
		address, _, _ := strings.Cut(word, "@")
		address, _, _ = strings.Cut(address, "/")
		if !strings.HasSuffix(address, "::") {
			address = strings.TrimSuffix(address, ":")
		}
		skip := 0
		if _, err := netip.ParseAddr(address); err == nil || strings.Contains(address, "::") {
			skip = len(address)
		}
		rest, after, _ := strings.Cut(word[skip:], ":")
		// lctl ping puts the PID before each NID.
		items, word = append(items, strings.TrimPrefix(word[:skip]+rest, "12345-")), after
	}
	return items
}

// isHostName leaves out a mistyped address, which ends in a number.
func isHostName(s string) bool {
	last := s[strings.LastIndexByte(strings.TrimSuffix(s, "."), '.')+1:]
	return strings.ContainsFunc(last, unicode.IsLetter) && !strings.ContainsAny(s, ":[*/%")
}

func expand(item string, room int, lookUp func(string) (netip.Addr, error)) ([]NID, error) {
	address, net, err := splitNID(item)
	if err != nil {
		return nil, err
	}
	var nids []NID
	switch {
	case room == 0:
		err = errTooManyNIDs
	case lookUp != nil && net.Type.usesIP() && isHostName(address):
		addr, err := lookUp(address)
		if err != nil {
			return nil, fmt.Errorf("NID %q: %w", item, err)
		}
		return []NID{IPNID(addr, net)}, nil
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
		parts, largest = strings.Split(address, "."), math.MaxUint8
		if len(parts) != 4 {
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
