package config

import (
	"strings"

	"github.com/heddle-fabric/heddle/internal/plan/route"
)

func (l *loader) loadRouting() error {
	l.Routing = route.Options{QoS: l.QoSEnabled}
	for name := range strings.FieldsFuncSeq(l.RoutingEngine, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
		l.Routing.Engines = append(l.Routing.Engines, name)
	}
	return nil
}
