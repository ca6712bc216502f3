package partition

import (
	"math"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// MeantCode returns the code for a quantity that was written in its place, such as
// 5 for the "mtu" 4096 or 4K, and 16 for the "rate" 100, 100G or EDR. It is 0 if there is none.
func MeantCode(kind, written string) uint8 {
	written = strings.ToLower(written)
	digits := strings.TrimRight(written, "abcdefghijklmnopqrstuvwxyz/")
	quantity, _ := strconv.ParseFloat(digits, 64) // 0 has no code
	switch strings.ToLower(kind) {
	case "mtu":
		if strings.HasPrefix(written[len(digits):], "k") {
			quantity *= 1024
		}
		const ipoibHeader = 4 // an interface's MTU is smaller by this
		for mtu := iba.MTU256; mtu <= iba.MTU4096; mtu++ {
			if bytes := float64(mtu.Bytes()); quantity == bytes || quantity == bytes-ipoibHeader {
				return uint8(mtu)
			}
		}
	case "rate":
		for speed := iba.SDR; speed <= iba.XDR; speed++ {
			if strings.EqualFold(written, speed.String()) {
				quantity = float64(iba.Width4x.Lanes()*speed.LaneMbps()) / 1000
			}
		}
		for rate := range iba.MaxRate + 1 {
			if rate.Mbps() > 0 && float64(rate.Mbps()) == math.Round(quantity*1000) {
				return uint8(rate)
			}
		}
	}
	return 0
}
