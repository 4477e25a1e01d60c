package function

import (
	entropy "crypto/rand"
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"

	"freshet/internal/kernel"
	"freshet/internal/types"
	"freshet/internal/vector"
)

var uuidFunctions = []*Function{
	{
		Name: "gen_random_uuid", Aliases: []string{"uuidv4", "uuid_generate_v4"}, Description: "A random UUID, of version 4.",
		Example: "gen_random_uuid()", volatile: true,
		overloads: []overload{takes().gives(uuid, shared(randomUUIDs))},
	},
	{
		Name: "uuidv7", Description: "A UUID of version 7, which starts with the time. Each is above those that the server made before.",
		Example: "uuidv7()", volatile: true,
		overloads: []overload{takes().gives(uuid, shared(ascendingUUIDs))},
	},
	{
		Name: "uuid_extract_version", Description: "The version, or NULL for a variant that RFC 9562 does not describe.",
		Example: "uuid_extract_version(uuidv7())", Gives: "7",
		overloads: []overload{takes(uuid).gives(smallint, shared(kernel.EachNullable(func(r kernel.Row) (int16, bool, error) {
			_, version, ok := readUUID(r)
			return version, ok, nil
		})))},
	},
	{
		Name: "uuid_extract_timestamp", Description: "The time in a UUID of version 1 or 7, or else NULL.",
		Example: "uuid_extract_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f')", Gives: "2022-02-22 19:22:22+00",
		overloads: []overload{takes(uuid).gives(timestamptz, shared(kernel.EachNullable(uuidTime)))},
	},
}

// The first half of a UUID has its version in bits 12 to 15, and the second starts with its variant.
const (
	versionShift   = 12
	versionMask    = 0xf << versionShift
	variantShift   = 62
	variantRFC9562 = 0b10
)

func newUUID(first, second uint64, version uint64) types.Int128 {
	return types.UUIDOfHalves(first&^versionMask|version<<versionShift, second>>2|variantRFC9562<<variantShift)
}

func readUUID(r kernel.Row) (first uint64, version int16, isRFC9562 bool) {
	first, second := types.UUIDHalves(kernel.Get[types.Int128](r, 0))
	return first, int16(first & versionMask >> versionShift), second>>variantShift == variantRFC9562
}

// randomValues stretches a seed with a cipher, which is as hard to predict and quicker than the system's source.
func randomValues(out *vector.Vector, rows int) []types.Int128 {
	values := vector.Extend[types.Int128](out, rows)
	var seed [32]byte
	_, _ = entropy.Read(seed[:]) // Neither Read ever fails.
	_, _ = rand.NewChaCha8(seed).Read(vector.Cast[byte](values))
	return values
}

func randomUUIDs(out *vector.Vector, _ []*vector.Vector, rows int) error {
	values := randomValues(out, rows)
	for i, value := range values {
		values[i] = newUUID(uint64(value.Hi), value.Lo, 4)
	}
	return nil
}

// uuidClock counts 4,096 ticks to the millisecond, and never gives a tick twice.
var uuidClock struct {
	sync.Mutex
	last uint64
}

func nextUUIDTick() uint64 {
	uuidClock.Lock()
	defer uuidClock.Unlock()
	now := time.Now()
	uuidClock.last = max(uuidClock.last+1, uint64(now.UnixMilli())<<versionShift+uint64(now.Nanosecond()%1e6)<<versionShift/1e6)
	return uuidClock.last
}

// ascendingUUIDs gives a batch one tick, and numbers its rows ahead of their random bits.
func ascendingUUIDs(out *vector.Vector, _ []*vector.Vector, rows int) error {
	values, tick, rowBits := randomValues(out, rows), nextUUIDTick(), bits.Len(uint(rows-1))
	first := tick>>versionShift<<16 | tick&(1<<versionShift-1)
	for i, value := range values {
		values[i] = newUUID(first, uint64(i)<<(64-rowBits)|value.Lo>>rowBits, 7)
	}
	return nil
}

func uuidTime(r kernel.Row) (micros int64, known bool, err error) {
	// Version 1 counts tenths of a microsecond from the start of the Gregorian calendar, low bits first.
	const gregorianMicros = 12_219_292_800e6
	first, version, ok := readUUID(r)
	if version == 1 {
		ticks := first&(1<<versionShift-1)<<48 | first>>16&0xffff<<32 | first>>32
		return int64(ticks/10) - gregorianMicros, ok, nil
	}
	return int64(first>>16) * 1000, ok && version == 7, nil
}
