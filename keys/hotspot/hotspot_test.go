package hotspot_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/keyspan-go/keyspan/bitreverse"
	"github.com/keyspan-go/keyspan/keys"
	"github.com/keyspan-go/keyspan/keys/hotspot"
)

func check[K any](tb testing.TB, stream []K, opts hotspot.Options) hotspot.Report {
	tb.Helper()
	r, err := hotspot.Check(stream, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func serial(i int64) int64 { return i }

func TestKeysThatLookRandomButFollowAClock(t *testing.T) {
	v7 := generate(10_000, func(int64) uuid.UUID { return uuid.Must(uuid.NewV7()) })
	snowflake := generate(10_000, func(i int64) int64 { return (epochMillis + i) << 22 })
	for _, r := range []hotspot.Report{check(t, v7, hotspot.Options{}), check(t, snowflake, hotspot.Options{})} {
		if r.Verdict != hotspot.Hot || !strings.HasPrefix(r.Fix, "keep the key and put a hash of it in front") {
			t.Errorf("got %v, want hot, with a hash prefix as the fix", r)
		}
	}
	v4 := generate(10_000, func(int64) uuid.UUID { return keys.NewUUID() })
	fixed := generate(10_000, func(i int64) []any { return []any{keys.FingerprintBytes(v7[i][:]), v7[i]} })
	for _, r := range []hotspot.Report{check(t, v4, hotspot.Options{}), check(t, fixed, hotspot.Options{})} {
		if r.Verdict != hotspot.Spread || r.Fix != "" {
			t.Errorf("got %v, want spread", r)
		}
	}
}

func TestSplitsDecidesHowManyShardsAreEnough(t *testing.T) {
	for _, c := range []struct {
		shards int64
		splits int
		want   hotspot.Verdict
	}{
		{2, 2, hotspot.Spread}, {4, 4, hotspot.Spread}, {4, 8, hotspot.Hot}, {12, 0, hotspot.Hot}, {15, 0, hotspot.Spread},
		{64, 100, hotspot.Hot}, {128, 100, hotspot.Spread}, {4096, 4096, hotspot.TooFewKeys},
	} {
		stream := generate(16_000+4000*min(int(c.shards), 24), func(i int64) pair { return pair{i % c.shards, i} })
		if got := check(t, stream, hotspot.Options{Splits: c.splits}); got.Verdict != c.want {
			t.Errorf("%d shards for %d splits: got %v, want %v", c.shards, c.splits, got, c.want)
		}
	}
}

func TestHotPhasesInALongStream(t *testing.T) {
	const n = 400_000
	for name, key := range map[string]func(int64) int64{
		"a counter that wraps": func(i int64) int64 { return i % 50_000 },
		"serial at the end":    func(i int64) int64 { return []int64{bitreverse.Positive(i), i}[i/(n*4/5)] },
	} {
		if got := check(t, generate(n, key), hotspot.Options{}); got.Pattern != hotspot.Ascending {
			t.Errorf("%s: got %v, %v; want ascending", name, got.Pattern, got)
		}
	}
}

// Integers and strings take a shorter way than the keys that have to be encoded.
func TestEveryWayGivesOneReport(t *testing.T) {
	for _, key := range []func(int64) int64{serial, bitreverse.Positive, func(i int64) int64 { return i%3<<40 - i }, func(int64) int64 { return 7 }} {
		sameAsEncoded(t, generate(5000, func(i int64) keys.ID { return keys.ID(key(i)) }))
		sameAsEncoded(t, generate(5000, func(i int64) uint64 { return uint64(key(i)) }))
		sameAsEncoded(t, generate(5000, func(i int64) string { return keys.ID(key(i)).String() }))
	}
}

func sameAsEncoded[K any](t *testing.T, stream []K) {
	t.Helper()
	boxed := generate(len(stream), func(i int64) any { return stream[i] })
	if got, want := check(t, stream, hotspot.Options{}), check(t, boxed, hotspot.Options{}); !reflect.DeepEqual(got, want) {
		t.Errorf("%T: got %v, want %v", stream, got, want)
	}
}

func TestTinySamples(t *testing.T) {
	for n := range 64 {
		r := check(t, generate(n, serial), hotspot.Options{})
		if r.Verdict != hotspot.TooFewKeys || !strings.Contains(r.Fix, "480") {
			t.Errorf("%d keys: got %v, want a request for 480", n, r)
		}
		if err := hotspot.WriteSVG(io.Discard, hotspot.Panel{Report: r}); err != nil {
			t.Error(err)
		}
	}
}

func TestBadInput(t *testing.T) {
	cycle := []any{nil}
	cycle[0] = cycle
	for _, c := range []struct {
		key    any
		splits int
		want   string
	}{
		{map[int]int{}, 0, "key 1: map[int]int cannot be part of a key"},
		{struct{ id int }{1}, 0, "unexported fields"},
		{cycle, 0, "nested too deeply"},
		{1, -1, "Splits is -1"},
		{1, 1, "Splits is 1"},
		{1, 1 << 30, "use 2 to 4096"},
	} {
		_, err := hotspot.Check([]any{0, c.key}, hotspot.Options{Splits: c.splits})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestReportAsJSON(t *testing.T) {
	want := check(t, generate(1000, func(i int64) int64 { return -i }), hotspot.Options{})
	data, err := json.Marshal(want)
	if err != nil || !bytes.HasPrefix(data, []byte(`{"verdict":"hot","pattern":"descending","why":`)) {
		t.Fatalf("got %s, %v", data, err)
	}
	var got hotspot.Report
	if err := json.Unmarshal(data, &got); err != nil || got.String() != want.String() || got.Pattern != want.Pattern {
		t.Errorf("read back %v, %v", got, err)
	}
	if err := got.Verdict.UnmarshalText([]byte("warm")); err == nil {
		t.Error("an unknown verdict was accepted")
	}
}

func TestTitleStaysText(t *testing.T) {
	const title = `</text><script>"注文" & 100%d`
	var svg bytes.Buffer
	report := check(t, generate(1000, serial), hotspot.Options{})
	if err := hotspot.WriteSVG(&svg, hotspot.Panel{Title: title, Report: report}, hotspot.Panel{Title: "\x00\xff"}); err != nil {
		t.Fatal(err)
	}
	var picture struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &picture); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{title, "key range", "time (writes so far)"} {
		if !slices.Contains(picture.Texts, want) {
			t.Errorf("no label %q among %q", want, picture.Texts)
		}
	}
}

func TestWriteSVGErrors(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := hotspot.WriteSVG(w, hotspot.Panel{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
	if hotspot.WriteSVG(io.Discard) == nil || hotspot.WriteSVG(nil, hotspot.Panel{}) == nil {
		t.Error("drawing nothing, or to nowhere, succeeded")
	}
}

func BenchmarkMillionKeys(b *testing.B) {
	const n = 1_000_000
	r := rand.New(rand.NewPCG(1, 2))
	besideSort(b, "int64", generate(n, bitreverse.Positive), slices.Sort)
	besideSort(b, "serial", generate(n, serial), slices.Sort)
	besideSort(b, "string", generate(n, func(int64) string { return uuid4(r).String() }), slices.Sort)
	besideSort(b, "uuid", generate(n, func(int64) uuid.UUID { return uuid4(r) }), func(s []uuid.UUID) {
		slices.SortFunc(s, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	})
	besideSort(b, "pair", generate(n, func(i int64) pair { return pair{i % 16, i} }), func(s []pair) {
		slices.SortFunc(s, func(a, b pair) int { return cmp.Or(cmp.Compare(a.Prefix, b.Prefix), cmp.Compare(a.ID, b.ID)) })
	})
	besideSort(b, "time", generate(n, func(i int64) time.Time { return time.Unix(i+r.Int64N(1000), 0) }), func(s []time.Time) {
		slices.SortFunc(s, time.Time.Compare)
	})
}

func besideSort[K any](b *testing.B, name string, stream []K, sort func([]K)) {
	b.Run(name+"/Check", func(b *testing.B) {
		for b.Loop() {
			check(b, stream, hotspot.Options{})
		}
	})
	b.Run(name+"/sort", func(b *testing.B) {
		scratch := make([]K, len(stream))
		for b.Loop() {
			copy(scratch, stream)
			sort(scratch)
		}
	})
}
