package api

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const writer, reader = "0123456789abcdef-writer", "0123456789abcdef-reader"

func TestGuard(t *testing.T) {
	tokens, err := ReadTokens(testkit.WriteFile(t, "tokens", "\ufeff# Tokens\r\n"+writer+"\r\n\r\n"+reader+"\tRead-Only\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	tokenless, loopback := guard{}, guard{tokens: tokens}
	exposed := guard{tokens: tokens, exposed: true, certificate: func() *x509.Certificate { return &x509.Certificate{DNSNames: []string{"sm.example"}} }}
	for _, c := range []struct {
		guard                          guard
		request, origin, bearer, basic string
		want                           int
	}{
		{guard: tokenless, request: "GET http://127.0.0.1:80/", want: 200},
		{guard: tokenless, request: "GET http://[::1]:80/", want: 200},
		{guard: tokenless, request: "POST http://localhost/", want: 403},
		{guard: tokenless, request: "GET http://other.example/", want: 421},
		{guard: loopback, request: "GET http://localhost:80/", origin: "http://localhost:81", want: 403},
		{guard: loopback, request: "GET http://localhost/", bearer: "wrong", want: 401},
		{guard: loopback, request: "POST http://localhost/", want: 401},
		{guard: loopback, request: "PATCH http://localhost/", bearer: reader, want: 403},
		{guard: loopback, request: "POST http://localhost/", origin: "http://localhost", bearer: writer, want: 200},
		{guard: exposed, request: "GET https://sm.example/metrics", want: 401},
		{guard: exposed, request: "GET https://sm.example/metrics", bearer: reader, want: 200},
		{guard: exposed, request: "GET https://other.example/", bearer: writer, want: 421},
		{guard: exposed, request: "POST https://sm.example/", basic: writer, want: 200},
		{guard: exposed, request: "POST https://sm.example/", basic: writer, origin: "null", want: 403},
		{guard: exposed, request: "POST https://sm.example/", basic: writer, origin: "http://sm.example", want: 403},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		request, response := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		if c.bearer != "" {
			request.Header.Set("Authorization", "Bearer "+c.bearer)
		} else if c.basic != "" {
			request.SetBasicAuth("admin", c.basic)
		}
		passed := false
		c.guard.next = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })
		c.guard.ServeHTTP(response, request)
		if response.Code != c.want || passed != (c.want == 200) {
			t.Errorf("%s from %q with %q: status %d, want %d", c.request, c.origin, c.bearer+c.basic, response.Code, c.want)
		}
	}
}

func TestBadTokenFilesAreRefusedWithoutBeingQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"\nsecret\n":         "tokens:2: a token needs at least 16",
		writer + " secret\n": `tokens:1: only "read-only"`,
		"# secret\n":         "holds no token",
	} {
		if _, err := ReadTokens(testkit.WriteFile(t, "tokens", text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestUnsafeEndpointsAreRefused(t *testing.T) {
	tokens := []Token{NewToken(writer, "")}
	for _, e := range []Endpoint{
		{Address: ":9683"}, {Address: "0.0.0.0:9683", Tokens: tokens}, {Address: "[::]:9683", CertFile: "c", KeyFile: "k"},
	} {
		if err := e.Check(); err == nil || !strings.Contains(err.Error(), "beyond loopback") {
			t.Errorf("%s gives %v", e.Address, err)
		}
	}
	if _, err := NewClient("http://sm.example:9683", writer); err == nil {
		t.Error("a client would send its token in the clear")
	}
}

// shortDir keeps a socket's path within the limit, which t.TempDir may not.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func answer(t *testing.T, l *Listener, err error, text string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		l.Serve(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }), slog.New(slog.DiscardHandler))
	})
	t.Cleanup(running.Wait)
}

func TestSocketsArePrivateAndToldApart(t *testing.T) {
	t.Setenv("TMPDIR", shortDir(t))
	for _, name := range []string{"one", "two"} {
		t.Setenv("OSM_CACHE_DIR", filepath.Join(os.TempDir(), name))
		l, err := ListenDefault(7, false)
		answer(t, l, err, name)
		if info, err := os.Stat(l.URL); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the socket is %v, %v", info, err)
		}
		found := Sockets(7)
		if len(found) != 1 || len(Sockets(8)) != 0 {
			t.Fatalf("found %v", found)
		}
		client, _ := NewClient(found[0], "")
		body, err := client.Open(t.Context(), http.MethodGet, "status", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(body); string(got) != name || body.Close() != nil {
			t.Errorf("manager %s answers for %s", got, name)
		}
	}
	if err := os.Chmod(userSocketDir(), 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := ListenDefault(9, false); err == nil || len(Sockets(0)) > 0 {
		t.Errorf("in a folder that anyone can write to: error %v, sockets %v", err, Sockets(0))
	}
}

func TestOnlyAnAbandonedSocketIsReplaced(t *testing.T) {
	dir := shortDir(t)
	path, file := filepath.Join(dir, "socket"), filepath.Join(dir, "file")
	abandoned, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	abandoned.SetUnlinkOnClose(false)
	if err := errors.Join(abandoned.Close(), os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	l, err := ListenUnix(path)
	answer(t, l, err, "")
	for _, taken := range []string{path, file} {
		if _, err := ListenUnix(taken); err == nil {
			t.Errorf("%s was replaced", taken)
		}
	}
}

func TestATokenFileThatAllMayReadIsRefused(t *testing.T) {
	path := testkit.WriteFile(t, "tokens", writer)
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadTokens(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("got %v", err)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("# Tokens\n" + writer + "\n" + reader + " read-only\n")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := parseTokens(textfile.File{Text: text})
		if (err == nil) != (len(tokens) > 0) || slices.ContainsFunc(tokens, func(token Token) bool { return token.digest == NewToken("", "").digest }) {
			t.Errorf("got %d tokens and %v", len(tokens), err)
		}
	})
}
