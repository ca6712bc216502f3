package lid

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Pool finds LIDs for virtual ports, which come and go too often to have reservations. It is for one version of a fabric's physical ports.
type Pool struct {
	assigner
	inUse map[iba.LID]bool // by ports that have yet to be assigned them
}

// NewPool returns the pool of a fabric. The caller records each LID that it takes there.
func NewPool(f *fabric.Fabric, book *Book) *Pool {
	p := &Pool{assigner{f: f, book: book, limit: forwardable(f)}, map[iba.LID]bool{}}
	for r, port := range f.EndPorts() {
		if port.LID == 0 && p.live(r) {
			for lid := range rangeOf(port.Info.LID, port.Info.LMC).lids() {
				p.inUse[iba.LID(lid)] = true
			}
		}
	}
	return p
}

// Free reports whether a virtual port that is using a LID may keep it.
func (p *Pool) Free(lid iba.LID) bool { return p.fits(lid, 0) && !p.inUse[lid] }

// Next returns the lowest LID that is neither in use nor reserved, or 0.
func (p *Pool) Next() iba.LID {
	for next := &p.next[0]; *next <= p.limit; *next++ {
		if lid := iba.LID(*next); p.Free(lid) && p.book.rival(0, Range{lid, lid}) == 0 {
			return lid
		}
	}
	return 0
}
