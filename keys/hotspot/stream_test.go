package hotspot

import (
	"cmp"
	"math"
	"math/big"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEncodingKeepsTheOrderOfKeys(t *testing.T) {
	type key struct {
		Name   string
		Number int64
		At     time.Time
		Score  float64
	}
	draw := rapid.Custom(func(t *rapid.T) key {
		return key{
			rapid.StringOfN(rapid.RuneFrom([]rune{0, 1, 'a', 'é'}), 0, 3, -1).Draw(t, "name"),
			rapid.SampledFrom([]int64{math.MinInt64, -1, 0, math.MaxInt64}).Draw(t, "number"),
			time.Unix(rapid.Int64Range(-1, 1).Draw(t, "seconds"), rapid.Int64Range(0, 1).Draw(t, "nanos")),
			rapid.Float64().Draw(t, "score"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := draw.Draw(t, "a"), draw.Draw(t, "b")
		// Agree on the first few columns, so that the later ones decide.
		switch rapid.IntRange(0, 3).Draw(t, "equal columns") {
		case 3:
			b.At = a.At
			fallthrough
		case 2:
			b.Number = a.Number
			fallthrough
		case 1:
			b.Name = a.Name
		}
		s, err := newStream([]any{a, []any{[]byte(b.Name), &b.Number, b.At, b.Score}})
		if err != nil {
			t.Fatal(err)
		}
		want := cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Number, b.Number), a.At.Compare(b.At), cmp.Compare(a.Score, b.Score))
		if got := s.compare(0, 1); got != want {
			t.Fatalf("encodings compare %d, keys %d", got, want)
		}
	})
}

func TestEncodingOfEdgeValues(t *testing.T) {
	type stamp time.Time
	for _, ascending := range [][]any{
		{nil, int8(-1), uint8(0), int64(math.MaxInt64), uint64(math.MaxUint64)},
		{(*bool)(nil), false, true},
		{math.NaN(), math.Inf(-1), float32(0), math.Inf(1)},
		{[]byte{}, [1]byte{0}, [2]byte{0, 0}, [1]byte{1}},
		{big.NewRat(math.MinInt64, 1), *big.NewRat(-1, 1e9), big.Rat{}, big.NewRat(1, 1e9), big.NewRat(math.MaxInt64-1, 1), big.NewRat(math.MaxInt64, 1)},
		{time.Time{}, stamp(time.Unix(0, 0))},
	} {
		s, err := newStream(ascending)
		if err != nil {
			t.Fatal(err)
		}
		for i := 1; i < s.len(); i++ {
			if s.compare(i-1, i) >= 0 {
				t.Errorf("%v does not sort before %v", ascending[i-1], ascending[i])
			}
		}
	}
}
