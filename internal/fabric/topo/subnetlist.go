package topo

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A line of opensm-subnet.lst has two ends and then the link:
//
//	{ CA Ports:01 SystemGUID:… NodeGUID:… PortGUID:… VenID:0002C9 DevID:673C Rev:000000A1 {host} LID:001B PN:01 } { SW … } PHY=4x LOG=ACT SPD=10
var (
	subnetListStart = textfile.Pattern(`(?i)^\{\s*(CA|SW|Rt)\S*\s+Ports:`)
	subnetListLine  = textfile.Pattern(`(?i)^` + subnetListEnd + subnetListEnd + `PHY=(\d+)x\s+LOG=\S+\s+SPD=(\S+)`)
)

const subnetListEnd = `\{\s*(CA|SW|Rt)\S*\s+([^{]*)\{(.*)\}\s*(LID:\w+\s+PN:\w+)\s*\}\s*`

func readSubnetList(b *builder) error {
	for number, line := range b.file.Lines() {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		if err := b.addSubnetListLine(number, line); err != nil {
			return b.file.Errorf(number, "%w", err)
		}
	}
	return nil
}

// addSubnetListLine takes a node from its own lines only: OpenSM garbles the far end's DevID.
func (b *builder) addSubnetListLine(number int, text string) error {
	parts := subnetListLine().FindStringSubmatch(text)
	if parts == nil {
		return errors.New("not a whole line of opensm-subnet.lst (is the file cut off?)")
	}
	own, info, err := parseSubnetListEnd(parts[1], parts[2]+parts[4])
	if err != nil {
		return err
	}
	peer, _, err := parseSubnetListEnd(parts[5], parts[6]+parts[8])
	if err != nil {
		return err
	}
	line := portLine{number: number, own: own, peer: peer, rate: rateOf(parts[9], parts[10])}
	return b.addListed(line, info, int(info.NumPorts), parts[3])
}

func parseSubnetListEnd(kind, fields string) (port listedPort, info iba.NodeInfo, err error) {
	written := map[string]string{}
	for field := range strings.FieldsSeq(strings.ToLower(fields)) {
		name, value, _ := strings.Cut(field, ":")
		written[name] = value
	}
	hex := func(name string, bits int) uint64 {
		value, bad := strconv.ParseUint(written[strings.ToLower(name)], 16, bits)
		if bad != nil && err == nil {
			err = fmt.Errorf("%s is not a hexadecimal number of %d bits", name, bits)
		}
		return value
	}
	port = listedPort{
		kind: kindOf(kind), lid: int(hex("LID", 16)), num: int(hex("PN", 8)),
		guid: iba.GUID(hex("PortGUID", 64)), node: iba.GUID(hex("NodeGUID", 64)),
	}
	info = iba.NodeInfo{
		NumPorts: uint8(hex("Ports", 8)), SystemImageGUID: iba.GUID(hex("SystemGUID", 64)),
		VendorID: uint32(hex("VenID", 24)), DeviceID: uint16(hex("DevID", 32)),
	}
	if port.kind == iba.NodeSwitch {
		info.PortGUID = port.guid
	}
	return port, info, err
}
