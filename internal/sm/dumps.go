package sm

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// dumpDelayPerNode lets the work that follows a change, such as every host
// joining its groups, go ahead of the dumps, and makes one dump of many changes.
const dumpDelayPerNode = 200 * time.Microsecond

// keepDumps writes OpenSM's dump files beside the loop until ctx ends, and once
// more then if they are behind.
func keepDumps(ctx context.Context, due <-chan struct{}, board *subnet.Board, multicast func() fabric.Multicast) {
	var written *subnet.Snapshot
	listsVirtual := false
	for ended := false; !ended; {
		select {
		case <-due:
			select {
			case <-time.After(time.Duration(len(board.Snapshot().Fabric.Nodes)) * dumpDelayPerNode):
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
		ended = ctx.Err() != nil
		s := board.Snapshot()
		if s == nil || s.Routing == nil || s.Settings.DumpDir == "" {
			continue
		}
		var virtualErr error
		if listsVirtual || s.Fabric.GuestCount() > 0 || s.Settings.VirtEnabled == config.VirtOn {
			listsVirtual, virtualErr = dump.WriteVirtual(filepath.Join(s.Settings.DumpDir, filepath.Base(s.Settings.VirtDumpFile)), s.Fabric, s.Taken, listsVirtual)
		}
		tables := s.Settings.LogFlags&logging.Routing != 0
		if virtualErr == nil && written != nil && (s.Version == written.Version || !tables && s.Routing == written.Routing && s.Settings == written.Settings) {
			continue
		}
		// Only what tells whether the next snapshot differs is kept, so that this one can be freed.
		written = &subnet.Snapshot{Version: s.Version, Routing: s.Routing, Settings: s.Settings}
		err := dump.Write(s.Settings.DumpDir, dump.Subnet{
			Fabric: s.Fabric, Routes: s.Routing.Routes, Engine: s.Routing.Engine, Roots: s.Settings.Routing.Roots,
			Multicast: groupsBySwitch(s.Fabric, multicast()),
		}, tables)
		err = cmp.Or(err, virtualErr)
		if err != nil {
			err = fmt.Errorf("cannot write dump files in %s: %w", s.Settings.DumpDir, store.RootCause(err))
		}
		board.Alarm("dump_files", err)
	}
}

func groupsBySwitch(f *fabric.Fabric, tables fabric.Multicast) func(fabric.NodeIndex) iter.Seq2[iba.LID, []uint8] {
	groups := sync.OnceValue(func() map[iba.LID]fabric.Exits { return tables.Exits(f) })
	mlids := sync.OnceValue(func() []iba.LID { return slices.Sorted(maps.Keys(groups())) })
	return func(sw fabric.NodeIndex) iter.Seq2[iba.LID, []uint8] {
		return func(yield func(iba.LID, []uint8) bool) {
			for _, mlid := range mlids() {
				if ports, ok := groups()[mlid][sw]; ok && !yield(mlid, slices.Collect(ports.All())) {
					return
				}
			}
		}
	}
}
