package ddl

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/keys"
)

// PrefixColumn returns the generated column that leads a hashed or sharded key.
func PrefixColumn(c keys.Composite) Column {
	return Column{Name: c.Prefix, Type: Int64, NotNull: true, Generated: Prefix{c}}
}

// CompositeKey returns the key that c describes, for a table or an index.
func CompositeKey(c keys.Composite) []KeyPart {
	key := Key(c.Columns()...)
	for i, p := range c.Parts {
		key[1+i].Desc = p.Desc
	}
	return key
}

// A ShardedIndex is a secondary index that spreads its writes with a generated
// prefix column. Rows with a NULL in a hashed column share the prefix NULL.
type ShardedIndex struct {
	Name, Table  string
	Key          keys.Composite
	Unique       bool
	NullFiltered bool
	Storing      []string

	// Replaces names an index of the same table, to drop once this one is built.
	Replaces string
}

// Index returns the index alone, for a table that has [PrefixColumn] already.
func (x ShardedIndex) Index() CreateIndex {
	return CreateIndex{
		Name: x.Name, Table: x.Table, Key: CompositeKey(x.Key),
		Unique: x.Unique, NullFiltered: x.NullFiltered, Storing: x.Storing,
	}
}

// Statements returns what adds the index to a table that is in use: its prefix
// column, the index, and last the drop of the index that it replaces. Hold that
// one back for as long as a query names the old index.
func (x ShardedIndex) Statements() []Statement {
	prefix := PrefixColumn(x.Key)
	prefix.NotNull = false // or writes of a NULL to a hashed column would begin to fail
	statements := []Statement{AddColumn{Table: x.Table, Column: prefix}, x.Index()}
	if x.Replaces != "" {
		schema, _ := splitName(x.Table)
		_, name := splitName(x.Replaces)
		statements = append(statements, DropIndex{Name: schema + name})
	}
	return statements
}

var partTypes = [...]Type{
	keys.Int64: Int64, keys.String: String, keys.Bytes: Bytes, keys.Bool: Bool,
	keys.Date: Date, keys.Numeric: Numeric, keys.Timestamp: Timestamp, keys.UUID: UUID,
}

// KeyType returns the type that a column of type t has as a keys.Part, if it can be one.
// Use it to describe a keys.Composite over the columns of an existing table.
func (t Type) KeyType() (part keys.Type, ok bool) {
	i := slices.Index(partTypes[:], t.stored())
	return keys.Type(max(i, 0)), i > 0
}

// checkComposite checks a key that a prefix column leads against that column's
// composite. Keys and ranges built from the composite would otherwise find other rows.
func (w *writer) checkComposite(t *CreateTable, key []KeyPart) {
	if len(key) == 0 {
		return
	}
	prefix, ok := w.find(t, key[0].Column).Generated.(Prefix)
	if !ok {
		return
	}
	want := CompositeKey(prefix.Key)
	if n := min(len(key), len(want)); !slices.Equal(key[1:n], want[1:n]) {
		w.fail("its key is %s, but the composite of column %q says %s; correct its Parts, or build the key with CompositeKey",
			describeKey(key), key[0].Column, describeKey(want))
	}
}

func describeKey(key []KeyPart) string {
	parts := make([]string, len(key))
	for i, p := range key {
		if parts[i] = p.Column; p.Desc {
			parts[i] += " DESC"
		}
	}
	return fmt.Sprintf("(%s)", strings.Join(parts, ", "))
}

// prefix mirrors keys.Composite.PrefixOf.
func (w *writer) prefix(c keys.Composite) {
	if err := c.Validate(); err != nil {
		w.fail("%w", err)
		return
	}
	n := int64(c.Shards)
	hash := func() { w.fingerprint(c.HashedParts()) }
	mod := func(dividend func()) {
		w.either("MOD(", "mod(")
		dividend()
		w.text(", ")
		w.int(n)
		w.text(")")
	}
	switch {
	case n == 0:
		hash()
	case c.Formula == keys.SignedMod:
		mod(hash)
	case c.Formula == keys.MaskedMod:
		mod(func() { w.withoutSign(hash) })
	case c.Formula == keys.AbsMod:
		w.either("ABS(", "abs(")
		mod(hash)
		w.text(")")
	case c.Formula == keys.UnsignedMod:
		// Read as unsigned, a negative hash is 2^64 higher.
		mod(func() {
			mod(hash)
			w.text(" + CASE WHEN ")
			hash()
			w.text(" < 0 THEN ")
			w.int(int64(-uint64(n)%uint64(n)) + n)
			w.text(" ELSE 0 END")
		})
	default:
		mod(func() {
			mod(hash)
			w.text(" + ")
			w.int(n)
		})
	}
}

// withoutSign writes a hash with its sign bit cleared.
func (w *writer) withoutSign(hash func()) {
	hash()
	if !w.pg {
		w.text(" & ")
		w.int(math.MaxInt64)
		return
	}
	// Its reference has no & operator, so take the lowest integer from a negative hash.
	w.text(" - CASE WHEN ")
	hash()
	w.text(" < 0 THEN -")
	w.int(math.MaxInt64)
	w.text(" - 1 ELSE 0 END")
}

func (w *writer) fingerprint(parts []keys.Part) {
	w.either("FARM_FINGERPRINT(", "spanner.farm_fingerprint(")
	for i, p := range parts {
		w.textIf(i > 0, " || '"+keys.Separator+"' || ")
		if p.Type == keys.String || p.Type == keys.Bytes && len(parts) == 1 {
			w.name(p.Name)
			continue
		}
		if p.Type == keys.Numeric && w.pg {
			w.fail("numeric column %q cannot be hashed in the PostgreSQL dialect, where equal values such as 1.5 and 1.50 differ in text", p.Name)
		}
		if p.Type == keys.Timestamp && w.pg {
			// It has no UNIX_MICROS, and extract depends on the time zone, which a generated column may not.
			w.fail("timestamp %q cannot be hashed in the PostgreSQL dialect; keep it in Parts, and name another part, such as the id, in Hashed", p.Name)
		}
		w.text("CAST(")
		switch p.Type {
		case keys.Bytes:
			w.fingerprint(parts[i : i+1])
		case keys.Timestamp:
			w.text("UNIX_MICROS(")
			w.name(p.Name)
			w.text(")")
		default:
			w.name(p.Name)
		}
		w.either(" AS STRING)", " AS varchar)") // with a length, varchar would truncate
	}
	w.text(")")
}
