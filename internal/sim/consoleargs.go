package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// arguments are the unread words of a console line. Reading a bad one keeps the
// first error and returns a zero, so a command checks once, at its end.
type arguments struct {
	network *Network
	words   []string
	err     error

	places []place // that the first name stands for
	turn   int     // which of them is meant in this reading
	named  bool    // the first name has been read
}

var consoleWord = textfile.Pattern(`"[^"]*"(\s*\[\d+\])?|\S+`)

func splitArguments(n *Network, line string) *arguments {
	return &arguments{network: n, words: consoleWord().FindAllString(line, -1)}
}

func (a *arguments) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *arguments) more() bool { return len(a.words) > 0 }

func (a *arguments) word() string {
	if !a.more() {
		a.fail("too few arguments")
		return ""
	}
	word := a.words[0]
	a.words = a.words[1:]
	return word
}

func optional[T any](a *arguments, read func(*arguments) T) (value T) {
	if a.more() {
		return read(a)
	}
	return value
}

func rest[T any](a *arguments, read func(*arguments) T) (values []T) {
	for a.more() {
		values = append(values, read(a))
	}
	return values
}

// choose reads the next word if it names one of the choices.
func choose[T fmt.Stringer](a *arguments, choices ...T) (chosen T, ok bool) {
	for _, choice := range choices {
		if a.more() && strings.EqualFold(a.words[0], choice.String()) {
			a.word()
			return choice, true
		}
	}
	return chosen, false
}

func (a *arguments) upTo(limit uint64) uint64 {
	word := a.word()
	value, err := strconv.ParseUint(word, 0, 64)
	if err != nil || value > limit {
		a.fail("%q is not a number from 0 to %d", word, limit)
		return 0
	}
	return value
}

func number[T ~uint8 | ~uint16 | ~uint64](a *arguments) T { return T(a.upTo(uint64(^T(0)))) }

func (a *arguments) real(limit float64) float64 {
	word := a.word()
	value, err := strconv.ParseFloat(strings.TrimSuffix(word, "%"), 64)
	if err != nil || !(value >= 0 && value <= limit) {
		a.fail("%q is not a number from 0 to %g", word, limit)
	}
	return value
}

func (a *arguments) percent() float64 { return a.real(100) / 100 }

func (a *arguments) duration() time.Duration {
	word := a.word()
	value, err := time.ParseDuration(word)
	if err != nil || value < 0 || value > time.Hour {
		a.fail("%q is not a time of up to an hour, such as 5ms", word)
	}
	return value
}

func (a *arguments) onOff() bool {
	word := a.word()
	on := strings.EqualFold(word, "on")
	if !on && !strings.EqualFold(word, "off") {
		a.fail("%q is neither on nor off", word)
	}
	return on
}

func (a *arguments) counter() iba.Counter {
	for c := range iba.NumCounters {
		if _, ok := choose(a, c); ok {
			return c
		}
	}
	a.fail("no counter is called %q", a.word())
	return 0
}

// place reads "NODE" or "NODE"[PORT]. Only the sole name of a line may stand for several.
func (a *arguments) place() place {
	name, first := a.word(), !a.named
	if quoted, suffix, ok := strings.Cut(strings.TrimPrefix(name, `"`), `"`); ok {
		name = quoted + strings.TrimSpace(suffix)
	}
	a.named = true
	if a.turn > 0 {
		return a.places[a.turn]
	}
	a.network.guard.lock()
	defer a.network.guard.unlock()
	places, err := a.network.directory.find(name)
	switch {
	case err != nil:
		a.fail("%w", err)
		return place{port: &port{device: &device{}}, whole: true}
	case first:
		a.places = places
	case len(places) > 1 || len(a.places) > 1:
		a.fail("each end must be one port")
	}
	return places[0]
}

func (a *arguments) port() fabric.PortRef { return a.place().ref() }

func (a *arguments) endPort() fabric.PortRef { return a.place().endPort().ref() }

// ports reads one port, or a whole node, which has port number 0.
func (a *arguments) ports() fabric.PortRef {
	p := a.place()
	if p.whole {
		return fabric.PortRef{Node: p.device.index}
	}
	return p.ref()
}

func (a *arguments) node() fabric.NodeIndex {
	p := a.place()
	if p.numbered {
		a.fail("this command takes a whole node")
	}
	return p.device.index
}

func onPorts(do func(fabric.PortRef)) func(*Network, *arguments) action {
	return func(_ *Network, args *arguments) action {
		at := args.ports()
		return silently(func() { do(at) })
	}
}

func onNode(do func(fabric.NodeIndex)) func(*Network, *arguments) action {
	return func(_ *Network, args *arguments) action {
		node := args.node()
		return silently(func() { do(node) })
	}
}

func onSwitchable(do func(fabric.NodeIndex, bool)) func(*Network, *arguments) action {
	return func(_ *Network, args *arguments) action {
		node, on := args.node(), args.onOff()
		return silently(func() { do(node, on) })
	}
}
