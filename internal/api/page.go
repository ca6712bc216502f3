package api

import (
	"iter"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

const largestPage = 10000

// Paging selects a page of a list.
type Paging struct {
	After uint64 `query:"after" doc:"The previous page's next"`
	Limit int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"Pass this as after for more. It is absent on the last page"`
}

// paginate describes the items that follow the cursor. Keys must rise. They name
// the items, rather than count them, so that a list which changes between two
// pages neither repeats nor skips what stays in it.
func paginate[From, To any](p Paging, items iter.Seq[From], key func(From) uint64, describe func(From) (To, bool)) Page[To] {
	page, last := Page[To]{Items: []To{}}, uint64(0)
	for item := range items {
		if key(item) <= p.After {
			continue
		}
		described, wanted := describe(item)
		if !wanted {
			continue
		}
		if len(page.Items) == p.Limit {
			page.Next = strconv.FormatUint(last, 10)
			break
		}
		page.Items, last = append(page.Items, described), key(item)
	}
	return page
}

func portKey(r fabric.PortRef) uint64 { return uint64(r.Node)<<8 | uint64(r.Num) }

func nodeKey(i fabric.NodeIndex) uint64 { return uint64(i) }

// pageOf is paginate for a list that is ready.
func pageOf[T any](p Paging, items []T, key func(T) uint64) Page[T] {
	return paginate(p, slices.Values(items), key, func(item T) (T, bool) { return item, true })
}
