package bloom

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const uploadPiece = 256 << 10

var errRebuildLost = fmt.Errorf("%w: it lost the work so far, or let it expire", hub.ErrUnavailable)

// Rebuild replaces the filter, in one step, by one that holds keys and whatever
// is written meanwhile. keys must yield every row that was committed a minute
// before the call. If another rebuild is running it waits for its turn. After
// an error the old filter stands.
func (f *Filter[K]) Rebuild(ctx context.Context, keys iter.Seq2[K, error]) error {
	if keys == nil {
		return fmt.Errorf("bloom: %s: the keys to rebuild from are nil", f.name)
	}
	b := &builder[K]{Filter: f, geometry: geometryOf(f.config), token: lease.Token()}
	if err := f.rebuilds.Do(ctx, func(ctx context.Context) error { return b.run(ctx, keys) }); err != nil {
		return fmt.Errorf("bloom: %s: rebuild: %w", f.name, err)
	}
	f.present.reset()
	return nil
}

// builder is one rebuild. It fills a bitmap in this process, and uploads it.
type builder[K any] struct {
	*Filter[K]
	geometry
	token  string
	bitmap []byte
}

func (b *builder[K]) run(ctx context.Context, keys iter.Seq2[K, error]) error {
	// This does nothing after a swap. If it fails, the lease runs out by itself.
	defer func() { _ = b.finish(context.WithoutCancel(ctx), "drop") }()
	if err := b.begin(ctx); err != nil {
		return err
	}
	hold := lease.Keep(b.lapse/4, func() bool { return !errors.Is(b.upload(ctx, 0, nil), errRebuildLost) })
	defer hold.Release()
	if err := b.fillPending(ctx); err != nil {
		return err
	}
	if err := b.fill(ctx, keys); err != nil {
		return err
	}
	for offset := 0; offset < len(b.bitmap); offset += uploadPiece {
		if err := b.upload(ctx, offset, b.bitmap[offset:min(offset+uploadPiece, len(b.bitmap))]); err != nil {
			return err
		}
	}
	return b.finish(ctx, "swap")
}

// begin waits for its turn, and starts the bitmap with the keys added lately, whose rows may be uncommitted.
func (b *builder[K]) begin(ctx context.Context) error {
	command := beginScript.Command(b.keys, b.token, b.bits, b.probes, b.lapse.Milliseconds())
	command.Flat = true
	reply, err := b.hub.Do(ctx, command)
	for err == nil && len(reply.Strings) == 0 {
		hub.Sleep(ctx, retryPause)
		reply, err = b.hub.Do(ctx, command)
	}
	if err != nil {
		return err
	}
	b.bitmap = make([]byte, (b.bits+7)/8)
	for _, log := range reply.Strings {
		for hash := range slices.Chunk([]byte(log[:len(log)-len(log)%hashSize]), hashSize) {
			b.set(b.bitmap, binary.BigEndian.Uint64(hash))
		}
	}
	return nil
}

func (b *builder[K]) fillPending(ctx context.Context) error {
	if b.pending == nil {
		return nil
	}
	for written, err := range b.pending(ctx) {
		if err != nil {
			return err
		}
		b.set(b.bitmap, xxhash.Sum64String(written))
	}
	return nil
}

func (b *builder[K]) fill(ctx context.Context, keys iter.Seq2[K, error]) error {
	var count int64
	for k, err := range keys {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		if hash, ok := b.hash(k); ok {
			b.set(b.bitmap, hash)
			count++
		}
	}
	if count > b.config.N {
		b.hub.Report(eventOverfull, b.name, fmt.Errorf("%d keys, sized for %d", count, b.config.N))
	}
	return nil
}

func (b *builder[K]) upload(ctx context.Context, offset int, piece []byte) error {
	return b.step(ctx, uploadScript.Command(b.keys, b.token, b.lapse.Milliseconds(), offset, piece))
}

func (b *builder[K]) finish(ctx context.Context, how string) error {
	return b.step(ctx, finishScript.Command(b.keys, b.token, how, b.lapse.Milliseconds()))
}

func (b *builder[K]) step(ctx context.Context, command hub.Command) error {
	reply, err := b.hub.Do(ctx, command)
	if err == nil && reply.Value != int64(1) {
		return errRebuildLost
	}
	return err
}
