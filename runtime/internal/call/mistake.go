package call

import (
	"database/sql"
	"errors"
	"reflect"
	"slices"
	"strings"
)

const noRowsText, noRecordText, grpcNotFound = "no rows in result set", "record not found", 5

// mistakeTexts are the sentinels of pgx before v5.7 and of GORM, which are plain errors.New values.
var mistakeTexts = []string{
	noRowsText,
	noRecordText,
	"duplicated key not allowed",
	"violates foreign key constraint",
	"violates check constraint",
}

// clientFaults are gRPC's InvalidArgument, NotFound, AlreadyExists,
// PermissionDenied, FailedPrecondition, Aborted, OutOfRange and Unauthenticated.
var clientFaults = []uint64{3, 5, 6, 7, 9, 10, 11, 16}

type mistake struct{ text string }

func (m *mistake) Error() string { return m.text }

// NewMistake returns a sentinel error for which [IsMistake] holds, such as the kit's own not-found.
func NewMistake(text string) error { return &mistake{text} }

// IsMistake reports whether err is the answer of a healthy dependency to a
// wrong request: a missing row, bad data, a broken constraint or a gRPC
// client fault. It knows the libraries by shape, so as not to import them.
func IsMistake(err error) bool { return errors.Is(err, sql.ErrNoRows) || anyInTree(err, isMistake) }

// IsRejection is [IsMistake] without not-found, which a write can also get when it reads its row back.
func IsRejection(err error) bool {
	return IsMistake(err) && !errors.Is(err, sql.ErrNoRows) && !anyInTree(err, isNotFound)
}

func isNotFound(err error) bool {
	_, ours := err.(*mistake) //nolint:errorlint // anyInTree unwraps
	code, _ := grpcCode(err)
	return ours || code == grpcNotFound || err.Error() == noRowsText || err.Error() == noRecordText
}

func anyInTree(err error, match func(error) bool) bool {
	if v := reflect.ValueOf(err); err == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return false
	}
	if match(err) {
		return true
	}
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk itself
	case interface{ Unwrap() error }:
		return anyInTree(wrapper.Unwrap(), match)
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(wrapper.Unwrap(), func(err error) bool { return anyInTree(err, match) })
	}
	return false
}

func isMistake(err error) bool {
	if _, ours := err.(*mistake); ours { //nolint:errorlint // anyInTree unwraps
		return true
	}
	if state := sqlState(err); state != "" {
		return strings.HasPrefix(state, "22") || strings.HasPrefix(state, "23")
	}
	if code, ok := grpcCode(err); ok {
		return slices.Contains(clientFaults, code)
	}
	return slices.Contains(mistakeTexts, err.Error())
}

// sqlState reads the method of pgx's and lib/pq's errors, or the field of go-sql-driver/mysql's.
func sqlState(err error) string {
	if e, ok := err.(interface{ SQLState() string }); ok {
		return e.SQLState()
	}
	v := reflect.Indirect(reflect.ValueOf(err))
	if v.Kind() != reflect.Struct {
		return ""
	}
	if f, ok := v.Type().FieldByName("SQLState"); ok && len(f.Index) == 1 {
		if state, ok := reflect.TypeAssert[[5]byte](v.Field(f.Index[0])); ok {
			return string(state[:])
		}
	}
	return ""
}

// grpcCode is err.GRPCStatus().Code(), whose types no interface of ours can name.
func grpcCode(err error) (uint64, bool) {
	status := resultOf(reflect.ValueOf(err).MethodByName("GRPCStatus"))
	if status.Kind() != reflect.Pointer || status.IsNil() {
		return 0, false
	}
	if code := resultOf(status.MethodByName("Code")); code.CanUint() {
		return code.Uint(), true
	}
	return 0, false
}

func resultOf(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	return method.Call(nil)[0]
}
