package online

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// A reader turns the binlog into a job's backlog.
type reader struct {
	*job
	at       position
	offset   uint64 // in the file, of the last event's end; the events' own offsets wrap at 4 GiB
	parser   *replication.BinlogParser
	checksum bool // events end in one
	zstd     *zstd.Decoder

	endedXA    string
	preparedXA map[string]bool
}

// follow reads the binlog until ctx ends or something cannot be accounted for.
func (j *job) follow(ctx context.Context, from position) error {
	r := &reader{job: j, at: from, preparedXA: map[string]bool{}}
	for {
		connected := false
		err := retry(ctx, func() error {
			err := r.read(ctx, &connected)
			if connected && disconnected(err) {
				return nil // a new outage
			}
			return err
		})
		if hasCode(err, codeBinlogUnreadable) {
			return fmt.Errorf("the binlog has a gap after %s:%d, so writes may have been missed; keep binlogs for longer and run the job again: %w",
				r.at.File, r.at.Offset, err)
		}
		if err != nil {
			return fmt.Errorf("binlog: %w", err)
		}
	}
}

func (r *reader) read(ctx context.Context, connected *bool) error {
	d, err := r.srv.openDump(ctx, r.at, r.rec.ServerID)
	if err != nil {
		return err
	}
	defer d.close()
	r.reset()
	for {
		event, err := d.next()
		if err != nil {
			return err
		}
		*connected = true
		if err := r.handle(ctx, event); err != nil {
			return err
		}
	}
}

func (r *reader) reset() {
	r.parser, r.offset = replication.NewBinlogParser(), uint64(r.at.Offset)
	r.parser.SetFlavor(protocol.MySQLFlavor)
	if r.srv.mariaDB {
		r.parser.SetFlavor(protocol.MariaDBFlavor)
	}
	r.parser.SetTimestampStringLocation(time.UTC)
	r.parser.SetIgnoreJSONDecodeError(true) // never part of a key
	r.parser.SetRowsEventDecodeFunc(func(e *replication.RowsEvent, data []byte) error {
		start, err := e.DecodeHeader(data)
		if err != nil || r.tableOf(e.Table) == nil && !r.isHeartbeat(e.Table) {
			return err
		}
		return e.DecodeData(start, data)
	})
}

func (r *reader) handle(ctx context.Context, raw []byte) (err error) {
	defer func() {
		if p := recover(); p != nil { // the library's answer to a short event
			err = fmt.Errorf("an event after %s:%d cannot be read: %v", r.at.File, r.at.Offset, p)
		}
	}()
	var header replication.EventHeader
	if err := header.Decode(raw); err != nil {
		return err
	}
	if header.LogPos != 0 && header.EventType != replication.HEARTBEAT_EVENT && header.EventType != replication.HEARTBEAT_LOG_EVENT_V2 {
		r.offset += uint64(header.LogPos - uint32(r.offset))
	}
	switch header.EventType {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		r.beginTransaction(&header)
		return nil
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return r.handlePayload(ctx, raw)
	case replication.XA_PREPARE_LOG_EVENT:
		if onePhase := raw[replication.EventHeaderSize] != 0; !onePhase {
			r.preparedXA[r.endedXA] = true
		}
		return nil
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		return r.unreadableStatement(string(raw))
	case replication.INCIDENT_EVENT:
		return errors.New("the server logged an incident, so writes may be missing from it; run the job again")
	}
	if header.Flags&replication.LOG_EVENT_IGNORABLE_F != 0 || slices.Contains(rowlessEvents, header.EventType) {
		return nil
	}
	if header.EventType == replication.TABLE_MAP_EVENT || header.EventType == replication.FORMAT_DESCRIPTION_EVENT {
		raw = bytes.Clone(raw) // the parser keeps these, and the buffer is reused
	}
	event, err := r.parser.Parse(raw)
	if e, ok := errors.AsType[*replication.EventError](err); ok {
		err = errors.New(e.Err) // without the rows' contents
	}
	if err != nil {
		return fmt.Errorf("a %s after %s:%d cannot be read: %w", header.EventType, r.at.File, r.at.Offset, err)
	}
	switch e := event.Event.(type) {
	case *replication.RotateEvent:
		if name := string(e.NextLogName); name != r.at.File {
			r.at, r.offset = position{File: name, Offset: uint32(e.Position)}, e.Position
		}
	case *replication.FormatDescriptionEvent:
		if r.at.Created != 0 && r.at.Created != header.Timestamp {
			return fmt.Errorf("file %s has been replaced, which leaves a gap; run the job again", r.at.File)
		}
		r.at.Created, r.checksum = header.Timestamp, e.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
	case *replication.RowsEvent:
		return r.handleRows(ctx, e)
	case *replication.QueryEvent:
		return r.handleStatement(string(e.Schema), string(e.Query))
	case *replication.TableMapEvent:
		if id, _ := parseTableName(string(e.Table)); id != r.beat.id {
			r.backlog.sawWrite()
		}
	default:
		return fmt.Errorf("event type %d is not understood, and may hold a write", header.EventType)
	}
	return nil
}

