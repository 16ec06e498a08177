// Package mysqlcdc feeds a read model from the binary log of MySQL or MariaDB.
//
//	source, err := mysqlcdc.New(mysqlcdc.Config{URL: os.Getenv("DATABASE_URL")})
//	err = orders.Capture(ctx, readmodel.Capture[Order]{Source: source})
//
// It needs MySQL 8.0 or MariaDB 10.5 or later with binlog_format=ROW,
// binlog_row_image=FULL and binlog_row_metadata=FULL, and on MySQL gtid_mode=ON.
package mysqlcdc

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Config says where the table is.
type Config struct {
	// URL is mysql://user:password@host:port/database, or a DSN of go-sql-driver/mysql.
	// Its loc parameter is the zone of DATETIME and DATE columns; UTC if absent.
	URL string
	// ServerID must differ from that of the server and of all its replicas. Zero picks one at random.
	ServerID uint32
	// AllowCascades accepts a table that foreign keys can change. The log does
	// not show those changes, so set it only if they never happen.
	AllowCascades bool
}

// Source is a MySQL or MariaDB database, for readmodel.Capture. It connects only
// while it leads a feed. Unless ServerID is set, it can serve several models.
type Source struct {
	cfg     Config
	connect *mysql.Config
}

var _ readmodel.Source = (*Source)(nil)

// New returns a source without connecting.
func New(cfg Config) (*Source, error) {
	given, err := parseURL(strings.TrimSpace(cfg.URL))
	if err != nil {
		return nil, fmt.Errorf("mysqlcdc: %w; write a URL such as mysql://user:password@host/database", err)
	}
	// Only the way to the server is kept: the other options would change the text of values.
	connect := mysql.NewConfig()
	connect.User, connect.Passwd, connect.Net, connect.Addr, connect.DBName = given.User, given.Passwd, given.Net, given.Addr, given.DBName
	connect.TLS, connect.AllowFallbackToPlaintext, connect.ServerPubKey = given.TLS, given.AllowFallbackToPlaintext, given.ServerPubKey
	connect.AllowCleartextPasswords, connect.Loc = given.AllowCleartextPasswords, given.Loc
	connect.Timeout, connect.Logger = cmp.Or(given.Timeout, 10*time.Second), new(mysql.NopLogger)
	return &Source{cfg: cfg, connect: connect}, nil
}

func parseURL(text string) (*mysql.Config, error) {
	scheme, _, isURL := strings.Cut(text, "://")
	if text == "" {
		return nil, errors.New("the URL is empty")
	}
	if !isURL || strings.Contains(scheme, ":") { // a password can hold "://"
		return mysql.ParseDSN(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" {
		return nil, errors.New("the URL is malformed or not for MySQL") // the parser's error would show the password
	}
	cfg, err := mysql.ParseDSN("tcp(" + u.Host + ")/" + url.PathEscape(strings.TrimPrefix(u.Path, "/")) + "?" + u.Query().Encode())
	if err == nil {
		cfg.User = u.User.Username()
		cfg.Passwd, _ = u.User.Password()
	}
	return cfg, err
}

// denials are the server's errors for a wrong login, database or privilege.
var denials = []uint16{
	gomysql.ER_DBACCESS_DENIED_ERROR, gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_BAD_DB_ERROR,
	gomysql.ER_TABLEACCESS_DENIED_ERROR, gomysql.ER_COLUMNACCESS_DENIED_ERROR, gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
}

// classify marks the server's errors that no retry can mend.
func classify(err error) error {
	var code uint16
	if fromQuery, ok := errors.AsType[*mysql.MySQLError](err); ok {
		code = fromQuery.Number
	} else if fromLog, ok := errors.AsType[*gomysql.MyError](err); ok {
		code = fromLog.Code
	}
	switch {
	case err == nil:
		return nil
	case code == gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		err = readmodel.Rebuildf("the log after the checkpoint cannot be read; see binlog_expire_logs_seconds: %w", err)
	case slices.Contains(denials, code):
		err = readmodel.Stopf("%w; the user needs SELECT, REPLICATION SLAVE, REPLICATION CLIENT and, on MySQL, LOCK TABLES", err)
	}
	return fmt.Errorf("mysqlcdc: %w", err)
}
