// Package cables compares what heddle reads of cables and firmware with what the stock diagnostics print.
package cables
