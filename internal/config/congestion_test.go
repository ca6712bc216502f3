package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCongestionOptionsSurviveTheTemplate(t *testing.T) {
	s := newSite(t, "o", "congestion_control TRUE\ncc_key 0x5ec2e7\ncc_sw_cong_setting_victim_mask 0X102\ncc_sw_cong_setting_credit_mask 0x"+strings.Repeat("F", 66)+
		"\ncc_ca_cong_setting_control_map 9\ncc_ca_cong_setting_ccti_timer 3 0x100\ncc_ca_cong_setting_ccti_timer 0\t7\ncc_cct 0:0, 1:0x10,\n")
	got := s.load("-F o", nil)
	c := got.Congestion()
	if said := got.Summary.Lines(true); len(said) > 0 {
		t.Errorf("the summary is %q", said)
	}
	if c.Switch.VictimMask != [32]byte{30: 1, 31: 2} || c.Switch.CreditMask[0] != 0xff || c.Adapter.Entries[3].Timer != 256 || c.Adapter.Entries[0].Timer != 7 ||
		len(c.Table) != 1 || c.Table[0].Limit != 1 || c.Table[0].Entries[1].Multiplier != 16 {
		t.Errorf("got %v", c)
	}
	s.write("again", got.Template())
	if diff := cmp.Diff(got.CongestionOptions, s.load("-F again", nil).CongestionOptions); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(got.Redacted(), "5ec2e7") {
		t.Error("the key is shown")
	}
}

func TestCongestionOptionsThatDoLessThanTheySeemAreNoted(t *testing.T) {
	for text, want := range map[string]string{
		"cc_sw_cong_setting_threshold 15":       "both are 0",
		"cc_cct " + strings.Repeat("0:1,", 129): "129 entries, of which the first 128",
	} {
		if said := newSite(t, "o", text).load("-F o --congestion_control", nil).Summary.Lines(true); len(said) != 1 || !strings.Contains(said[0], want) {
			t.Errorf("%.40s: the summary is %q", text, said)
		}
	}
}
