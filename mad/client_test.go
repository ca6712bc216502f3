package mad_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// A wire answers each request from the LID that it went to, after a delay.
type wire struct {
	delay time.Duration
	lose  func(to iba.LID, inFlight int) bool

	mu                sync.Mutex
	log               []iba.Header
	inFlight, peak    int
	perLID, peakByLID map[iba.LID]int
	arrivals          chan mad.Packet
	closed            chan struct{}
}

func (w *wire) GUID() iba.GUID                           { return 1 }
func (w *wire) Transports() (smp, general mad.Transport) { return w, w }
func (w *wire) MaxInFlight() int                         { return 0 }
func (w *wire) SetIsSM(bool) error                       { return nil }
func (w *wire) Close() error                             { close(w.closed); return nil }

func (w *wire) Send(batch []mad.Packet) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range batch {
		var h iba.Header
		if err := h.Decode(p.Data); err != nil {
			return err
		}
		w.log = append(w.log, h)
		if h.Method.IsResponse() || w.lose != nil && w.lose(p.LID, w.inFlight) {
			continue
		}
		w.inFlight++
		w.perLID[p.LID]++
		w.peak, w.peakByLID[p.LID] = max(w.peak, w.inFlight), max(w.peakByLID[p.LID], w.perLID[p.LID])
		h.Method = h.Method.Response()
		// The serial number keeps replies in order, as one path does.
		time.AfterFunc(w.delay+time.Duration(w.inFlight), func() {
			w.mu.Lock()
			w.inFlight--
			w.perLID[p.LID]--
			w.mu.Unlock()
			w.arrivals <- mad.Packet{Address: p.Address, Data: h.Append(nil)}
		})
	}
	return nil
}

func (w *wire) Recv() ([]mad.Packet, error) {
	select {
	case p := <-w.arrivals:
		return []mad.Packet{p}, nil
	case <-w.closed:
		return nil, mad.ErrClosed
	}
}

func start(t *testing.T, w *wire) (*mad.Mux, *mad.Client, context.CancelFunc) {
	w.arrivals, w.closed = make(chan mad.Packet, 1<<12), make(chan struct{})
	w.perLID, w.peakByLID = map[iba.LID]int{}, map[iba.LID]int{}
	mux := mad.NewMux(w)
	client := mad.NewClient(mux, mad.ClientOptions{}, iba.ClassSMP)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		if err := mux.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	return mux, client, stop
}

func get(to iba.LID, modifier int) mad.Request {
	h := iba.Header{BaseVersion: 1, Class: iba.ClassSMP, Method: iba.MethodGet, Attribute: iba.AttrPortInfo, Modifier: uint32(modifier)}
	return mad.Request{To: mad.Address{LID: to}, MAD: h.Append(nil)}
}

// ask sends n requests to each of the LIDs from 1 on, target by target, and counts the failures by LID.
func ask(t *testing.T, client *mad.Client, lids, n int, done func(iba.LID)) map[iba.LID]int {
	t.Helper()
	batch, failed := client.NewBatch(t.Context()), map[iba.LID]int{}
	for i := range lids * n {
		to := iba.LID(1 + i/n)
		batch.Do(get(to, i), func(reply []byte, err error) {
			var h iba.Header
			if err != nil {
				failed[to]++
			} else if h.Decode(reply) != nil || h.Modifier != uint32(i) {
				t.Errorf("request %d got the reply %v", i, h)
			} else if done != nil {
				done(to)
			}
		})
	}
	if err := batch.Wait(); err != nil {
		t.Error(err)
	}
	if open := client.Stats().Open; open != 0 {
		t.Errorf("%d buffers are still out", open)
	}
	return failed
}

func TestWindowStartsAtFourAndGrowsWithoutLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{delay: 100 * time.Microsecond}
		_, client, _ := start(t, w)
		ask(t, client, 8, 1, nil)
		if w.peak > 5 {
			t.Errorf("%d of the first 8 requests were in flight at once", w.peak)
		}
		ask(t, client, 100, 100, nil)
		if w.peak != 64 || client.Stats().Retries != 0 {
			t.Errorf("the window reached %d with %d retries, want 64 with none", w.peak, client.Stats().Retries)
		}
		for lid, peak := range w.peakByLID {
			if peak > 4 {
				t.Errorf("LID %d had %d requests at once", lid, peak)
			}
		}
	})
}

