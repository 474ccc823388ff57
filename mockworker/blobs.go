package mockworker

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"unique"
)

const (
	maxBlob      = 64 << 20
	maxBlobTotal = 128 << 20
	blobChunk    = 32 << 10
)

// A blob is held in interned chunks, so a large one made of a repeated pattern is small.
type blob struct {
	chunks []unique.Handle[string]
	size   int
}

// blobStore is shared by all sessions, and forgets its oldest blobs when it is full.
type blobStore struct {
	byHash map[string]blob
	order  []string
	total  int
}

func (s *blobStore) holds(hash string) bool {
	_, stored := s.byHash[hash]
	return stored
}

func (s *blobStore) put(hash string, b blob) {
	if s.holds(hash) {
		return
	}
	s.byHash[hash], s.order, s.total = b, append(s.order, hash), s.total+b.size
	for s.total > maxBlobTotal || len(s.order) > maxRecords {
		oldest := shift(&s.order)
		s.total -= s.byHash[oldest].size
		delete(s.byHash, oldest)
	}
}

// readBlob reads at most one byte more than the limit.
func readBlob(body io.Reader, limit int) (b blob, hash string, err error) {
	sum, buf := sha256.New(), make([]byte, blobChunk)
	body = io.TeeReader(io.LimitReader(body, int64(limit)+1), sum)
	for err == nil {
		n := 0
		for n < len(buf) && err == nil {
			var got int
			got, err = body.Read(buf[n:])
			n += got
		}
		b.chunks, b.size = append(b.chunks, unique.Make(string(buf[:n]))), b.size+n
	}
	if !errors.Is(err, io.EOF) {
		return blob{}, "", err
	}
	return b, hex.EncodeToString(sum.Sum(nil)), nil
}

func badHash() reply { return badRequest("hash must be 64 lowercase hex digits") }

func tooLarge(message string) reply { return refuse(http.StatusRequestEntityTooLarge, "", message) }

func (w *Worker) pushBlob(c *call) reply {
	id, hash, limit := c.path("sessionId"), c.path("hash"), maxBlob
	if w.faults.BlobCapTooHigh {
		limit += maxBlob / 2
	}
	if w.faults.BlobCapOffByOne {
		limit--
	}
	switch {
	case !isUUIDv7(id):
		return w.badSyncID()
	case !isSHA256(hash):
		return badHash()
	case w.foreign(c) && !w.faults.StrangerPushesBlob:
		return notFound("session")
	case c.req.ContentLength > int64(limit):
		return tooLarge("a blob is at most 64 MiB")
	}
	var (
		b      blob
		actual string
		err    error
	)
	w.unlocked(func() { b, actual, err = readBlob(c.req.Body, limit) })
	switch {
	case err != nil:
		return badRequest("cannot read the body: " + err.Error())
	case b.size == 0 && w.faults.EmptyBlobRefused:
		return badRequest("the body is empty")
	case b.size > limit:
		return tooLarge("a blob is at most 64 MiB")
	case actual != hash && !w.faults.BlobHashUnchecked:
		if w.faults.MismatchedBlobStored {
			w.blobs.put(hash, b)
		}
		return badRequest("blob hash mismatch")
	case w.failingBlobs.get(id):
		w.failingBlobs.put(id, w.faults.BlobRetryFails)
		return refuse(http.StatusBadGateway, "", "blob store write failed")
	}
	if w.faults.BlobKeepsOneChunk {
		b.chunks, b.size = b.chunks[:1], min(b.size, blobChunk)
	}
	w.blobs.put(hash, b)
	return reply{status: http.StatusNoContent}
}

// badSyncID refuses a malformed session id on the routes whose prose names no status for it.
func (w *Worker) badSyncID() reply {
	if w.varies(variantSyncBadID404) {
		return notFound("session")
	}
	return badSessionID()
}

func (w *Worker) pullBlob(c *call) reply {
	hash := c.path("hash")
	if !isSHA256(hash) && !w.faults.MalformedHashIs404 {
		return badHash()
	}
	if !isUUIDv7(c.path("sessionId")) {
		return w.badSyncID()
	}
	s, refusal := w.ownSession(c, w.faults.StrangerPullsBlob)
	if s == nil {
		return refusal
	}
	referenced := slices.ContainsFunc(s.snapshots, func(snap snapshot) bool {
		return (snap.Key == c.path("key") || w.faults.BlobKeyIgnored) &&
			slices.ContainsFunc(snap.Manifest, func(file [2]string) bool { return file[1] == hash })
	})
	if !w.blobs.holds(hash) || !referenced && !w.faults.UnreferencedBlobServed {
		return notFound("blob")
	}
	b := w.blobs.byHash[hash]
	return reply{stream: func(rw http.ResponseWriter) {
		rw.Header().Set("Content-Type", "application/octet-stream")
		rw.Header().Set("Content-Length", strconv.Itoa(b.size))
		for _, chunk := range b.chunks {
			if _, err := io.WriteString(rw, chunk.Value()); err != nil {
				return
			}
		}
	}}
}
