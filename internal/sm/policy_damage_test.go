package sm_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var damages = flag.Int("damages", 300, "how many damaged policy files to try")

const (
	soundPartitions = `Default=0x7fff, ipoib, mtu=5 : ALL=limited, SELF=full; # everyone
red=0x8011, defmember=full :
	<1>, <2>=limited
	<3>;
blue=18, indx0 : <3>=full, <4>=both, ALL_SWITCHES;
red=0x11 : <5>=full;
`
	soundQoS = "qos-ulps\n default : 1\n any, service-id 10-19,25 : 2 # jobs\n any, service-id 0x14 : 3\nend-qos-ulps\n"
)

// damage does to a file what editors, fingers and full disks do.
func damage(r *rand.Rand, text string) string {
	at := r.IntN(len(text))
	switch slip := string("=,:;# \n0178xfAl\x00"[r.IntN(16)]); r.IntN(6) {
	case 0:
		return text[:at]
	case 1:
		return text[:at] + text[at+1:]
	case 2:
		return text[:at] + slip + text[at:]
	case 3:
		return text[:at] + slip + text[at+1:]
	case 4:
		return text[:at] + text[min(at+r.IntN(40), len(text)):]
	}
	lines := strings.SplitAfter(text, "\n")
	line := r.IntN(len(lines))
	return strings.Join(slices.Delete(lines, line, line+1), "")
}

func withoutComments(text string) string { return regexp.MustCompile(`#.*`).ReplaceAllString(text, "") }

func (s *site) number(word string) uint64 {
	n, err := strconv.ParseUint(strings.TrimSpace(word), 0, 64)
	if err != nil {
		s.t.Errorf("a file was accepted with %q as a number", word)
	}
	return n
}

// keysSaid reads a partition file in a way that shares nothing with the product.
func (s *site) keysSaid(text string, port fabric.PortRef) (keys []iba.PKey) {
	full, generated := map[iba.PKey]bool{0x7fff: false}, map[string]iba.PKey{"Default": 0x7fff}
	statements := strings.Split(withoutComments(text), ";")
	if rest := statements[len(statements)-1]; strings.TrimSpace(rest) != "" {
		s.t.Errorf("a file was accepted that ends in %q", rest)
	}
	next := iba.PKey(0)
	for _, statement := range statements[:len(statements)-1] {
		header, members, _ := strings.Cut(statement, ":")
		title, flags, _ := strings.Cut(strings.TrimSpace(header), ",")
		name, number, keyed := strings.Cut(title, "=")
		var key iba.PKey
		name = strings.TrimSpace(name)
		if keyed {
			key = iba.PKey(s.number(number)).Base()
		} else if regexp.MustCompile(`^\d`).MatchString(name) {
			key = iba.PKey(s.number(name)).Base()
		}
		if key == 0 && generated[name] == 0 {
			for next++; slices.Contains(keys, next); {
				next++
			}
			generated[name] = next
		}
		if key == 0 {
			key = generated[name]
		} else if generated[name] == 0 {
			generated[name] = key
		}
		keys = append(keys, key)
		for member := range strings.FieldsFuncSeq(members, func(c rune) bool { return c == ',' || c == '\n' }) {
			who, how, _ := strings.Cut(member, "=")
			who, how = strings.ToUpper(strings.TrimSpace(who)), strings.TrimSpace(how)
			if !slices.Contains([]string{"", "full", "both", "limited", "limi", "limit"}, how) {
				s.t.Errorf("a file was accepted with %q as a membership", how)
			}
			selects, keyword := map[string]bool{"": false, "ALL": true, "SELF": port == s.hosts[0], "ALL_SWITCHES": port.Num == 0}[who]
			if selects || !keyword && iba.GUID(s.number(who)) == s.Plan.Port(port).GUID {
				full[key] = how == "full" || how == "both" || how == "" && regexp.MustCompile(`defmember *= *full`).MatchString(flags)
			}
		}
	}
	full[0x7fff] = full[0x7fff] || port == s.hosts[0]
	keys = nil
	for key, isFull := range full {
		if isFull {
			key |= iba.FullMember
		}
		keys = append(keys, key)
	}
	return slices.Sorted(slices.Values(keys))
}

