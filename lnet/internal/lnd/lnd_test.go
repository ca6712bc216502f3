package lnd

import (
	"bytes"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/lnet"
)

func TestWalkPairsEachByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pieces lnet.Scatter
		for _, size := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "pieces") {
			pieces = append(pieces, make([]byte, size))
		}
		theirs := rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 9)).Draw(t, "fragments")
		var fragments []Fragment
		for i, data := range theirs {
			fragments = append(fragments, Fragment{uint64(i), uint32(len(data))})
		}
		err := Walk(pieces, fragments, func(piece []byte, where uint64, offset int) error {
			copy(piece, theirs[where][offset:offset+len(piece)])
			return nil
		})
		want := bytes.Join(theirs, nil)
		if short := len(want) < pieces.Len(); short != (err != nil) || !short && !bytes.HasPrefix(want, pieces.AppendBytes(nil)) {
			t.Errorf("got %v, %v", pieces, err)
		}
	})
}

func TestAKernelsNIDIsNeverTaken(t *testing.T) {
	module := &fstest.MapFile{Mode: fs.ModeDir}
	table := &fstest.MapFile{Data: []byte("nid    status alive\n0@lo       up     0\n10.0.0.2@tcp   up    -1\n10.1.0.2@o2ib  up    -1\n")}
	loaded := fstest.MapFS{"module/ksocklnd": module, "kernel/debug/lnet/nis": table}
	for _, c := range []struct {
		sys  fstest.MapFS
		nid  string
		want error
	}{
		{fstest.MapFS{}, "10.0.0.2@tcp", nil},
		{loaded, "10.0.0.2@tcp", ErrKernelNID},
		{loaded, "10.0.0.2@tcp1", nil},
		{loaded, "10.0.0.3@tcp", nil},
		{fstest.MapFS{"module/ksocklnd": module}, "10.0.0.3@tcp", ErrKernelNID},
		{fstest.MapFS{"module/ko2iblnd": module, "kernel/debug/lnet/nis": table}, "10.1.0.2@o2ib", ErrKernelNID},
		{fstest.MapFS{"module/ko2iblnd": module, "kernel/debug/lnet/nis": table}, "10.1.0.3@o2ib", nil},
		{fstest.MapFS{"module/ko2iblnd": module}, "10.1.0.3@o2ib", ErrKernelNID},
		{fstest.MapFS{"module/ksocklnd": module}, "10.1.0.3@o2ib", nil},
	} {
		if err := checkKernel(c.sys, lnet.MustParseNID(c.nid)); !errors.Is(err, c.want) {
			t.Errorf("%s with %d files in /sys: %v, want %v", c.nid, len(c.sys), err, c.want)
		}
	}
}

func TestPollingBacksOffWhileItIsInVain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Poller
		polled := func(arrives bool, waits int) (n int) {
			for range waits {
				looked := false
				p.Poll(func() bool { time.Sleep(pollFor); looked = true; return arrives })
				if looked {
					n++
				}
			}
			return n
		}
		if n := polled(false, 10_000); n > 50 {
			t.Errorf("%d of 10,000 vain waits were polled", n)
		}
		if n := polled(true, 1000); n < 1000-maxPollRest {
			t.Errorf("then only %d of 1,000 short ones", n)
		}
	})
}
