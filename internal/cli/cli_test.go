package cli

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1": true, "127.8.9.1": true, "::1": true, "localhost": true, "LocalHost": true,
		"": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "localhost.example": false, "127.0.0.1.example": false,
	} {
		require.Equal(t, want, isLoopback(host), host)
	}
}

func TestServeRefusesBadFlagsBeforeItCreatesAnything(t *testing.T) {
	for _, c := range []struct{ flag, value, message string }{
		{"--listen", "nowhere.invalid:0", "--listen nowhere.invalid:0 is not a loopback address"},
		{"--pg", "nowhere.invalid:0", "--pg nowhere.invalid:0 is not a loopback address"},
		{"--http", "nowhere.invalid:0", "--http nowhere.invalid:0 is not a loopback address"},
		{"--listen", "8815", "write it as 127.0.0.1:PORT"},
		{"--memory", "4", `--memory "4" is not a size of at least 32 MiB`},
		{"--memory", "lots", `--memory "lots" is not a size`},
	} {
		data := filepath.Join(t.TempDir(), "data")
		var output strings.Builder
		args := []string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--pg", "127.0.0.1:0", c.flag, c.value}
		require.Equal(t, 1, Run(args, nil, &output, &output))
		require.Contains(t, output.String(), c.message)
		require.NoDirExists(t, data)
	}
}

func TestShellWaitsForTheEndOfAStatement(t *testing.T) {
	for script, want := range map[string]bool{
		"SELECT 1;": true, "SELECT 1; -- done": true, "SELEC 1;": true, "SELECT ';';": true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1 -- not yet;": false, "SELECT 1; SELECT": false,
	} {
		require.Equal(t, want, isComplete(script), script)
	}
}

func TestHistoryKeepsTheMeaningOfSeveralLines(t *testing.T) {
	line, ok := oneLine("SELECT 1 -- one\n  + 2, '--  a';")
	require.True(t, ok)
	require.Equal(t, "SELECT 1 + 2, '--  a';", line)
	_, ok = oneLine("SELECT 'a\nb';")
	require.False(t, ok)
}

func TestALoginLeavesTheMachineOnlyOverTLS(t *testing.T) {
	_, err := connectOptions{token: "t"}.transport(&url.URL{Scheme: "grpc", Host: "nowhere.invalid:1"})
	require.ErrorContains(t, err, "only over TLS")
}

func TestAnErrorDoesNotRepeatAPassword(t *testing.T) {
	for _, script := range []string{"CREATE USER 1 PASSWORD 'hush'", "CREATE USER u PASWORD 'hush'", "SELECT 1, 2 'https://u:hush@host'"} {
		var shown strings.Builder
		report(&shown, placed(errors.New("no (at character 13)"), script, 0))
		require.Equal(t, "error: no\nline 1, column 13\n", shown.String())
	}
}

func TestCompletion(t *testing.T) {
	columns := []tableColumn{
		{"public", "rooms", "Room Name"}, {"public", "rooms", "order"}, {"public", "rooms", "r\x1b[2J"},
		{"public", "readings", "rate"}, {"system", "queries", "query"},
	}
	for typed, want := range map[string]string{
		"SELECT * FROM r|":                      "SELECT * FROM readings/rooms",
		"SELECT * FROM system.q|":               "SELECT * FROM system.queries",
		"SELECT r| FROM rooms":                  `SELECT "Room Name"`,
		`SELECT "Room N|`:                       `SELECT "Room Name"`,
		`SELECT "Room Name", x.o| FROM rooms x`: `SELECT "Room Name", x."order"`,
		"SELECT ra|":                            "SELECT rate",
	} {
		before, after, _ := strings.Cut(typed, "|")
		head, names := completeName(columns, before, after)
		require.Equal(t, want, head+strings.Join(names, "/"))
	}
}
