package hub

import (
	"strconv"
	"strings"
	"sync"
)

const slotCount = 16384

// Slot returns the Cluster slot of a key: the CRC-16 (XMODEM) of its hash tag, or else of all of it.
func Slot(key string) int {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if end := strings.IndexByte(rest, '}'); end > 0 {
			key = rest[:end]
		}
	}
	var crc uint16
	for ; len(key) >= 4; key = key[4:] {
		crc = crcTables[3][byte(crc>>8)^key[0]] ^ crcTables[2][byte(crc)^key[1]] ^ crcTables[1][key[2]] ^ crcTables[0][key[3]]
	}
	for i := range len(key) {
		crc = crc<<8 ^ crcTables[0][byte(crc>>8)^key[i]]
	}
	return int(crc % slotCount)
}

// crcTables[n] holds the CRC of each byte followed by n zeros.
var crcTables = func() (tables [4][256]uint16) {
	const polynomial = 0x1021
	for i := range 256 {
		crc := uint16(i) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ crc>>15*polynomial
			}
			tables[n][i] = crc
		}
	}
	return tables
}()

// hashTag returns the nth of an endless row of short hash tags.
func hashTag(n int) string { return "{" + strconv.FormatInt(int64(n), 36) + "}" }

// slotTags holds, for each slot, the first hash tag that falls in it.
var slotTags = sync.OnceValue(func() []string {
	tags := make([]string, slotCount)
	for n, missing := 0, slotCount; missing > 0; n++ {
		tag := hashTag(n)
		if slot := Slot(tag); tags[slot] == "" {
			tags[slot] = tag
			missing--
		}
	}
	return tags
})
