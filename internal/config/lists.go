package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func (l *loader) loadNodeNames() error {
	if l.NodeNameMap == "" {
		return nil
	}
	file, _, err := l.read(l.NodeNameMap, "", true, maxListSize)
	if err != nil {
		return fmt.Errorf("node name map: %w", err)
	}
	l.NodeNames, err = parseNodeNames(file)
	return err
}

// parseNodeNames reads lines of a node GUID and a name, which may be in quotes.
func parseNodeNames(file textfile.File) (map[iba.GUID]string, error) {
	names := map[iba.GUID]string{}
	for number, line := range file.Lines() {
		if line == "" || line[0] == '#' {
			continue
		}
		word := strings.Fields(line)[0]
		guid, err := textfile.Number(word, 1, math.MaxUint64)
		if err != nil {
			return nil, file.Errorf(number, "node GUID: %w", err)
		}
		name := strings.TrimSpace(line[len(word):])
		if rest, quoted := strings.CutPrefix(name, `"`); !quoted {
			name, _, _ = strings.Cut(name, "#")
		} else if name, _, quoted = strings.Cut(rest, `"`); !quoted {
			return nil, file.Errorf(number, "the name has no closing quote")
		}
		if name = strings.TrimSpace(name); name == "" {
			return nil, file.Errorf(number, "node %s has no name", word)
		}
		// As in the standard diagnostics, the first name of a node stays.
		if names[iba.GUID(guid)] == "" {
			names[iba.GUID(guid)] = name
		}
	}
	return names, nil
}

func (l *loader) loadPrefixRoutes() error {
	const base = "prefix-routes.conf"
	file, found, err := l.read(l.PrefixRoutesFile, base, isNamed(l.PrefixRoutesFile, base), maxListSize)
	if err != nil {
		return fmt.Errorf("prefix routes: %w", err)
	}
	if found {
		l.PrefixRoutes, err = parsePrefixRoutes(file)
	}
	return err
}

// parsePrefixRoutes reads lines of a prefix and a router's GUID, each in hex or "*".
func parsePrefixRoutes(file textfile.File) (routes []PrefixRoute, err error) {
	for number, words := range file.Entries() {
		if len(words) != 2 {
			return nil, file.Errorf(number, "expected a subnet prefix and a router's port GUID")
		}
		var values [2]uint64
		for i, word := range words {
			if word == "*" {
				continue
			}
			if values[i], err = strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64); err != nil {
				return nil, file.Errorf(number, `%.40q is neither "*" nor a hex number of at most 64 bits`, word)
			}
		}
		routes = append(routes, PrefixRoute{values[0], iba.GUID(values[1])})
	}
	return routes, nil
}
