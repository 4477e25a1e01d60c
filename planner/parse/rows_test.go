package parse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

func TestConstantRowsAreReadAsTheGrammarReadsThem(t *testing.T) {
	plain := []string{
		"0", "-0", "007", "-12", "2147483647", "2147483648", "-2147483647", "-2147483648", "99999999999999999999", "1.50", "-0.0", "1e5", "-2.5E-3",
		"''", "''''", "'it''s'", `'a\'`, "'é; -- ?'", "'values (1), (2)'", "'a\nb'", "NULL", "null", "True", "FALSE",
	}
	odd := []string{
		"1.", ".5", "1e", "1_000", "0x1F", "- 1", "--1\n2", "+1", "1 + 1", "1a", "nullx", "falſe", "'a'\n'b'", "'a' 'b'", "'a''", `E'\''`, "'1'::int",
		"DEFAULT", "?", "(1)", "", "/* ) */ 1", "'\xff'", "'\x00'",
	}
	frames := []string{
		"INSERT INTO t VALUES %s", "\uFEFF  insert into é(a)values%s ON CONFLICT (a) DO UPDATE SET a = ? RETURNING a;",
		"SELECT ? FROM (VALUES %s) v, (VALUES (1), (2)) w", "VALUES %s ORDER BY 1", "VALUES %s, EMIT", "VALUES %s; SELECT 1", "SELECT 1; VALUES %s",
		"SELECT s.values %s", "SELECT myvalues %s", "SELECT $$ VALUES %s $$", "SELECT 1 -- VALUES %s", `SELECT 1 AS "VALUES %s"`, "PREPARE p AS VALUES %s",
	}
	rng, skimmed := rand.New(rand.NewPCG(1, 1)), 0
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	for range 3000 {
		rows := make([]string, 1+rng.IntN(4))
		for i := range rows {
			cells := make([]string, 1+rng.IntN(3))
			for j := range cells {
				if cells[j] = pick(plain...); rng.IntN(12) == 0 {
					cells[j] = pick(odd...)
				}
			}
			rows[i] = "(" + pick("", " ") + strings.Join(cells, pick(",", " ,\t")) + ")"
		}
		sql := fmt.Sprintf(pick(frames...), strings.Join(rows, pick(",", ",\r\n ")))
		if _, rows, _ := skim(sql); rows != nil {
			skimmed++
		}
		want, wantErr := parseWhole(sql)
		got, err := Parse(sql)
		require.Equal(t, wantErr, err, sql)
		require.True(t, err != nil || proto.Equal(want.Node, got.Node) && want.Inner == got.Inner && want.Params == got.Params, sql)
	}
	require.Greater(t, skimmed, 500)
}

func TestConstantRowsCountTowardsTheLimit(t *testing.T) {
	_, err := Parse("VALUES (1)" + strings.Repeat(",(1)", MaxTokens/2))
	require.Equal(t, errTooLong, err)
}
