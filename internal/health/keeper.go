package health

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	memory "github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// errorsLife is how long, or for two intervals, a bad reading of bit errors stands in for the next master's first, which has no window.
const errorsLife = time.Hour

// A keeper copies what a monitor has learnt into the memory, and starts from what earlier ones have left there.
type keeper struct {
	memory *memory.Memory // nil keeps nothing
	// current says that the monitor has gone on from that version of the memory.
	current bool
	version uint64
	// recalling says that the modules have yet to be given their past.
	recalling bool
}

func (k *keeper) latest() uint64 { return k.memory.Modules().Version() + k.memory.Verdict().Version() }

// follow is for the time before a term. If another has read the fabric since we did, its findings stand until our first reading.
func (k *keeper) follow(st *state, s *shelf) {
	if k.memory == nil || k.current && k.version == k.latest() {
		return
	}
	k.current, k.version, k.recalling = true, k.latest(), true
	var findings []Finding
	k.memory.Verdict().Each(func(_, value string) {
		var kept keptFinding
		if json.Unmarshal([]byte(value), &kept) == nil {
			findings = append(findings, kept.finding())
		}
	})
	st.reset(newVerdict(findings))
	*s = shelf{}
}

type keptFinding struct {
	Finding
	Node iba.GUID
}

func (k *keptFinding) finding() Finding {
	for _, text := range [...]*string{&k.Kind, &k.Summary, &k.Evidence, &k.Remedy, &k.Work} {
		*text = textfile.Printable(*text)
	}
	k.at = place{k.Node, k.Port.Num}
	return k.Finding
}

// keep stores the verdict, and with modules set all that is known of them.
func (k *keeper) keep(st *state, s *shelf, options Options, modules bool) {
	if k.memory == nil {
		return
	}
	k.memory.Verdict().Replace(func(yield func(key, value string) bool) {
		for i, found := range st.judged().findings {
			found.Port = fabric.PortRef{Num: found.at.port} // indices end with the term
			value, _ := json.Marshal(keptFinding{found, found.at.node})
			if !yield(fmt.Sprint(i), string(value)) {
				return
			}
		}
	})
	if modules {
		k.memory.Modules().Replace(moduleRecords(st, s, &options))
	}
	k.version = k.latest()
}

// recall, after the first round, gives the modules that are where they were their past, and shelves the others. It reports whether it did.
func (k *keeper) recall(st *state, s *shelf, options Options) bool {
	if !k.recalling {
		return false
	}
	k.recalling = false
	k.memory.Modules().Each(func(key, value string) {
		edit := st.edit()
		for old := range decodeModules(key, value) {
			if e := st.end(old.at); old.inPort && e.link != (link{}) && e.module.tag() == old.tag {
				edit.end(old.at).recall(old, &options)
			} else {
				s.put(old.shelved)
			}
		}
		edit.commit()
	})
	return true
}

func (e *end) recall(old *keptModule, options *Options) {
	if old.tag != 0 {
		e.resume(&old.shelved, old.at)
	}
	if old.far != e.link.far() {
		return
	}
	switch {
	case old.failing && time.Since(old.errors.readAt.time()) <= max(errorsLife, 2*options.Interval):
		e.errors, e.fec = old.errors, old.fec
	case !old.failing && e.errors.lifetime && e.errors.isHigh(options): // those errors were over
		e.errors.rates = rates{}
	}
}
