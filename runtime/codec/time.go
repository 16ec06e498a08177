package codec

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"time"
)

// A time is 8 bytes of seconds and 4 of nanoseconds, whose top two bits give
// the kind of zone. Any zone but UTC adds its name and offset.
const (
	zoneUTC = iota
	zoneLocal
	zoneFixed
	zoneNamed

	zoneShift = 30
	timeSize  = 12
)

// Time writes t's instant and zone. The monotonic reading, which means nothing
// in another process, is left out.
func (e *Encoder) Time(t time.Time) {
	kind, name, offset := zoneUTC, "", 0
	if t.Location() != time.UTC {
		kind, name, offset = e.zoneOf(t)
	}
	e.buf = binary.LittleEndian.AppendUint64(e.buf, uint64(t.Unix()))
	e.buf = binary.LittleEndian.AppendUint32(e.buf, uint32(t.Nanosecond())|uint32(kind)<<zoneShift)
	if kind != zoneUTC {
		e.String(name)
		e.Int(int64(offset))
	}
}

func (e *Encoder) zoneOf(t time.Time) (kind int, name string, offset int) {
	name, offset = t.Zone()
	if t.Location() == time.Local {
		return zoneLocal, name, offset
	}
	if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && name == t.Location().String() {
		return zoneFixed, name, offset
	}
	name = t.Location().String()
	if _, err := location(zone{name: name, named: true}); err != nil {
		e.fail(err)
	}
	return zoneNamed, name, offset
}

// Time reads a time. One in the writer's Local zone gets the reader's if the
// two agree at that instant, and a fixed zone otherwise.
func (d *Decoder) Time() time.Time {
	s := d.take(timeSize)
	if len(s) < timeSize {
		return time.Time{}
	}
	word := uint32At(s[8:])
	t := time.Unix(int64(uint64At(s)), int64(word&(1<<zoneShift-1)))
	if word>>zoneShift == zoneUTC {
		return t.UTC()
	}
	return d.inZone(t, word>>zoneShift)
}

func (d *Decoder) inZone(t time.Time, kind uint32) time.Time {
	z := zone{name: d.String(), offset: int(d.Int())}
	switch kind {
	case zoneLocal:
		if name, offset := t.Zone(); name == z.name && offset == z.offset {
			return t
		}
	case zoneNamed:
		z = zone{name: z.name, named: true}
	}
	loc, err := location(z)
	if err != nil {
		d.fail(err)
		return time.Time{}
	}
	return t.In(loc)
}

type zone struct {
	name   string
	offset int
	named  bool // of the IANA database
}

const maxZones, maxZoneName = 2048, 255

// zones lets values share locations, which are large and slow to load.
var zones = struct {
	sync.RWMutex
	known map[zone]*time.Location
}{known: map[zone]*time.Location{}}

func location(z zone) (*time.Location, error) {
	zones.RLock()
	loc := zones.known[z]
	zones.RUnlock()
	if loc != nil {
		return loc, nil
	}
	z.name = strings.Clone(z.name) // or the table would keep a whole entry alive
	loc = time.FixedZone(z.name, z.offset)
	if z.named {
		var err error
		if loc, err = time.LoadLocation(z.name); err != nil {
			return nil, fmt.Errorf("codec: %w", err)
		}
	}
	if len(z.name) <= maxZoneName {
		zones.Lock()
		defer zones.Unlock()
		if len(zones.known) >= maxZones {
			clear(zones.known)
		}
		zones.known[z] = loc
	}
	return loc, nil
}
