package lnettool

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// oneCaller is a listener that has a single connection to give.
type oneCaller struct {
	net.Listener
	calls chan net.Conn
}

func (l oneCaller) Accept() (net.Conn, error) {
	if conn, open := <-l.calls; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l oneCaller) Close() error {
	close(l.calls)
	return nil
}

func TestAScraperThatDoesNotReadHoldsUpNoExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scraper, served := net.Pipe()
		defer scraper.Close()
		listener := oneCaller{calls: make(chan net.Conn, 1)}
		listener.calls <- served
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- NewPinger(Network{}, 1, time.Second).ServeMetrics(ctx, listener, nil) }()
		io.WriteString(scraper, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
		synctest.Wait()
		stop()
		select {
		case err := <-ended:
			if err != nil {
				t.Error(err)
			}
		case <-time.After(time.Hour):
			t.Error("it still waits for the scraper")
		}
	})
}
