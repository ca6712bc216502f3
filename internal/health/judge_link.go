package health

import (
	"fmt"
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const (
	// Light is low within lowMargin of the module's alarm, falling at fallen under its best, and uneven at that spread.
	lowMargin, fallen, uneven = 2 * dB, 2 * dB, 4 * dB
	// soundLoss is the most that a fibre and its connectors should take.
	soundLoss = 3 * dB
	// A module is hot within that many degrees of its alarm.
	heatMargin = 5
)

// A side is one end of a link.
type side struct {
	port fabric.PortRef
	*end
}

// A direction is the way from one end's transmitter to the other's receiver.
type direction struct {
	fabric   *fabric.Fabric
	options  *Options
	from, to side
}

func (d direction) reversed() direction { return direction{d.fabric, d.options, d.to, d.from} }

// A beam is the light at a transmitter or a receiver, beside what it should be.
type beam struct {
	light
	usual    *light
	alarm    level
	rounding level
}

func (s side) sends() (b beam) {
	if s.knows(modulePart) && s.module.isPresent() {
		b = beam{s.module.tx, &s.usual.tx, s.module.limits.Value().txLow, s.rounding()}
	}
	return b
}

func (s side) receives() (b beam) {
	if s.knows(modulePart) && s.module.isPresent() {
		b = beam{s.module.rx, &s.usual.rx, s.module.limits.Value().rxLow, s.rounding()}
	}
	return b
}

func (s side) rounding() level {
	if s.module.limits.Value().wholeDBm {
		return dB
	}
	return 0
}

func (b *beam) fall() level {
	if b.lanes == 0 {
		return 0
	}
	_, by := b.fallFrom(b.usual)
	return by
}

// symptom returns the worst that is wrong with a beam, without a place. Its Evidence is a predicate.
func (b *beam) symptom(verb string) (found Finding) {
	if b.lanes == 0 {
		return found
	}
	weakest, at := b.weakest()
	lane, fall := b.fallFrom(b.usual)
	switch {
	case at <= b.alarm+lowMargin:
		return Finding{Kind: LightLow, Summary: "An optical link is short of light", Weight: (b.alarm + lowMargin - at).float(),
			Evidence: fmt.Sprintf("%s %.1f dBm on lane %d, and its alarm is at %.1f", verb, at.float(), weakest, b.alarm.float())}
	case fall >= fallen+b.rounding:
		return Finding{Kind: LightFalling, Summary: "An optical link is losing light", Weight: fall.float(),
			Evidence: fmt.Sprintf("%s %.1f dBm on lane %d, down from %.1f", verb, b.level[lane].float(), lane, b.usual.level[lane].float())}
	case b.spread() >= uneven+b.rounding:
		return Finding{Kind: LightUneven, Summary: "One lane has much less light than the others", Weight: b.spread().float(),
			Evidence: fmt.Sprintf("%s %.1f dBm on lane %d, %.1f dB less than on its best", verb, at.float(), weakest, b.spread().float())}
	}
	return found
}

// explains reports whether a transmitter accounts for a receiver's symptom. Lanes
// are not paired, since a cable may cross them.
func (tx *beam) explains(rx *beam, kind string) bool {
	if tx.lanes == 0 {
		return false
	}
	_, sent := tx.weakest()
	_, received := rx.weakest()
	if rx.fall() >= fallen {
		return tx.fall() >= rx.fall()/2
	}
	return kind == LightLow && sent-received <= soundLoss || rx.spread() >= uneven && tx.spread() >= rx.spread()/2
}

// A suspect is the part that a fault is laid to.
type suspect uint8

const (
	receiver suspect = iota
	transmitter
	fibre
)

// judge returns what is wrong in one direction, and with the heat of its receiving end.
func (d direction) judge() (findings []Finding) {
	light, blamed := d.light()
	if light.Kind != "" && !(blamed == fibre && d.reversed().reportsFibre()) {
		findings = append(findings, d.blame(light, blamed))
	}
	if errors := d.bitErrors(); errors.Kind != "" {
		findings = append(findings, d.blame(errors, blamed))
	}
	if celsius, known := d.to.module.celsius(); known && d.to.knows(modulePart) {
		if alarm := d.to.module.limits.Value().celsius; alarm != 0 && celsius >= alarm-heatMargin {
			findings = append(findings, Finding{
				Kind: ModuleHot, Port: d.to.port, Summary: "A module is too hot", Weight: celsius - alarm,
				Evidence: fmt.Sprintf("It is at %.0f °C, and its alarm is at %.0f.", celsius, alarm),
				Work:     "check the airflow, and if its neighbours are cool replace " + d.part(d.to) + ".",
			})
		}
	}
	return findings
}

// reportsFibre picks one of two directions that both blame the fibre.
func (d direction) reportsFibre() bool {
	_, blamed := d.light()
	return blamed == fibre && placeOf(d.fabric, d.to.port).compare(placeOf(d.fabric, d.from.port)) < 0
}

func (d direction) light() (found Finding, blamed suspect) {
	tx, rx := d.from.sends(), d.to.receives()
	sent, received := tx.symptom("sends"), rx.symptom("receives")
	if sent.Kind == "" && received.Kind == "" {
		return found, receiver
	}
	from, to := d.fabric.PortName(d.from.port), d.fabric.PortName(d.to.port)
	backTx, backRx := d.to.sends(), d.from.receives()
	switch {
	case received.Kind == "":
		sent.Evidence = fmt.Sprintf("%s %s.", from, sent.Evidence)
		return sent, transmitter
	case sent.Kind != "":
		received.Evidence = fmt.Sprintf("%s %s. %s %s.", to, received.Evidence, from, sent.Evidence)
		return received, transmitter
	case tx.lanes == 0:
		received.Evidence = fmt.Sprintf("%s %s. What %s sends is unknown, so either end may be at fault.", to, received.Evidence, from)
		return received, receiver
	}
	_, weakest := tx.weakest()
	received.Evidence = fmt.Sprintf("%s %s. %s sends %.1f dBm or more, within %.1f dB of its best.", to, received.Evidence, from, weakest.float(), tx.fall().float())
	switch {
	case tx.explains(&rx, received.Kind):
		return received, transmitter
	case backRx.fall()-backTx.fall() >= fallen/2+backRx.rounding || backRx.symptom("").Kind != "" && !backTx.explains(&backRx, backRx.symptom("").Kind):
		received.Evidence += " The other direction has lost light too."
		return received, fibre
	}
	return received, receiver
}

func (d direction) bitErrors() (found Finding) {
	e, o := d.to.end, d.options
	r := &e.errors.rates
	switch measured := e.knows(bitErrorsPart) && r.seconds != 0; {
	case !measured && e.knows(fecPart) && e.fec.rise >= fewestErrors:
		found = Finding{Kind: BERHigh, Summary: "A link has more bit errors than FEC corrects",
			Evidence: fmt.Sprintf("%d blocks could not be corrected between the last two readings", e.fec.rise)}
	case !measured:
		return found
	case r.passesFEC(o):
		found = Finding{Kind: BERHigh, Summary: "A link has more bit errors than FEC corrects", Weight: 20 + math.Log10(float64(max(r.effective, r.symbol))/o.BERLimit),
			Evidence: fmt.Sprintf("the effective BER is %.1e and the symbol BER %.1e, where the limit is %.0e", r.effective, r.symbol, o.BERLimit)}
	case r.isHigh(o):
		found = Finding{Kind: BERHigh, Summary: "A link is near the end of what FEC can correct", Weight: math.Log10(float64(r.worst) / o.RawBERLimit),
			Evidence: fmt.Sprintf("lane %d has a raw BER of %.1e, where the limit is %.0e", r.lane, r.worst, o.RawBERLimit)}
	case e.errors.rising >= 2:
		found = Finding{Kind: BERRising, Summary: "A link's bit errors are rising", Weight: float64(r.worst),
			Evidence: fmt.Sprintf("lane %d has a raw BER of %.1e, up from %.1e", r.lane, r.worst, e.usual.raw)}
	default:
		return found
	}
	found.Evidence = fmt.Sprintf("At %s, %s.", d.fabric.PortName(d.to.port), found.Evidence)
	if r.lifetime && e.knows(bitErrorsPart) {
		found.Notice = true
		found.Evidence += fmt.Sprintf(" That is over the %v since its counters were cleared; the next reading will show whether it lasts.", time.Duration(r.seconds)*time.Second)
	}
	return found
}

// blame places a finding at the end to work on, and says what to do there.
func (d direction) blame(found Finding, blamed suspect) Finding {
	near, far := d.to, d.from
	if blamed == transmitter {
		near, far = far, near
	}
	found.Port = near.port
	switch {
	case !near.knows(modulePart) || !near.module.isPresent():
		found.Work = "reseat and clean both ends, and replace the cable if that does not help."
	case !near.module.isTransceiver() && blamed == receiver && near.module.rx.lanes == 0:
		found.Work = "reseat both ends, and if that does not help replace " + d.part(near) + "."
	case !near.module.isTransceiver() || blamed == transmitter:
		found.Work = "replace " + d.part(near) + "."
	case blamed == fibre:
		found.Work = "clean both connectors, and replace the fibre if that does not help. Both transceivers send as they should."
	default:
		found.Work = fmt.Sprintf("clean both connectors, and if that does not help replace %s. After that, suspect the fibre and %s.", d.part(near), d.part(far))
	}
	return found
}

// part names what would be replaced at an end.
func (d direction) part(s side) string {
	where := d.fabric.PortName(s.port)
	if !s.knows(modulePart) || !s.module.isPresent() {
		return "the module at " + where
	}
	p := s.module.product.Value()
	what := "cable"
	if p.kind == iba.CableTransceiver {
		what = "transceiver"
	}
	return fmt.Sprintf("the %s at %s (%s %s, serial number %s)", what, where, text(p.vendor[:]), text(p.number[:]), orUnknown(s.module.serialNumber()))
}

func orUnknown(text string) string {
	if text == "" {
		return unknown
	}
	return text
}