// slSaid does the same for the SL that a QoS policy gives a service.
func (s *site) slSaid(text string, service uint64) (sl iba.SL) {
	for line := range strings.Lines(withoutComments(text)) {
		what, level, _ := strings.Cut(line, ":")
		if strings.EqualFold(strings.TrimSpace(what), "default") {
			sl = iba.SL(s.number(level))
		} else if _, list, ok := strings.Cut(what, "service-id"); ok {
			for span := range strings.SplitSeq(list, ",") {
				ends := strings.Split(span, "-")
				if a, b := s.number(ends[0]), s.number(ends[len(ends)-1]); min(a, b) <= service && service <= max(a, b) {
					return iba.SL(s.number(level))
				}
			}
		}
	}
	return sl
}

func (s *site) expectWhatIsSaid(m *smtest.Manager, partitions, policy string) {
	for port, p := range s.Plan.EndPorts() {
		want := s.keysSaid(partitions, port)
		if got := s.keys(port); !slices.Equal(got, want) || port.Num != 0 && !slices.Equal(s.keys(p.Peer), want) {
			s.t.Errorf("%s holds %v, but the file says %v", s.Plan.PortName(port), got, want)
		}
	}
	now := m.Snapshot()
	for service := range uint64(30) {
		query := qos.Query{Source: fabric.Endpoint{PortRef: now.Fabric.Origin}, Destination: fabric.Endpoint{PortRef: now.Fabric.Origin}, ServiceID: service, HasServiceID: true}
		if d, _ := now.Settings.QoS.Decide(now.Fabric, now.Partitions, &query); d.SL != s.slSaid(policy, service) {
			s.t.Errorf("service %d has SL %d, but the file says %d", service, d.SL, s.slSaid(policy, service))
		}
	}
}

// A damaged file is an error that changes nothing, or is taken at its word.
func TestDamagedPolicies(t *testing.T) {
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		sound := s.expand(soundPartitions)
		set := func(partitions, policy string) {
			s.write("partitions.conf", partitions)
			s.write("qos-policy.conf", policy)
		}
		set(sound, soundQoS)
		m := s.Up("", s.files("-Q"))
		refused := 0
		for seed := range uint64(*damages) {
			r := rand.New(rand.NewPCG(seed, 0))
			partitions, policy := damage(r, sound), soundQoS
			if seed%4 == 3 {
				partitions, policy = sound, damage(r, soundQoS)
			}
			set(partitions, policy)
			_, err := s.load(m.Settings(), "-Q") // a start would do without a bad QoS policy
			place, placed := errors.AsType[*textfile.Error](err)
			switch atStart := seed%3 == 0; {
			case err != nil:
				refused++
				if written := s.reload(m, nil); !placed || place.Column == 0 || len(written) > 0 || m.Status().Alarms["configuration"] == "" {
					t.Errorf("%v: %d Sets, alarms %v", err, len(written), m.Status().Alarms)
				}
				partitions, policy = sound, soundQoS
			case atStart:
				m.Stop()
				m = s.Up("", s.files("-Q"))
			default:
				s.reload(m, nil)
			}
			s.expectWhatIsSaid(m, partitions, policy)
			if t.Failed() {
				t.Fatalf("seed %d:\n%s\n%s", seed, partitions, policy)
			}
			set(sound, soundQoS)
			m.Stop()
			m = s.Up("", s.files("-Q"))
		}
		if refused < *damages/5 || refused > *damages*9/10 {
			t.Errorf("%d of %d files were refused, so one outcome is hardly tested", refused, *damages)
		}
	})
}
