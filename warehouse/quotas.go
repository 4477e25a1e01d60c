package warehouse

import (
	"cmp"

	"freshet/internal/quota"
	"freshet/internal/sqlerr"
)

// The limits when Config names none.
const (
	DefaultConnections   = 10_000
	DefaultSubscriptions = 50_000
)

// Quotas bound what all clients together may hold. Each door keeps to its own.
type Quotas struct{ Flight, Postgres, HTTP, subscriptions *quota.Quota }

func newQuotas(config Config) Quotas {
	connections := func(port string) *quota.Quota {
		return quota.New(port+" connections", cmp.Or(config.MaxConnections, DefaultConnections), sqlerr.TooManyConnections, "--max-connections")
	}
	subscriptions := quota.New("subscriptions", cmp.Or(config.MaxSubscriptions, DefaultSubscriptions), sqlerr.TooManyOthers, "--max-subscriptions")
	return Quotas{connections("Flight"), connections("PostgreSQL"), connections("HTTP"), subscriptions}
}

// Quotas returns the server's.
func (w *Warehouse) Quotas() Quotas { return w.quotas }
