package iba

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestKeysHideThemselves(t *testing.T) {
	const key = Key(0x5ec2e75ec2e7)
	for _, value := range []any{key, []Key{key}, PortInfo{MKey: key}, &SMInfo{SMKey: key}, ServiceRecord{Key: [2]Key{key}}} {
		text, _ := json.Marshal(value)
		for _, verb := range []string{"%v", "%+v", "%#v", "%d", "%x", "%016X", "%s", "%q"} {
			text = fmt.Appendf(text, verb, value)
		}
		if all := strings.ToLower(string(text)); strings.Contains(all, "5ec2e75ec2e7") || strings.Contains(all, fmt.Sprint(uint64(key))) {
			t.Errorf("a %T shows its key: %s", value, text)
		}
	}
}
