package spannerdb

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/internal/sqllex"
)

// A phrase is the part of a statement that has not been read yet.
type phrase []sqllex.Token

// take moves past the keywords or symbols, if they come next.
func (p *phrase) take(words ...string) bool {
	if len(*p) < len(words) {
		return false
	}
	for i, word := range words {
		if !(*p)[i].Is(word) {
			return false
		}
	}
	*p = (*p)[len(words):]
	return true
}

// seek moves past the first use of the words outside brackets, if there is one.
func (p *phrase) seek(words ...string) bool {
	for rest := *p; len(rest) > 0; rest.skip() {
		if rest.take(words...) {
			*p = rest
			return true
		}
	}
	return false
}

// skip moves past one token, or past a pair of brackets and all they hold.
func (p *phrase) skip() {
	for depth := 0; len(*p) > 0; {
		switch t := (*p)[0]; {
		case t.Is("("), t.Is("["):
			depth++
		case t.Is(")"), t.Is("]"):
			depth--
		}
		if *p = (*p)[1:]; depth <= 0 {
			return
		}
	}
}

// brackets moves past a pair of brackets, if one comes next, and returns what it holds.
func (p *phrase) brackets() phrase {
	start := *p
	if !p.take("(") {
		return nil
	}
	*p = start
	p.skip()
	return start[1:max(len(start)-len(*p)-1, 1)]
}

// items splits p at the commas outside brackets.
func (p phrase) items() []phrase {
	var items []phrase
	for len(p) > 0 {
		item := p
		if !p.seek(",") {
			return append(items, item)
		}
		items = append(items, item[:len(item)-len(p)-1])
	}
	return items
}

// name moves past a name, which may have a schema. It is empty if none comes next.
func (p *phrase) name() string {
	var parts []string
	for len(*p) > 0 && (*p)[0].IsName() {
		parts, *p = append(parts, (*p)[0].Text), (*p)[1:]
		if !p.take(".") {
			break
		}
	}
	return strings.Join(parts, ".")
}

// integer moves past a number and its sign.
func (p *phrase) integer() (int64, error) {
	var sign string
	if p.take("-") {
		sign = "-"
	}
	if len(*p) == 0 {
		return 0, errors.New("a number is missing")
	}
	t := (*p)[0]
	*p = (*p)[1:]
	base := 10
	if t.Kind == sqllex.Hex {
		base = 16
	}
	n, err := strconv.ParseInt(sign+t.Text, base, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not an INT64", sign+t.Raw)
	}
	return n, nil
}
