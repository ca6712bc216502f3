package state

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func sample() *Contents {
	mgid := iba.GID{0xff, 0x12, 15: 1}
	service := iba.ServiceRecord{ID: 1, GID: iba.MakeGID(2, 3), PKey: 4, Lease: 60, Key: [2]iba.Key{5, 6}, Shorts: [8]uint16{7: 7}, Longs: [2]uint64{8, 9}}
	copy(service.Name[:], "a' lease_period=0x1\nMC Group")
	return &Contents{
		Groups:        []Group{{MCMemberRecord: iba.MCMemberRecord{MGID: mgid, MLID: 0xc001, QKey: 1, MTU: 2, PKey: 3, Rate: 4, SL: 5, Scope: 2}, Static: true}},
		Members:       []Member{{MGID: mgid, GUID: 1, State: 9, Proxy: true}},
		Services:      []Service{{ServiceRecord: service, Left: 50}},
		Subscriptions: []Subscription{{Port: 1, Info: iba.InformInfo{LIDRangeBegin: 2, Subscribe: 1, TrapNumber: 3, QPN: 4, ProducerType: 5}, SL: 6, PKeyIndex: 7}},
		Aliases:       []Alias{{1, 2, 3}, {1, 9, 4}},
	}
}

func dumped(c *Contents) string {
	var text strings.Builder
	c.WriteDump(&text, Subnet{Now: 1000, LID: func(iba.GUID) iba.LID { return 1 }})
	return text.String()
}

func parse(text string, now uint32) (*Contents, error) {
	file, err := textfile.Decode("dump", strings.NewReader(text), textfile.DefaultLimit)
	if err != nil {
		return nil, err
	}
	return ParseDump(file, now)
}

func TestRecordsKeepTheirLayout(t *testing.T) {
	records := sample().Records()
	if got, err := Decode(records); err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %v, %v", got, err)
	}
	if got := fmt.Sprintf("%d %.8x", Version, sha256.Sum256(fmt.Append(nil, records))); got != "1 f0efce999161ed47" {
		t.Errorf("version and layout are %s: a new layout needs a new Version", got)
	}
	records[0].Value = records[0].Value[1:]
	if _, err := Decode(records); err == nil {
		t.Error("a short record is accepted")
	}
}

func TestADumpReadsBackHoweverItIsSaved(t *testing.T) {
	text, want := dumped(sample()), sample()
	want.Services[0].Left -= 20
	for _, saved := range []string{
		text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "# saved on Monday\n" + strings.ReplaceAll(text, " ", " \t"), strings.ToUpper(text),
	} {
		if got, err := parse(saved, 1020); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v from\n%s", got, err, saved)
		}
	}
}

func TestFaultsInADumpAreNamed(t *testing.T) {
	text := dumped(sample())
	for damaged, want := range map[string]string{
		"Our groups\n" + text:                               `dump:1: "Our groups" starts no group`,
		strings.Replace(text, "qkey=0x0", "qkey=0x10", 1):   "dump:5: qkey is not a hexadecimal value of 4 bytes",
		strings.Replace(text, "mlid=0xc", "mlid=0x1", 1):    "dump:5: MGID ff12::1 with MLID 0x1001 is no multicast group",
		text[:strings.Index(text, " modified_time")] + "\n": "dump:11: modified_time is missing",
		text[strings.Index(text, "mcm_port"):]:              "dump:1: a member comes before any group",
	} {
		if _, err := parse(damaged, 0); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParseDump(f *testing.F) {
	f.Add(dumped(sample()))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parse(text, 1000)
		if err != nil {
			return
		}
		again, err := parse(dumped(c), 1000)
		if err != nil || !reflect.DeepEqual(again.Services, c.Services) || !reflect.DeepEqual(again.Groups, c.Groups) {
			t.Errorf("%v was written, and %v, %v read back", c, again, err)
		}
	})
}
