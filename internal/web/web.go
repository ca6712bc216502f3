// Package web is the page that shows a fabric. It is plain JavaScript, served
// as written, and a client of the API like any other.
package web

import (
	"embed"
	"net/http"
	"path"
)

//go:embed static
var files embed.FS

// Serve answers a request for the page or one of its files.
func Serve(w http.ResponseWriter, r *http.Request) {
	// Node descriptions are written by hosts. Should one ever reach the document
	// as markup, this policy still lets nothing run and nothing leave.
	w.Header().Set("Content-Security-Policy",
		"default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'")
	http.ServeFileFS(w, r, files, path.Join("static", r.URL.Path))
}
