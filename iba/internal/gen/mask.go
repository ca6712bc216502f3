package main

import (
	"fmt"
	"strings"
)

// A component is a field, or one element of an array, with its mask bits.
type component struct {
	path string
	mask uint64
}

// components numbers a layout's fields from bit next on, and returns the next free bit.
func (w *writer) components(l *layout, prefix string, next int) (found []component, _ int) {
	for _, f := range l.fields {
		path, n := prefix+f.name, f.components
		switch nested := w.layouts[f.typ]; {
		case nested != nil && n < 0 && f.count == 0:
			var inner []component
			inner, next = w.components(nested, path+".", next)
			found = append(found, inner...)
			continue
		case n < 0:
			n = 1
		}
		switch {
		case f.isHidden() || n == 0 || next+n > 64:
		case n == f.count:
			for i := range n {
				found = append(found, component{fmt.Sprintf("%s[%d]", path, i), 1 << (next + i)})
			}
		default:
			found = append(found, component{path, (1<<n - 1) << next})
		}
		next += n
	}
	return found, next
}

// matcher writes a record's component-mask constants and Matches.
func (w *writer) matcher(l *layout) {
	components, _ := w.components(l, "", 0)
	name := func(c component) string {
		return l.name + strings.NewReplacer("[", "", "]", "").Replace(c.path[strings.LastIndex(c.path, ".")+1:])
	}
	w.line("\n// The components of %s.\nconst (", l.name)
	for _, c := range components {
		w.line("%s ComponentMask = %#x", name(c), c.mask)
	}
	w.line(")\n\n// Matches reports whether x equals query in every component that mask names.")
	w.line("func (x *%[1]s) Matches(query *%[1]s, mask ComponentMask) bool {", l.name)
	var tests []string
	for _, c := range components {
		tests = append(tests, fmt.Sprintf("(mask&%s == 0 || x.%s == query.%[2]s)", name(c), c.path))
	}
	w.line("return %s\n}", strings.Join(tests, " &&\n"))
}
