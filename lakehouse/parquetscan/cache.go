package parquetscan

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"freshet/internal/memory"
	"freshet/internal/types"
)

// budgetShare is the part of the memory budget that a cache may fill.
const budgetShare = 8

// Cache keeps in memory what was last read of all files: footers, fetched bytes and decoded pages.
// Nothing in it ever changes, so whoever holds an item may keep it after it is dropped.
type Cache struct {
	mu      sync.Mutex
	account *memory.Account
	items   *simplelru.LRU[itemKey, *item]
}

type itemKind uint8

const (
	footerItem itemKind = iota
	bytesItem
	chunkItem
	pageItem
)

// itemKey names what was made of a file's bytes at an offset, and for values of which type.
type itemKey struct {
	path   string
	kind   itemKind
	offset int64
	as     types.Type
}

type item struct {
	// loading makes those who want the same item wait for one read. It guards value.
	loading sync.Mutex
	value   any
	// bytes is guarded by Cache.mu.
	bytes int64
}

// itemBytes is about what an item takes beside its value.
const itemBytes = 512

// NewCache returns an empty cache, which must be closed.
func NewCache(budget *memory.Budget) *Cache {
	c := &Cache{account: budget.NewAccount()}
	// Only a size below 1 is refused.
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ itemKey, dropped *item) { c.account.Charge(-dropped.bytes) })
	return c
}

// Close gives the memory back.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Purge()
	c.account.Close()
}

// cached returns an item, and loads it if need be. A failure is not kept.
func cached[T any](c *Cache, key itemKey, load func() (value T, bytes int64, err error)) (T, error) {
	found := c.item(key)
	found.loading.Lock()
	defer found.loading.Unlock()
	if found.value != nil {
		return found.value.(T), nil
	}
	value, bytes, err := load()
	if err == nil {
		found.value = value
		c.grow(key, found, bytes)
	}
	return value, err
}

func (c *Cache) item(key itemKey) *item {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.items.Get(key)
	if !ok {
		found = &item{bytes: itemBytes}
		c.items.Add(key, found)
		c.account.Charge(itemBytes)
	}
	return found
}

func (c *Cache) grow(key itemKey, loaded *item, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now, _ := c.items.Peek(key); now == loaded {
		loaded.bytes += bytes
		c.account.Charge(bytes)
	}
	for c.account.Held() > c.account.Budget().Limit()/budgetShare {
		c.items.RemoveOldest()
	}
}
