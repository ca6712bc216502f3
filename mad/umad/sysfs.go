package umad

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// A LocalPort is a port of one of this host's adapters.
type LocalPort struct {
	Adapter  string
	Number   int
	GUID     iba.GUID
	State    iba.PortState
	Ethernet bool
	// NoSM is set where QP0 is closed to programs, as on most virtual functions.
	NoSM bool

	index int // the N of umadN and issmN
}

func (p LocalPort) String() string { return fmt.Sprintf("%s port %d", p.Adapter, p.Number) }

func (p LocalPort) usable() bool { return !p.Ethernet && !p.NoSM }

func (p LocalPort) linked() bool { return p.State >= iba.PortInit }

func (p LocalPort) condition() string {
	switch {
	case p.Ethernet:
		return "Ethernet"
	case p.NoSM:
		return "may not run a subnet manager"
	}
	return p.State.String()
}

// sysfs reads the kernel's attributes from a file system mounted at the root.
type sysfs struct{ root fs.FS }

func (s sysfs) text(elements ...string) (string, error) {
	text, err := fs.ReadFile(s.root, path.Join(elements...)[1:])
	return strings.TrimSpace(string(text)), err
}

// number reads an attribute such as "0x1f" or "4: ACTIVE".
func (s sysfs) number(elements ...string) (uint64, error) {
	text, err := s.text(elements...)
	if err != nil {
		return 0, err
	}
	digits, _, _ := strings.Cut(text, ":")
	return strconv.ParseUint(digits, 0, 32)
}

func (s sysfs) ports() ([]LocalPort, error) {
	version, err := s.number(abi.ClassDir, "abi_version")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: the kernel module ib_umad is not loaded (there is no %s): run 'modprobe ib_umad'", ErrNoAdapter, abi.ClassDir)
	case err != nil:
		return nil, fmt.Errorf("reading the version of ib_umad: %w", err)
	case version != abi.Version:
		return nil, fmt.Errorf("ib_umad has interface version %d, and only %d is known", version, abi.Version)
	}
	entries, err := fs.ReadDir(s.root, abi.ClassDir[1:])
	if err != nil {
		return nil, err
	}
	var ports []LocalPort
	for _, entry := range entries {
		digits, isUMAD := strings.CutPrefix(entry.Name(), "umad")
		index, err := strconv.Atoi(digits)
		if !isUMAD || err != nil {
			continue
		}
		// An adapter that is failing or being removed must not hide the others.
		if p, err := s.port(index); err == nil {
			ports = append(ports, p)
		}
	}
	slices.SortFunc(ports, func(a, b LocalPort) int {
		return cmp.Or(cmp.Compare(a.Adapter, b.Adapter), cmp.Compare(a.Number, b.Number))
	})
	return ports, nil
}

func (s sysfs) port(index int) (LocalPort, error) {
	device := path.Join(abi.ClassDir, "umad"+strconv.Itoa(index))
	adapter, adapterErr := s.text(device, "ibdev")
	number, numberErr := s.number(device, "port")
	dir := path.Join(abi.AdapterDir, adapter, "ports", strconv.FormatUint(number, 10))
	state, stateErr := s.number(dir, "state")
	capabilities, capabilitiesErr := s.number(dir, "cap_mask")
	layer, layerErr := s.text(dir, "link_layer")
	gidText, gidErr := s.text(dir, "gids/0")
	var gid iba.GID
	if err := cmp.Or(adapterErr, numberErr, stateErr, capabilitiesErr, layerErr, gidErr, gid.UnmarshalText([]byte(gidText))); err != nil {
		return LocalPort{}, err
	}
	return LocalPort{
		Adapter:  adapter,
		Number:   int(number),
		GUID:     gid.GUID(),
		State:    iba.PortState(state),
		Ethernet: layer != "InfiniBand",
		NoSM:     iba.Capabilities(capabilities).Has(iba.CapSMDisabled),
		index:    index,
	}, nil
}

// endpoints are the devices behind a port's QP0 and QP1. They differ on
// adapters with several planes, which show one GUID twice: QP1 is on the device
// that may not run a subnet manager.
type endpoints struct{ smp, general LocalPort }

func (s sysfs) find(guid iba.GUID) (endpoints, error) {
	ports, err := s.ports()
	if err != nil {
		return endpoints{}, err
	}
	candidates := slices.DeleteFunc(slices.Clone(ports), func(p LocalPort) bool {
		return !p.usable() || guid != 0 && p.GUID != guid
	})
	if len(candidates) == 0 {
		return endpoints{}, noPortError(ports, guid)
	}
	chosen := candidates[max(0, slices.IndexFunc(candidates, LocalPort.linked))]
	found := endpoints{chosen, chosen}
	for _, p := range ports {
		if p.GUID == chosen.GUID && p.NoSM && !p.Ethernet {
			found.general = p
		}
	}
	return found, nil
}

// ErrNoAdapter is wrapped by the error for a machine that shows no adapter at all.
var ErrNoAdapter = errors.New("no InfiniBand adapter")

func noPortError(ports []LocalPort, guid iba.GUID) error {
	if len(ports) == 0 {
		return fmt.Errorf("%w under %s: load its driver, such as with 'modprobe mlx5_ib'", ErrNoAdapter, abi.AdapterDir)
	}
	var text strings.Builder
	if guid == 0 {
		text.WriteString("no port can run a subnet manager")
	} else {
		fmt.Fprintf(&text, "no port with GUID %v can run a subnet manager", guid)
	}
	text.WriteString("; this host has:")
	for _, p := range ports {
		fmt.Fprintf(&text, "\n  %v  %v  %s", p.GUID, p, p.condition())
	}
	return errors.New(text.String())
}
