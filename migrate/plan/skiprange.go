package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/sequence"
	"github.com/keyspan-go/keyspan/skiprange"
)

// defaultSkip holds every value of a 32-bit column. It takes one counter in 2^31 from a sequence.
var defaultSkip, _ = skiprange.New(1, 1<<32)

// widestLead bounds the default headroom times the step, for a counter with a huge step.
const widestLead int64 = 1 << 53

// chooseSkipRange sets g's options so that it avoids the source's counter and the keys in columns, and says why.
func (p *planner) chooseSkipRange(g *Generator, object string, columns []*column) error {
	var summary sequence.Summary
	summary.AddCounter(g.Source.Highest(), g.Source.Increment)
	measured := true
	for _, c := range columns {
		if c.stats == nil || !c.survey().Groups {
			measured = false
			continue
		}
		for _, group := range c.stats.Groups {
			if err := summary.AddGroup(group); err != nil {
				return fmt.Errorf("plan: %v: statistics: %w", c, err)
			}
		}
	}
	if overflow := g.Source.Overflow; overflow != "" && !measured && slices.ContainsFunc(columns, func(c *column) bool { return c.Type == ddl.Int64 }) {
		p.report(Error, DoesNotFit, object, "its counter stands at "+overflow+", so its keys may not fit INT64",
			"plan from the live source to check, or "+p.widen(columns[0]))
	}

	patterns := summary.Patterns()
	for _, pattern := range patterns {
		g.HighestKey = max(g.HighestKey, pattern.Max)
	}
	highest := max(g.Source.Highest(), g.HighestKey)
	// Headroom needs a figure to be added to, and a script often has none.
	exact := p.opts.Headroom > 0 && (measured && len(columns) > 0 || g.Source.Known && g.Source.Highest() > 0)
	g.Headroom = cmp.Or(p.opts.Headroom, min(DefaultHeadroom, widestLead/max(g.Source.Increment, 1)+1))

	var err error
	switch {
	case !exact:
		g.Options, err = avoidBeyond(&summary, defaultSkip, g.Headroom)
	case highest < sequence.WideKey && g.Headroom < sequence.WideKey && !slices.ContainsFunc(patterns, notSerial):
		g.Options.Skip, err = skiprange.Through(highest, g.Headroom)
	default:
		g.Options, err = summary.Avoid(sequence.Options{}, g.Headroom)
	}
	switch {
	case errors.Is(err, sequence.ErrNoRoom):
		fix := "give the table a UUID key, or keep its order and let the application supply the ids"
		if !measured {
			fix = "plan from the live source, whose keys may leave room"
		}
		p.report(Error, OverLimit, object,
			"no sequence can avoid "+strings.Join(append(evidence(g, patterns), fmt.Sprintf("the next %d keys", g.Headroom)), " and ")+", and still have keys to issue", fix)
	case err != nil:
		return fmt.Errorf("plan: %s: %w", object, err)
	case !measured:
		p.report(Warning, NeedsSeal, object, "its stored keys were not seen, so the skip range rests on types and counters alone",
			"run Seal after the load and before the first insert")
	}

	// No column shows what the application did with a standalone sequence's
	// values. If it reversed them, they are the very keys that Spanner starts with.
	if len(columns) == 0 && 0 < highest && highest < sequence.WideKey && g.Headroom < sequence.WideKey {
		g.Options.StartCounter = max(g.Options.StartCounter, highest+g.Headroom+1)
	}

	avoided := evidence(g, patterns)
	switch {
	case exact && highest > g.HighestKey:
		avoided = append(avoided, fmt.Sprintf("headroom of %d past the counter", g.Headroom))
	case exact:
		avoided = append(avoided, fmt.Sprintf("headroom of %d past the keys", g.Headroom))
	case g.Options == sequence.Options{Skip: defaultSkip}:
		avoided = append(avoided, "every 32-bit key")
	default:
		avoided = append(avoided, fmt.Sprintf("the next %d keys", g.Headroom))
	}
	g.Why = effect(g.Options) + " to avoid " + strings.Join(avoided, " and ")
	return nil
}

func notSerial(p sequence.Pattern) bool { return p.Origin != sequence.Serial }

// avoidBeyond skips base too, unless that would cost most of the key space: a
// sequence has one range, which may be needed at the far end.
func avoidBeyond(s *sequence.Summary, base skiprange.Range, headroom int64) (sequence.Options, error) {
	with, err := s.Avoid(sequence.Options{Skip: base}, headroom)
	if err == nil && with.Remaining() > sequence.LastCounter/2 {
		return with, nil
	}
	without, errWithout := s.Avoid(sequence.Options{}, headroom)
	if err == nil && (errWithout != nil || with.Remaining() > without.Remaining()/2) {
		return with, nil
	}
	return without, errWithout
}

func effect(o sequence.Options) string {
	var parts []string
	if !o.Skip.IsZero() {
		parts = append(parts, fmt.Sprintf("skips %d to %d", o.Skip.Min(), o.Skip.Max()))
	}
	if o.StartCounter > 1 || parts == nil {
		parts = append(parts, fmt.Sprintf("starts at counter %d", max(o.StartCounter, 1)))
	}
	return "it " + strings.Join(parts, " and ")
}

// evidence lists the figures of the source that g's options rest on.
func evidence(g *Generator, patterns []sequence.Pattern) []string {
	parts := collect(patterns, sequence.Pattern.String)
	switch counter := g.Source.Highest(); {
	case counter == 0:
		return parts
	case g.Source.Known:
		return append(parts, fmt.Sprintf("the source's counter at %d", counter))
	default:
		return append(parts, fmt.Sprintf("a counter that may have reached %d", counter))
	}
}
