package config

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestABadValueIsSkippedAtStartAndRefusedAtAReload(t *testing.T) {
	for text, want := range map[string]string{
		"\n  lmc  9":             "o:2:8: lmc: 9 is not between 0 and 7",
		"qos yes":                `o:1:5: qos: "yes" is neither TRUE nor FALSE`,
		"qos_vlarb_low 0:1,15:1": "entry 2: 15 is not between 0 and 14",
		"lmc=1":                  "write a blank between a key and its value",
		"ar_mode = 3":            "write a blank between a key and its value",
		"sweep_interval 10s":     `"10s" is not a number`,
		"max_op_vls 0":           "0 is not between 1 and 5",

		"cc_cct 0:1,4:1":                                            "o:1:8: cc_cct: entry 2: the shift: 4 is not between 0 and 3",
		"cc_cct 0:1,2":                                              `entry 2: "2" is not shift:multiplier`,
		"cc_sw_cong_setting_victim_mask 0xfg":                       "is not a mask of 1 to 64 hex digits",
		"cc_ca_cong_setting_ccti_timer 150":                         `"150" is not an SL and a value`,
		"cc_ca_cong_setting_ccti_min 16 1":                          "the SL: 16 is not between 0 and 15",
		"cc_ca_cong_setting_ccti_min 0 256":                         "256 is not between 0 and 255",
		"cc_sw_cong_setting_credit_starvation_return_delay 1:16384": "the multiplier: 16384 is not between",
	} {
		s := newSite(t, "o", "# none")
		clean := s.load("-F o", nil)
		s.write("o", text)
		got := s.load("-F o", nil)
		if diff := cmp.Diff(clean.Options, got.Options, cmpopts.IgnoreUnexported(Options{})); diff != "" {
			t.Errorf("%q took effect: %s", text, diff)
		}
		if said := got.Summary.Lines(false); len(said) != 1 || !strings.Contains(said[0], want) {
			t.Errorf("%q: the summary is %q, want %s", text, said, want)
		}
		s.refuses("-F o", clean, want)
		// A manager that started with the mistake must still take other changes.
		s.write("o", "sweep_interval 7\n"+text)
		if again := s.load("-F o", got); again.SweepInterval.Seconds() != 7 {
			t.Errorf("%q: a reload gives the interval %v", text, again.SweepInterval)
		}
	}
}

func TestABadFileIsLeftOutWhole(t *testing.T) {
	s := newSite(t, "half", "0x1\nspine\n", "good", "0x5\n")
	clean := s.load("", nil)
	for _, flags := range []string{"-Q -Y", "-R updn -a", "-R torus-2QoS --torus_config", "--prefix_routes_file", "--node-name-map"} {
		for _, file := range []string{"missing", "half"} {
			args := "-X good " + flags + " " + file
			got := s.load(args, nil)
			if said := got.Summary.Mistakes; len(said) != 1 || !strings.Contains(said[0], file+":") {
				t.Errorf("%s: the mistakes are %q", args, said)
			}
			if len(got.Routing.Order) != 1 || got.Routing.Roots != nil || got.QoS.Rules != nil || got.Routing.Torus != nil {
				t.Errorf("%s: routing has %+v, and QoS %+v", args, got.Routing, got.QoS.Rules)
			}
			s.refuses(args, clean, file+":")
		}
	}
}

func TestWhatOtherManagersMeanByAValueIsNoMistake(t *testing.T) {
	const groups = "routing_engine updn\nroot_guid_file roots\n"
	for text, want := range map[string]string{
		"max_op_vls 2\nmax_op_vls 8":                           "o:2: max_op_vls 8 is no limit",
		"vs_key_enable 1\ncc_key_enable 1\nn2n_key_enable 1":   "no meaning here: vs_key_enable, cc_key_enable, n2n_key_enable",
		groups + "pgrp_policy_file groups":                     `roots names the port group "tops"`,
		"partition_config_file usr/etc/opensm/partitions.conf": "usr/etc/opensm/partitions.conf does not exist, so every port can reach every other",
		"qos TRUE\nqos_policy_file usr/etc/rdma/qos-policy.conf\nprefix_routes_file usr/etc/ofa/prefix-routes.conf\n" +
			"routing_engine torus-2QoS\ntorus_config usr/etc/opensm/torus-2QoS.conf": "",
	} {
		got := newSite(t, "o", text, "roots", "0x1\ntops\n").load("-F o", nil)
		if said := strings.Join(got.Summary.Lines(true), "\n"); !strings.Contains(said, want) || got.Summary.Mistakes != nil || got.MaxOpVLs != 5 || got.Routing.Roots != nil {
			t.Errorf("%q: max_op_vls %d, roots %v, and the summary\n%s", text, got.MaxOpVLs, got.Routing.Roots, said)
		}
	}
}

func TestAnotherBuildsPartitionFileIsGuardedLikeOurs(t *testing.T) {
	const path = "usr/local/etc/opensm/partitions.conf"
	s := newSite(t, "o", "partition_config_file "+path, path, "a=1: 0x2=full;", "debian/partitions.conf", "b=2: 0x2=full;")
	running := s.load("-F o", nil)
	if running.Partitions.File != path {
		t.Errorf("read %s", running.Partitions.File)
	}
	os.Remove(path)
	os.Remove("debian/partitions.conf")
	s.refuses("-F o", running, "no such file")
	s.write("cache/"+PartitionRecord, string(running.Record()))
	s.refuses("-F o", nil, "shows that the subnet is partitioned")
}