// rowlessEvents change no table by themselves.
var rowlessEvents = []replication.EventType{
	replication.XID_EVENT, replication.STOP_EVENT, replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2,
	replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT, replication.ROWS_QUERY_EVENT,
	replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
	replication.PREVIOUS_GTIDS_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
	replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_GTID_LIST_EVENT,
	replication.MARIADB_START_ENCRYPTION_EVENT,
}

// beginTransaction moves the position to a transaction's first event. An offset
// beyond 4 GiB cannot be asked for, so there the position waits for the next file.
func (r *reader) beginTransaction(h *replication.EventHeader) {
	if h.LogPos != 0 && r.offset <= math.MaxUint32 {
		r.at.Offset = h.LogPos - h.EventSize
	}
	r.backlog.advance(r.at)
}

// handlePayload reads a compressed transaction an event at a time, where the
// library would hold all of it.
func (r *reader) handlePayload(ctx context.Context, raw []byte) (err error) {
	body, padding := raw[replication.EventHeaderSize:], 0
	if r.checksum {
		padding = replication.BinlogChecksumLength
	}
	body = body[:len(body)-padding]
	for body[0] != replication.OTW_PAYLOAD_HEADER_END_MARK { // fields of type, length and value
		body = body[2+int(body[1]):]
	}
	if r.zstd == nil {
		if r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	if err := r.zstd.Reset(bytes.NewReader(body[1:])); err != nil {
		return err
	}
	const sizeAt = 9 // in an event's header
	for event := make([]byte, replication.EventHeaderSize); ; event = event[:replication.EventHeaderSize] {
		if _, err = io.ReadFull(r.zstd, event); errors.Is(err, io.EOF) {
			return nil
		}
		if size := int(binary.LittleEndian.Uint32(event[sizeAt:])); err == nil {
			// Inner events have no checksum, and the parser expects room for one.
			event = slices.Grow(event, size+padding)[:size+padding]
			binary.LittleEndian.PutUint32(event[sizeAt:], uint32(len(event)))
			_, err = io.ReadFull(r.zstd, event[replication.EventHeaderSize:size])
		}
		if err != nil {
			return fmt.Errorf("a compressed transaction cannot be read: %s", err.Error()) // not a lost connection
		}
		if err := r.handle(ctx, event); err != nil {
			return err
		}
	}
}

func (r *reader) tableOf(m *replication.TableMapEvent) *change {
	if r.srv.fold(string(m.Schema)) != r.req.database {
		return nil
	}
	name := r.srv.fold(string(m.Table))
	return first(r.tables, func(t *change) bool { return t.Name == name })
}

func (r *reader) isHeartbeat(m *replication.TableMapEvent) bool {
	return r.srv.fold(string(m.Table)) == r.beat.name && r.srv.fold(string(m.Schema)) == r.req.database
}

func (r *reader) handleRows(ctx context.Context, e *replication.RowsEvent) error {
	if r.isHeartbeat(e.Table) {
		if after := e.Rows[len(e.Rows)-1]; after[0] == int32(rowMarker) {
			marker, _ := after[1].(int64)
			r.backlog.sawMarker(marker)
		}
		return nil
	}
	t := r.tableOf(e.Table)
	if t == nil {
		return nil
	}
	keys, err := t.changedKeys(e)
	if err != nil {
		return inTable(t.Name, err)
	}
	if err := r.backlog.awaitRoom(ctx); err != nil {
		return err
	}
	r.backlog.add(t.place, keys)
	return nil
}

// changedKeys returns the keys in an event, both before and after an update.
func (m *mapping) changedKeys(e *replication.RowsEvent) ([]key, error) {
	if int(e.ColumnCount) < len(m.source.columns) { // hidden columns come last
		return nil, errRedefined
	}
	keys := make([]key, len(e.Rows))
	parts := make([]string, len(m.key.columns))
	for i, row := range e.Rows {
		for n, c := range m.key.columns {
			var err error
			switch afterUpdate := e.ColumnBitmap2 != nil && i%2 == 1; {
			case !slices.Contains(e.SkippedColumns[i], c.position):
				parts[n], err = c.fromBinlog(row[c.position])
			case !afterUpdate: // which leaves out only what it did not change
				err = fmt.Errorf("a write was logged without key column %s; every session must use binlog_row_image=FULL", c.ref())
			}
			if err != nil {
				return nil, err
			}
		}
		keys[i] = key(strings.Join(parts, ","))
	}
	return keys, nil
}
