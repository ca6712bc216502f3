package resolve

import (
	"cmp"
	"errors"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/hostlist"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var listCharacters = textfile.Pattern(`^[\w\s.:=,\[\]-]+$`)

// IsList reports whether text is an address or a host list, rather than a word or a regular expression.
func IsList(text string) bool {
	_, err := hostlist.Parse(text)
	return lidForm().MatchString(text) || guidForm().MatchString(text) || err == nil && hasListMarks(text) && listCharacters().MatchString(text)
}

// A blank alone makes no list, since most names have one.
func hasListMarks(text string) bool { return strings.ContainsAny(text, ",[\n") }

// All returns the places of a list in Slurm's syntax, in its order, or those of a single
// name. It fails for an item that names nothing. A repeated item counts once.
func (r *Resolver) All(text string) ([]fabric.PortRef, error) {
	places, err := r.Known(text)
	if err != nil {
		return nil, err
	}
	return places, nil
}

// Known is All, but returns the places that there are beside the error for the first that is not.
func (r *Resolver) Known(text string) ([]fabric.PortRef, error) {
	if !hasListMarks(text) {
		return r.Each(text)
	}
	// A name may look like a list, but a host's description hides none.
	trusted := func(readings []reading) []index {
		all := r.indexes(readings)
		return all[:len(all)-1]
	}
	if matches, err := r.match(text, trusted); err == nil {
		return placesOf(matches), nil
	}
	places, err := r.list(text)
	if described, _ := r.Each(text); err != nil && described != nil {
		return described, nil
	}
	return places, err
}

func (r *Resolver) list(text string) (places []fabric.PortRef, failure error) {
	items, err := hostlist.Parse(text)
	if err != nil {
		return nil, err
	} else if len(items) == 0 {
		return nil, errors.New("the list is empty")
	}
	seen := map[string]bool{}
	for _, item := range items {
		if seen[item] {
			continue
		}
		found, err := r.Each(item)
		seen[item], places, failure = true, append(places, found...), cmp.Or(failure, err)
	}
	return places, failure
}
