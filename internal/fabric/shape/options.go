package shape

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// Options lists what may follow a shape's sizes.
const Options = "radix=PORTS oversub=RATIO speed=SPEED hostspeed=SPEED slow=SPEED storage=HOSTS annex=SWITCHES cut=FRACTION shuffle seed=N"

// A request is what follows the name of a shape. Zero is the default.
type request struct {
	sizes            []int
	radix            int
	oversub          float64 // hosts on a leaf for each of its links up
	speed, hostSpeed iba.Speed
	slow             iba.Speed // of every other top switch
	storage          int       // hosts on each top switch
	annexes          int
	cut              float64
	shuffle          bool
	seed             uint64
}

func (k kind) parse(args string) (request, error) {
	req := request{seed: 1}
	for arg := range strings.SplitSeq(args, ",") {
		if err := req.set(strings.TrimSpace(arg)); err != nil {
			return req, err
		}
	}
	switch n := len(req.sizes); {
	case n < k.least || n > k.most || req.radix != 0 && strings.Contains(k.sizes, "RADIX"):
		return req, fmt.Errorf("the form is %s:%s", k.name, k.sizes)
	case k.flat && (req.radix != 0 || req.oversub != 0 || req.slow != 0 || req.storage != 0):
		return req, errors.New("radix, oversub, slow and storage are for shapes with leaves and spines")
	}
	return req, nil
}

func (req *request) set(arg string) (err error) {
	name, value, _ := strings.Cut(arg, "=")
	switch {
	case arg == "shuffle":
		req.shuffle = true
	case name == "seed":
		req.seed, err = strconv.ParseUint(value, 10, 64)
		if err != nil {
			return errors.New("seed takes a whole number")
		}
	case name == "cut":
		req.cut, err = parseNumber(name, "a fraction", value, 0, 1)
	case name == "oversub":
		req.oversub, err = parseNumber(name, "a ratio", strings.TrimSuffix(value, ":1"), 1, maxRadix)
	case name == "radix":
		req.radix, err = parseCount(name, value, 2, maxRadix)
	case name == "storage":
		req.storage, err = parseCount(name, value, 1, maxRadix)
	case name == "annex":
		req.annexes, err = parseCount(name, value, 1, maxLIDs)
	case name == "speed":
		req.speed, err = parseSpeed(name, value)
	case name == "hostspeed":
		req.hostSpeed, err = parseSpeed(name, value)
	case name == "slow":
		req.slow, err = parseSpeed(name, value)
	default:
		size, err := parseCount("", arg, 1, maxLIDs)
		if err != nil {
			return fmt.Errorf("%q is not a size from 1 to %d, or one of %s", arg, maxLIDs, Options)
		}
		req.sizes = append(req.sizes, size)
	}
	return err
}

func parseNumber(name, what, text string, least, most float64) (float64, error) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value >= least && value <= most {
		return value, nil
	}
	return 0, fmt.Errorf("%s takes %s from %v to %v", name, what, least, most)
}

func parseCount(name, text string, least, most int) (int, error) {
	if value, err := strconv.Atoi(text); err == nil && value >= least && value <= most {
		return value, nil
	}
	return 0, fmt.Errorf("%s takes a whole number from %d to %d", name, least, most)
}

func parseSpeed(name, text string) (iba.Speed, error) {
	var names []string
	for speed := iba.SDR; speed <= iba.XDR; speed++ {
		if strings.EqualFold(speed.String(), text) {
			return speed, nil
		}
		names = append(names, speed.String())
	}
	return 0, fmt.Errorf("%s takes one of %s", name, strings.Join(names, " "))
}
