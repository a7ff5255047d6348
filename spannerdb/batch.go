package spannerdb

import (
	"regexp"
	"strings"
)

const (
	// maxSlowStatements is production's limit on the statements of one batch
	// that validate or backfill rows.
	maxSlowStatements = 10

	// maxBatchBytes keeps a request, and the operation that repeats it, well
	// below the limits of Spanner and of gRPC.
	maxBatchBytes = 1 << 20
)

// These need only recognize the usual spelling: what none of them matches
// counts as slow, which at worst costs a batch more.
var (
	createTable = regexp.MustCompile(`(?i)^\s*CREATE\s+TABLE\s+(IF\s+NOT\s+EXISTS\s+)?([^\s(]+)`)
	createIndex = regexp.MustCompile(`(?i)^\s*CREATE\s+(?:UNIQUE\s+)?(?:NULL_FILTERED\s+)?INDEX\s+(?:IF\s+NOT\s+EXISTS\s+)?\S+\s+ON\s+([^\s(]+)`)
	references  = regexp.MustCompile(`(?i)\bREFERENCES\b`)
	readsNoRows = regexp.MustCompile(`(?i)^\s*(DROP\s|(CREATE|ALTER)\s+(SEQUENCE|SCHEMA|DATABASE)\s|` +
		`ALTER\s+TABLE\s+\S+\s+(DROP\s|ALTER\s+COLUMN\s+\S+\s+((SET|DROP)\s+DEFAULT|ALTER\s+IDENTITY|SET\s+(NO\s+)?SKIP|RESTART)\b))`)
)

// nextBatch returns the longest start of statements that production takes as one batch.
func nextBatch(statements []string) []string {
	var slow, size int
	var empty string // an index needs no backfill if only its like stand between it and its CREATE TABLE
	for i, s := range statements {
		table, index := createTable.FindStringSubmatch(s), createIndex.FindStringSubmatch(s)
		if index == nil || !strings.EqualFold(index[1], empty) {
			empty = ""
			if !readsNoRows.MatchString(s) && (table == nil || references.MatchString(s)) {
				slow++
			}
		}
		if table != nil && table[1] == "" { // with IF NOT EXISTS it may be an old table
			empty = table[2]
		}
		if size += len(s); i > 0 && (slow > maxSlowStatements || size > maxBatchBytes) {
			return statements[:i]
		}
	}
	return statements
}
