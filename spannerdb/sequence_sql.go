package spannerdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"cloud.google.com/go/spanner"

	"github.com/keyspan-go/keyspan/internal/nilness"
	"github.com/keyspan-go/keyspan/internal/spanretry"
	"github.com/keyspan-go/keyspan/sequence"
)

// NewSQLPool is [NewPool] for a database opened with the database/sql driver
// github.com/googleapis/go-sql-spanner. It asks db for its dialect. Close the
// pool before db.
//
// The pool's NextIn takes a read-write *sql.Tx, or a type that wraps one, as
// GORM's and sqlx's do. A fetch needs a connection of db's to itself.
func NewSQLPool(ctx context.Context, db *sql.DB, name string, opts sequence.PoolOptions) (*sequence.Pool, error) {
	if db == nil {
		return nil, errors.New("spannerdb: the *sql.DB is nil")
	}
	target := &Database{}
	err := withTimeout(ctx, func(ctx context.Context) (err error) {
		var dialect string
		if err := db.QueryRowContext(ctx, dialectQuery).Scan(&dialect); err != nil {
			return err
		}
		if target.Dialect, err = dialectNamed(dialect); err == nil && spanretry.OnEmulator() {
			target.Client, err = driverClient(ctx, db)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("spannerdb: asking the *sql.DB for its Spanner dialect: %w", err)
	}
	s, err := sourceFor(target, name)
	if err != nil {
		return nil, err
	}
	return sequence.NewPool(sqlSource{s, db}, opts)
}

// driverClient returns the driver's client, or nil if a wrapper hides it.
func driverClient(ctx context.Context, db *sql.DB) (client *spanner.Client, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) (err error) {
		if c, ok := raw.(interface {
			UnderlyingClient() (*spanner.Client, error)
		}); ok {
			client, err = c.UnderlyingClient()
		}
		return err
	})
	return client, err
}

// An sqlSource is a source that draws through database/sql.
type sqlSource struct {
	*source
	pool *sql.DB
}

// An sqlTx is a *sql.Tx, or a wrapper of one. A *sql.DB and a *sql.Conn are not.
type sqlTx interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	StmtContext(context.Context, *sql.Stmt) *sql.Stmt
	Commit() error
}

// Draw implements [sequence.Source].
func (s sqlSource) Draw(ctx context.Context, dst []int64) (n int, err error) {
	// All the driver's connections share a client, so on the emulator a fetch
	// would end the caller's transaction. There it opens a client of its own.
	if s.db.Client != nil {
		return s.source.Draw(ctx, dst)
	}
	err = retryAborts(ctx, func() error {
		return withTimeout(ctx, func(ctx context.Context) (err error) {
			n, err = s.attempt(ctx, dst)
			return err
		})
	})
	return n, s.describe(err)
}

// attempt draws in one transaction, and returns no keys unless it commits.
func (s sqlSource) attempt(ctx context.Context, dst []int64) (int, error) {
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	n, drawErr := s.fill(ctx, s.through(tx), dst)
	if n == 0 {
		return 0, drawErr
	}
	if err := tx.Commit(); err != nil {
		return 0, err
	}
	return n, drawErr
}

// CheckTx reports why DrawIn would refuse tx. A pool asks it on every call.
func (s sqlSource) CheckTx(tx sequence.Tx) error {
	open, ok := tx.(sqlTx)
	if !ok || nilness.IsNil(tx) {
		return s.describe(fmt.Errorf("this %T is not an open *sql.Tx; outside one, call Next", tx))
	}
	// Adopting a statement is the one call that tells, without a round trip, that tx has ended.
	if err := open.StmtContext(context.Background(), new(sql.Stmt)).Close(); errors.Is(err, sql.ErrTxDone) {
		return s.describe(err)
	}
	return nil
}

// DrawIn implements [sequence.TxSource].
func (s sqlSource) DrawIn(ctx context.Context, tx sequence.Tx, dst []int64) (n int, err error) {
	if err := s.CheckTx(tx); err != nil {
		return 0, err
	}
	n, err = s.fill(ctx, s.through(tx.(sqlTx)), dst)
	return n, s.describe(err)
}

func (s sqlSource) through(tx sqlTx) keyQuery {
	return func(ctx context.Context, count any, each func(key int64)) error {
		rows, err := tx.QueryContext(ctx, s.sql, count)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key int64
			if err := rows.Scan(&key); err != nil {
				return err
			}
			each(key)
		}
		return rows.Err()
	}
}
