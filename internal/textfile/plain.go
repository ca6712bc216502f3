package textfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	colourCode = Pattern("\x1b\\[[0-9;]*[mK]")
	codeFence  = Pattern("(?m)^```[a-z]*$")
	// prompt matches the lines of Red Hat's and Debian's shells.
	prompt  = Pattern(`(?m)^(\[[\w.-]+@[\w.-]+ [^\]\n]*\]|[\w.-]+@[\w.-]+:[~/]\S*)[#$]( .*)?$`)
	typeset = strings.NewReplacer("“", `"`, "”", `"`)
)

// plain undoes what other systems, web pages and terminals do to text that is saved from them.
func plain(text string) string {
	// A byte-order mark comes in the middle where files were joined.
	for _, pair := range [...][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\ufeff", ""}, {"\u200b", ""}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	// Replacing copies the text even if nothing matches, and it may be gigabytes.
	if strings.Contains(text, "\x1b") {
		text = colourCode().ReplaceAllLiteralString(text, "")
	}
	if strings.Contains(text, "```") {
		text = codeFence().ReplaceAllLiteralString(text, "")
	}
	if strings.Contains(text, "@") {
		text = prompt().ReplaceAllLiteralString(text, "")
	}
	if strings.Contains(text, "”") {
		text = straightenQuotes(text)
	}
	return strings.TrimSuffix(text, "\x1a") // DOS's end of a file
}

// straightenQuotes passes over a line that has straight ones, where the others are part of a name.
func straightenQuotes(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(line, `"`) {
			line = typeset.Replace(line)
		}
		out.WriteString(line)
	}
	return out.String()
}

// checkEncoding refuses UTF-16 that has no mark, in which every option would pass for an unknown one.
func checkEncoding(name, text string) error {
	if len(text) >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0]|text[2] == 0 || text[1]|text[3] == 0) {
		return fmt.Errorf("%s: is UTF-16 without a byte-order mark, or no text: save it as UTF-8", name)
	}
	return nil
}

// Untitled returns the file with a title on its first line left blank. It is for formats whose first entry
// is one word, or has a number. A line of prose with nothing below it stays, since that is the wrong file.
func (f File) Untitled() File {
	f.titled = true
	return f
}

// WithoutTitle is the text of an Untitled file.
func (f File) WithoutTitle() string {
	if first, rest, _ := strings.Cut(f.Text, "\n"); isTitle(first) && strings.TrimSpace(rest) != "" {
		return f.Text[len(first):]
	}
	return f.Text
}

func isTitle(line string) bool {
	words := strings.Fields(line)
	if len(words) < 2 || !unicode.IsLetter([]rune(words[0])[0]) || strings.ContainsAny(line, `"#=:*`) {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		_, err := strconv.ParseUint(word, 10, 64)
		_, notHex := strconv.ParseUint(word, 16, 64)
		return err == nil || notHex == nil && len(word) >= 8 || strings.HasPrefix(strings.ToLower(word), "0x")
	})
}
