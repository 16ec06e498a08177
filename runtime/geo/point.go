package geo

import (
	"fmt"
	"math"
	"strconv"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
)

// ErrRange matches the error for a coordinate, radius or limit that is out of range.
var ErrRange = call.NewMistake("out of range")

// The largest coordinates, in degrees either way. Redis does not index the poles.
const (
	MaxLat = 85.05112878
	MaxLon = 180
)

// Point is a place, in degrees north and east.
type Point struct{ Lat, Lon float64 }

// Distance is a length in meters.
type Distance float64

// The usual units, as in 5 * geo.Kilometer.
const (
	Meter     Distance = 1
	Kilometer Distance = 1000
	Mile      Distance = 1609.344
	Foot      Distance = 0.3048
)

// Meters returns d as a number of meters.
func (d Distance) Meters() float64 { return float64(d) }

// Kilometers returns d as a number of kilometers.
func (d Distance) Kilometers() float64 { return float64(d / Kilometer) }

// Miles returns d as a number of miles.
func (d Distance) Miles() float64 { return float64(d / Mile) }

// String rounds d for people, as in "850 m" and "1.25 km".
func (d Distance) String() string {
	if math.Abs(math.Round(d.Meters())) < Kilometer.Meters() {
		return fmt.Sprintf("%.0f m", d.Meters())
	}
	return fmt.Sprintf("%.2f km", d.Kilometers())
}

// Validate returns an error that names the field if Redis cannot index p.
func (p Point) Validate() error {
	switch lat, lon := math.Abs(p.Lat), math.Abs(p.Lon); {
	case lat > 90 && lat <= MaxLon && lon <= MaxLat:
		return fmt.Errorf("the latitude (Lat) %v is %w: it ends at ±%v; are Lat and Lon swapped?", p.Lat, ErrRange, MaxLat)
	case lat > MaxLat || math.IsNaN(lat):
		return fmt.Errorf("the latitude (Lat) %v is %w: it ends at ±%v", p.Lat, ErrRange, MaxLat)
	case lon > MaxLon || math.IsNaN(lon):
		return fmt.Errorf("the longitude (Lon) %v is %w: it ends at ±%v", p.Lon, ErrRange, MaxLon)
	}
	return nil
}

// words returns the longitude and the latitude. Redis takes the very largest
// ones, but gives them a score that no search finds, so they move in by a centimeter.
func (p Point) words() (lon, lat string) {
	const margin = 1e-7
	return decimal(min(p.Lon, MaxLon-margin)), decimal(min(p.Lat, MaxLat-margin))
}

func decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// earthRadius is the one that Redis uses.
const earthRadius = 6372797.560856

// DistanceTo returns the great-circle distance, on the sphere that Redis uses.
func (p Point) DistanceTo(q Point) Distance {
	const radians = math.Pi / 180
	north, east := math.Sin((q.Lat-p.Lat)*radians/2), math.Sin((q.Lon-p.Lon)*radians/2)
	h := north*north + math.Cos(p.Lat*radians)*math.Cos(q.Lat*radians)*east*east
	return Distance(2 * earthRadius * math.Asin(math.Sqrt(min(h, 1))))
}

// pointOf returns the middle of the cell that a score stands for. Its 52 bits
// alternate between latitude and longitude.
func pointOf(score uint64) Point {
	const cells = 1 << 26
	middle := func(cell uint64) float64 { return 2*(float64(cell)+0.5)/cells - 1 }
	return Point{Lat: MaxLat * middle(evenBits(score)), Lon: MaxLon * middle(evenBits(score>>1))}
}

func evenBits(x uint64) (packed uint64) {
	for i := range 26 {
		packed |= x >> (2 * i) & 1 << i
	}
	return packed
}
