package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// shortestToken makes guessing hopeless, for a token that is random at all.
const shortestToken = 16

// A Token admits a client over TCP.
type Token struct {
	digest   [sha256.Size]byte
	readOnly bool
	name     string // for the log
}

// NewToken returns a token that may change things.
func NewToken(secret, name string) Token {
	return Token{digest: sha256.Sum256([]byte(secret)), name: name}
}

// ReadTokens loads a file with one token on each line, followed by "read-only"
// if it may change nothing. No error quotes the file.
func ReadTokens(path string) ([]Token, error) {
	file, err := textfile.Read(path, 1<<20)
	if err != nil {
		return nil, err
	}
	if err := textfile.CheckPrivate(path); err != nil {
		return nil, err
	}
	return parseTokens(file)
}

func parseTokens(file textfile.File) (tokens []Token, err error) {
	for line, text := range file.Lines() {
		words := strings.Fields(text)
		if len(words) == 0 || text[0] == '#' {
			continue
		}
		token := NewToken(words[0], fmt.Sprintf("token on line %d", line))
		token.readOnly = len(words) == 2 && strings.EqualFold(words[1], "read-only")
		switch {
		case len(words) > 1 && !token.readOnly:
			return nil, file.Errorf(line, `only "read-only" may follow a token`)
		case len(words[0]) < shortestToken:
			return nil, file.Errorf(line, "a token needs at least %d characters", shortestToken)
		}
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s: holds no token", file.Name)
	}
	return tokens, nil
}

// A guard decides which requests over TCP get through.
type guard struct {
	tokens      []Token
	exposed     bool                     // beyond loopback
	certificate func() *x509.Certificate // nil without TLS
	next        http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, offered := g.authenticate(r)
	changes := isChange(r)
	switch {
	case !g.isOurs(r.Host):
		refuse(w, http.StatusMisdirectedRequest, "call this manager by its address, by localhost, or by a name in its certificate")
	case !sameOrigin(r):
		refuse(w, http.StatusForbidden, "pages from other sites may not call this manager")
	case changes && len(g.tokens) == 0:
		refuse(w, http.StatusForbidden, "a change over TCP needs a token, and this manager has no api_token_file")
	case token == nil && (changes || offered || g.exposed):
		if g.exposed {
			// A browser then asks for the token as a password.
			w.Header().Set("WWW-Authenticate", `Basic realm="heddle"`)
		} else {
			w.Header().Set("WWW-Authenticate", `Bearer realm="heddle"`)
		}
		refuse(w, http.StatusUnauthorized, "this needs a valid token")
	case changes && token.readOnly:
		refuse(w, http.StatusForbidden, "this token is read-only")
	case changes:
		g.next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, token.name+" from "+r.RemoteAddr)))
	default:
		g.next.ServeHTTP(w, r)
	}
}

func isChange(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// authenticate takes a bearer token, or a password as ib-kubernetes and browsers send it.
func (g guard) authenticate(r *http.Request) (token *Token, offered bool) {
	_, secret, offered := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		secret, offered = rest, true
	}
	digest := sha256.Sum256([]byte(secret))
	for i := range g.tokens {
		if subtle.ConstantTimeCompare(digest[:], g.tokens[i].digest[:]) == 1 {
			return &g.tokens[i], offered
		}
	}
	return nil, offered
}

// isOurs keeps out a page whose own DNS name has been pointed at this machine.
func (g guard) isOurs(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, "localhost") {
		return true
	}
	return g.certificate != nil && g.certificate().VerifyHostname(name) == nil
}

func sameOrigin(r *http.Request) bool {
	origin, scheme := r.Header.Get("Origin"), "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	return origin == "" || strings.EqualFold(origin, scheme+r.Host)
}

type callerKey struct{}

// caller says who asks for a change.
func caller(ctx context.Context) string {
	if who, overTCP := ctx.Value(callerKey{}).(string); overTCP {
		return who
	}
	return "local socket"
}

// refuse answers in the same form as the API's own errors.
func refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"title": http.StatusText(status), "status": status, "detail": detail})
}
