package changes

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A jsonChange is an entry of version 1 of heddle-changes-GUID.json.
type jsonChange struct {
	PKey iba.PKey `json:"pkey"`
	GUID iba.GUID `json:"guid"`
	Port uint8    `json:"port"`
	// Version has each manager's latest edit of the subject, counted from its clock.
	Version map[iba.GUID]uint64 `json:"version"`
	Time    time.Time           `json:"time"`
	Removed bool                `json:"removed"`
	Note    string              `json:"note"`
	Full    bool                `json:"full"`
	Index0  bool                `json:"index0"`
	IPoIB   bool                `json:"ipoib"`
}

// ReadVersion1 reads heddle-changes-GUID.json. With an error, it returns the entries before the damage.
//
// Each manager's port becomes a writer. So managers that migrate their own copies give an edit
// the same stamp, and still know which of them has the later word.
func ReadVersion1(file io.Reader) (State, error) {
	r := Reader{State{Seen: map[uint64]uint64{}}}
	decoder := json.NewDecoder(file)
	expect := func(tokens ...json.Token) error {
		for _, wanted := range tokens {
			if found, err := decoder.Token(); err != nil || found != wanted {
				return fmt.Errorf("it is damaged or not of format 1: want %v at byte %d", wanted, decoder.InputOffset())
			}
		}
		return nil
	}
	if err := expect(json.Delim('{'), "format", 1.0, "changes"); err != nil {
		return State{}, err
	}
	list, err := decoder.Token()
	for err == nil && list == json.Delim('[') && decoder.More() {
		var entry jsonChange
		err = decoder.Decode(&entry)
		if err == nil {
			r.migrate(&entry)
		}
	}
	if err == nil && list != nil {
		err = expect(json.Delim(']'))
	}
	if err == nil {
		err = expect(json.Delim('}'))
	}
	return r.State(err == nil), err
}

func (r *Reader) migrate(entry *jsonChange) {
	c := Change{
		Subject: Subject{PKey: entry.PKey.Base(), GUID: entry.GUID, Port: entry.Port}, Stamp: Stamp{Serial: 1}, Time: entry.Time.UTC(),
		Note: entry.Note, Terms: partition.Terms{Full: entry.Full, Index0: entry.Index0, IPoIB: entry.IPoIB}, Removed: entry.Removed,
	}
	for manager, edit := range entry.Version {
		writer := uint64(manager)
		r.state.Seen[writer] = max(r.state.Seen[writer], edit)
		if edit > c.Stamp.Serial || edit == c.Stamp.Serial && writer > c.Stamp.Writer {
			c.Stamp = Stamp{writer, edit}
		}
	}
	r.state.List = append(r.state.List, c)
}
