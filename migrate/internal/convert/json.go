package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/keyspan-go/keyspan/ddl"
)

// maxLevels is how deep production nests GoogleSQL's JSON.
const maxLevels = 80

// checkJSON refuses a document that Spanner would round, or refuse without
// naming its row. GoogleSQL keeps each number as a 64-bit integer or float.
func (c *Column) checkJSON(text string) error {
	if !utf8.ValidString(text) {
		return errNotUTF8
	}
	googleSQL := c.dialect == ddl.GoogleSQL
	for i, levels := 0, 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] != '\\' {
					continue
				}
				if i++; !googleSQL && strings.HasPrefix(text[i:], "u0000") {
					return errors.New(`holds \u0000, which jsonb cannot`)
				}
			}
		case !googleSQL:
		case b == '[' || b == '{':
			if levels++; levels > maxLevels {
				return fmt.Errorf("is nested deeper than JSON's %d levels", maxLevels)
			}
		case b == ']' || b == '}':
			levels--
		case b == '-' || b-'0' <= 9:
			start := i
			for i+1 < len(text) && strings.IndexByte("0123456789.eE+-", text[i+1]) >= 0 {
				i++
			}
			if number := text[start : i+1]; !keptExactly(number) {
				return fmt.Errorf("holds %.40s, which JSON would round", number)
			}
		}
	}
	return nil
}

func keptExactly(number string) bool {
	const floatDigits = 15 // that a float64 always keeps
	if len(number) <= floatDigits && !strings.ContainsAny(number, "eE") || isInteger64(number) {
		return true
	}
	f, err := strconv.ParseFloat(number, 64)
	return err == nil && spells(f, number)
}

func isInteger64(number string) bool {
	_, signed := strconv.ParseInt(number, 10, 64)
	_, unsigned := strconv.ParseUint(number, 10, 64)
	return signed == nil || unsigned == nil
}

// maxJSONDepth bounds the stack.
const maxJSONDepth = 10_000

// normalJSON respells a document without its spacing, its order of keys and its
// way of writing numbers and strings. A repeated key stays, since Spanner drops one.
func (c *Column) normalJSON(text string) string {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	normal, err := c.normalJSONValue(d, 0)
	if err != nil {
		return text
	}
	return normal
}

func (c *Column) normalJSONValue(d *json.Decoder, depth int) (string, error) {
	if depth > maxJSONDepth {
		return "", errors.New("too deep")
	}
	token, err := d.Token()
	switch token := token.(type) {
	case string:
		return strconv.Quote(token), nil
	case json.Number:
		if f, err := token.Float64(); err == nil && c.dialect == ddl.GoogleSQL && !isInteger64(string(token)) {
			return normalNumber(strconv.FormatFloat(f, 'e', -1, 64)), nil // Spanner may print it with more digits
		}
		return normalNumber(string(token)), nil
	case json.Delim:
		var members []string
		for err == nil && d.More() {
			var key, value string
			if token == '{' {
				key, err = c.normalJSONValue(d, depth+1)
			}
			if err == nil {
				value, err = c.normalJSONValue(d, depth+1)
			}
			members = append(members, key+value)
		}
		if err != nil {
			return "", err
		}
		if token == '{' {
			slices.Sort(members)
		}
		end, err := d.Token()
		return fmt.Sprint(token.String(), strings.Join(members, ","), end), err
	}
	return fmt.Sprint(token), err
}
