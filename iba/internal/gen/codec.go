package main

import (
	"fmt"
	"strings"
)

// codec writes a layout's size, Decode, Append and String.
func (w *writer) codec(l *layout) error {
	var loads, stores, verbs, values []string
	for _, f := range l.fields {
		if f.isReserved() {
			continue
		}
		load, store, err := w.access(f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		loads, stores = append(loads, load), append(stores, store)
		if f.isHidden() {
			continue
		}
		verb := ":%v"
		if f.typ == "byte" {
			verb = ":%x"
		}
		verbs, values = append(verbs, f.name+verb), append(values, "x."+f.name)
	}
	w.line(`
// %[1]sSize is the length of %[1]s on the wire.
const %[1]sSize = %[2]d

// Decode fills x from the start of b.
func (x *%[1]s) Decode(b []byte) error {
	if len(b) < %[1]sSize {
		return ErrShort
	}
	x.load((*[%[1]sSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *%[1]s) Append(b []byte) []byte {
	b, tail := extend(b, %[1]sSize)
	x.store((*[%[1]sSize]byte)(tail))
	return b
}

func (x %[1]s) String() string {
	return fmt.Sprintf("{%[5]s}", %[6]s)
}

func (x *%[1]s) load(b *[%[1]sSize]byte) {
%[3]s
}

func (x *%[1]s) store(b *[%[1]sSize]byte) {
%[4]s
}`, l.name, l.bits/8, strings.Join(loads, "\n"), strings.Join(stores, "\n"), strings.Join(verbs, " "), strings.Join(values, ", "))
	return nil
}

// access returns the statements that load a field from b, and store it into a zeroed b.
func (w *writer) access(f field) (load, store string, err error) {
	target, from, to := "x."+f.name, f.offset/8, (f.offset+f.width)/8
	aligned := f.offset%8 == 0 && f.width%8 == 0
	switch nested := w.layouts[f.typ]; {
	case f.isBytes():
		if size := max(f.count, 16*strings.Count(f.typ, "GID")); !aligned || to-from != size {
			return "", "", fmt.Errorf("must be %d whole bytes", size)
		}
		return fmt.Sprintf("%s = [%d]byte(b[%d:%d])", target, to-from, from, to), fmt.Sprintf("copy(b[%d:%d], %s[:])", from, to, target), nil
	case f.count > 0:
		var loads, stores []string
		for i, width := 0, f.width/f.count; i < f.count && err == nil; i++ {
			load, store, err = w.access(field{name: fmt.Sprintf("%s[%d]", f.name, i), typ: f.typ, offset: f.offset + i*width, width: width})
			loads, stores = append(loads, load), append(stores, store)
		}
		return strings.Join(loads, "\n"), strings.Join(stores, "\n"), err
	case nested != nil:
		if !aligned || f.width != nested.bits {
			return "", "", fmt.Errorf("must be %d bits, from the start of a byte", nested.bits)
		}
		window := fmt.Sprintf("(*[%d]byte)(b[%d:%d])", to-from, from, to)
		return fmt.Sprintf("%s.load(%s)", target, window), fmt.Sprintf("%s.store(%s)", target, window), nil
	}
	return scalar(f, target)
}

// scalar reaches a number or a flag through the smallest aligned word that holds it.
func scalar(f field, target string) (load, store string, err error) {
	size := 8
	for f.offset%8+f.width > size {
		size *= 2
	}
	start := f.offset / 8
	if size > 64 || f.typ == "bool" && f.width != 1 {
		return "", "", fmt.Errorf("%d bits do not fit", f.width)
	}
	if within := f.offset % size; within+f.width <= size {
		start = (f.offset - within) / 8
	}
	shift, mask := 8*start+size-f.offset-f.width, uint64(1)<<f.width-1
	word, value := fmt.Sprintf("be.Uint%d(b[%d:])", size, start), fmt.Sprintf("uint%d(%s)", size, target)
	if size == 8 {
		word = fmt.Sprintf("b[%d]", start)
	}
	read := word
	if f.width < size {
		if f.typ == "bool" {
			value = "bit(" + target + ")"
		}
		read, value = fmt.Sprintf("%s>>%d&%#x", word, shift, mask), fmt.Sprintf("%s|%s&%#x<<%d", word, value, mask, shift)
	}
	load = fmt.Sprintf("%s = %s(%s)", target, f.typ, read)
	if f.typ == "bool" {
		load = fmt.Sprintf("%s = %s != 0", target, read)
	}
	if size == 8 {
		return load, word + " = " + value, nil
	}
	return load, fmt.Sprintf("be.PutUint%d(b[%d:], %s)", size, start, value), nil
}
