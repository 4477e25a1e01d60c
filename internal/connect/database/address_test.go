package database

import (
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/connect"
)

var testProduct = &Product{Schemes: []string{"postgres"}, Port: 5432, Quote: '"', LowerCase: true}

func placeOf(url, table string) (Place, error) {
	return testProduct.place(connect.Link{Options: map[string]string{"url": url, "table": table}})
}

func TestAPlaceIsReadFromItsOptionsAlone(t *testing.T) {
	place, err := placeOf("postgres://ann:s%40%2Fcret@[::1]:99/shop", `Sales."Odd.""Name"`)
	require.NoError(t, err)
	require.Equal(t, Place{Address: Address{Host: "::1", Port: 99, User: "ann", Password: "s@/cret", Database: "shop"}, Schema: "sales", Table: `Odd."Name`}, place)
	require.Equal(t, `"sales"."Odd.""Name"`, testProduct.Name(place.Schema, place.Table))

	for _, table := range []string{"", "a.b.c", "a.", `"open`} {
		_, err := placeOf("postgres://ann@localhost/shop", table)
		require.ErrorContains(t, err, "must be a name or schema.name")
	}
}

func TestAnotherHostIsVerifiedUnlessTheURLSaysOtherwise(t *testing.T) {
	place, err := placeOf("postgres://ann@db.example/shop", "t")
	require.NoError(t, err)
	require.Equal(t, "db.example", place.TLS.ServerName)
	require.False(t, place.TLS.InsecureSkipVerify)

	place, err = placeOf("postgres://ann@db.example/shop?sslmode=disable", "t")
	require.NoError(t, err)
	require.Nil(t, place.TLS)
}

func TestABadURLIsRefusedAndNotQuoted(t *testing.T) {
	for _, url := range []string{
		"host=db password=hunter2", "mysql://ann:hunter2@db/shop", "postgres://ann:hunter2@/shop", "postgres://ann:hunter2%@db/shop",
		"postgres://ann:1/hunter2@db/shop", "postgres://ann:a@b?hunter2@db/shop", "postgres://ann:hunter2@db:0/shop", "postgres://ann@db/shop?password=hunter2",
		"postgres://ann:hunter2@db/shop?sslmode=prefer", "postgres://ann:hunter2@db/shop?sslkey=key.pem",
	} {
		_, err := placeOf(url, "t")
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
