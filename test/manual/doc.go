// Package manual checks the README and the pages under docs: their links, the
// commands and files that they name, and that their examples run.
package manual
