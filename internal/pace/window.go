package pace

// A window is how many requests may be on their way at once. VL15 has no flow
// control, so loss is the only sign of too many. The window grows by one for
// each windowful answered, halves on loss, and then creeps up on the size that
// failed, since every overshoot costs a retry.
type window struct {
	size, least, most int
	wary              int    // above this size, growth is slow
	credit            int    // answers since the last growth
	shrunkAt          uint64 // the serial number of the last request sent before shrinking
}

const waryGrowth = 64 // windowfuls for each step above wary

func (w *window) answered(full bool) {
	if !full || w.size >= w.most {
		return
	}
	need := w.size
	if w.size >= w.wary {
		need *= waryGrowth
	}
	w.credit++
	if w.credit >= need {
		w.size, w.credit = w.size+1, 0
	}
}

// lost shrinks the window, once for all requests that were out together.
func (w *window) lost(serial, newest uint64) {
	if serial > w.shrunkAt {
		w.wary, w.size, w.credit, w.shrunkAt = w.size*3/4, max(w.size/2, w.least), 0, newest
	}
}

// overtaken reports whether so many later requests have been answered that this
// one is lost, or waiting at its device. Either way it loads the path no more.
func (w *window) overtaken(serial, newestAnswered uint64) bool {
	return serial+uint64(16+2*w.size) < newestAnswered
}
