package schema

import "slices"

// A Layout says how a table's rows are spread.
type Layout string

// The layouts. A PolarDB-X table with no clause is LayoutAuto in AUTO mode and
// LayoutSingle in DRDS mode.
const (
	LayoutPlain     Layout = ""          // an ordinary table on one server
	LayoutSingle    Layout = "single"    // PolarDB-X: one physical table
	LayoutBroadcast Layout = "broadcast" // PolarDB-X: a full copy on each node
	LayoutAuto      Layout = "auto"      // PolarDB-X: partitioned by primary key; only the full form has a Partitioning
	LayoutManual    Layout = "manual"    // as its Partitioning says
)

func (l Layout) String() string { return string(l) }

// A Partitioning is one level of a partition clause.
type Partitioning struct {
	Method Method `json:"method"`
	Linear bool   `json:"linear,omitempty"` // MySQL's LINEAR HASH and LINEAR KEY

	// Exprs are the values that choose the partition. For KEY() they are the
	// columns of the key that the server takes.
	Exprs []PartitionExpr `json:"exprs,omitempty"`

	// Count is the n of PARTITIONS n, SUBPARTITIONS n or TBPARTITIONS n, and
	// zero if there is none. Partitions are those listed; at the second level
	// they are the template for each partition that lists none of its own.
	Count      int         `json:"count,omitempty"`
	Partitions []Partition `json:"partitions,omitempty"`

	Sub *Partitioning `json:"sub,omitempty"` // SUBPARTITION BY, or TBPARTITION BY after DBPARTITION BY
}

// Columns returns each column that p and its subpartitioning read, once.
// A nil Partitioning reads none.
func (p *Partitioning) Columns() []string {
	var names []string
	for ; p != nil; p = p.Sub {
		for _, e := range p.Exprs {
			for _, c := range e.Columns {
				if !slices.Contains(names, c) {
					names = append(names, c)
				}
			}
		}
	}
	return names
}

// A Method is a way of choosing a partition.
type Method string

// The partition methods.
const (
	ByRange       Method = "range" // with RANGE COLUMNS
	ByList        Method = "list"  // with LIST COLUMNS
	ByHash        Method = "hash"
	ByKey         Method = "key"
	ByCoHash      Method = "co_hash"
	ByUDFHash     Method = "udf_hash"
	ByDirectHash  Method = "direct_hash"
	ByDBPartition Method = "dbpartition" // DRDS: one PartitionExpr, whose Func is the sharding function
	ByTBPartition Method = "tbpartition" // likewise
	BySystemTime  Method = "system_time" // MariaDB: current rows apart from history
	ByReference   Method = "reference"   // Oracle: as the parent row; Exprs are the foreign key's columns
	ByScheme      Method = "scheme"      // SQL Server: a partition scheme, whose bounds are not kept
)

func (m Method) String() string { return string(m) }

// A PartitionExpr is a column, a function of columns and constants, or any other expression.
type PartitionExpr struct {
	Columns []string `json:"columns"`        // every column it reads
	Func    string   `json:"func,omitempty"` // in lower case, when it is one call such as SUBSTR(code, -4)
	Args    []Value  `json:"args,omitempty"` // that call's constants, which follow its columns
	Expr    string   `json:"expr,omitempty"` // the source's SQL, when it is neither a column nor such a call
}

// A Partition is one listed partition or subpartition. Each tuple has a Value
// for each of its level's Exprs.
type Partition struct {
	Name  string `json:"name,omitempty"`
	Table Name   `json:"table,omitzero"` // PostgreSQL: the table that is this partition

	From     []Value   `json:"from,omitempty"`      // PostgreSQL's lower bound, included
	LessThan []Value   `json:"less_than,omitempty"` // the upper bound, left out; of the hash, for HASH and KEY
	In       [][]Value `json:"in,omitempty"`        // the tuples of a LIST partition
	Default  bool      `json:"default,omitempty"`   // it takes what no other partition does

	Modulus   int `json:"modulus,omitempty"` // PostgreSQL's HASH
	Remainder int `json:"remainder,omitempty"`

	SubCount      int         `json:"sub_count,omitempty"` // its own SUBPARTITIONS n
	Subpartitions []Partition `json:"subpartitions,omitempty"`
}
