package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// The kernel goes on accepting connections for a process that is frozen.
func TestAClientGivesUpOnAFrozenManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := NewClient("https://localhost:9683", "")
		if err != nil {
			t.Fatal(err)
		}
		ours, frozen := net.Pipe()
		defer frozen.Close()
		client.http.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		err = client.Call(ctx, http.MethodGet, "status", nil, nil, nil)
		if !errors.As(err, new(Unreachable)) || ctx.Err() != nil {
			t.Errorf("got %v, want it to give up by itself", err)
		}
	})
}
