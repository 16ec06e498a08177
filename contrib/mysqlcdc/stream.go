package mysqlcdc

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

const (
	heartbeat      = time.Second
	longestSilence = time.Minute
	// eventsAhead bounds memory: go-mysql would decode 10,240 events ahead of Redis.
	eventsAhead = 32
)

// Stream implements readmodel.Source.
func (s *Source) Stream(ctx context.Context, table readmodel.Table, cursor string, log readmodel.Log) error {
	return s.with(ctx, table, func(c *capture) error {
		parts := strings.SplitN(cursor, " ", 3)
		if len(parts) != 3 || parts[0] != c.definition {
			return readmodel.Rebuildf("the columns of table %s were altered", c.qualified())
		}
		if parts[1] != c.server() {
			if err := log.Reordered(c.cursor(parts[2])); err != nil {
				return err
			}
		}
		return c.follow(ctx, &stream{capture: c, log: log, gtids: parts[2], foreignXA: map[string]bool{}})
	})
}

func (c *capture) follow(ctx context.Context, s *stream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := c.syncerConfig(ctx)
	if err != nil {
		return err
	}
	c.db.SetMaxIdleConns(0) // there are no more queries
	from, err := gomysql.ParseGTIDSet(config.Flavor, s.gtids)
	if err != nil {
		return readmodel.Rebuildf("the checkpoint is not this server's kind: %w", err)
	}
	syncer := replication.NewBinlogSyncer(config)
	defer syncer.Close()
	defer cancel() // first, so that Close does not wait for a read
	events, err := syncer.StartSyncGTID(from)
	for err == nil {
		var event *replication.BinlogEvent
		if event, err = events.GetEvent(ctx); err == nil {
			err = s.apply(event)
		}
	}
	return err
}

func (c *capture) syncerConfig(ctx context.Context) (replication.BinlogSyncerConfig, error) {
	config := replication.BinlogSyncerConfig{
		ServerID: cmp.Or(c.cfg.ServerID, 1<<31|rand.Uint32()), Flavor: gomysql.MySQLFlavor,
		Host: c.connect.Addr, User: c.connect.User, Password: c.connect.Passwd, TLSConfig: c.connect.TLS, Dialer: c.dialOnce(ctx),
		HeartbeatPeriod: heartbeat, ReadTimeout: longestSilence, VerifyChecksum: true,
		DisableRetrySync: true, // it would resume inside a transaction
		EventCacheCount:  eventsAhead, RowsEventDecodeFunc: c.decodeOwnRows,
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, Logger: slog.New(slog.DiscardHandler),
	}
	if c.mariaDB {
		config.Flavor = gomysql.MariaDBFlavor
	}
	if !c.connect.AllowFallbackToPlaintext {
		return config, nil
	}
	cipher, err := queryText(ctx, c.db, "SHOW STATUS LIKE 'Ssl_cipher'")
	if len(cipher) == 1 && cipher[0][1] == "" { // tls=preferred, and the server has none
		config.TLSConfig = nil
	}
	return config, err
}

// dialOnce refuses the second connection, with which go-mysql would KILL the
// first by its number. After a restart that number is somebody else's.
func (c *capture) dialOnce(life context.Context) func(context.Context, string, string) (net.Conn, error) {
	var dialed atomic.Bool
	return func(context.Context, string, string) (net.Conn, error) {
		if dialed.Swap(true) {
			return nil, errors.New("the stream has ended")
		}
		conn, err := (&net.Dialer{Timeout: c.connect.Timeout}).DialContext(life, c.connect.Net, c.connect.Addr)
		if err == nil {
			context.AfterFunc(life, func() { conn.Close() })
		}
		return conn, err
	}
}

func (c *capture) owns(table *replication.TableMapEvent) bool {
	return string(table.Table) == c.table.Name && string(table.Schema) == c.table.Schema
}

// decodeOwnRows spares the work, and the errors, of other tables' rows.
func (c *capture) decodeOwnRows(event *replication.RowsEvent, data []byte) error {
	at, err := event.DecodeHeader(data)
	if err != nil || !c.owns(event.Table) {
		return err
	}
	return event.DecodeData(at, data)
}
