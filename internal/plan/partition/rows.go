package partition

import "github.com/heddle-fabric/heddle/internal/fabric"

// A row holds the memberships of a node's ports, by number. Other ports have nil.
type row []*Memberships

const pageSize = 256

// rowPages hold the rows by node. Plans share the pages in which they agree, so one host's change does not cost a pass over all.
type rowPages []*[pageSize]*row

func (pages rowPages) at(i fabric.NodeIndex) row {
	if page := int(i / pageSize); page < len(pages) && pages[page] != nil && pages[page][i%pageSize] != nil {
		return *pages[page][i%pageSize]
	}
	return nil
}

// with returns the pages for that many nodes, of which some get new rows.
func (pages rowPages) with(nodes int, changed []fabric.NodeIndex, rowOf func(fabric.NodeIndex) *row) rowPages {
	next := make(rowPages, (nodes+pageSize-1)/pageSize)
	copy(next, pages)
	for _, i := range changed {
		page := int(i / pageSize)
		switch {
		case next[page] == nil:
			next[page] = new([pageSize]*row)
		case page < len(pages) && next[page] == pages[page]:
			next[page] = new(*pages[page])
		}
		next[page][i%pageSize] = rowOf(i)
	}
	return next
}
