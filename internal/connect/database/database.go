// Package database is what the PostgreSQL and MySQL connectors share.
//
// A source keeps a table equal to one upstream: source.go takes a snapshot and then follows the
// database's log, and a Mirror turns both into commits. A sink (sink.go) applies each step to a
// table downstream in one transaction, with its cursor. A connector supplies the wire protocol, the
// catalog and the SQL dialect, as an Upstream and a Downstream. Each belongs to one goroutine.
package database

import (
	"strings"

	"freshet/internal/connect"
)

// Product is one kind of database.
type Product struct {
	// Schemes are those of its URLs. The first also names the connector.
	Schemes []string
	Port    uint16
	// Quote encloses a name, and LowerCase says that a name without it means its lower case.
	Quote     byte
	LowerCase bool
}

var options = []connect.Option{
	{Name: "url", Required: true, Secrecy: connect.Address},
	{Name: "table", Required: true, Fixed: true},
}

// Place is a table in a database.
type Place struct {
	Address
	// Schema is empty for the connection's default.
	Schema, Table string
}

func (p *Product) place(link connect.Link) (place Place, err error) {
	if place.Address, err = p.address(link); err != nil {
		return place, err
	}
	switch parts := p.splitName(link.Options["table"]); len(parts) {
	case 1:
		place.Table = parts[0]
	case 2:
		place.Schema, place.Table = parts[0], parts[1]
	default:
		err = connect.Invalid("the option table must be a name or schema.name, not %.100q", link.Options["table"])
	}
	return place, err
}

// splitName reads names joined by dots, and returns nil if one is empty or has an open quote.
func (p *Product) splitName(text string) (parts []string) {
	var part []byte
	quoted := false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '.' && !quoted:
			if len(part) == 0 || quoted {
				return nil
			}
			parts, part = append(parts, string(part)), nil
		case text[i] == p.Quote && quoted && i+1 < len(text) && text[i+1] == p.Quote:
			part, i = append(part, p.Quote), i+1
		case text[i] == p.Quote:
			quoted = !quoted
		case p.LowerCase && !quoted && text[i] >= 'A' && text[i] <= 'Z':
			part = append(part, text[i]+'a'-'A')
		default:
			part = append(part, text[i])
		}
	}
	return parts
}

// Name spells names for SQL, joined by dots. It leaves out empty ones.
func (p *Product) Name(parts ...string) string {
	quote := string(p.Quote)
	var quoted []string
	for _, part := range parts {
		if part != "" {
			quoted = append(quoted, quote+strings.ReplaceAll(part, quote, quote+quote)+quote)
		}
	}
	return strings.Join(quoted, ".")
}
