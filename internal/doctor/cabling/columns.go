package cabling

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// columns say where a row has each end's node and port. A port of -1 is in the node's cell, as NODE:PORT.
type columns [2]columnPair

type columnPair struct{ node, port int }

// The words of headings. One with a word for other things, such as "Source rack", is neither a node's nor a port's.
var (
	portWords  = strings.Fields("port interface")
	nodeWords  = strings.Fields("node device name host hostname switch server system description leaf spine guid")
	sideWords  = strings.Fields("from to source src destination dest dst target local remote peer near far a b z end side 1 2")
	otherWords = strings.Fields("cable rack u ru row room location position type model serial speed length label status state note notes comment lid count")
)

// cableCell matches what a cable's row has and a header has not, however its nodes are named.
var cableCell = textfile.Pattern(`^(?i)(.*:)?\d+$|^(leaf|spine)\W?\d`)

// A heading is a cell of the header row.
type heading struct {
	column int
	words  []string
}

func (h heading) has(words []string) bool {
	return slices.ContainsFunc(h.words, func(word string) bool { return slices.Contains(words, word) })
}

func (h heading) isOnly(words []string) bool {
	return len(h.words) > 0 && !slices.ContainsFunc(h.words, func(word string) bool { return !slices.Contains(words, word) })
}

// wordsOf splits "SrcPort", "src_port", "port1" and "Src. port" alike.
func wordsOf(cell string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range cell {
		if unicode.IsLower(last) && unicode.IsUpper(r) || unicode.IsLetter(last) && unicode.IsDigit(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		last = r
	}
	return strings.FieldsFunc(strings.ToLower(spaced.String()), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// headerColumns reads a row as the header. It fails for one that is a header but could be read in two ways.
func headerColumns(row []string) (c columns, isHeader bool, err error) {
	if slices.ContainsFunc(row, cableCell().MatchString) {
		return c, false, nil
	}
	var nodes, ports []heading
	for column, cell := range row {
		switch h := (heading{column, wordsOf(cell)}); {
		case h.has(otherWords):
		case h.has(portWords) && !h.has([]string{"guid"}):
			ports = append(ports, h)
		case h.has(nodeWords) || h.isOnly(sideWords):
			nodes = append(nodes, h)
		}
	}
	if len(nodes) > 2 {
		nodes = slices.DeleteFunc(nodes, func(h heading) bool { return h.has([]string{"guid"}) })
	}
	switch {
	case len(nodes) == 2 && len(ports) == 0 && nodes[0].has(sideWords) && nodes[1].has(sideWords):
		return columns{{nodes[0].column, -1}, {nodes[1].column, -1}}, true, nil
	case len(nodes) == 2 && len(ports) == 2:
		if nodes[0].shares(ports[1])+nodes[1].shares(ports[0]) > nodes[0].shares(ports[0])+nodes[1].shares(ports[1]) {
			ports[0], ports[1] = ports[1], ports[0]
		}
		return columns{{nodes[0].column, ports[0].column}, {nodes[1].column, ports[1].column}}, true, nil
	case len(nodes) > 0 && len(ports) > 0 && len(nodes)+len(ports) > 2:
		return c, true, fmt.Errorf("the header needs 2 columns of nodes and 2 of ports, and has %d and %d: %s", len(nodes), len(ports), expectedHeader)
	}
	return c, false, nil
}

func (h heading) shares(other heading) (count int) {
	for _, word := range h.words {
		if slices.Contains(other.words, word) {
			count++
		}
	}
	return count
}

// plainColumns reads a row as the first cable of a sheet without a header.
func plainColumns(row []string) (c columns, isCable bool) {
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	switch len(row) {
	case 2:
		c = columns{{0, -1}, {1, -1}}
	case 4:
		c = columns{{0, 1}, {2, 3}}
	default:
		return c, false
	}
	// One port is enough, so that a mistake in the first cable is not taken for a title.
	from, fromPort := c[0].cells(row)
	to, toPort := c[1].cells(row)
	return c, from != "" && to != "" && (isPortNumber(fromPort) || isPortNumber(toPort))
}

func (p columnPair) cells(row []string) (node, port string) {
	if p.node < len(row) {
		node = row[p.node]
	}
	if at := strings.LastIndexByte(node, ':'); p.port < 0 && at > 0 {
		return node[:at], strings.TrimSpace(node[at+1:])
	} else if p.port >= 0 && p.port < len(row) {
		port = row[p.port]
	}
	return strings.TrimPrefix(node, "-"), port
}
