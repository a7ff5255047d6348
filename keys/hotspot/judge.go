package hotspot

import (
	"math"
	"slices"
)

// A model is a table whose writes should divide among so many splits.
type model struct{ splits int }

// limit is the largest share of the writes that one range may take: a quarter above its
// fair share, so that as many shards as splits pass.
func (m model) limit() float64 { return 1.25 / float64(m.splits) }

// ranges is how finely a stretch of writes is divided. Spread keys stay far below the limit.
func (m model) ranges() int { return 8 * m.splits }

// minKeys is the smallest sample that can be called spread.
func (m model) minKeys() int { return 30 * m.splits }

// minStretch is the shortest stretch worth examining in a long sample. A shorter pile is
// over before it matters, and shards that take turns would look like one.
func (m model) minStretch() int { return 256 * m.splits }

// maxPicks is how many writes stand for a longer stretch: enough to leave no doubt.
func (m model) maxPicks() int { return 512 * m.splits }

const (
	// Random keys put k writes between two neighbouring earlier keys with a chance
	// of about 2^-k, so a pile of unlikelyPile is no accident.
	unlikelyPile = 32
	// overwhelming is a share that a few bursts of neighbouring keys do not reach by accident.
	overwhelming = 0.66
	// margin is by how many standard deviations a share must exceed the limit.
	margin = 4
	// maxPairs bounds the pairs of stretches examined at one length.
	maxPairs = 8
)

// A pile describes the busiest range, for stretches of one length.
type pile struct {
	// Averages over the pairs of stretches:
	mean     float64 // writes in the busiest range
	evidence float64 // how many of them arrived independently

	// The later stretch of the worst pair:
	writes []int // positions in the stream
	ranges keyRanges
	counts []int // writes per range
}

func (p pile) share() float64 { return p.mean / float64(max(len(p.writes), 1)) }

// judge examines ever shorter stretches. Long ones reveal a clock under heavy jitter;
// short ones reveal keys that sweep through existing rows, as decimal strings do.
func (m model) judge(s stream) (Verdict, pile) {
	verdict, worst := Spread, pile{}
	if s.len() < m.minKeys() {
		verdict = TooFewKeys
	}
	for i, length := range m.stretchLengths(s.len()) {
		p := m.measure(s, length)
		overLimit := p.share() > m.limit()
		switch {
		case overLimit && m.beyondChance(p):
			if verdict != Hot || p.share() > worst.share() {
				verdict, worst = Hot, p
			}
		case i == 0: // the longest stretch has the least noise, so it alone can leave doubt
			worst = p
			if overLimit {
				verdict = TooFewKeys
			}
		}
	}
	return verdict, worst
}

func (m model) stretchLengths(keys int) []int {
	if keys < 4 {
		return nil
	}
	lengths := []int{keys / 2, keys / 4}
	for length := keys / 16; length >= m.minStretch(); length /= 4 {
		lengths = append(lengths, length)
	}
	return lengths
}

func (m model) beyondChance(p pile) bool {
	if p.evidence < unlikelyPile {
		return false
	}
	allowed := m.limit() * float64(len(p.writes))
	return len(p.writes) == m.maxPicks() || p.mean >= allowed+margin*math.Sqrt(allowed*(1-m.limit()))
}

// measure divides a stretch of writes into equally busy ranges and counts where the
// next stretch lands, for pairs of stretches taken from all over the stream.
func (m model) measure(s stream, length int) pile {
	var p pile
	available := s.len()/length - 1
	var total, evidence, most int
	pairs := pick(0, available, maxPairs)
	for _, pair := range pairs {
		middle := (pair + 1) * length
		ranges := s.divide(pick(middle-length, middle, m.maxPicks()), m.ranges())
		writes := pick(middle, middle+length, m.maxPicks())
		counts, runs := ranges.count(writes)
		busiest := slices.Max(counts)
		total += busiest
		if float64(busiest) >= overwhelming*float64(len(writes)) {
			evidence += busiest
		} else { // a burst of neighbouring keys, such as the lines of one order, counts once
			evidence += int(int64(busiest) * int64(runs) / int64(len(writes)))
		}
		if busiest > most {
			most, p = busiest, pile{writes: writes, ranges: ranges, counts: counts}
		}
	}
	p.mean = float64(total) / float64(len(pairs))
	p.evidence = float64(evidence) / float64(len(pairs))
	return p
}
