package keyring

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// FormatKeys writes the ports' keys as OpenSM's guid2mkey file.
func (r *Ring) FormatKeys() (text []byte) {
	held, _ := r.Known()
	for _, guid := range slices.Sorted(maps.Keys(held)) {
		text = fmt.Appendf(text, "%v 0x%016x\n\n", guid, uint64(held[guid]))
	}
	return text
}

// FormatNeighbors writes the cables as OpenSM's neighbors file.
func (r *Ring) FormatNeighbors() (text []byte) {
	_, links := r.Known()
	for _, near := range slices.SortedFunc(maps.Keys(links), func(a, b smp.Hop) int {
		return cmp.Or(cmp.Compare(a.GUID, b.GUID), cmp.Compare(a.Port, b.Port))
	}) {
		text = fmt.Appendf(text, "%v:%d %v:%d\n\n", near.GUID, near.Port, links[near].GUID, links[near].Port)
	}
	return text
}

// LoadKeys reads a guid2mkey file. A bad line costs only itself, and its text,
// which may be a key, is not repeated in the error.
func (r *Ring) LoadKeys(file textfile.File) (dropped []error) {
	return file.Salvage(func(words []string) error {
		guid, badGUID := textfile.Number(words[0], 1, math.MaxUint64)
		key, badKey := textfile.Number(words[len(words)-1], 0, math.MaxUint64)
		if len(words) != 2 || badGUID != nil || badKey != nil {
			return errors.New("want a port GUID and a key")
		}
		r.Holds(iba.GUID(guid), iba.Key(key))
		return nil
	})
}

// LoadNeighbors reads a neighbors file. A bad line costs only itself.
func (r *Ring) LoadNeighbors(file textfile.File) (dropped []error) {
	links := map[smp.Hop]smp.Hop{}
	dropped = file.Salvage(func(words []string) error {
		near, nearOK := parseHop(words[0])
		far, farOK := parseHop(words[len(words)-1])
		if len(words) != 2 || !nearOK || !farOK {
			return errors.New("want GUID:PORT GUID:PORT")
		}
		links[near] = far
		return nil
	})
	r.Meet(links)
	return dropped
}

func parseHop(word string) (smp.Hop, bool) {
	left, right, _ := strings.Cut(word, ":")
	guid, badGUID := textfile.Number(left, 1, math.MaxUint64)
	port, badPort := textfile.Number(right, 0, math.MaxUint8)
	return smp.Hop{GUID: iba.GUID(guid), Port: uint8(port)}, badGUID == nil && badPort == nil
}
