package api

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/smp"
)

type reportQuery struct {
	Names bool `query:"names" doc:"Keep node names, paths and free text"`
}

type archive struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// reportCalls make the archive for a bug report.
type reportCalls struct {
	source  source
	journal *event.Journal
	status  func() Status
}

func (s reportCalls) routes(r router) {
	const summary = "Make an archive for a bug report"
	operation := huma.Operation{Method: http.MethodGet, Path: prefix + "/report", Summary: summary, OperationID: operationID(summary)}
	huma.Register(r.api, operation, func(ctx context.Context, in *reportQuery) (*archive, error) {
		content, err := s.report(ctx, !in.Names)
		if err != nil {
			return nil, withStatus(err)
		}
		return &archive{"application/zip", content}, nil
	})
}

func (s reportCalls) report(ctx context.Context, anonymous bool) ([]byte, error) {
	census, err := s.source.Census(ctx)
	if err != nil {
		return nil, err
	}
	f, status, options := fabric.New(), s.status(), s.source.Settings().Redacted()
	if snapshot := s.source.Snapshot(); snapshot != nil {
		f = snapshot.Fabric
	}
	events, _ := s.journal.After(0)
	if anonymous {
		f, events, options = withoutNames(f), withoutText(f, events), onlyNumbers(options)
		status.Alarms, status.Managers = slices.Sorted(maps.Keys(s.source.Status().Alarms)), nil
		for i, kind := range status.Alarms {
			status.Alarms[i], _, _ = strings.Cut(kind, ":")
		}
	}
	files := map[string]func(io.Writer) error{
		"version.txt":  asText(fmt.Sprintf("heddle %s, %s, %s/%s, %d cores\n", status.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())),
		"status.json":  asJSON(status),
		"options.conf": asText(options),
		"fabric.topo":  func(w io.Writer) error { return topo.Write(w, f) },
		"models.json":  asJSON(models(f, census)),
		"events.json":  asJSON(events),
	}
	var content bytes.Buffer
	out := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := out.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err == nil {
			err = files[name](w)
		}
		if err != nil {
			return nil, err
		}
	}
	err = out.Close()
	return content.Bytes(), err
}

func asText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func asJSON(document any) func(io.Writer) error {
	return func(w io.Writer) error {
		out := json.NewEncoder(w)
		out.SetIndent("", "  ")
		return out.Encode(document)
	}
}

// A modelReport is one kind of device, and how it has answered.
type modelReport struct {
	Vendor     string            `json:"vendor"`
	Device     string            `json:"device"`
	Nodes      int               `json:"nodes"`
	Revisions  []uint32          `json:"revisions"`
	Features   string            `json:"features,omitempty"`
	RoundTrips []roundTrips      `json:"round_trips"`
	Longest    float64           `json:"longest_seconds"`
	Repeated   uint64            `json:"answered_after_a_retry"`
	Unanswered uint64            `json:"unanswered"`
	Refusals   map[string]uint64 `json:"refusals"`
}

type roundTrips struct {
	Under int    `json:"under_microseconds"`
	Count uint64 `json:"count"`
}

func models(f *fabric.Fabric, census []smp.Conduct) (reports []modelReport) {
	for _, c := range census {
		r := modelReport{
			Vendor: fmt.Sprintf("0x%06x", c.Vendor), Device: fmt.Sprintf("0x%04x", c.Device),
			Longest: c.Longest.Seconds(), Repeated: c.Repeated, Unanswered: c.Unanswered, Refusals: map[string]uint64{},
		}
		revisions, features := map[uint32]bool{}, fabric.Features(0)
		for _, n := range f.Present() {
			if n.Info.VendorID == c.Vendor && n.Info.DeviceID == c.Device {
				r.Nodes, revisions[n.Info.Revision], features = r.Nodes+1, true, features|n.Features
			}
		}
		r.Revisions, r.Features = slices.Sorted(maps.Keys(revisions)), features.String()
		for power, count := range c.RoundTrips {
			if count > 0 {
				r.RoundTrips = append(r.RoundTrips, roundTrips{1 << power, count})
			}
		}
		for kind, count := range c.Refusals {
			r.Refusals[fmt.Sprintf("%v(%s): %v", kind.Method, kind.Attribute.SMName(), kind.Status)] = count
		}
		reports = append(reports, r)
	}
	return reports
}

func withoutNames(f *fabric.Fabric) *fabric.Fabric {
	f = f.Clone()
	f.Names = nil
	for i := range f.Present() {
		n := f.Edit(i)
		n.Description, n.Label = "", ""
	}
	return f
}

// withoutText keeps each event's time, level and kind, and its place by GUID where that is certain.
func withoutText(f *fabric.Fabric, events []event.Event) (bare []event.Event) {
	guids := map[string]string{}
	for i, n := range f.Present() {
		_, repeated := guids[f.Name(i)]
		guids[f.Name(i)] = n.Info.NodeGUID.String()
		if repeated {
			guids[f.Name(i)] = ""
		}
	}
	for _, e := range events {
		b := event.Event{Seq: e.Seq, Time: e.Time, Level: e.Level, Kind: e.Kind}
		if guid := guids[e.Details["node"]]; guid != "" {
			b.Details = map[string]string{"node": guid, "port": e.Details["port"]}
		}
		bare = append(bare, b)
	}
	return bare
}

// onlyNumbers keeps the options whose values can hold no name.
func onlyNumbers(options string) string {
	var kept strings.Builder
	for line := range strings.Lines(options) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		_, err := strconv.ParseUint(value, 0, 64)
		if key != "#" && (err == nil || value == "TRUE" || value == "FALSE" || key == "routing_engine" || key == "foreign_routing") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
