package main

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/rackwave/rackwave/diff"
)

const contextLines = 2

var (
	diffSigns   = map[diff.Change]string{diff.Added: "+", diff.Removed: "-", diff.Changed: "~"}
	diffColours = map[string]string{"+": "\x1b[32m", "-": "\x1b[31m", "~": "\x1b[1m"}
)

type diffPrinter struct {
	strings.Builder
	colour bool
}

func diffText(differences []diff.Difference, colour bool) string {
	p := diffPrinter{colour: colour}
	for _, d := range differences {
		p.line(0, diffSigns[d.Change], d.Kind+" "+path.Join(d.Namespace, d.Name))
		for _, field := range d.Fields {
			p.line(0, " ", "  "+field.Path)
			p.values(field.Old, field.New)
		}
	}
	return p.String()
}

func (p *diffPrinter) line(indent int, sign, text string) {
	// A manifest must not be able to steer the terminal.
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		text = strconv.Quote(text)
	}
	text = sign + " " + text
	if colour := diffColours[sign]; p.colour && colour != "" {
		text = colour + text + "\x1b[0m"
	}
	fmt.Fprintf(p, "%*s%s\n", indent, "", text)
}

const valueIndent = 6

func (p *diffPrinter) values(before, after any) {
	a, isText := before.(string)
	b, isAlsoText := after.(string)
	if isText && isAlsoText && strings.Contains(a+b, "\n") {
		p.changedLines(strings.Split(a, "\n"), strings.Split(b, "\n"))
		return
	}
	p.value("-", before)
	p.value("+", after)
}

func (p *diffPrinter) value(sign string, value any) {
	if value == nil {
		return
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	p.line(valueIndent, sign, strings.TrimSpace(text.String()))
}

func (p *diffPrinter) changedLines(a, b []string) {
	each := func(sign string, lines []string) {
		for _, line := range lines {
			p.line(valueIndent, sign, line)
		}
	}
	for _, hunk := range difflib.NewMatcher(a, b).GetGroupedOpCodes(contextLines) {
		p.line(valueIndent, "@", fmt.Sprint("line ", hunk[0].J1+1))
		for _, edit := range hunk {
			if edit.Tag == 'e' {
				each(" ", a[edit.I1:edit.I2])
			} else {
				each("-", a[edit.I1:edit.I2])
				each("+", b[edit.J1:edit.J2])
			}
		}
	}
}
