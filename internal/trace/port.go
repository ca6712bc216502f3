package trace

import "github.com/heddle-fabric/heddle/mad"

// Tap returns a port that shows the recorder all that passes.
func (r *Recorder) Tap(port mad.Port) mad.Port {
	smp, general := port.Transports()
	tapped := &tappedPort{Port: port, smp: &tap{smp, r}}
	tapped.general = tapped.smp
	if general != smp {
		tapped.general = &tap{general, r}
	}
	return tapped
}

type tappedPort struct {
	mad.Port
	smp, general *tap
}

func (p *tappedPort) Transports() (smp, general mad.Transport) { return p.smp, p.general }

type tap struct {
	wire     mad.Transport
	recorder *Recorder
}

func (t *tap) Send(batch []mad.Packet) error {
	t.recorder.Record(true, batch...)
	return t.wire.Send(batch)
}

func (t *tap) Recv() ([]mad.Packet, error) {
	batch, err := t.wire.Recv()
	t.recorder.Record(false, batch...)
	return batch, err
}
