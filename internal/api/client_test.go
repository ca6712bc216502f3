package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path/filepath"
	"strings"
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

func TestAClientGivesUpOnAManagerThatFreezesDuringACall(t *testing.T) {
	for when, serve := range map[string]func(net.Conn){
		"before it has read the request": func(net.Conn) {},
		"in the middle of its answer": func(conn net.Conn) {
			if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				io.Copy(io.Discard, request.Body)
				io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{")
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := NewClient("socket", "")
			ours, frozen := net.Pipe()
			defer frozen.Close()
			go serve(frozen)
			client.http.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			err := client.Call(ctx, http.MethodPost, "resweep", nil, none{}, new(Status))
			if !errors.As(err, new(Unreachable)) || ctx.Err() != nil {
				t.Errorf("frozen %s: got %v, want it to give up by itself", when, err)
			}
		})
	}
}

func TestAClientGivesUpConnectingAfterTenSeconds(t *testing.T) {
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(shortDir(t), "socket")} {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		address = listener.Addr().String()
		synctest.Test(t, func(t *testing.T) {
			client, err := NewClient(map[string]string{"tcp": "http://"}[network]+address, "")
			if err != nil {
				t.Fatal(err)
			}
			for delay, want := range map[time.Duration]error{9 * time.Second: nil, 11 * time.Second: context.DeadlineExceeded} {
				// The hook runs on the dialer's clock, and so stands for a slow network.
				ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { time.Sleep(delay) }})
				conn, err := client.http.Transport.(*http.Transport).DialContext(ctx, "tcp", address)
				if err == nil {
					conn.Close()
				}
				if !errors.Is(err, want) {
					t.Errorf("connecting over %s in %v: got %v, want %v", network, delay, err, want)
				}
			}
		})
	}
}

func TestAClientFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server got a %s with the authorization %q", r.Method, r.Header.Get("Authorization"))
	}))
	defer elsewhere.Close()
	proxy := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer proxy.Close()
	client, err := NewClient(proxy.URL, "secret")
	if err != nil {
		t.Fatal(err)
	}
	err = client.Call(t.Context(), http.MethodPost, "resweep", nil, none{}, nil)
	if err == nil || !strings.Contains(err.Error(), "302 Found") {
		t.Errorf("got %v, want the redirect as an error", err)
	}
}
