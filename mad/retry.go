package mad

import "time"

// A request that is overdue leaves the window and gets a timer of its own, so a
// dead device costs its own few requests a timeout and holds up no others.

// watchWindow makes sure that the oldest request in the window is being timed.
func (c *Client) watchWindow() {
	if c.watching || c.inWindow.head == nil {
		return
	}
	c.watching = true
	if wait := c.patience(); c.watchdog == nil {
		c.watchdog = time.AfterFunc(wait, c.expireWindow)
	} else {
		c.watchdog.Reset(wait)
	}
}

// patience doubles while nothing at all answers, as when our own link is down.
func (c *Client) patience() time.Duration {
	return min(c.window.patience()<<min(c.silence, 10), c.opts.Timeout)
}

func (c *Client) expireWindow() {
	c.mu.Lock()
	defer c.unlock()
	c.watching = false
	now, patience, before := time.Now(), c.patience(), c.inWindow.len
	for c.inWindow.head != nil && now.Sub(c.inWindow.head.sentAt) >= patience {
		c.setAside(c.inWindow.head, now)
	}
	if c.inWindow.len < before {
		c.silence++
	}
}

// setAside moves an overdue call out of the window.
func (c *Client) setAside(call *call, now time.Time) {
	call.unlist()
	if c.answered > call.serial {
		c.window.lost(call.serial, c.serial, c.answered)
	}
	wait := call.timeout
	if call.sends == 1 && call.tries > 1 {
		wait = min(wait, 5*c.window.patience())
	}
	c.watchAlone(call, wait-now.Sub(call.sentAt))
}

func (c *Client) watchAlone(call *call, wait time.Duration) {
	id, serial := call.id, call.serial
	call.timer = time.AfterFunc(wait, func() {
		c.mu.Lock()
		defer c.unlock()
		if c.open[id] == call && call.serial == serial {
			c.expire(call)
		}
	})
}

// expire retries a call whose time is up. Where later requests were answered,
// the first retry comes early and does not count as a try.
func (c *Client) expire(call *call) {
	now := time.Now()
	if left := call.timeout - now.Sub(call.sentAt); left > 0 {
		if c.answered < call.serial {
			c.watchAlone(call, left)
			return
		}
		call.hasty = true
	}
	c.window.lost(call.serial, c.serial, c.answered)
	if t := call.target; t != nil {
		t.limit = max(t.limit-1, 1)
	}
	c.retry(call, now)
}

// retry sends a lost call again, or fails it.
func (c *Client) retry(call *call, now time.Time) {
	if err := call.batch.ctx.Err(); err != nil {
		c.finish(call, err)
		return
	}
	if call.triesUsed() < call.tries {
		if call.timer != nil {
			call.timer.Stop()
		}
		call.unlist()
		c.transmit(call, now)
		c.watchAlone(call, call.timeout)
		return
	}
	// A device that answered nothing all this while would cost each of its
	// queued requests the same wait.
	if t := call.target; t != nil && t.answered < call.first && call.tries > 1 {
		for t.waiting.head != nil {
			c.finish(t.waiting.head, NoResponse{})
		}
	}
	c.finish(call, NoResponse{call.triesUsed()})
}
