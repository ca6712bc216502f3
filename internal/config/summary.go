package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Unmanaged is what a site that comes from NVIDIA's manager must know.
const Unmanaged = "Adaptive routing and SHARP are not managed; see foreign_routing"

// A Summary is what a site asked for without effect.
type Summary struct {
	Moot        []string  `json:"no_meaning,omitempty"`
	Lacking     []Feature `json:"lacking,omitempty"`
	Unknown     []string  `json:"unknown,omitempty"`
	Mistakes    []string  `json:"mistakes,omitempty"`
	NeedRestart []string  `json:"need_restart,omitempty"`
	Notes       []string  `json:"notes,omitempty"`
	Unmanaged   string    `json:"unmanaged,omitempty"`
}

// A Feature is something that heddle lacks, with the keys that asked for it.
type Feature struct {
	Name string   `json:"feature"`
	Keys []string `json:"keys"`
}

func (s *Summary) note(text string) { s.Notes = append(s.Notes, text) }

// summarize sorts the options that have no effect, and refuses those that ask for protection.
func (l *loader) summarize() error {
	s := &l.Summary
	s.Unknown, s.Notes = l.unknown, append(s.Notes, l.remarks...)
	var refusals []error
	for i, given := range l.foreign {
		if slices.ContainsFunc(l.foreign[i+1:], func(later foreignValue) bool { return later.key == given.key }) {
			continue
		}
		isNVIDIAs := !given.of.openSM
		if isNVIDIAs {
			s.Unmanaged = Unmanaged
		}
		switch off := given.of.isOff(given.value); {
		case off && !isNVIDIAs:
		case off || given.of.Reason == Moot:
			s.Moot = append(s.Moot, given.key)
		case given.of.Reason == Refused:
			refusals = append(refusals, refuse(given.place+": "+given.key, given.of.About))
		default:
			at := slices.IndexFunc(s.Lacking, func(f Feature) bool { return f.Name == given.of.About })
			if at < 0 {
				at, s.Lacking = len(s.Lacking), append(s.Lacking, Feature{Name: given.of.About})
			}
			s.Lacking[at].Keys = append(s.Lacking[at].Keys, given.key)
		}
	}
	return errors.Join(refusals...)
}

func refuse(what, protection string) error {
	return fmt.Errorf("%s asks for protection that heddle cannot give (%s), so it does not start", what, protection)
}

// Lines words the summary. Unless it is to be complete, long lists are cut short.
func (s *Summary) Lines(complete bool) (lines []string) {
	list := func(items []string, shown int) string {
		if complete || len(items) <= shown+1 {
			return strings.Join(items, ", ")
		}
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	if len(s.Lacking) > 0 {
		features := make([]string, len(s.Lacking))
		for i, f := range s.Lacking {
			features[i] = f.Name + ": " + list(f.Keys, 1)
		}
		separator := "; "
		if complete {
			separator = "\n  "
		}
		lines = append(lines, "Not supported, and ignored:"+strings.TrimPrefix(separator, ";")+strings.Join(features, separator))
	}
	if len(s.Moot) > 0 {
		lines = append(lines, "Accepted, with no meaning here: "+list(s.Moot, 6))
	}
	if len(s.NeedRestart) > 0 {
		lines = append(lines, "Changed, but not until a restart: "+strings.Join(s.NeedRestart, ", "))
	}
	lines = slices.Concat(lines, s.Mistakes, s.Notes)
	if s.Unmanaged != "" {
		lines = append(lines, s.Unmanaged)
	}
	const shown = 10
	if !complete && len(s.Unknown) > shown {
		return append(append(lines, s.Unknown[:shown]...), fmt.Sprintf("%d more unknown keys: see heddle check", len(s.Unknown)-shown))
	}
	return append(lines, s.Unknown...)
}
