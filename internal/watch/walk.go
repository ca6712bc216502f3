package watch

// mostOut bounds the reads of a walk that are open at once.
const mostOut = 128

// A walk reads a list of things, as fast as it is fed.
type walk struct {
	next, total, out int
	// read asks for the i-th, has done called once, and returns about how many MADs that takes.
	read     func(i int, done func()) (mads int)
	finished func() // nil while it does not run
	done     func()
}

func (w *walk) start(total int, read func(int, func()) int, finished func()) {
	w.next, w.total, w.read, w.finished = 0, total, read, finished
	w.done = func() { w.out-- }
}

func (w *walk) running() bool { return w.finished != nil }

// feed starts reads while there is credit, and returns what is left of it.
func (w *walk) feed(credit float64, unlimited bool) float64 {
	for w.running() {
		switch {
		case w.next == w.total && w.out == 0:
			finished := w.finished
			w.finished = nil
			finished()
		case w.next == w.total || w.out == mostOut || credit <= 0 && !unlimited:
			return credit
		default:
			w.next++
			w.out++
			if mads := w.read(w.next-1, w.done); !unlimited {
				credit -= float64(mads)
			}
		}
	}
	return credit
}
