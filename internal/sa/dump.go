package sa

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// dumpLimit has room for ten million memberships.
const dumpLimit = 1 << 30

// A dump is the contents of the registry at one moment.
type dump struct {
	contents *state.Contents
	view     *query.View
}

// load reads sa_db_file. Without it the hosts register again, so a fault is no reason to stop.
func (reg *registry) load(path string) {
	if path == "" {
		return
	}
	file, err := textfile.Read(path, dumpLimit)
	var contents *state.Contents
	if err == nil {
		contents, err = state.ParseDump(file, uint32(time.Now().Unix()))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		reg.log.Info("nothing is restored from sa_db_file: " + err.Error())
	case err != nil:
		reg.log.Error("nothing is restored from sa_db_file: "+err.Error(), "event", "sa_db_file")
	default:
		reg.replace(contents)
		reg.log.Info(fmt.Sprintf("restored %d groups, %d members, %d services, %d subscriptions and %d aliases from %s",
			len(contents.Groups), len(contents.Members), len(contents.Services), len(contents.Subscriptions), len(contents.Aliases), path))
	}
}

// takeDump returns what is to be written, or nil.
func (reg *registry) takeDump() *dump {
	v := reg.seen.view
	if v == nil {
		last := reg.lastDump
		reg.lastDump = nil
		return last
	}
	if !reg.undumped || !v.Settings.SADBDump || v.Settings.DumpDir == "" {
		return nil
	}
	reg.undumped = false
	return &dump{reg.contents(), v}
}

// keepDump writes opensm-sa.dump after changes, and a last time when ctx ends.
func (reg *registry) keepDump(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var unwritten *dump
	for ended := false; !ended; {
		select {
		case <-ctx.Done():
			ended = true
		case <-ticker.C:
		}
		reg.lock()
		d := cmp.Or(reg.takeDump(), unwritten)
		reg.unlock()
		if d == nil {
			continue
		}
		err := d.write()
		if err != nil && unwritten == nil {
			reg.log.Error("cannot write the SA's dump: "+err.Error(), "event", "sa_db_dump")
		}
		unwritten = nil
		if err != nil {
			unwritten = d
		}
	}
}

func (d *dump) write() error {
	sortGroups(d.contents.Groups, d.contents.Members)
	// Only the owner may read it, since it holds the keys of services.
	return outfile.Replace(filepath.Join(d.view.Settings.DumpDir, state.DumpName), outfile.Private, func(file *os.File) error {
		return d.contents.WriteDump(file, state.Subnet{Prefix: d.view.Settings.SubnetPrefix, Now: uint32(time.Now().Unix()), LID: d.lidOf})
	})
}

func (d *dump) lidOf(guid iba.GUID) iba.LID {
	if port := d.view.InService(guid).PortRef; port.Valid() {
		return d.view.Port(port).LID
	}
	return 0
}

func sortGroups(groups []state.Group, members []state.Member) {
	slices.SortFunc(groups, func(a, b state.Group) int {
		return cmp.Or(cmp.Compare(a.MLID, b.MLID), bytes.Compare(a.MGID[:], b.MGID[:]))
	})
	slices.SortFunc(members, func(a, b state.Member) int { return cmp.Compare(a.GUID, b.GUID) })
}
