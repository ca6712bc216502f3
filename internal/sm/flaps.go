package sm

import (
	"context"

	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/sm/core"
)

// Pardon takes the flapping links at some ports or nodes back into use, and returns how many there were.
func (c *Commands) Pardon(ctx context.Context, places []flap.End) (int, error) {
	var links int
	err := c.loop.call(ctx, func(done func(error)) core.Event {
		return core.Pardon{Places: places, Done: func(n int) {
			links = n
			done(nil)
		}}
	})
	if err != nil {
		return 0, err
	}
	return links, nil
}
