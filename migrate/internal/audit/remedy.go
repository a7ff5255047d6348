package audit

import (
	"math"
	"slices"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/migrate/plan"
	"github.com/keyspan-go/keyspan/migrate/schema"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/spannerdb"
)

// halfway is half of the key space, and the lowest counter whose key is odd.
const halfway = 1 << 62

// A remedy chooses options that avoid the keys ahead of a generator.
type remedy struct {
	ahead    []sequence.Group
	source   *schema.Generator // the source's counter, if it is known
	headroom int64

	// spareOdd is for the wide odd keys that a MySQL source makes beside Spanner.
	// They stay exposed, a quarter of the key space or more ahead, if covering
	// them would end the sequence sooner or make its own keys odd.
	spareOdd bool
}

// avoid returns options that skip no less than base and start no lower.
func (r remedy) avoid(base sequence.Options) (sequence.Options, error) {
	all, err := r.avoidGroups(base, r.ahead)
	if !r.spareOdd {
		return all, err
	}
	even, evenErr := r.avoidGroups(base, slices.DeleteFunc(slices.Clone(r.ahead), func(g sequence.Group) bool {
		return g.Min >= sequence.WideKey && g.MaxCounter >= halfway
	}))
	life := even.Remaining() - sequence.Options{Skip: even.Skip, StartCounter: halfway}.Remaining()
	if evenErr == nil && life >= halfway/2 && (err != nil || life > all.Remaining() || all.StartCounter >= halfway) {
		return even, nil
	}
	return all, err
}

// mend returns the options that avoid the scan's collision. It reports spared
// if that collision is with an odd key that is best left exposed.
func (r remedy) mend(scan keyScan) (o sequence.Options, spared bool, err error) {
	o, err = r.avoid(scan.at)
	c := scan.collision
	return o, err == nil && c != nil && c.Counter >= o.StartCounter && !o.Skip.Contains(c.Key), err
}

func (r remedy) avoidGroups(base sequence.Options, groups []sequence.Group) (sequence.Options, error) {
	summary, err := summarize(groups)
	if err != nil {
		return sequence.Options{}, err
	}
	if !r.addSource(summary) && len(groups) == 0 {
		return base, nil
	}
	// Keys that the source may never issue are not worth most of the key space.
	roomy, roomyErr := summary.Avoid(base, r.headroom)
	if roomyErr == nil && roomy.Skip.Size() <= halfway {
		return roomy, nil
	}
	tight, err := summary.Avoid(base, 0)
	if roomyErr == nil && (err != nil || !leavesMoreKeys(roomy, tight)) {
		return roomy, nil
	}
	return tight, err
}

// addSource records the source's counter, and reports whether there is one.
// A MySQL counter that Spanner's keys have moved says nothing of the source's own.
func (r remedy) addSource(s *sequence.Summary) bool {
	if r.source == nil || r.source.Kind == schema.AutoIncrement && r.source.Highest() >= sequence.WideKey {
		return false
	}
	s.AddCounter(r.source.Highest(), r.source.Increment)
	return true
}

// leavesMoreKeys reports whether changing from one set of options to another
// raises the number of keys left by more than half.
func leavesMoreKeys(from, to sequence.Options) bool { return to.Remaining()/3*2 > from.Remaining() }

func summarize(groups []sequence.Group) (*sequence.Summary, error) {
	summary := new(sequence.Summary)
	for _, g := range groups {
		if err := summary.AddGroup(g); err != nil {
			return nil, err
		}
	}
	return summary, nil
}

// withHeadroom returns want, with any restart moved headroom counters past the
// position now, and up to a round number. Two restarts chosen a moment apart are
// then equal, so that the second is refused, or too far apart for draws to cross.
func withHeadroom(want, scanned, now sequence.Options, headroom int64) sequence.Options {
	if want.StartCounter <= scanned.StartCounter {
		return sequence.Options{Skip: want.Skip, StartCounter: now.StartCounter}
	}
	advance := func(counter, by int64) int64 { return counter + min(by, math.MaxInt64-counter) }
	least, grain := max(want.StartCounter, advance(now.StartCounter, headroom)), min(headroom, plan.DefaultHeadroom)
	want.StartCounter = advance(least, grain-1-(least-1)%grain)
	return want
}

// alterations returns what takes g from the options at to want. The restart
// comes first, since a narrower skip range relies on it.
func alterations(g spannerdb.Generator, at, want sequence.Options) []ddl.Statement {
	var statements []ddl.Statement
	if want.StartCounter > at.StartCounter {
		statements = append(statements, g.Alter(ddl.Change{RestartCounter: want.StartCounter}))
	}
	if want.Skip != at.Skip {
		statements = append(statements, g.Alter(ddl.Change{Skip: want.Skip}))
	}
	return statements
}
