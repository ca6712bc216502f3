// Package operator tests what operators use, through the real binary and beside
// the programs that they use it with: perfquery, Prometheus, Chromium, Graphviz
// and the package tools.
package operator
