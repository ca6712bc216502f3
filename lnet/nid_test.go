package lnet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

func TestNIDTextAndBytes(t *testing.T) {
	for _, c := range []struct {
		in, text string
		form     NIDForm
		bytes    string
	}{
		{"192.0.2.2", "192.0.2.2@tcp", Classic, "020200c000000200"},
		{"10.0.0.1@O2IB3", "10.0.0.1@o2ib3", Classic, "0100000a03000500"},
		{"0@lo0", "0@lo", Classic, "0000000000000900"},
		{"0x11@gni", "17@gni", Large, "000d000000000011000000000000000000000000"},
		{"2001:DB8::2@tcp1", "2001:db8::2@tcp1", Large, "0c02000120010db8000000000000000000000002"},
	} {
		nid := MustParseNID(c.in)
		out := wire.Encoder(nil)
		nid.Layout(&out, "", c.form)
		var back NID
		in := wire.Decoder(out.Bytes())
		back.Layout(&in, "", c.form)
		if got := hex.EncodeToString(out.Bytes()); nid.String() != c.text || got != c.bytes || back != nid {
			t.Errorf("%s: text %v, bytes %s, read back as %v", c.in, nid, got, back)
		}
	}
}

func TestParseNIDs(t *testing.T) {
	for list, want := range map[string]string{
		"10.0.[1-2].[2-6/2, 9]@o2ib":                        "[10.0.1.2@o2ib 10.0.1.4@o2ib 10.0.1.6@o2ib 10.0.1.9@o2ib 10.0.2.2@o2ib 10.0.2.4@o2ib 10.0.2.6@o2ib 10.0.2.9@o2ib]",
		"[7-8]@gni,::1@tcp\r\n\t7@gni ":                     "[7@gni 8@gni ::1@tcp]",
		"10.0.0.5/31@tcp1":                                  "[10.0.0.4@tcp1 10.0.0.5@tcp1]",
		"10.0.0.1@tcp:10.0.0.2@tcp":                         "[10.0.0.1@tcp 10.0.0.2@tcp]",
		"10.0.0.1@o2ib0,10.1.0.1@tcp:10.0.0.2@o2ib:/fs/a:b": "[10.0.0.1@o2ib 10.1.0.1@tcp 10.0.0.2@o2ib] <nil>",
		"10.0.0.1:10.0.0.2:/fs":                             "[10.0.0.1@tcp 10.0.0.2@tcp] <nil>",
		"fd00::1@tcp1:fd00::2@tcp1:/fs fd00::3:/fs fd00::":  "[fd00::1@tcp1 fd00::2@tcp1 fd00::3@tcp fd00::@tcp] <nil>",
		"12345-10.0.0.1@o2ib":                               "[10.0.0.1@o2ib]",
		"fd00::zz@tcp":                                      `"fd00::zz@tcp"`,
		"/fs":                                               `"/fs"`,
		":/fs":                                              "is an IP address",
		"10.0.0.[1-256]@tcp":                                `"1-256" is not`,
		"10.0.0.[5-1]@tcp":                                  `"5-1" is not`,
		"10.0.0.[1-5/0]@tcp":                                `"1-5/0" is not`,
		"10.0.0.[1-5@tcp":                                   `"[1-5" is not`,
		"10.0.[1]@tcp":                                      "four parts",
		"10.0.0.1@ib":                                       `unknown network "ib"`,
		"10.0.0.1@tcp65536":                                 "unknown network",
		"oss1@tcp":                                          "is an IP address",
		"10.*.*.*@tcp":                                      "more than 65536",
		"*@gni":                                             "more than 65536",
		"::/0@tcp":                                          "more than 65536",
		"10.0.*.*@tcp 10.1.0.1@tcp":                         "more than 65536",
	} {
		nids, err := ParseNIDs(list)
		if got := fmt.Sprint(nids, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %.200s, want %s", list, got, want)
		}
	}
}

func TestResolveNIDs(t *testing.T) {
	hosts := map[string]string{"mds1": "10.0.0.1", "mds2-ib0.example.org": "10.0.0.2", "3par": "10.0.0.3"}
	lookUp := func(host string) (netip.Addr, error) {
		if hosts[host] == "" {
			return netip.Addr{}, errors.New("no such host")
		}
		return netip.ParseAddr(hosts[host])
	}
	for list, want := range map[string]string{
		"mds1@o2ib,mds1@tcp1:mds2-ib0.example.org@o2ib:/fs": "[10.0.0.1@o2ib 10.0.0.1@tcp1 10.0.0.2@o2ib] <nil>",
		"mds1:3par:/fs 10.0.0.1":                            "[10.0.0.1@tcp 10.0.0.3@tcp] <nil>",
		"mds9@tcp":                                          `NID "mds9@tcp": no such host`,
		"10.0.0.256@tcp":                                    "is an IP address",
		"mds1@gni":                                          "is a 32-bit number",
	} {
		if got := fmt.Sprint(ResolveNIDs(list, lookUp)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", list, got, want)
		}
	}
}

func FuzzParseNIDs(f *testing.F) {
	f.Add("10.0.[1-2].[2-6/2,9]@o2ib3 fd00::/126@tcp,0x10@gni")
	f.Add("mds1@o2ib,fd00::1@tcp:10.0.0.2:/fs")
	f.Fuzz(func(t *testing.T, list string) {
		nids, _ := ResolveNIDs(list, func(string) (netip.Addr, error) { return netip.IPv6Loopback(), nil })
		if len(nids) > MaxNIDs {
			t.Fatalf("%d NIDs", len(nids))
		}
		for _, nid := range nids[:min(len(nids), 50)] {
			if back, err := ParseNID(nid.String()); back != nid {
				t.Errorf("%v reads back as %v, %v", nid, back, err)
			}
		}
	})
}
