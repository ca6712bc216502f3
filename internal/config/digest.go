package config

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
)

// PolicyDigests returns a short hash of each area in which two managers of one
// subnet must agree. Comments, layout, paths and names do not count, and no key goes in.
func (s *Settings) PolicyDigests() map[string]string {
	digests := map[string]string{}
	areas := map[string]any{
		"partitions": s.Partitions, "qos": s.QoS, "routing": s.Routing,
		"lmc": []any{s.LMC, s.LMCOnPort0}, "subnet_prefix": s.SubnetPrefix,
	}
	if s.CongestionControl { // otherwise a release that lacks it would seem to differ
		areas["congestion_control"] = s.Congestion()
	}
	for area, value := range areas {
		digests[area] = fmt.Sprintf("%.6x", sha256.Sum256(encoder{}.append(nil, reflect.ValueOf(value))))
	}
	return digests
}

// An encoder writes plain data in a way that does not depend on addresses or the
// order of maps. It leaves out fields with the tag digest:"-", and remembers what it has seen behind each pointer.
type encoder map[uintptr][sha256.Size]byte

func (e encoder) append(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Invalid:
		return append(out, 0)
	case reflect.Interface:
		return e.append(out, v.Elem())
	case reflect.Pointer:
		sum, seen := e[v.Pointer()]
		if !seen {
			sum = sha256.Sum256(e.append(nil, v.Elem()))
			e[v.Pointer()] = sum
		}
		return append(out, sum[:]...)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag.Get("digest") != "-" {
				out = e.append(out, v.Field(i))
			}
		}
		return out
	case reflect.Slice, reflect.Array:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := range v.Len() {
			out = e.append(out, v.Index(i))
		}
		return out
	case reflect.Map:
		var entries [][]byte
		for key, value := range v.Seq2() {
			entries = append(entries, e.append(e.append(nil, key), value))
		}
		slices.SortFunc(entries, slices.Compare)
		return append(binary.AppendUvarint(out, uint64(len(entries))), slices.Concat(entries...)...)
	}
	switch {
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint())
	case v.CanInt():
		return binary.AppendVarint(out, v.Int())
	}
	return fmt.Appendf(out, "%#v", v)
}
