// Package standby is what managers pass each other so that a change of master
// loses nothing: the Supply that this one sends, the Copies that it gets, and the
// Succession by which it takes the state up and lays it down. It never waits, and
// is for one goroutine.
package standby

import (
	"encoding/binary"
	"log/slog"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// The kinds of record in the stream of state, as the first byte of the key. A
// standby sends its master the first four, and the cables. Package mirror has the stream of tables.
const (
	changeRecord    = "C" // the records of package changes
	standingRecord  = "G" // whether those may have gaps
	epochRecord     = "E" // the epoch of the M_Keys
	policyRecord    = "P" // by area: a digest of the settings
	masterRecord    = "M" // the version of saRecord's layout
	saRecord        = "S" // a group, member, service, subscription or alias
	lidRecord       = "L" // by GUID: a reservation
	neighborRecord  = "N" // by GUID and port: the far end of its cable
	rotationRecord  = "R" // the epoch that is about to be used
	historyRecord   = "Y" // what package history remembers
	successorRecord = "H" // the manager and the hosts for which the copy is final
)

// Config is what each part is handed.
type Config struct {
	Agenda  *agenda.Agenda
	Log     *slog.Logger
	Board   *subnet.Board
	SA      *sa.Server
	SALine  *agenda.Line // orders the calls of SA
	Disk    *agenda.Line // and those of Keys
	Keys    *store.Keys
	Changes *store.Changes
	LIDs    *LIDs
	History *history.Memory // may be nil; called only from jobs
}

// LIDs are the reservations, as last given out by us or by our master.
type LIDs struct {
	Files *store.Files
	// Book is never edited. It is nil until the stored one has been read.
	Book *lid.Book
	kept bool
}

// Keep stores a book.
func (l *LIDs) Keep(book *lid.Book) {
	l.Book, l.kept = book, true
	l.Files.Save(store.LIDFile, 0o644, book.Format)
}

// Read takes the book from the disk, unless we have a later one, and then calls done. Only the first reading is waited for.
func (l *LIDs) Read(a *agenda.Agenda, lmc uint8, done func()) {
	first := l.Book == nil
	if !first {
		done()
	}
	if l.kept {
		return
	}
	a.Beside(func() func() {
		book := l.Files.ReadLIDs(lmc)
		return func() {
			if !l.kept {
				l.Book = book
			}
			if first {
				done()
			}
		}
	})
}

func pack(v any) string {
	b, _ := binary.Append(nil, binary.BigEndian, v) // all that is packed has a fixed size
	return string(b)
}

// unpack gives the zero value for text that is too short.
func unpack[T any](text string) (v T) {
	_, _ = binary.Decode([]byte(text), binary.BigEndian, &v)
	return v
}
