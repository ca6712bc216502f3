package config

import "time"

// CableOptions govern the reading of cables, optics and firmware.
type CableOptions struct {
	CableInterval    time.Duration `key:"cable_interval" flag:"cable-interval" default:"600" unit:"s" range:"0-86400" is:"own" help:"The time between readings of cables, optics and firmware. 0 is never."`
	CableBERLimit    int           `key:"cable_ber_limit" flag:"cable-ber-limit" default:"12" range:"6-15" is:"own" help:"Report a link whose bit error rate after FEC is above ten to the minus this."`
	CableRawBERLimit int           `key:"cable_raw_ber_limit" flag:"cable-raw-ber-limit" default:"50" range:"1-1000" is:"own" help:"Report a lane with more errors than this in a million bits, before FEC."`
	CableDrainShare  int           `key:"cable_drain_share" flag:"cable-drain-share" range:"0-50" is:"own" help:"Drain links between switches that pass either limit, up to this percentage of each switch's capacity to other switches. 0 is never."`
}
