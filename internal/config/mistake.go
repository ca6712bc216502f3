package config

import (
	"errors"
	"fmt"
	"slices"
)

// A mistake is a bad value or file that OpenSM would start in spite of, and
// whose loss neither opens a partition nor drops protection.
type mistake struct {
	option      string
	err         error
	consequence string
}

// skipFile notes that the file which an option names is not used, if err is not nil.
func (l *loader) skipFile(option string, err error) {
	if err != nil {
		l.mistakes = append(l.mistakes, mistake{option, fmt.Errorf("%s: %w", option, err), "the file is not used"})
	}
}

// judgeMistakes lets a manager start, since a subnet without one is worse off. At a reload there
// are better settings to keep, so only the mistakes that it is already running with pass.
// A load that fails anyway lists them all.
func (l *loader) judgeMistakes(failure error) error {
	refusals := []error{failure}
	for _, m := range l.mistakes {
		if failure != nil || l.previous != nil && !slices.ContainsFunc(l.previous.mistakes, func(old mistake) bool { return old.option == m.option }) {
			refusals = append(refusals, m.err)
		}
		l.Summary.Mistakes = append(l.Summary.Mistakes, fmt.Sprintf("%v; %s", m.err, m.consequence))
	}
	return errors.Join(refusals...)
}
