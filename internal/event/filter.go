package event

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A Filter selects events. The zero value selects all.
type Filter struct {
	Since, Until time.Time
	places       map[string][]place // by the first word of the name
}

type place struct {
	name string
	port string // empty for all of the node
}

// AddPlace narrows the filter to the events that name one of its places. Port 0 is all of a node.
func (f *Filter) AddPlace(name string, port uint8) {
	p := place{name: name}
	if port != 0 {
		p.port = " port " + strconv.Itoa(int(port))
	}
	if f.places == nil {
		f.places = map[string][]place{}
	}
	f.places[firstWord(name)] = append(f.places[firstWord(name)], p)
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return strings.TrimRight(word, ",:;.")
}

// Selects reports whether an event passes.
func (f *Filter) Selects(e Event) bool {
	if e.Time.Before(f.Since) || !f.Until.IsZero() && e.Time.After(f.Until) {
		return false
	}
	// The details name one end of a link, and only the message has the other.
	return f.places == nil || f.mentions(e.Details["node"]+" port "+e.Details["port"]) || f.mentions(e.Message)
}

func (f *Filter) mentions(text string) bool {
	for more := true; more; _, text, more = strings.Cut(text, " ") {
		for _, p := range f.places[firstWord(text)] {
			if rest, named := strings.CutPrefix(text, p.name+p.port); named && (rest == "" || !unicode.IsDigit(rune(rest[0]))) {
				return true
			}
		}
	}
	return false
}
