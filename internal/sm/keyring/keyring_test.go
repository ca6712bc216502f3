package keyring_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func at(epoch uint32) *keyring.Ring {
	r := &keyring.Ring{Local: 1}
	r.Use(keyring.Scheme{Secret: []byte("secret"), Epoch: epoch})
	return r
}

// Ports keep their keys across releases. The value is the start of
// HMAC-SHA256("secret", "M_Key" || GUID || epoch), as OpenSSL computes it.
func TestDerivationNeverChanges(t *testing.T) {
	if key := at(3).Wanted(0x0002c90300000004); key != 0x30ef45ea9807f146 {
		t.Errorf("got %#x", uint64(key))
	}
}

func TestNearbyEpochsAreTried(t *testing.T) {
	keys := at(9).Candidates(7)
	for epoch := range uint32(13) {
		if tried := slices.Contains(keys, at(epoch).Wanted(7)); tried != (epoch >= 5 && epoch <= 10) {
			t.Errorf("at epoch 9, the key of epoch %d is tried: %v", epoch, tried)
		}
	}
	if n := len(at(0).Candidates(7)); n != 2 || keys[0] != at(9).Wanted(7) {
		t.Errorf("epoch 0 has %d candidates", n)
	}
}

func TestOnlyOurOwnPortsKeyOpens(t *testing.T) {
	r := at(2)
	for key, want := range map[iba.Key]bool{0: false, r.Wanted(1): true, at(3).Wanted(1): true, at(1).Wanted(1): false, r.Wanted(2): false} {
		if r.Opens(key) != want {
			t.Errorf("Opens(%#x) is not %v", uint64(key), want)
		}
	}
}

func TestOpenSMsFilesLeadToAKey(t *testing.T) {
	var r keyring.Ring
	dropped := slices.Concat(
		r.LoadKeys(textfile.File{Name: "guid2mkey", Text: "0x0000000000000007 0x00000000000ABCDE\n\n0x8 0x5ecre7\n"}),
		r.LoadNeighbors(textfile.File{Name: "neighbors", Text: "0x0000000000000001:12 0x0000000000000007:1\n\n0x1:300 0x2:1\n"}))
	if key, _ := r.Key(0, smp.Hop{GUID: 1, Port: 12}, 0); key != 0xabcde {
		t.Errorf("the key beyond port 12 is %#x", uint64(key))
	}
	if text := fmt.Sprint(dropped); !strings.Contains(text, "guid2mkey:3:") || !strings.Contains(text, "neighbors:3:") || strings.Contains(text, "5ecre7") {
		t.Errorf("dropped: %s", text)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("0x7 0xabc\n0x1:2 0x3:4\n")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second keyring.Ring
		first.LoadKeys(textfile.File{Text: text})
		first.LoadNeighbors(textfile.File{Text: text})
		keys, links := string(first.FormatKeys()), string(first.FormatNeighbors())
		if second.LoadKeys(textfile.File{Text: keys}) != nil || second.LoadNeighbors(textfile.File{Text: links}) != nil ||
			string(second.FormatKeys()) != keys || string(second.FormatNeighbors()) != links {
			t.Errorf("%q and %q do not load back", keys, links)
		}
	})
}
