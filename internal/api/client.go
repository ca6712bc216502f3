package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Client calls a manager. It is for one goroutine.
type Client struct {
	// AsOf is when what the answers so far say of the fabric was read, or zero if it is of the present.
	AsOf time.Time

	base  string
	token string
	http  *http.Client
}

// NewClient returns a client of the manager at a URL, or at the path of a Unix socket.
func NewClient(manager, token string) (*Client, error) {
	dialer := &net.Dialer{Timeout: readTimeout}
	transport := &http.Transport{DialContext: dialer.DialContext, TLSHandshakeTimeout: readTimeout, ResponseHeaderTimeout: requestTimeout}
	// A redirect would take the token to another port, even without TLS, and turn a change into a GET that seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &Client{base: "http://localhost", http: &http.Client{Transport: transport, CheckRedirect: stay}}
	if !strings.Contains(manager, "://") {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", manager)
		}
		return c, nil
	}
	address, err := url.Parse(manager)
	if err != nil {
		return nil, err
	}
	if host := address.Hostname(); address.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("%s: a manager on another machine is called over https", address.Redacted())
	}
	c.base, c.token = address.Scheme+"://"+address.Host, token
	return c, nil
}

// Open makes a call under /api/v1/, with body as JSON unless it is nil, and
// returns the answer unread. A refusal is an error with the manager's reason.
func (c *Client) Open(ctx context.Context, method, path string, query url.Values, body any) (io.ReadCloser, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+prefix+"/"+path+"?"+query.Encode(), &payload)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, Unreachable{fmt.Errorf("cannot reach the manager: %w", errors.Unwrap(err))}
	}
	if read, err := time.Parse(time.RFC3339, response.Header.Get(asOfHeader)); err == nil {
		c.AsOf = read
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, refusal(response)
}

func refusal(response *http.Response) error {
	var problem huma.ErrorModel
	if json.NewDecoder(io.LimitReader(response.Body, maxBodyBytes)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("the manager answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	var faults []string
	for _, detail := range problem.Errors {
		_, field, _ := strings.Cut(detail.Location, ".")
		faults = append(faults, cmp.Or(field, detail.Location)+": "+detail.Message)
	}
	err := errors.New(textfile.Printable(cmp.Or(strings.Join(faults, "; "), problem.Detail)))
	if response.StatusCode == http.StatusUnprocessableEntity {
		return Invalid{err}
	}
	return err
}

// Unreachable is the error of a call that no manager answered.
type Unreachable struct{ Cause error }

func (u Unreachable) Error() string { return u.Cause.Error() }

func (u Unreachable) Unwrap() error { return u.Cause }

// Invalid is the error of a call with an argument that the manager cannot take.
type Invalid struct{ error }

// Call is Open for an answer in JSON, which it decodes into result unless that is nil.
func (c *Client) Call(ctx context.Context, method, path string, query url.Values, body, result any) error {
	// The transport's timeouts cover neither sending the request nor reading the answer.
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	answer, err := c.Open(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if result == nil {
		return nil
	}
	text, err := io.ReadAll(answer)
	if err != nil {
		return Unreachable{fmt.Errorf("the manager's answer broke off: %w", err)}
	}
	return json.Unmarshal(text, result)
}

// List fetches every page of a list.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	paged := url.Values{"limit": {strconv.Itoa(largestPage)}}
	maps.Copy(paged, query)
	items := []T{}
	for {
		var page Page[T]
		if err := c.Call(ctx, http.MethodGet, path, paged, nil, &page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.Next == "" {
			return items, nil
		}
		paged.Set("after", page.Next)
	}
}
