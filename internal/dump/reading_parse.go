package dump

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// mostEntries bounds the tables that a small file could ask for by naming one high LID.
const mostEntries = 1 << 28

// IsReading reports whether a path is that of a regular file which starts as a reading does.
func IsReading(path string) (is bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_ = textfile.Stream(path, topo.MaxFileSize, func(file textfile.File) error { // whoever loads it says what is wrong
		_, is = titleOf(file)
		return nil
	})
	return is
}

// titleOf returns what follows the title, which a prompt or a note may stand above.
func titleOf(file textfile.File) (rest string, found bool) {
	const within = 20
	for number, line := range file.Lines() {
		rest, found = strings.CutPrefix(strings.Join(strings.Fields(line), " "), readingTitle+" ")
		if found || number == within {
			break
		}
	}
	return rest, found
}

// LoadReading reads a file that Write has made.
func LoadReading(path string) (*Reading, error) {
	file, err := topo.Read(path)
	if err != nil {
		return nil, err
	}
	return ParseReading(file)
}

// ParseReading is LoadReading for text.
func ParseReading(file textfile.File) (*Reading, error) {
	stamp, _ := titleOf(file)
	taken, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return nil, fmt.Errorf("%s: does not start with %q and a time, as the files of heddle watch --save do", file.Name, readingTitle)
	}
	f, err := topo.Parse(file)
	if err != nil {
		return nil, err
	}
	switches := 0
	for r, p := range f.EndPorts() {
		if last := int(p.Info.LID) + 1<<(p.Info.LMC&7) - 1; p.Info.LID != 0 && last <= int(iba.MaxUnicastLID) {
			f.SetLID(r, p.Info.LID, p.Info.LMC&7)
		}
		if r.Num == 0 {
			switches++
		}
	}
	if switches*int(f.TopLID()) > mostEntries {
		return nil, fmt.Errorf("%s: %w", file.Name, ErrTooLarge)
	}
	p := readingParser{Reading: Reading{Taken: taken, Fabric: f, Routes: fabric.NewRoutes(f), Multicast: map[iba.LID]fabric.Exits{}}, counters: map[fabric.PortRef]*iba.CounterValues{}}
	p.Counters = func(r fabric.PortRef) (values iba.CounterValues) {
		if held := p.counters[r]; held != nil {
			return *held
		}
		return values
	}
	return &p.Reading, p.parse(file)
}

type readingParser struct {
	Reading
	counters map[fabric.PortRef]*iba.CounterValues
}

func (p *readingParser) parse(file textfile.File) error {
	last := 0
	for number, line := range file.Lines() {
		rest, ours := strings.CutPrefix(line, readingMark)
		if !ours {
			continue
		}
		last = number
		switch words := strings.Fields(strings.ToLower(rest)); {
		case len(words) > 0 && words[0] == "end":
			return nil
		case len(words) > 0 && words[0] == "heddle":
		default:
			if err := p.line(words); err != nil {
				return file.Errorf(number, "%w", err)
			}
		}
	}
	return file.Errorf(last, "the reading has no end (is the file cut off?)")
}

func (p *readingParser) line(words []string) error {
	if len(words) < 3 {
		return errors.New("expected a keyword, a node GUID and a port")
	}
	guid, badGUID := textfile.Number(words[1], 1, math.MaxUint64)
	num, badNum := textfile.Number(words[2], 0, math.MaxUint8)
	at := fabric.PortRef{Node: p.Fabric.ByNodeGUID(iba.GUID(guid)), Num: uint8(num)}
	if badGUID != nil || badNum != nil || !p.Fabric.Has(at) || at.Num == 0 && !p.Fabric.Nodes[at.Node].IsSwitch() {
		return fmt.Errorf("the topology above has no port %.40q of node %.40q", words[2], words[1])
	}
	switch keyword, values := words[0], words[3:]; {
	case keyword == "master" && p.Fabric.IsEndPort(at):
		p.Master = at
		return nil
	case keyword == "pkeys":
		return p.keys(at, values)
	case keyword == "counters":
		return p.counts(at, values)
	case keyword == "lft" && at.Num == 0 && len(values) == 2:
		return p.unicast(at.Node, values[0], values[1])
	case keyword == "mft" && at.Num == 0 && len(values) > 0:
		return p.multicast(at.Node, values[0], values[1:])
	}
	return errors.New("expected master at an end port, pkeys, counters, or lft or mft at a switch's port 0 and with its entries")
}

func (p *readingParser) keys(at fabric.PortRef, words []string) error {
	port := p.Fabric.EditPort(at)
	if port.Tables == nil {
		port.Tables = new(fabric.PortTables)
	}
	for _, word := range words {
		key, err := textfile.Number(word, 0, math.MaxUint16)
		if err != nil {
			return fmt.Errorf("P_Key: %w", err)
		}
		port.Tables.PKeys = append(port.Tables.PKeys, iba.PKey(key))
	}
	return nil
}

func (p *readingParser) counts(at fabric.PortRef, words []string) error {
	values := new(iba.CounterValues)
	for _, word := range words {
		name, number, _ := strings.Cut(word, "=")
		c := iba.Counter(0)
		for c < iba.NumCounters && !strings.EqualFold(c.String(), name) {
			c++
		}
		value, err := textfile.Number(number, 0, math.MaxUint64)
		if c == iba.NumCounters || err != nil {
			return fmt.Errorf("%.60q is not COUNTER=NUMBER", word)
		}
		values[c] = value
	}
	p.counters[at] = values
	return nil
}

func (p *readingParser) unicast(sw fabric.NodeIndex, from, digits string) error {
	first, badLID := textfile.Number(from, 0, uint64(iba.MaxUnicastLID))
	exits, badExits := hex.DecodeString(digits)
	if badLID != nil || badExits != nil || len(exits) != iba.LFTBlockSize {
		return fmt.Errorf("expected a LID, and %d ports in hexadecimal", iba.LFTBlockSize)
	}
	row := p.Routes.LFT[sw]
	copy(row[min(int(first), len(row)):], exits) // a switch may keep entries for LIDs that nobody has
	return nil
}

func (p *readingParser) multicast(sw fabric.NodeIndex, group string, ports []string) error {
	mlid, err := textfile.Number(group, uint64(iba.MinMulticastLID), uint64(iba.MaxMulticastLID))
	if err != nil {
		return fmt.Errorf("MLID: %w", err)
	}
	var set fabric.PortSet
	for _, word := range ports {
		port, err := textfile.Number(word, 0, uint64(len(p.Fabric.Nodes[sw].Ports)-1))
		if err != nil {
			return fmt.Errorf("port: %w", err)
		}
		set.Add(uint8(port))
	}
	if p.Multicast[iba.LID(mlid)] == nil {
		p.Multicast[iba.LID(mlid)] = fabric.Exits{}
	}
	p.Multicast[iba.LID(mlid)][sw] = set
	return nil
}
