package hotspot

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
)

// A stream is the keys in write order, which are known by their positions.
type stream struct {
	original reflect.Value // the caller's slice
	order
}

// An order knows how the keys of a stream compare.
type order interface {
	compare(a, b int) int
	// divide returns at most n ranges that each hold as many of the writes at positions.
	divide(positions []int, n int) keyRanges
}

// newStream reads integers and strings where they lie, and only those that are picked.
func newStream(keys any) (stream, error) {
	v := reflect.ValueOf(keys)
	switch key := reflect.Zero(v.Type().Elem()); {
	case key.CanInt():
		return stream{v, orderBy[int64](func(i int) int64 { return v.Index(i).Int() })}, nil
	case key.CanUint():
		return stream{v, orderBy[uint64](func(i int) uint64 { return v.Index(i).Uint() })}, nil
	case key.Kind() == reflect.String:
		return stream{v, orderBy[string](func(i int) string { return v.Index(i).String() })}, nil
	}
	encoded, err := encodeAll(v)
	return stream{v, encoded}, err
}

func (s stream) len() int { return s.original.Len() }

// orderBy gives the key at a position, or something that sorts as it does.
type orderBy[K cmp.Ordered] func(position int) K

func (key orderBy[K]) compare(a, b int) int { return cmp.Compare(key(a), key(b)) }

func (key orderBy[K]) divide(positions []int, n int) keyRanges {
	sorted := make([]K, len(positions))
	for i, p := range positions {
		sorted[i] = key(p)
	}
	slices.Sort(sorted)
	n = min(n, len(sorted))
	var starts []K // of every range but the lowest
	for i := 1; i < n; i++ {
		starts = append(starts, sorted[int64(i)*int64(len(sorted))/int64(n)])
	}
	return keyRanges{len(starts) + 1, func(position int) int {
		i, found := slices.BinarySearch(starts, key(position))
		if found {
			i++
		}
		return i
	}}
}

// pick returns the positions of at most n of the writes from start up to end, in order.
// It takes one at random from each of n equal steps, since a fixed stride could fall in
// step with shards that take turns. The same arguments give the same positions.
func pick(start, end, n int) []int {
	size := int64(end - start)
	steps := min(int64(n), size)
	random := rand.NewPCG(uint64(start), uint64(end))
	positions := make([]int, steps)
	for i := range steps {
		from, to := i*size/steps, (i+1)*size/steps
		positions[i] = start + int(from) + int(random.Uint64()%uint64(to-from))
	}
	return positions
}

// keyRanges divides the key space.
type keyRanges struct {
	n    int
	find func(position int) int // the index of the range that holds a write
}

// count returns how many of the writes at positions land in each range,
// and how many runs of writes stay in one range.
func (r keyRanges) count(positions []int) (counts []int, runs int) {
	counts = make([]int, r.n)
	previous := -1
	for _, p := range positions {
		i := r.find(p)
		counts[i]++
		if i != previous {
			previous, runs = i, runs+1
		}
	}
	return counts, runs
}
