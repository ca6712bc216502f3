// Package promtext writes Prometheus's text format as it goes. A large fabric
// has half a million series, which a registry would first gather and sort in memory.
package promtext

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Writer answers one scrape. It reports no errors, since they can only mean that the scraper has gone.
type Writer struct {
	out    *bufio.Writer
	packed *gzip.Writer
	name   string // of the family being written
}

// Respond starts the answer to a scrape, compressed if the scraper takes that.
func Respond(response http.ResponseWriter, request *http.Request) *Writer {
	w := &Writer{out: bufio.NewWriterSize(response, 64<<10)}
	response.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	if strings.Contains(request.Header.Get("Accept-Encoding"), "gzip") {
		response.Header().Set("Content-Encoding", "gzip")
		w.packed, _ = gzip.NewWriterLevel(response, gzip.BestSpeed) // the level is valid
		w.out.Reset(w.packed)
	}
	return w
}

// Close ends the answer.
func (w *Writer) Close() {
	if w.out.Flush() == nil && w.packed != nil {
		_ = w.packed.Close()
	}
}

// Family starts the series of one name, which gets the prefix "heddle_".
func (w *Writer) Family(name, kind, help string) {
	w.name = "heddle_" + name
	fmt.Fprintf(w.out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", w.name, help, kind)
}

// Sample adds a series to the family. Its labels are those of Label, joined by commas.
func (w *Writer) Sample(labels string, value float64) {
	line := append(w.out.AvailableBuffer(), w.name...)
	if labels != "" {
		line = append(append(append(line, '{'), labels...), '}')
	}
	line = append(line, ' ')
	if value >= 0 && value < 1<<53 && value == float64(int64(value)) { // most are counts, which are far quicker to write
		line = strconv.AppendInt(line, int64(value), 10)
	} else {
		line = strconv.AppendFloat(line, value, 'f', -1, 64)
	}
	_, _ = w.out.Write(append(line, '\n'))
}

// Single writes a family of one series.
func (w *Writer) Single(name, kind, help string, value float64) {
	w.Family(name, kind, help)
	w.Sample("", value)
}

// Labelled writes a family whose series differ by one label.
func (w *Writer) Labelled(name, kind, help, by string, values map[string]uint64) {
	w.Family(name, kind, help)
	for _, value := range slices.Sorted(maps.Keys(values)) {
		w.Sample(Label(by, value), float64(values[value]))
	}
}

// Label takes printable text, so it has no line ends to escape.
func Label(name, value string) string {
	return name + `="` + strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`) + `"`
}

// OneIf is a truth as a gauge shows it.
func OneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// NodeLabels name a switch or an adapter.
func NodeLabels(guid, name string) string { return Label("guid", guid) + "," + Label("node", name) }

// PortLabels add a port to NodeLabels.
func PortLabels(node string, port uint8) string {
	return node + `,port="` + strconv.Itoa(int(port)) + `"`
}
