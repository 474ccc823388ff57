package mockworker

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// uuidV7 lays out a version 7 UUID from a time in epoch ms and 64 other bits.
func uuidV7(ms int64, bits uint64) string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], uint64(ms)<<16|0x7000|bits>>52)
	binary.BigEndian.PutUint64(raw[8:], 1<<63|bits&(1<<62-1))
	h := hex.EncodeToString(raw[:])
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func newUUID() string { return uuidV7(time.Now().UnixMilli(), rand.Uint64()) }

func isUUIDv7(id string) bool {
	if len(id) != 36 || id[8] != '-' || id[13] != '-' || id[18] != '-' || id[23] != '-' {
		return false
	}
	raw, err := hex.DecodeString(strings.ReplaceAll(id, "-", ""))
	return err == nil && len(raw) == 16 && raw[6]>>4 == 7 && raw[8]>>6 == 2
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func isSHA256(hash string) bool {
	return len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == ""
}

// newID mints an id that the contract treats as opaque.
func (w *Worker) newID(kind string) string {
	if w.varies(variantOpaqueIDs) {
		return kind + "_" + strconv.FormatUint(rand.Uint64(), 36) + "." + strconv.FormatUint(w.nextSerial(), 36)
	}
	return newUUID()
}

// iso formats a time as RFC 3339.
func (w *Worker) iso(t time.Time) string {
	if w.varies(variantZoneOffset) {
		return t.UTC().Format("2006-01-02T15:04:05.000000-07:00")
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// clip keeps the first n characters, without holding on to the rest.
func clip(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return strings.Clone(s[:i])
		}
	}
	return s
}
