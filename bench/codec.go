package main

import (
	"context"
	"errors"

	json "github.com/goccy/go-json"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

// encoded has rediskitgen write the codecs that these rows time.
type encoded interface {
	//redis:cache
	Small() (*User, error)
	//redis:cache
	Large() ([]User, error)
}

func init() {
	register(codecRows("small", 3, small(1234), redisCodecUserPointer(), func(u *User) bool { return u.ID == 1234 })...)
	register(codecRows("large", 0, large(1234), redisCodecUserList(), func(us []User) bool { return len(us) == 200 })...)
}

var errMiscoded = errors.New("wrong result")

func codecRows[T any](size string, target float64, value T, ours codec.Codec[T], intact func(T) bool) []row {
	binary, text := string(must(ours.Append(nil, value))), must(json.Marshal(value))
	encodes := func(want int, data []byte, err error) error {
		if err == nil && len(data) != want {
			return errMiscoded
		}
		return err
	}
	decodes := func(v T, err error) error {
		if err == nil && !intact(v) {
			return errMiscoded
		}
		return err
	}
	encode := func(*env) []side {
		var buffer []byte // the cache, too, encodes into a buffer that it keeps
		return []side{
			{"rediskit", func(context.Context, int, int) (err error) {
				buffer, err = ours.Append(buffer[:0], value)
				return encodes(len(binary), buffer, err)
			}},
			{"goccy/go-json", func(context.Context, int, int) error {
				data, err := json.Marshal(value)
				return encodes(len(text), data, err)
			}},
		}
	}
	decode := func(*env) []side {
		return []side{
			{"rediskit", func(context.Context, int, int) error { return decodes(ours.Parse(binary)) }},
			{"goccy/go-json", func(context.Context, int, int) error {
				var v T
				err := json.Unmarshal(text, &v)
				return decodes(v, err)
			}},
		}
	}
	targets := map[int]float64{1: target}
	return []row{
		{work: "Codec: encode, " + size, targets: targets, inProcess: true, callers: alone, sides: encode},
		{work: "Codec: decode, " + size, targets: targets, inProcess: true, callers: alone, sides: decode},
	}
}
