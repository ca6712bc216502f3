package config

import (
	"io/fs"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// Settings are the options and the content of the files that they name. Once
// in use they are never edited. A reload keeps Partitions and QoS the same
// pointers unless they changed.
type Settings struct {
	Options
	Routing       route.Options
	Partitions    *partition.Policy   // never nil
	QoS           *qos.Policy         // never nil
	NodeNames     map[iba.GUID]string // by NodeGUID
	NodePositions map[iba.GUID]string // in the racks, by NodeGUID; safe to print
	PrefixRoutes  []PrefixRoute
	Secret        []byte `json:"-"` // of KeySecretFile, or nil
	// Summary says what was accepted but has no effect.
	Summary Summary

	partitionText string
	files         map[string]fs.FileInfo // as they were before they were read; nil for one that was absent
}

// A PrefixRoute names the router for another subnet. 0 stands for any prefix, or any router.
type PrefixRoute struct {
	Prefix uint64
	Router iba.GUID
}

// DefaultSettings are those of a site without flags or files.
func DefaultSettings() *Settings {
	o := Default()
	return &Settings{Options: o, Partitions: partition.Open(o.partitionOptions()), QoS: o.qosTables()}
}

func (o *Options) partitionOptions() partition.Options {
	enforce := func(direction string) bool {
		return !o.NoPartitionEnforcement && (o.PartEnforce == "both" || o.PartEnforce == direction)
	}
	return partition.Options{
		AllowBoth: o.AllowBothPKeys, QoS: o.QoSEnabled, Repack: !o.KeepPKeyIndexes,
		EnforceIn: enforce("in"), EnforceOut: enforce("out"),
	}
}

// qosTables returns the QoS policy as far as the options give it.
func (o *Options) qosTables() *qos.Policy {
	policy := &qos.Policy{Enabled: o.QoSEnabled}
	for class, own := range [...]QoSTables{qos.Adapter: o.Adapters, qos.SwitchPort0: o.SwitchPort0, qos.SwitchExternal: o.SwitchExternal, qos.Router: o.Routers} {
		policy.Tables[class] = qos.DefaultTables()
		if o.QoSEnabled {
			o.AllPorts.applyTo(&policy.Tables[class])
			own.applyTo(&policy.Tables[class])
		}
	}
	return policy
}

func (t QoSTables) applyTo(tables *qos.Tables) {
	if t.MaxVLs > 0 {
		tables.MaxVLs = t.MaxVLs
	}
	if t.HighLimit >= 0 {
		tables.HighLimit = uint8(t.HighLimit)
	}
	if t.High != nil {
		tables.High = t.High
	}
	if t.Low != nil {
		tables.Low = t.Low
	}
	if t.SLtoVL != nil {
		tables.SLtoVL = iba.SLtoVL{}
		copy(tables.SLtoVL.VL[:], t.SLtoVL)
	}
}
