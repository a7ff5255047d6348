package keys

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Composite describes a primary key or an index key that keeps its columns in
// order and still spreads its writes: a generated prefix column, then the
// parts. Package ddl renders the prefix's SQL from the same value, so Go and
// Spanner cannot disagree.
//
// The hash is the fingerprint of the hashed parts' texts, joined by
// [Separator]. [FingerprintValue] and [Timestamp] say what those texts are.
// Among several, the text of a Bytes part is its own fingerprint in decimal.
type Composite struct {
	Prefix  string  `json:"prefix"` // name of the generated column
	Parts   []Part  `json:"parts"`
	Shards  int     `json:"shards,omitzero"`  // zero keeps the whole hash
	Formula Formula `json:"formula,omitzero"` // how the hash becomes a shard

	// Hashed names the parts that the prefix is computed from, in the order in
	// which they are hashed. Empty means all of them.
	Hashed []string `json:"hashed,omitempty"`
}

// A Part is a column of a [Composite] that follows the prefix.
type Part struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	Desc bool   `json:"desc,omitzero"` // the key holds its highest value first
}

// Separator stands between the parts of a [Composite] in the text that is hashed.
const Separator = ":"

// maxParts leaves room for the prefix within Spanner's 16 key columns.
const maxParts = 15

// Validate reports what, if anything, is wrong with the description.
func (c Composite) Validate() error {
	if err := c.check(); err != nil {
		return c.describe(err)
	}
	return nil
}

// describe copies the name, so that a Composite on the stack can stay there.
func (c *Composite) describe(err error) error {
	return fmt.Errorf("keys: prefix %q: %w", strings.Clone(c.Prefix), err)
}

func (c *Composite) check() error {
	switch {
	case c.Prefix == "":
		return errors.New("the prefix column has no name")
	case len(c.Parts) == 0 || len(c.Parts) > maxParts:
		return fmt.Errorf("it needs 1 to %d parts, not %d", maxParts, len(c.Parts))
	case c.Shards < 0 || int64(c.Shards) > math.MaxInt32:
		return fmt.Errorf("%d shards is outside 1 to %d", c.Shards, math.MaxInt32)
	case c.Formula > SignedMod:
		return fmt.Errorf("%v is unknown", c.Formula)
	case c.Formula != FloorMod && c.Shards == 0:
		return fmt.Errorf("formula %v needs a number of shards", c.Formula)
	}
	for i := range c.Parts {
		p := &c.Parts[i]
		if p.Name == "" || p.Type < Int64 || p.Type > UUID {
			return fmt.Errorf("part %d needs a name and a type", i+1)
		}
		repeated := sameName(p.Name, c.Prefix)
		for j := range i {
			repeated = repeated || sameName(p.Name, c.Parts[j].Name)
		}
		if repeated {
			return fmt.Errorf("column %q appears twice", p.Name)
		}
	}
	for i, name := range c.Hashed {
		if c.index(name) < 0 {
			return fmt.Errorf("hashed column %q is not one of its parts; add it to Parts, last if its order does not matter", name)
		}
		if i > 0 && slices.Contains(c.Hashed[:i], name) {
			return fmt.Errorf("column %q is hashed twice", name)
		}
	}
	return nil
}

// sameName ignores case, as Spanner does. PrefixOf runs it on every call, so it
// settles most pairs by their length and first letter. Neither name is empty.
func sameName(a, b string) bool {
	return len(a) == len(b) && a[0]|0x20 == b[0]|0x20 && strings.EqualFold(a, b)
}

// index returns the position of the named part, or -1.
func (c *Composite) index(name string) int {
	for i := range c.Parts {
		if other := c.Parts[i].Name; len(other) == len(name) && (name == "" || other[0] == name[0]) && other == name {
			return i
		}
	}
	return -1
}

// Columns returns the names of the key's columns: the prefix, then the parts.
func (c Composite) Columns() []string {
	names := []string{c.Prefix}
	for _, p := range c.Parts {
		names = append(names, p.Name)
	}
	return names
}

// HashedParts returns the parts that the prefix is computed from, in the order
// in which [Composite.PrefixOf] takes their values.
func (c Composite) HashedParts() []Part {
	if len(c.Hashed) == 0 {
		return c.Parts
	}
	var parts []Part
	for _, name := range c.Hashed {
		if i := c.index(name); i >= 0 {
			parts = append(parts, c.Parts[i])
		}
	}
	return parts
}

// PrefixRange returns the lowest and highest value that the prefix can take.
func (c Composite) PrefixRange() (lowest, highest int64) {
	switch {
	case c.Shards == 0:
		return math.MinInt64, math.MaxInt64
	case c.Formula == SignedMod:
		return 1 - int64(c.Shards), int64(c.Shards) - 1
	}
	return 0, int64(c.Shards) - 1
}
