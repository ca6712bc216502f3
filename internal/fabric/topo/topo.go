// Package topo reads and writes topology files: ibnetdiscover's output, with or
// without -g, -s and -p, iblinkinfo's, opensm-subnet.lst and ibsim's input. Every cable
// must be listed at both ends, so a file that was cut off is an error and never a
// smaller fabric.
package topo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/fabric/shape"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// The limits of a file. A full subnet of 65-port switches is well inside them.
const (
	// MaxFileSize has room for the forwarding tables that a reading holds in its comments.
	MaxFileSize = 1 << 30
	// maxStreamSize is less, since a pipe's size is known only once it has been read.
	maxStreamSize = 128 << 20
	maxNodes      = 1 << 16
	maxPorts      = 1 << 20
	maxNodePorts  = 254
)

// Read returns the text of a topology file.
func Read(path string) (textfile.File, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return textfile.Read(path, MaxFileSize)
	}
	return textfile.Read(path, maxStreamSize)
}

// Load returns the fabric in the file named spec, or the shape that spec describes.
func Load(spec string) (*fabric.Fabric, error) {
	if shape.Known(spec) {
		return shape.Generate(spec)
	}
	file, err := Read(spec)
	if errors.Is(err, fs.ErrNotExist) && !strings.Contains(spec, "/") {
		return nil, fmt.Errorf("%q is neither a file nor one of the shapes %s", spec, strings.Join(shape.Usage(), " "))
	} else if err != nil {
		return nil, err
	}
	return Parse(file)
}

// Parse returns the fabric in a file. Nodes keep the file's order, and the
// origin is the first adapter port that has a cable. Addresses that the file
// gives are left in each port's Info; none is assigned.
func Parse(file textfile.File) (*fabric.Fabric, error) {
	b := newBuilder(file)
	read, _ := readerOf(file)
	if err := read(b); err != nil {
		return nil, err
	}
	return b.finish()
}

// IsTopology reports whether a file lists a port in one of the formats.
func IsTopology(file textfile.File) bool {
	_, known := readerOf(file)
	return known
}

// readerOf tells the format by the first line that lists a port.
func readerOf(file textfile.File) (read func(*builder) error, known bool) {
	for _, line := range file.Lines() {
		c := cursor(line)
		if _, ok := c.portNumber(); ok {
			return readRecords, true
		}
		if _, ok := c.listedPort(); ok {
			return readPortList, true
		}
		if subnetListStart().MatchString(line) {
			return readSubnetList, true
		}
		if linkInfoMark().MatchString(line) {
			return readLinkInfo, true
		}
	}
	return readRecords, false
}

// Find is [resolve.Resolver.One] for a single name.
func Find(f *fabric.Fabric, name string) (fabric.PortRef, error) { return resolve.New(f).One(name) }
