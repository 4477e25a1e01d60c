package warehouse

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"freshet/internal/access"
	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
	"freshet/internal/vfs/faultfs"
	"freshet/warehouse/backup"
	"freshet/warehouse/repair"
)

var rewriteStores = flag.Bool("rewrite-stores", false, "make the stores in testdata anew, in the present format")

const (
	storedFolder = "testdata/formats/data"
	storedBackup = "testdata/formats/backup"
)

// stored returns a copy of a checked-in folder. It is in memory, since Iceberg names files by absolute path.
func stored(t *testing.T, folder, at string) *faultfs.FS {
	fs := faultfs.New(1)
	copyFolder(t, vfs.OS, folder, fs, at)
	return fs
}

func TestStoredFormats(t *testing.T) {
	fresh, want := sampleStore(t)
	if *rewriteStores {
		require.NoError(t, os.RemoveAll(filepath.Dir(storedFolder)))
		copyFolder(t, fresh, sampleDir, vfs.OS, storedFolder)
		openAt(t, Config{FS: fresh, Dir: sampleDir}).mustBackUp(nil)
		copyFolder(t, fresh, backupDir, vfs.OS, storedBackup)
	}
	requireSample := func(t *testing.T, config Config) {
		requireWhole(t, config)
		h := openAt(t, config)
		require.Equal(t, want, h.contents())
		h.expect("SELECT * FROM latest", "1 1 none", "2 20 none", "3 3 none", "4 4 none")
		h.expect("SELECT count(*), sum(n) FROM archive", "9990 49949930")
		h.expect("SELECT table_name FROM system.tables WHERE evicted_rows = 10000", "archive")
		h.expect("INSERT INTO sensors (name) VALUES ('next') RETURNING id", "1502")
		reader, err := h.w.LogIn(t.Context(), access.Credentials{User: "reader", Password: "sample reader"}, "")
		require.NoError(t, err)
		_, err = reader.ExecuteScript(t.Context(), "DELETE FROM latest")
		requireError(t, err, sqlerr.PermissionDenied)
		h.exec("INSERT INTO readings VALUES ('2024-01-10', 's0', 1); VACUUM")
		h.requireCoherent()
	}
	t.Run("in place", func(t *testing.T) { requireSample(t, Config{FS: stored(t, storedFolder, sampleDir), Dir: sampleDir}) })
	t.Run("moved", func(t *testing.T) { requireSample(t, Config{FS: stored(t, storedFolder, "/moved"), Dir: "/moved"}) })
	t.Run("restored", func(t *testing.T) {
		config := Config{FS: stored(t, storedBackup, backupDir), Dir: "/restored"}
		require.NoError(t, restore(t, config))
		requireSample(t, config)
	})
}

func TestStoredFolderHasEveryKindOfFile(t *testing.T) {
	fs := stored(t, storedFolder, sampleDir)
	names := strings.Join(slices.Collect(maps.Keys(filesIn(t, fs, sampleDir))), "\n") + "\n"
	for _, ending := range []string{"MANIFEST", ".log", ".sst", ".series", ".dead", "-deletes.parquet", "-list.avro", ".metadata.json"} {
		require.Contains(t, names, ending+"\n")
	}
	h := openAt(t, Config{FS: fs, Dir: sampleDir})
	h.expect("SELECT DISTINCT tier FROM system.files WHERE table_name = 'readings' AND tier IN ('lake', 'late', 'sstable')", "lake", "late", "sstable")
	require.NotEmpty(t, h.w.store.Catalog().Shelves(h.w.store.Catalog().Find(DefaultSchema, "hourly").Id))
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	// Each of our own formats has its version after a magic of eight bytes.
	binary := func(old string) string { return old[:8] + "\x02" + old[9:] }
	for ending, newer := range map[string]func(string) string{
		"MANIFEST": binary, ".log": binary, ".sst": binary, ".series": binary, ".dead": binary,
		"v1.metadata.json": func(old string) string {
			return strings.Replace(old, `"format-version":2`, `"format-version":3,"next-row-id":0`, 1)
		},
	} {
		t.Run(ending, func(t *testing.T) {
			config := Config{FS: stored(t, storedFolder, sampleDir), Dir: sampleDir}
			for name, contents := range filesIn(t, config.FS, sampleDir) {
				if strings.HasSuffix(name, ending) {
					require.NoError(t, vfs.Into(config.FS, sampleDir).AddBytes(name, []byte(newer(contents))))
				}
			}
			before := filesIn(t, config.FS, sampleDir)
			_, err := repair.Discard(t.Context(), siteOf(t, config))
			requireError(t, err, sqlerr.Corrupt, ending+" has format version", "this build reads version")
			require.Equal(t, before, filesIn(t, config.FS, sampleDir), "a newer file is not damage")
			_, err = Open(config)
			requireError(t, err, sqlerr.Corrupt, ending+" has format version", "this build reads version")
		})
	}
	fs := stored(t, storedBackup, backupDir)
	index := strings.Replace(filesIn(t, fs, backupDir)["BACKUP"], `"version": 1`, `"version": 2`, 1)
	require.NoError(t, vfs.Into(fs, backupDir).AddBytes("BACKUP", []byte(index)))
	_, err := backup.Open(t.Context(), fs, backupDir)
	requireError(t, err, sqlerr.Corrupt, "BACKUP has format version 2")
}
