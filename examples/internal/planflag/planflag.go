// Package planflag gives the example programs flags for the options of a plan.
package planflag

import (
	"cmp"
	"flag"
	"strconv"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/migrate/plan"
)

// Add defines a flag for each option but the dialect and the form. Parsing fills in the result.
func Add(flags *flag.FlagSet) *plan.Options {
	o := &plan.Options{KeepOrder: map[string]int{}, UUIDs: map[string]keys.UUIDLayout{}, Types: map[string]ddl.Type{}}
	flags.Int64Var(&o.Headroom, "headroom", 0, "end each skip range this many `keys` past the highest, not at 2^32 or beyond")
	flags.BoolVar(&o.NamedSequences, "named-sequences", false, "give identity and AUTO_INCREMENT columns a named sequence")
	flags.StringVar(&o.TimeZone, "zone", "", "the `zone` of times stored without one (default UTC)")
	flags.Func("keep-order", "keep the ids of `TABLE[=SHARDS]` in order behind a prefix; repeatable", fill(o.KeepOrder, func(shards *int, text []byte) (err error) {
		*shards, err = strconv.Atoi(cmp.Or(string(text), "0"))
		return err
	}))
	flags.Func("uuid", "`TABLE.COLUMN[=LAYOUT]` holds UUIDs; bytes need standard, mysql-swapped or microsoft; repeatable", fill(o.UUIDs, (*keys.UUIDLayout).UnmarshalText))
	flags.Func("type", "give `TABLE.COLUMN=TYPE` another type, such as STRING or NUMERIC; repeatable", fill(o.Types, (*ddl.Type).UnmarshalText))
	flags.Func("leave-behind", "do not move the rows of `TABLE`; repeatable", func(name string) error {
		o.LeaveBehind = append(o.LeaveBehind, name)
		return nil
	})
	return o
}

// fill returns a function that stores a flag's NAME=VALUE in m.
func fill[V any](m map[string]V, parse func(*V, []byte) error) func(string) error {
	return func(arg string) error {
		name, text, _ := strings.Cut(arg, "=")
		var v V
		err := parse(&v, []byte(text))
		m[name] = v
		return err
	}
}
