package health

import (
	"math"
	"path/filepath"

	"github.com/heddle-fabric/heddle/internal/config"
)

// OptionsOf returns what a site has chosen.
func OptionsOf(s *config.Settings) Options {
	o := Options{Interval: s.CableInterval, BERLimit: math.Pow10(-s.CableBERLimit), RawBERLimit: float64(s.CableRawBERLimit) / 1e6}
	if s.CacheDir != "" {
		o.KeyFile = filepath.Join(s.CacheDir, KeyFileName)
	}
	return o
}
