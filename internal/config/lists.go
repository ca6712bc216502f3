package config

import (
	"math"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func (l *loader) loadNodeNames() error {
	if l.NodeNameMap == "" {
		return nil
	}
	file, _, err := l.read(l.NodeNameMap, "", true, maxListSize)
	if err != nil {
		return err
	}
	l.NodeNames, l.NodePositions, err = parseNodeNames(file)
	return err
}

// parseNodeNames reads lines of a node GUID and a name, which may be in quotes. What
// follows the quotes is where the node stands: the standard diagnostics skip it.
func parseNodeNames(file textfile.File) (names, positions map[iba.GUID]string, err error) {
	names, positions = map[iba.GUID]string{}, map[iba.GUID]string{}
	for number, line := range file.Untitled().Lines() {
		if line == "" || line[0] == '#' {
			continue
		}
		word := strings.Fields(line)[0]
		guid, err := textfile.Number(word, 1, math.MaxUint64)
		if err != nil {
			return nil, nil, file.Errorf(number, "node GUID: %w", err)
		}
		name, rest, closed := cutText(line[len(word):])
		position, _, alsoClosed := cutText(rest)
		switch {
		case !closed:
			return nil, nil, file.Errorf(number, "the name has no closing quote")
		case !alsoClosed:
			return nil, nil, file.Errorf(number, "the position has no closing quote")
		case name == "":
			return nil, nil, file.Errorf(number, "node %s has no name", word)
		case names[iba.GUID(guid)] != "":
			continue // as in the standard diagnostics, the first name of a node stays
		}
		names[iba.GUID(guid)] = name
		if position != "" {
			positions[iba.GUID(guid)] = textfile.Printable(position)
		}
	}
	return names, positions, nil
}

// cutText takes what is in quotes or, where none open, all that comes before a comment.
func cutText(line string) (text, rest string, closed bool) {
	inside, quoted := strings.CutPrefix(strings.TrimSpace(line), `"`)
	if quoted {
		text, rest, closed = strings.Cut(inside, `"`)
	} else {
		text, _, _ = strings.Cut(inside, "#")
	}
	return strings.TrimSpace(text), rest, closed || !quoted
}

// readCarriers reads GUIDs, or the word ALL. Names will not do: a host chooses its own.
func (l *loader) readCarriers() (carriers partition.Carriers, err error) {
	if l.CarriersFile == "" {
		return carriers, nil
	}
	file, _, err := l.read(l.CarriersFile, "", true, maxListSize)
	carriers.GUIDs = map[iba.GUID]bool{}
	for number, words := range file.Entries() {
		for _, word := range words {
			if strings.EqualFold(word, "ALL") {
				carriers.All = true
				continue
			}
			guid, err := textfile.Number(word, 1, math.MaxUint64)
			if err != nil {
				return carriers, file.Errorf(number, "expected a port or node GUID, or ALL: %w", err)
			}
			carriers.GUIDs[iba.GUID(guid)] = true
		}
	}
	return carriers, err
}

func (l *loader) loadPrefixRoutes() error {
	const base = "prefix-routes.conf"
	file, found, err := l.read(l.PrefixRoutesFile, base, l.isNamed(&l.PrefixRoutesFile, base), maxListSize)
	if found {
		l.PrefixRoutes, err = parsePrefixRoutes(file)
	}
	return err
}

// parsePrefixRoutes reads lines of a prefix and a router's GUID, each in hex or "*".
func parsePrefixRoutes(file textfile.File) (routes []PrefixRoute, err error) {
	for number, words := range file.Untitled().Entries() {
		if len(words) != 2 {
			return nil, file.Errorf(number, "expected a subnet prefix and a router's port GUID")
		}
		var values [2]uint64
		for i, word := range words {
			if word == "*" {
				continue
			}
			values[i], err = strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64)
			if err != nil {
				return nil, file.Errorf(number, `%.40q is neither "*" nor a hex number of at most 64 bits`, word)
			}
		}
		routes = append(routes, PrefixRoute{values[0], iba.GUID(values[1])})
	}
	return routes, nil
}
