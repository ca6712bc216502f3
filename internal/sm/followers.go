package sm

import (
	"cmp"
	"context"
	"sync"

	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/wake"
)

// followers pass the core's news to those who may be slow to take it, such as a terminal. News that waits is merged.
type followers struct {
	cfg         *Config
	board       *subnet.Board
	wake, dumps wake.Signal

	mu   sync.Mutex
	news core.News
}

func newFollowers(cfg *Config, board *subnet.Board) *followers {
	return &followers{cfg: cfg, board: board, wake: wake.New(), dumps: wake.New()}
}

func (f *followers) tell(news core.News) {
	if news.Rested {
		f.dumps.Raise()
	}
	if f.cfg.Progress == nil && !news.Rested && !news.Reloaded && !news.Broken {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.news = core.News{
		Rested: f.news.Rested || news.Rested, Up: f.news.Up || news.Up, Reloaded: f.news.Reloaded || news.Reloaded,
		Broken: news.Broken || f.news.Broken && !news.Rested, Progress: cmp.Or(news.Progress, f.news.Progress),
	}
	f.wake.Raise()
}

// run returns once ctx has ended, and the last news is out.
func (f *followers) run(ctx context.Context) {
	for ended, repairing := false, false; !ended; {
		select {
		case <-f.wake:
		case <-ctx.Done():
			ended = true
		}
		f.mu.Lock()
		news := f.news
		f.news = core.News{}
		f.mu.Unlock()
		if now := news.Broken || repairing && !news.Rested; now != repairing && f.cfg.Repairing != nil {
			repairing = now
			f.cfg.Repairing(now)
		}
		if p := news.Progress; f.cfg.Progress != nil && p.Stage != "" && !news.Up {
			f.cfg.Progress(p.Stage, p.Done, p.Total)
		}
		if snapshot := f.board.Snapshot(); f.cfg.Published != nil && snapshot != nil && (news.Rested || news.Reloaded) {
			f.cfg.Published(snapshot, news.Up && snapshot.Routing != nil)
		}
	}
}