func TestWindowSettlesBelowWhatOverflows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client, _ := start(t, &wire{delay: 100 * time.Microsecond, lose: func(_ iba.LID, inFlight int) bool { return inFlight >= 12 }})
		failed := ask(t, client, 200, 100, nil)
		if s := client.Stats(); len(failed) > 0 || s.Retries > s.Sent/100 || s.Window > 13 {
			t.Errorf("failures %v, stats %+v", failed, s)
		}
	})
}

func TestDeadTargetHoldsUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client, _ := start(t, &wire{delay: 100 * time.Microsecond, lose: func(to iba.LID, _ int) bool { return to <= 3 }})
		began, lastAnswer := time.Now(), time.Duration(0)
		failed := ask(t, client, 20, 400, func(iba.LID) { lastAnswer = time.Since(began) })
		if len(failed) != 3 || failed[1] != 400 {
			t.Errorf("failures by LID: %v", failed)
		}
		if lastAnswer > 150*time.Millisecond || time.Since(began) > time.Second {
			t.Errorf("the living were done after %v and the dead after %v", lastAnswer, time.Since(began))
		}
	})
}

func TestRandomLossIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		w := &wire{delay: 100 * time.Microsecond, lose: func(iba.LID, int) bool { return rng.IntN(20) == 0 }}
		_, client, _ := start(t, w)
		if failed := ask(t, client, 50, 100, nil); len(failed) > 0 || client.Stats().Retries == 0 {
			t.Errorf("failures %v after %d retries", failed, client.Stats().Retries)
		}
		seen := map[uint64]bool{}
		for _, h := range w.log {
			if seen[h.TID] {
				t.Fatalf("transaction ID %#x was sent twice, which Linux refuses", h.TID)
			}
			seen[h.TID] = true
		}
	})
}

func TestLateAnswerCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client, _ := start(t, &wire{delay: 250 * time.Millisecond})
		if _, err := client.Call(t.Context(), get(1, 0)); err != nil {
			t.Error(err)
		}
	})
}

func TestSilenceFailsAfterFourTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client, _ := start(t, &wire{lose: func(iba.LID, int) bool { return true }})
		began := time.Now()
		if _, err := client.Call(t.Context(), get(1, 0)); err != (mad.NoResponse{Tries: 4}) || time.Since(began) != 800*time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestResponsesGoAheadOfTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{delay: time.Millisecond}
		mux, client, _ := start(t, w)
		go ask(t, client, 10, 10, nil)
		synctest.Wait()
		repress := iba.Header{BaseVersion: 1, Class: iba.ClassSMP, Method: iba.MethodTrapRepress}
		if err := mux.Send([]mad.Packet{{Data: repress.Append(nil)}}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if len(w.log) != 101 || w.log[4].Method != iba.MethodTrapRepress {
			t.Errorf("of %d packets the fifth is %v", len(w.log), w.log[4])
		}
	})
}

func TestEndingFailsEveryWaiterAndSendsNoMore(t *testing.T) {
	for _, want := range []error{mad.ErrClosed, context.Canceled} {
		synctest.Test(t, func(t *testing.T) {
			w := &wire{lose: func(iba.LID, int) bool { return true }}
			_, client, end := start(t, w)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if want == context.Canceled {
				end = cancel
			}
			time.AfterFunc(time.Millisecond, end)
			batch, failed := client.NewBatch(ctx), 0
			for i := range 5000 {
				batch.Do(get(iba.LID(1+i%100), i), func(_ []byte, err error) {
					if errors.Is(err, want) {
						failed++
					}
				})
			}
			err := batch.Wait()
			time.Sleep(time.Minute)
			synctest.Wait()
			if err != want || failed != 5000 || client.Stats().Open != 0 || len(w.log) != 4 {
				t.Errorf("got %v, %d failures, %d buffers out and %d packets", err, failed, client.Stats().Open, len(w.log))
			}
		})
	}
}

func FuzzArrivals(f *testing.F) {
	f.Add(get(1, 0).MAD, false)
	f.Add([]byte{1, 1, 1, 0x81}, true)
	f.Fuzz(func(t *testing.T, data []byte, undelivered bool) {
		synctest.Test(t, func(t *testing.T) {
			w := &wire{delay: time.Millisecond}
			_, client, _ := start(t, w)
			w.arrivals <- mad.Packet{Address: mad.Address{LID: 2}, Data: data, Undelivered: undelivered}
			if failed := ask(t, client, 1, 3, nil); len(failed) > 0 {
				t.Errorf("a stray packet made requests fail: %v", failed)
			}
		})
	})
}
