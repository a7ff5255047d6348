package load

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/keyspan-go/keyspan/internal/retry"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// LimitRate returns src with all its snapshots together limited to that many
// rows a second. It returns src itself if that is zero.
func LimitRate(src schema.Source, rowsPerSecond int) schema.Source {
	if rowsPerSecond == 0 {
		return src
	}
	return limitedSource{src, rate.NewLimiter(rate.Limit(rowsPerSecond), max(rowsPerSecond/10, 1))}
}

type limitedSource struct {
	schema.Source
	limiter *rate.Limiter
}

func (s limitedSource) Snapshot(ctx context.Context, readers int) (schema.Snapshot, error) {
	snapshot, err := s.Source.Snapshot(ctx, readers)
	if err != nil {
		return nil, err
	}
	return limitedSnapshot{snapshot, s.limiter}, nil
}

type limitedSnapshot struct {
	schema.Snapshot
	limiter *rate.Limiter
}

func (s limitedSnapshot) Rows(ctx context.Context, scan schema.Scan, each func([]schema.Cell) error) error {
	return s.Snapshot.Rows(ctx, scan, s.paced(ctx, each))
}

func (s limitedSnapshot) paced(ctx context.Context, each func([]schema.Cell) error) func([]schema.Cell) error {
	return func(row []schema.Cell) error {
		if pause := s.limiter.Reserve().Delay(); pause > 0 {
			if err := retry.Sleep(ctx, pause); err != nil {
				return err
			}
		}
		return each(row)
	}
}
