package named

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Files are the paths of the routing input files. An empty path is no file.
type Files struct {
	Roots, ComputeNodes, IONodes, Order, IDs string
	Ignored, HopWeights, PortOrder           string
	Torus, LFTs, LIDMatrix                   string
}

// ReadInputs reads the files into opts. It reads the last three only for an
// engine in opts.Engines that uses them. A missing torus configuration, whose
// path has a default, is no error here: the engine reports it and gives way.
func ReadInputs(opts *route.Options, files Files) error {
	var errs []error
	read := func(path string, limit int64, parse func(textfile.File) error) {
		if path == "" {
			return
		}
		err := textfile.Stream(path, limit, parse)
		if path != files.Torus || !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	for _, list := range guidLists(opts, files) {
		read(list.path, textfile.DefaultLimit, list.parse)
	}
	asked := func(name string) bool {
		return slices.ContainsFunc(opts.Engines, func(e string) bool { return strings.EqualFold(e, name) })
	}
	if asked(Torus2QoS) {
		read(files.Torus, textfile.DefaultLimit, func(file textfile.File) (err error) { opts.Torus, err = parseTorus(file); return })
	}
	if asked(fileEngine) {
		read(files.LFTs, dump.MaxFileSize, func(file textfile.File) (err error) { opts.Tables, err = dump.ParseLFTs(file); return })
		read(files.LIDMatrix, dump.MaxFileSize, func(file textfile.File) (err error) { opts.Exits, err = dump.ParseLIDMatrix(file); return })
	}
	return errors.Join(errs...)
}

// A guidList is a file whose lines each start with a GUID.
type guidList struct {
	path string
	add  func(guid iba.GUID, rest []string) error
}

func guidLists(opts *route.Options, files Files) []guidList {
	plain := func(list *[]iba.GUID) func(iba.GUID, []string) error {
		return func(guid iba.GUID, _ []string) error {
			*list = append(*list, guid)
			return nil
		}
	}
	return []guidList{
		{files.Roots, plain(&opts.Roots)},
		{files.ComputeNodes, plain(&opts.ComputeNodes)},
		{files.IONodes, plain(&opts.IONodes)},
		{files.Order, plain(&opts.Order)},
		{files.IDs, func(guid iba.GUID, rest []string) error {
			id, err := number(rest, 0, "an id", 0, ^uint64(0))
			put(&opts.IDs, guid, id)
			return err
		}},
		{files.Ignored, func(guid iba.GUID, rest []string) error {
			port, err := number(rest, 0, "a port", 0, maxPort)
			put(&opts.Ignored, route.SwitchPort{Node: guid, Num: uint8(port)}, true)
			return err
		}},
		{files.HopWeights, func(guid iba.GUID, rest []string) error {
			port, err := number(rest, 0, "a port", 1, maxPort)
			if err != nil {
				return err
			}
			weight, err := number(rest, 1, "a weight", 1, 255)
			put(&opts.HopWeights, route.SwitchPort{Node: guid, Num: uint8(port)}, int(weight))
			return err
		}},
		{files.PortOrder, func(guid iba.GUID, rest []string) error {
			ports, err := portList(rest)
			put(&opts.PortOrder, guid, ports)
			return err
		}},
	}
}

func (l guidList) parse(file textfile.File) error {
	for line, words := range file.Untitled().Entries() {
		guid, err := parseGUID(words[0])
		if err == nil {
			err = l.add(guid, words[1:])
		}
		if err != nil {
			return file.Errorf(line, "%w", err)
		}
	}
	return nil
}

const maxPort = 254

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func parseGUID(word string) (guid iba.GUID, err error) {
	// OpenSM would take 0002c90300001234 for octal, and so for another GUID.
	if len(word) > 1 && word[0] == '0' && word[1]|0x20 != 'x' {
		return 0, fmt.Errorf("%q is not a GUID: write 0x before hexadecimal digits", word)
	}
	return guid, guid.UnmarshalText([]byte(word))
}

// number reads words[i].
func number(words []string, i int, what string, least, most uint64) (uint64, error) {
	if i >= len(words) {
		return 0, fmt.Errorf("expected %s at the end of the line", what)
	}
	n, err := textfile.Number(words[i], least, most)
	if err != nil {
		return 0, fmt.Errorf("expected %s: %w", what, err)
	}
	return n, nil
}

func portList(words []string) (ports []uint8, err error) {
	for i := range max(len(words), 1) {
		port, err := number(words, i, "a port", 0, maxPort)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ports, uint8(port)) {
			ports = append(ports, uint8(port))
		}
	}
	return ports, nil
}
