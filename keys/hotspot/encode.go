package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"
)

// encodeAll encodes each of the keys so that the order of the bytes is the order of the keys.
func encodeAll(keys reflect.Value) (orderBy[string], error) {
	n := keys.Len()
	offsets := make([]int, n+1)
	var buf []byte
	for i := range n {
		var err error
		if buf, err = appendKey(buf, keys.Index(i)); err != nil {
			return nil, fmt.Errorf("hotspot: key %d: %w", i, err)
		}
		if i == 0 {
			buf = slices.Grow(buf, n*min(len(buf)+1, 64)) // most keys are as long as the first
		}
		offsets[i+1] = len(buf)
	}
	encoded := string(buf)
	return func(i int) string { return encoded[offsets[i]:offsets[i+1]] }, nil
}

func appendKey(buf []byte, key reflect.Value) ([]byte, error) {
	err := eachColumn(key, 0, func(column reflect.Value) (err error) {
		buf, err = appendColumn(buf, column)
		return err
	})
	return buf, err
}

// maxDepth stops a key that contains itself.
const maxDepth = 16

var (
	timeType    = reflect.TypeFor[time.Time]()
	numericType = reflect.TypeFor[big.Rat]()
)

// eachColumn visits the columns of a key in order. NULL is the zero Value.
func eachColumn(v reflect.Value, depth int, visit func(reflect.Value) error) error {
	if depth > maxDepth {
		return errors.New("it is nested too deeply; pass a flat list of columns")
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return eachColumn(v.Elem(), depth+1, visit)
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			break
		}
		for i := range v.Len() {
			if err := eachColumn(v.Index(i), depth+1, visit); err != nil {
				return err
			}
		}
		return nil
	case reflect.Struct:
		if t := v.Type(); t == timeType || t == numericType || t.ConvertibleTo(timeType) {
			break
		}
		for i := range v.NumField() {
			if !v.Field(i).CanInterface() {
				return fmt.Errorf("%s has unexported fields; export them, or pass the columns as a []any", v.Type())
			}
			if err := eachColumn(v.Field(i), depth+1, visit); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(v)
}

// Each encoded column starts with a tag. NULL sorts first, as in GoogleSQL.
const (
	tagNull byte = iota + 1
	tagFalse
	tagTrue
	tagNegative
	tagNonNegative
	tagFloat
	tagNumeric
	tagTime
	tagBytes
)

func appendColumn(buf []byte, v reflect.Value) ([]byte, error) {
	const signBit = 1 << 63
	switch kind := v.Kind(); {
	case !v.IsValid():
		return append(buf, tagNull), nil
	case v.CanInt() && v.Int() < 0:
		return binary.BigEndian.AppendUint64(append(buf, tagNegative), uint64(v.Int())), nil
	case v.CanInt():
		return binary.BigEndian.AppendUint64(append(buf, tagNonNegative), uint64(v.Int())), nil
	case v.CanUint():
		return binary.BigEndian.AppendUint64(append(buf, tagNonNegative), v.Uint()), nil
	case v.CanFloat():
		bits := math.Float64bits(math.Abs(v.Float())) | signBit
		if v.Float() < 0 || math.IsNaN(v.Float()) { // Spanner puts NaN below every number
			bits = ^bits
		}
		return binary.BigEndian.AppendUint64(append(buf, tagFloat), bits), nil
	case kind == reflect.Bool && v.Bool():
		return append(buf, tagTrue), nil
	case kind == reflect.Bool:
		return append(buf, tagFalse), nil
	case kind == reflect.String:
		return appendBytes(buf, []byte(v.String())), nil
	case kind == reflect.Slice, kind == reflect.Array:
		if kind == reflect.Array && !v.CanAddr() { // Bytes needs an address
			addressable := reflect.New(v.Type()).Elem()
			addressable.Set(v)
			v = addressable
		}
		return appendBytes(buf, v.Bytes()), nil
	case v.Type() == numericType:
		r, _ := reflect.TypeAssert[big.Rat](v)
		return appendNumeric(buf, &r)
	case kind == reflect.Struct:
		if v.Type() != timeType {
			v = v.Convert(timeType)
		}
		t, _ := reflect.TypeAssert[time.Time](v)
		buf = binary.BigEndian.AppendUint64(append(buf, tagTime), uint64(t.Unix())^signBit)
		return binary.BigEndian.AppendUint32(buf, uint32(t.Nanosecond())), nil
	}
	return buf, fmt.Errorf("%s cannot be part of a key; use numbers, strings, bytes or times", v.Type())
}

// appendNumeric writes r in billionths, which is NUMERIC's scale, offset to be positive.
func appendNumeric(buf []byte, r *big.Rat) ([]byte, error) {
	const width = 128 // in bits; NUMERIC's 38 digits take 127 and a sign
	n := new(big.Int).Mul(r.Num(), big.NewInt(1e9))
	if n.Div(n, r.Denom()).BitLen() >= width {
		return buf, fmt.Errorf("%.40s is too large for NUMERIC", r.RatString())
	}
	n.Add(n, new(big.Int).Lsh(big.NewInt(1), width-1))
	return append(append(buf, tagNumeric), n.FillBytes(make([]byte, width/8))...), nil
}

// appendBytes escapes zero bytes and ends with two of them, so that a value
// sorts before every longer one whatever column follows.
func appendBytes(buf, b []byte) []byte {
	buf = append(buf, tagBytes)
	for {
		before, after, found := bytes.Cut(b, []byte{0})
		buf = append(buf, before...)
		if !found {
			return append(buf, 0, 0)
		}
		buf, b = append(buf, 0, 1), after
	}
}
