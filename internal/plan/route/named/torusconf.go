package named

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	dimensionNames = "xyz"
	maxTorusCells  = uint64(iba.MaxUnicastLID)
)

// parseTorus reads torus-2QoS.conf. As in OpenSM, words after those that a keyword takes are ignored.
func parseTorus(file textfile.File) (*route.Torus, error) {
	t := &route.Torus{Seeds: make([]route.TorusSeed, 1)}
	for line, words := range file.Untitled().Entries() {
		if err := readTorusLine(t, strings.ToLower(words[0]), words[1:]); err != nil {
			return nil, file.Errorf(line, "%w", err)
		}
	}
	if t.Radix[0] == 0 {
		return nil, fmt.Errorf(`%s: has no line "torus X Y Z" or "mesh X Y Z"`, file.Name)
	}
	if last := len(t.Seeds) - 1; last > 0 && t.Seeds[last] == (route.TorusSeed{}) {
		t.Seeds = t.Seeds[:last]
	}
	for i, seed := range t.Seeds {
		for dim, radix := range t.Radix {
			plus, minus, name := seed.Plus[dim] != 0, seed.Minus[dim] != 0, dimensionNames[dim]
			if radix > 1 && !plus && !minus {
				return nil, fmt.Errorf("%s: seed %d needs %cp_link or %cm_link", file.Name, i+1, name, name)
			} else if radix == 4 && !t.Open[dim] && !(plus && minus) {
				return nil, fmt.Errorf("%s: seed %d needs both %cp_link and %cm_link, since the radix is 4", file.Name, i+1, name, name)
			}
		}
	}
	return t, nil
}

func readTorusLine(t *route.Torus, keyword string, args []string) (err error) {
	if keyword == "torus" || keyword == "mesh" {
		return readRadices(t, keyword == "mesh", args)
	} else if t.Radix[0] == 0 {
		return errors.New(`the file must start with "torus X Y Z" or "mesh X Y Z"`)
	}
	seed, dim := &t.Seeds[len(t.Seeds)-1], strings.IndexByte(dimensionNames, keyword[0])
	switch {
	case keyword == "next_seed":
		t.Seeds = append(t.Seeds, route.TorusSeed{})
	case keyword == "port_order":
		t.PortOrder, err = portList(args)
	case keyword == "portgroup_max_ports" || keyword == "max_changes": // limits of OpenSM's that heddle does not have
		_, err = number(args, 0, "a count", 0, 1<<32)
	case dim >= 0 && keyword[1:] == "p_link":
		seed.Plus[dim], err = readSeedLink(seed, args)
	case dim >= 0 && keyword[1:] == "m_link":
		seed.Minus[dim], err = readSeedLink(seed, args)
	case dim >= 0 && keyword[1:] == "_dateline":
		offset, err := strconv.ParseInt(append(args, "")[0], 0, 16)
		seed.Dateline[dim] = int(offset)
		if err != nil {
			return fmt.Errorf("%s takes a position", keyword)
		}
	default:
		return fmt.Errorf("unknown keyword %q", keyword)
	}
	return err
}

func readRadices(t *route.Torus, mesh bool, args []string) error {
	if len(args) < len(t.Radix) {
		return errors.New("expected three radices")
	}
	cells := uint64(1)
	for dim := range t.Radix {
		word, open := strings.CutSuffix(strings.ToLower(args[dim]), "m")
		word, closed := strings.CutSuffix(word, "t")
		radix, err := number([]string{word}, 0, "a radix", 1, maxTorusCells)
		if err != nil {
			return err
		}
		t.Radix[dim], t.Open[dim], cells = int(radix), open || mesh && !closed, cells*radix
	}
	if cells > maxTorusCells {
		return fmt.Errorf("%d switches are more than a subnet holds", cells)
	}
	return nil
}

func readSeedLink(seed *route.TorusSeed, args []string) (iba.GUID, error) {
	if len(args) < 2 {
		return 0, errors.New("expected two switch GUIDs")
	}
	from, err := parseGUID(args[0])
	if err != nil {
		return 0, err
	} else if seed.Switch != 0 && seed.Switch != from {
		return 0, fmt.Errorf("all links of a seed start at one switch, here %v", seed.Switch)
	}
	seed.Switch = from
	return parseGUID(args[1])
}
