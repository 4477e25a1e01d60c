package keymap

import (
	"encoding/binary"

	"freshet/internal/sqlerr"
)

// A record is a key's id and its length, 4 bytes each, then the encoded key, then padding. Its
// place is its page's number above its offset there, counted in recordAlign bytes.
const (
	recordHeader = 8
	recordAlign  = 8
	offsetBits   = 16
	maxPageBytes = recordAlign << offsetBits
)

// records holds encoded keys in pages, so that growing copies none. Page 0 holds no record, which
// keeps every place from being 0.
type records struct {
	pages [][]byte
	bytes int
}

func newRecords() records { return records{pages: [][]byte{make([]byte, recordAlign)}} }

func (r *records) at(place uint32) []byte {
	return r.pages[place>>offsetBits][place%(1<<offsetBits)*recordAlign:]
}

func (r *records) get(place uint32) (id uint32, key []byte) {
	record := r.at(place)
	header := binary.LittleEndian.Uint64(record)
	return uint32(header), record[recordHeader : recordHeader+header>>32]
}

func (r *records) add(id uint32, key []byte) (place uint32) {
	size := (recordHeader + len(key) + recordAlign - 1) &^ (recordAlign - 1)
	if last := r.pages[len(r.pages)-1]; len(last)+size > cap(last) {
		if len(r.pages) == 1<<(32-offsetBits) {
			panic(sqlerr.New(sqlerr.LimitExceeded, "distinct keys held in memory passed the limit of 32 GiB"))
		}
		pageBytes := max(size, min(r.bytes, maxPageBytes))
		r.pages, r.bytes = append(r.pages, make([]byte, 0, pageBytes)), r.bytes+pageBytes
	}
	page := &r.pages[len(r.pages)-1]
	at := len(*page)
	*page = (*page)[:at+size]
	binary.LittleEndian.PutUint64((*page)[at:], uint64(len(key))<<32|uint64(id))
	copy((*page)[at+recordHeader:], key)
	return uint32((len(r.pages)-1)<<offsetBits | at/recordAlign)
}
