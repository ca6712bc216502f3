package cli

import (
	"context"
	"errors"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
)

// secondLook is how long --once waits to see whether the errors that ports have counted still rise.
const secondLook = time.Second

// once prints what heddle doctor would.
func (w *watcher) once(ctx context.Context, cfg api.Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case cause := <-w.observer.CutOff():
			stop(api.Unreachable{Cause: cause})
		case <-ctx.Done():
		}
	}()
	err := w.readAll(ctx)
	if cfg.Health != nil && err == nil {
		_ = cfg.Health.Refresh(ctx) // without a LID there are no cables to be read
		err = context.Cause(ctx)
	}
	if suspects := w.monitor.Suspects(); err == nil && len(suspects) > 0 {
		time.Sleep(time.Until(w.monitor.Stats().Finished.Add(secondLook)))
		_ = w.monitor.PollNodes(ctx, suspects...) // what the first poll found still stands
		err = context.Cause(ctx)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case err != nil:
		return err
	case w.report != nil:
		return w.report(cfg)
	case w.save != "":
		reading, err := api.Read(cfg)
		if err == nil {
			err = saveReading(w.save, reading)
		}
		if err != nil {
			return err
		}
	}
	s := &session{out: w.screen.out(), json: w.settings.JSON}
	return s.showDiagnosis(api.Diagnose(cfg), false)
}
