package api

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A pipeListener accepts the connections that are sent to it.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "pipe"} }

// A call that takes a body sets a deadline of its own. For any other the server's holds.
func TestABodyHasTenSecondsToArrive(t *testing.T) {
	for path, status := range map[string]int{"/change": http.StatusRequestTimeout, "/missing": http.StatusNotFound} {
		synctest.Test(t, func(t *testing.T) {
			mux, log := http.NewServeMux(), slog.New(slog.DiscardHandler)
			change(newRouter(mux, "test", log), http.MethodPost, "/change", "Change", func(context.Context, *none) (none, error) { return none{}, nil })
			socket := make(pipeListener)
			go (&Listener{socket: socket}).Serve(t.Context(), mux, log)
			conn, served := net.Pipe()
			defer conn.Close()
			socket <- served
			start := time.Now()
			conn.SetDeadline(start.Add(time.Hour))
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{", path)
			answer, err := io.ReadAll(conn)
			if took := time.Since(start); err != nil || took.Truncate(time.Second) != 10*time.Second || !strings.HasPrefix(string(answer), fmt.Sprint("HTTP/1.1 ", status)) {
				t.Errorf("%s: after %v got %.30q and %v, want %d and the end of the connection after 10s", path, took, answer, err, status)
			}
		})
	}
}
