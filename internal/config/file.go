package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// maxUnknownKeys is far above what any manager's file has, and bounds the search for suggestions.
const maxUnknownKeys = 1000

// readFile applies an options file. As with OpenSM, a line with an unknown key or
// a bad value is skipped, unless it looks like one that protects the fabric.
func (o *Options) readFile(file textfile.File) error {
	byKey, foreign := map[string]*Option{}, foreignKeys()
	for _, opt := range Declared() {
		for _, key := range opt.Keys {
			byKey[key] = opt
		}
	}
	number := 0
	for line := range strings.Lines(file.Text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		start := strings.Index(line, words[0])
		rest := line[start+len(words[0]):]
		key, value := strings.ToLower(words[0]), unquote(strings.TrimSpace(rest))
		place := fmt.Sprintf("%s:%d", file.Name, number)
		fail := func(column int, format string, args ...any) error {
			return &textfile.Error{File: file.Name, Line: number, Column: column + 1, Err: fmt.Errorf(format, args...)}
		}
		key, _, joined := strings.Cut(key, "=") // the rest may be a secret
		opt, family := byKey[key], slices.IndexFunc(foreign, func(k foreignKey) bool { return k.matches(key) })
		var err error
		switch {
		case opt == nil && family < 0:
			complaint, guards := unknownKey(key, foreign)
			if guards {
				return fail(start, "%s", complaint)
			}
			o.unknown = append(o.unknown, place+": "+complaint)
		case joined || strings.HasPrefix(value, "="):
			err = fail(start, `%.40q: write a blank between a key and its value, not "="`, key)
		case opt == nil:
			o.foreign = append(o.foreign, foreignValue{key, value, place, foreign[family]})
		case value == "" && opt.Is("guard"):
			err = fail(start, "%s has no value: the file may be cut off", key)
		case opt.typ == reflect.TypeFor[iba.VLs]() && isAboveEveryVLCode(value):
			o.MaxOpVLs = Default().MaxOpVLs
			o.remarks = append(o.remarks, fmt.Sprintf("%s: %s %s is no limit, as with OpenSM: it takes a code, and 1, 2, 3 and 4 mean 1, 2, 4 and 8 lanes", place, key, value))
		default:
			if bad := opt.set(o, value); bad != nil {
				err = fail(len(line)-len(strings.TrimLeft(rest, " \t")), "%s: %w", key, bad)
			}
		}
		if err != nil && (opt != nil && opt.mustBeRight() || opt == nil && foreign[family].Reason == Refused) {
			return err
		} else if err != nil {
			o.mistakes = append(o.mistakes, mistake{key, err, "the line is skipped"})
		}
		if len(o.unknown)+len(o.foreign)+len(o.mistakes)+len(o.remarks) > maxUnknownKeys {
			return fail(start, "more than the limit of %d keys that are not heddle's: is this an options file?", maxUnknownKeys)
		}
	}
	return nil
}

func isAboveEveryVLCode(value string) bool {
	_, err := textfile.Number(value, uint64(Default().MaxOpVLs)+1, math.MaxUint8)
	return err == nil
}

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : n-1]
	}
	return value
}

// unknownKey words the complaint, and says whether the likely key protects the fabric.
func unknownKey(key string, foreign []foreignKey) (complaint string, guards bool) {
	guarding := map[string]bool{}
	var known []string
	for _, opt := range Declared() {
		for _, name := range opt.Keys {
			known, guarding[name] = append(known, name), opt.Is("guard")
		}
	}
	for _, k := range foreign {
		if !strings.Contains(k.pattern, "*") {
			known, guarding[k.pattern] = append(known, k.pattern), k.Reason == Refused
		}
	}
	likely := closest(key, known)
	// A key that has lost its blank, or a line that has lost its key, may hold a secret.
	if digit := strings.IndexAny(key, "0123456789"); digit >= 0 && likely == "" && len(strings.Trim(key[digit:], "0123456789abcdefx")) == 0 && len(key) > digit+4 {
		key = key[:digit] + "..."
	}
	return fmt.Sprintf("unknown key %.60q%s", key, suggestion(likely)), guarding[likely]
}

func suggestion(likely string) string {
	if likely == "" {
		return ""
	}
	return "; did you mean " + likely + "?"
}

// closest returns the word that is fewest slips away, or "" if none is near.
func closest(word string, known []string) (best string) {
	allowed := min(3, max(1, len(word)/4))
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) <= allowed {
			if d := slips(word, candidate); d <= allowed {
				best, allowed = candidate, d-1
			}
		}
	}
	return best
}

// slips counts the letters to add, drop, change or swap to turn a into b.
func slips(a, b string) int {
	twoBack, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoBack, previous, row = previous, row, twoBack
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = 1 + min(previous[j], previous[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
