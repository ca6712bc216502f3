package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
)

// A table lines up rows of cells.
type table struct {
	columns  *tabwriter.Writer
	buffered *bufio.Writer
}

func newTable(out io.Writer) *table {
	buffered := bufio.NewWriter(out)
	return &table{tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0), buffered}
}

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(fmt.Sprint(cell), "-")
	}
	fmt.Fprintln(t.columns, strings.Join(texts, "\t"))
}

// line writes text that stands outside the columns.
func (t *table) line(format string, args ...any) { fmt.Fprintf(t.columns, format+"\n", args...) }

func (t *table) flush() error {
	t.columns.Flush()
	return t.buffered.Flush()
}

// nonZero leaves a cell empty for a value that is not there.
func nonZero[T comparable](value T) any {
	if value == *new(T) {
		return ""
	}
	return value
}

// sortByName orders as people count: leaf2 before leaf10.
func sortByName[T any](items []T, name func(*T) string) {
	slices.SortStableFunc(items, func(a, b T) int { return resolve.Compare(name(&a), name(&b)) })
}

// withPrefix writes a quantity to three digits, such as "1.25 GB".
func withPrefix(value float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for ; value >= 999.5 && len(prefixes) > 1; prefixes = prefixes[1:] {
		value /= 1000
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + " " + prefixes[0] + unit
}

func secondsText(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Millisecond {
		return d.Round(10 * time.Microsecond).String()
	}
	return d.Round(time.Millisecond).String()
}

func ago(then time.Time) string { return time.Since(then).Round(time.Second).String() + " ago" }
