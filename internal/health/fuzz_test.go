package health_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// FuzzReplies has a switch lie steadily about one register, before or after an honest reading.
func FuzzReplies(f *testing.F) {
	for which := range uint8(9) {
		f.Add(which, uint8(4), []byte(strings.Repeat("\xff", 200)), false)
		f.Add(which, uint8(12), make([]byte, 200), true)
		f.Add(which, uint8(92), []byte("\x7f\xff\x80\x00\x1b[2J"), true)
	}
	f.Fuzz(func(t *testing.T, which, offset uint8, lie []byte, honestFirst bool) {
		register := [...]iba.Register{
			0, iba.RegisterPDDR, iba.RegisterPPCNT, iba.RegisterMSGI, iba.RegisterMTCAP, iba.RegisterMTMP, iba.RegisterMFCR, iba.RegisterMFSM, iba.RegisterFORE,
		}[which%9]
		onFabric(t, "fattree2:4,2,speed=NDR", sim.Options{}, func(t *testing.T, r *rig) {
			r.watch()
			if honestFirst {
				r.readings(1)
			}
			r.Defects.SetTamper(r.Port("leaf1").Node, func(h iba.Header, reply []byte) bool {
				if !h.Class.IsSMP() && h.Modifier == uint32(register) {
					copy(reply[min(iba.NVIDIAHeaderSize+int(offset), len(reply)):], lie)
				}
				return true
			})
			r.readings(2)
			f := r.fabric()
			text, err := json.Marshal([]any{r.cables(), r.inventory(), r.Findings(f), r.WhyDown(f, r.at("leaf1:1"))})
			if err != nil || strings.Contains(string(text), `\u00`+"1") || strings.ContainsFunc(string(text), unicode.IsControl) {
				t.Fatalf("%v: %s", err, text)
			}
			equal(t, "an honest neighbour", r.end("leaf0:1").Unknown, "")
		})
	})
}

func FuzzParseKeys(f *testing.F) {
	f.Add("0x0002c90300001234 0x1122334455667788\n\n# none\n0x1 zz\n7\n0 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys, dropped := health.ParseKeys(textfile.File{Name: "keys", Text: text})
		if _, has := keys[0]; has || len(keys)+len(dropped) > strings.Count(text, "\n")+1 {
			t.Errorf("%d keys and %d errors", len(keys), len(dropped))
		}
	})
}
