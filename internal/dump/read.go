package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	// MaxFileSize admits the tables of some 12,000 hosts, at 70 bytes an entry.
	MaxFileSize = 2 << 30
	maxSwitches = 8192
	maxLines    = 1 << 16 // of one switch: one for each LID, and room to spare
	noHops      = 0xff
	fdbsHeading = "dump_ucast_routes:"
)

// A lineCount refuses early what no subnet's tables could be, such as an endless pipe.
type lineCount struct{ switches, lastHeading int }

func (c *lineCount) heading(number int) { c.switches, c.lastHeading = c.switches+1, number }

func (c *lineCount) check(file textfile.File, number int) error {
	switch {
	case c.switches > maxSwitches:
		return file.Errorf(c.lastHeading, "past the limit of %d switches", maxSwitches)
	case number-c.lastHeading > maxLines:
		return file.Errorf(number, "past the limit of %d lines without a switch's heading", maxLines)
	}
	return nil
}

// ParseLFTs reads opensm-lfts.dump, opensm.fdbs, or the output of ibroute and dump_fts.
func ParseLFTs(file textfile.File) (*fabric.SavedRoutes, error) {
	saved := &fabric.SavedRoutes{Tables: map[iba.GUID][]uint8{}, FirstLID: map[iba.GUID]iba.LID{}}
	var (
		sw         iba.GUID
		table      []uint8
		named      [iba.MaxUnicastLID + 1]bool
		unfinished int  // the line of a heading that no "lids dumped" has followed
		trailers   bool // tables written by hand have none
	)
	var count lineCount
	for number, line := range file.Lines() {
		if err := count.check(file, number); err != nil {
			return nil, err
		}
		if lid, rest, ok := entry(line); ok {
			port, err := strconv.ParseUint(firstWord(rest), 10, 8)
			if strings.EqualFold(rest, "UNREACHABLE") {
				port, err = fabric.NoRoute, nil
			}
			if sw == 0 || err != nil || lid > iba.MaxUnicastLID {
				return nil, file.Errorf(number, "expected a unicast LID and a port, below a switch's heading")
			}
			for int(lid) >= len(table) {
				table = append(table, fabric.NoRoute)
			}
			table[lid] = uint8(port)
			if named[lid] {
				continue
			}
			if guid := guidAfter(rest, "portguid"); guid != 0 {
				if first, seen := saved.FirstLID[guid]; !seen || lid < first {
					saved.FirstLID[guid] = lid
				}
				named[lid] = true
			}
		} else if lower := strings.ToLower(line); strings.HasPrefix(lower, "unicast lids") || strings.Contains(lower, fdbsHeading) {
			saved.Tables[sw] = table
			sw, table, unfinished = cmp.Or(guidAfter(line, "guid"), guidAfter(line, "switch")), nil, number
			if sw == 0 {
				return nil, file.Errorf(number, "the heading names no switch GUID")
			}
			count.heading(number)
		} else if strings.HasSuffix(lower, "lids dumped") {
			unfinished, trailers = 0, true
		}
	}
	saved.Tables[sw] = table
	delete(saved.Tables, 0)
	if sw == 0 {
		return nil, fmt.Errorf(`%s: holds no table: expected "Unicast lids ... guid 0x..." or "%s Switch 0x..."`, file.Name, fdbsHeading)
	} else if trailers && unfinished != 0 {
		return nil, file.Errorf(unfinished, "the file is cut off within this switch's table")
	}
	return saved, nil
}

// ParseLIDMatrix reads opensm-lid-matrix.dump.
func ParseLIDMatrix(file textfile.File) (fabric.SavedExits, error) {
	saved := fabric.SavedExits{}
	var exits map[iba.GUID][]uint8
	var count lineCount
	for number, line := range file.Lines() {
		if err := count.check(file, number); err != nil {
			return nil, err
		}
		_, rest, ok := entry(line)
		if !ok {
			if sw := guidAfter(line, "guid"); sw != 0 && strings.HasPrefix(strings.ToLower(line), "switch") {
				exits = map[iba.GUID][]uint8{}
				saved[sw] = exits
				count.heading(number)
			}
			continue
		}
		counts, _, _ := strings.Cut(rest, "#")
		ports, ok := nearestPorts(strings.Fields(counts))
		guid := guidAfter(rest, "portguid")
		if !ok || guid == 0 || exits == nil {
			return nil, file.Errorf(number, `expected "0xLID: hops... # portguid 0x...", below a switch's heading`)
		}
		exits[guid] = ports
	}
	if len(saved) == 0 {
		return nil, fmt.Errorf(`%s: holds no table: expected "Switch: guid 0x..."`, file.Name)
	}
	return saved, nil
}

// nearestPorts returns the ports with the lowest hop count.
func nearestPorts(counts []string) (ports []uint8, ok bool) {
	least := uint64(noHops - 1)
	for port, count := range counts {
		hops, err := strconv.ParseUint(count, 16, 8)
		if err != nil || port >= fabric.NoRoute {
			return nil, false
		}
		if hops < least {
			least, ports = hops, ports[:0]
		}
		if hops == least {
			ports = append(ports, uint8(port))
		}
	}
	return slices.Clip(ports), true
}

// entry splits a line that starts with a LID, as in "0x002a 017 # ..." or "0x002a: ff 02".
func entry(line string) (lid iba.LID, rest string, ok bool) {
	word := firstWord(line)
	if len(word) < 3 || !strings.EqualFold(word[:2], "0x") {
		return 0, "", false
	}
	value, err := strconv.ParseUint(word[2:], 16, 16)
	if err != nil {
		value = uint64(iba.PermissiveLID)
	}
	return iba.LID(value), strings.TrimLeft(line[len(word):], ": \t"), true
}

func firstWord(text string) string {
	for i := range len(text) {
		if c := text[i]; c <= ' ' || c == ':' || c == '#' {
			return text[:i]
		}
	}
	return text
}

// guidAfter returns the GUID that follows a keyword, or 0.
func guidAfter(line, keyword string) iba.GUID {
	_, rest, _ := strings.Cut(strings.ToLower(line), keyword)
	guid, err := strconv.ParseUint(firstWord(strings.TrimSpace(rest)), 0, 64)
	if err != nil {
		return 0
	}
	return iba.GUID(guid)
}
