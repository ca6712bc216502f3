package program

import "github.com/heddle-fabric/heddle/internal/plan/mcast"

// An mftOrder holds back the additions in each block of MLIDs until its removals have ended.
type mftOrder struct {
	columns map[int]*mftColumn
	cleared []int // columns whose removals have ended
}

// An mftColumn is one block of MLIDs, while removals in it are outstanding.
type mftColumn struct {
	removals int
	parked   []mcast.Block
}

func (o *mftOrder) removals(column int) int {
	if col := o.columns[column]; col != nil {
		return col.removals
	}
	return 0
}

func (o *mftOrder) count(column, more int) {
	col := o.columns[column]
	if col == nil {
		col = new(mftColumn)
		o.columns[column] = col
	}
	col.removals += more
	if col.removals == 0 {
		o.cleared = append(o.cleared, column)
	}
}

// park has a block wait for a column that has removals.
func (o *mftOrder) park(column int, b mcast.Block) {
	o.columns[column].parked = append(o.columns[column].parked, b)
}

// release visits the blocks that need wait no longer.
func (o *mftOrder) release(visit func(mcast.Block)) {
	cleared := o.cleared
	o.cleared = nil
	for _, column := range cleared {
		if col := o.columns[column]; col != nil && col.removals == 0 {
			delete(o.columns, column)
			for _, b := range col.parked {
				visit(b)
			}
		}
	}
}
