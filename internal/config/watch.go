package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/pflag"
)

// watchFlags are the flags of a manager that an observer has too.
var watchFlags = []string{
	"config", "once", "json", "transport", "simulate", "trace", "trace-size", "guid", "maxsmps", "timeout", "retries", "verbose", "V", "D",
	"log_file", "log-format", "log_limit", "erase_log_file", "log_prefix", "node-name-map", "no-perfmgr-poll", "perfmgr_sweep_time_s",
	"api", "api-socket", "api-token-file", "api-tls-cert", "api-tls-key", "cabling-plan", "flap-limit",
	"cable-interval", "cable-ber-limit", "cable-raw-ber-limit",
}

// RegisterForWatching adds to set the flags for the port, the log and the API.
func (src *Source) RegisterForWatching(set *pflag.FlagSet) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	src.Register(all)
	all.VisitAll(func(f *pflag.Flag) {
		if slices.Contains(watchFlags, f.Name) {
			set.AddFlag(f)
		}
	})
	src.known = slices.DeleteFunc(src.known, func(f *flag) bool { return !slices.Contains(watchFlags, f.long()[0]) })
	set.SortFlags = false
}

// LoadForWatching reads an observer's settings. The options file is a manager's,
// so only what describes the fabric is taken from it: its log and its API are that manager's own.
func (src *Source) LoadForWatching() (*Settings, error) {
	l := &loader{Settings: DefaultSettings()}
	for _, apply := range src.flags {
		if err := apply(&l.Options); err != nil {
			return nil, err
		}
	}
	site, err := src.Options()
	switch {
	case err == nil:
		l.KeyOptions, l.GUID, l.SMSL, l.FlapLimit = site.KeyOptions, site.GUID, site.SMSL, site.FlapLimit
		l.NodeNameMap, l.CablingPlan = site.NodeNameMap, site.CablingPlan
		l.CableOptions = site.CableOptions
	case l.ConfigFile != "" || !errors.Is(err, fs.ErrPermission):
		return nil, err
	}
	if l.Simulate == "" {
		l.CacheDir = cmp.Or(os.Getenv("OSM_CACHE_DIR"), defaultCacheDir)
	}
	if !l.IsSet(&l.LogFile) {
		l.LogFile = "stderr"
	}
	l.DumpDir = ""
	l.skipFile("node_name_map_name", l.loadNodeNames())
	return l.Settings, l.judgeMistakes(l.loadSecret())
}
