package keyscope

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/twmb/murmur3"

	"github.com/keyspan-go/keyspan/migrate/schema"
)

// A hasher is the state of PolarDB-X's partition hash: MySQL's own hash of each
// column's stored bytes, finished with MurmurHash3.
type hasher struct{ a, b uint64 }

// partitionHash returns the hash of values, or an unknown value if one is of a kind not modelled.
func partitionHash(columns []column, values []value) value {
	h := hasher{1, 4}
	for i, v := range values {
		if !h.add(columns[i], v) {
			return value{}
		}
	}
	sum, _ := murmur3.Sum128(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), h.a))
	return intValue(min(max(int64(sum), math.MinInt64+1), math.MaxInt64-1))
}

func (h *hasher) add(c column, v value) bool {
	t := c.Type
	isText := t.Kind == schema.TypeChar || t.Kind == schema.TypeString
	switch {
	case v.special == null:
		h.a ^= h.a<<1 | 1
	case !v.ordered:
		return false
	case t.Kind == schema.TypeInt && t.Bytes > 0 && t.Bytes <= 8:
		n := uint64(v.integer)
		if v.wide != nil {
			n = v.wide.Num().Uint64()
		}
		// The server hashes an integer's bytes as if they were latin1 text, so 101 and 200 hash alike.
		weights := bytes.TrimRight(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), n)[:t.Bytes], " ")
		for i, b := range weights {
			weights[i] = latin1Weight(b)
		}
		h.addText(weights)
	case isText && c.collation.rules == generalCI && c.collation.pad:
		weights := make([]byte, 0, usualForm)
		for _, w := range v.exact {
			weights = binary.LittleEndian.AppendUint16(weights, uint16(w))
		}
		h.addText(weights)
	case isText && c.collation.rules == codePoints && c.collation.pad && strings.HasPrefix(c.collation.name, "utf8"):
		h.addText([]byte(v.exact))
	case isTemporal(t) && t.Precision == 0:
		for _, b := range storedTime(t.Kind, v.time) {
			h.feed(b, 0xff) // the server keeps only the low byte of the product here
		}
	default:
		return false
	}
	return true
}

func (h *hasher) addText(weights []byte) {
	h.a, h.b = h.a&math.MaxUint32, h.b&math.MaxUint32
	for _, w := range weights {
		h.feed(w, math.MaxUint64)
	}
}

func (h *hasher) feed(weight byte, mask uint64) {
	h.a ^= (h.a&63+h.b)*uint64(weight)&mask + h.a<<8
	h.b += 3
}

// storedTime returns the bytes in which MySQL stores a time without fractions of a second.
func storedTime(kind schema.TypeKind, t time.Time) []byte {
	year, month, day := uint64(t.Year()), uint64(t.Month()), uint64(t.Day())
	switch kind {
	case schema.TypeDate:
		return binary.LittleEndian.AppendUint64(nil, year<<9|month<<5|day)[:3]
	case schema.TypeTimestamp:
		return binary.BigEndian.AppendUint32(nil, uint32(t.Unix()))
	}
	clock := uint64(t.Hour()<<12 | t.Minute()<<6 | t.Second())
	return binary.BigEndian.AppendUint64(nil, 1<<39|(year*13+month)<<22|day<<17|clock)[3:]
}

// evenBound returns the hash below which partition i (from 0) of a newly made n ends.
func evenBound(i, n int) int64 {
	return math.MaxInt64 - int64(n-1-i)*2*(math.MaxInt64/int64(n))
}
