package sim

import (
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A phy is a port's physical layer. It is made when it is first asked about.
type phy struct {
	module *module
	// Its rates change only with wear, so its counters are brought up to date when read.
	settled    time.Time
	statistics bitCounts // cleared by PPCNT
	fec        bitCounts // cleared by PortExtendedSpeedsCounters
	cleared    time.Time
	symbolBER  float64
	noLock     bool
}

type bitCounts struct {
	bits, effective, symbol float64
	raw                     [opticalLanes]float64
}

func (c *bitCounts) add(more *bitCounts) {
	c.bits, c.effective, c.symbol = c.bits+more.bits, c.effective+more.effective, c.symbol+more.symbol
	for lane := range c.raw {
		c.raw[lane] += more.raw[lane]
	}
}

func (c *bitCounts) allRaw() (sum float64) {
	for _, errors := range c.raw {
		sum += errors
	}
	return sum
}

func (p *port) ownPhy() *phy {
	if p.phy == nil {
		p.phy = &phy{settled: p.device.firmware.booted, cleared: p.device.firmware.booted}
	}
	return p.phy
}

// module is for a port that has a cable.
func (p *port) module() *module {
	y := p.ownPhy()
	if y.module == nil {
		y.module = factoryModule(p)
	}
	return y.module
}

func (y *phy) reset(now time.Time) {
	*y = phy{module: y.module, settled: now, cleared: now, symbolBER: y.symbolBER, noLock: y.noLock}
}

// receivedBER is the raw rate of each of p's lanes, and the worst of them.
func receivedBER(p *port, now time.Time) (raw [opticalLanes]float64, worst float64) {
	for lane := range min(p.info.LinkWidthActive.Lanes(), opticalLanes) {
		raw[lane] = p.module().rawBER(p.peer.module(), p.fastest, lane, now)
		worst = max(worst, raw[lane])
	}
	return raw, worst
}

// settledPhy counts what p has received since the last call.
func settledPhy(p *port, now time.Time) *phy {
	y := p.ownPhy()
	if p.isUp() && p.peer != nil && now.After(y.settled) {
		raw, worst := receivedBER(p, now)
		effective, symbol := afterFEC(worst)
		bits := 8 * p.capacity() * now.Sub(y.settled).Seconds()
		more := bitCounts{bits: bits, effective: bits * effective, symbol: bits * symbol}
		for lane, rate := range raw {
			more.raw[lane] = rate * bits / float64(p.info.LinkWidthActive.Lanes())
		}
		y.statistics.add(&more)
		y.fec.add(&more)
	}
	y.settled = now
	return y
}

// lossRate is the share of MADs that arrive damaged.
func (y *phy) lossRate() float64 {
	if y == nil {
		return 0
	}
	return min(y.symbolBER*8*iba.MADSize, 1)
}

func (y *phy) phyStatistics(now time.Time) iba.PhyStatistics {
	c := &y.statistics
	wrapped := func(count float64) uint64 { return uint64(math.Mod(count, 1<<64)) }
	s := iba.PhyStatistics{
		TimeSinceLastClear: uint64(now.Sub(y.cleared).Milliseconds()), ReceivedBits: wrapped(c.bits),
		SymbolErrors: wrapped(c.symbol), EffectiveErrors: wrapped(c.effective), CorrectedBits: wrapped(c.allRaw() - min(c.effective, c.allRaw())),
		RawBER: berOf(c.allRaw(), c.bits), EffectiveBER: berOf(c.effective, c.bits), SymbolBER: berOf(c.symbol, c.bits),
	}
	for lane, errors := range c.raw {
		s.RawErrors[lane] = wrapped(errors)
	}
	return s
}

func berOf(errors, bits float64) iba.BER {
	if errors < 1 {
		return iba.BER{Coef: 15, Magnitude: 255}
	}
	rate := math.Floor(errors) / bits
	magnitude := -math.Floor(math.Log10(rate))
	return iba.BER{Coef: uint8(math.Round(rate * math.Pow(10, magnitude))), Magnitude: uint8(magnitude)}
}

// fecCounters serves PortExtendedSpeedsCounters. HDR and faster links use Reed-Solomon, and slower ones the Fire code.
func fecCounters(d *device, set bool, data []byte, now time.Time) iba.Status {
	var attr iba.PortExtendedSpeedsCounters
	attr.Decode(data)
	p := d.physicalPort(attr.PortSelect)
	if p == nil {
		return iba.StatusInvalidField
	}
	if p.fastest < iba.FDR {
		return iba.StatusUnsupportedAttribute
	}
	c := &settledPhy(p, now).fec
	if set && attr.CounterSelect != 0 {
		*c = bitCounts{}
	}
	stuck := func(count float64) uint32 { return uint32(min(count, math.MaxUint32)) }
	attr = iba.PortExtendedSpeedsCounters{PortSelect: attr.PortSelect, CounterSelect: attr.CounterSelect}
	for lane, errors := range c.raw {
		attr.FECCorrectable[lane] = stuck(errors)
	}
	if p.speed >= iba.HDR {
		const symbolsToABlock = 1.25
		attr.PortFECCorrectedSymbols, attr.PortFECCorrectableBlocks = stuck(c.allRaw()), stuck(c.allRaw()/symbolsToABlock)
		attr.PortFECUncorrectableBlocks = stuck(c.effective)
	} else {
		attr.FECUncorrectable[0] = stuck(c.effective)
	}
	attr.Append(data[:0])
	return 0
}

func portInfoExtended(r *request) iba.Status {
	p := r.addressed(r.Modifier)
	switch {
	case r.isSet() || r.end.info.CapabilityMask2&iba.Cap2PortInfoExtended == 0:
		return iba.StatusUnsupportedAttribute
	case p == nil:
		return r.badModifier()
	}
	info := iba.PortInfoExtended{CapabilityMask: iba.PortExtCapFECMode}
	if p.speed >= iba.HDR {
		info.FECModeActive = iba.FECModeRS544
	}
	info.Append(r.reply())
	return 0
}
