package api

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// asOfHeader dates an answer that is not of the present.
const asOfHeader = "Heddle-As-Of"

// oldTables is the age from which an observer's answers say when it read the tables.
const oldTables = 15 * time.Second

// asOf returns when the fabric was last seen, if that is no longer being done.
func asOf(from source) time.Time {
	status, snapshot := from.Status(), from.Snapshot()
	_, cutOff := status.Alarms["local_port"]
	if snapshot == nil || !cutOff && (from.Observation() != nil || status.State == iba.SMMaster) {
		return time.Time{}
	}
	return snapshot.Taken
}

func dateAnswer(from source, w http.ResponseWriter, r *http.Request) {
	call, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, prefix+"/"), "/")
	var read time.Time
	switch call {
	case "path", "balance", "groups":
		if o := from.Observation(); o != nil && time.Since(o.TablesRead) > oldTables {
			read = o.TablesRead
		}
		fallthrough
	case "nodes", "ports", "search", "graph", "topology", "counters", "partitions":
		read = cmp.Or(read, asOf(from))
	}
	if !read.IsZero() {
		w.Header().Set(asOfHeader, read.UTC().Format(time.RFC3339))
	}
}
