package warehouse

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs/faultfs"
	"freshet/warehouse/repair"
)

func siteOf(t testing.TB, config Config) repair.Site {
	site, err := config.Site()
	require.NoError(t, err)
	return site
}

func findings(t testing.TB, config Config) []repair.Finding {
	report, err := repair.Check(t.Context(), siteOf(t, config), repair.TrustNothing)
	require.NoError(t, err)
	return report.Findings
}

func requireWhole(t testing.TB, config Config) { require.Empty(t, findings(t, config)) }

// requireCoherent holds the sample's indexes, views, counts and lake against its tables' rows.
func (h *harness) requireCoherent() {
	h.Helper()
	same := func(a, b string) { require.Equal(h, h.exec(b), h.exec(a), a) }
	same("SELECT * FROM hourly", "SELECT sid, date_trunc('hour', ts), sum(val), count(*) FROM readings GROUP BY 1, 2")
	same("SELECT * FROM totals", "SELECT sid, count(*) FROM readings GROUP BY 1")
	same("SELECT * FROM sensors WHERE region IN (1, 7, 99)", "SELECT * FROM sensors WHERE region + 0 IN (1, 7, 99)")
	same("SELECT * FROM archive WHERE n IN (7, 8, 9000)", "SELECT * FROM archive WHERE n + 0 IN (7, 8, 9000)")
	same("SELECT count(DISTINCT id), count(DISTINCT name) FROM sensors", "SELECT count(*), count(name) FROM sensors")
	same("SELECT count(DISTINCT k) FROM latest", "SELECT count(*) FROM latest")
	// Exactly the names that are present are taken.
	h.exec(`INSERT INTO sensors (name) SELECT 'n' || i FROM generate_series(1, 1500) g(i) ON CONFLICT DO NOTHING; CHECKPOINT`)
	h.expect("SELECT count(*) FROM sensors WHERE name ~ '^n[0-9]'", "1500")
	for _, table := range []string{"readings", "hourly", "alarms", "archive", "sensors", "latest"} {
		count := "SELECT count(*) FROM " + table
		same("SELECT rows FROM system.tables WHERE table_name = '"+table+"'", count)
		same("SELECT coalesce(sum(rows), 0) FROM system.files WHERE tier = 'lake' AND table_name = '"+table+"'", count)
	}
	h.expect("SELECT last_error FROM system.tables WHERE last_error IS NOT NULL")
}

func namesIn(t testing.TB, fs *faultfs.FS, pattern string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(filesIn(t, fs, sampleDir))), func(name string) bool {
		matches, _ := filepath.Match(pattern, name)
		return !matches
	})
}

func discard(t testing.TB, config Config) repair.Outcome {
	outcome, err := repair.Discard(t.Context(), siteOf(t, config))
	require.NoError(t, err)
	requireWhole(t, config)
	return outcome
}

func TestCheckChangesNothingAndKeepsOutOfAServersWay(t *testing.T) {
	fs, _ := sampleStore(t)
	config, before := Config{FS: fs, Dir: sampleDir}, filesIn(t, fs, sampleDir)
	require.Empty(t, discard(t, config).Aside)
	require.Equal(t, before, filesIn(t, fs, sampleDir))
	require.Zero(t, fs.OpenFiles())

	openAt(t, config)
	_, err := repair.Check(t.Context(), siteOf(t, config), repair.TrustNothing)
	requireError(t, err, sqlerr.InUse, "a server is running on /data")
}

func TestEachFileCanBeDamagedAndDiscarded(t *testing.T) {
	fs, want := sampleStore(t)
	for _, name := range namesIn(t, fs, "tables/*") {
		for _, how := range []string{"flipped", "removed"} {
			t.Run(filepath.Base(name)+" "+how, func(t *testing.T) {
				t.Parallel()
				fs, _ := sampleStore(t)
				config, path := Config{FS: fs, Dir: sampleDir}, filepath.Join(sampleDir, name)
				if how == "flipped" {
					require.NoError(t, fs.Corrupt(path, 13))
				} else {
					require.NoError(t, fs.Remove(path))
				}
				before, found := filesIn(t, fs, sampleDir), findings(t, config)
				require.Len(t, found, 1)
				require.ErrorContains(t, found[0].Cause, path)
				require.Equal(t, before, filesIn(t, fs, sampleDir))

				if outcome := discard(t, config); how == "flipped" {
					require.Equal(t, before[name], filesIn(t, fs, outcome.Aside)[name])
				}
				h := openAt(t, config)
				requireLoss(t, found[0], want, h.contents())
				h.requireCoherent()
			})
		}
	}
}

// requireLoss holds what the sample's own tables have lost against what a finding said.
func requireLoss(t *testing.T, finding repair.Finding, before, after map[string][]string) {
	for _, table := range []string{"readings", "archive", "sensors", "latest", "other.kinds", "young"} {
		isSubject := strings.HasSuffix(finding.Subject, table+`"`) && !strings.HasPrefix(finding.Subject, "the working state")
		first, _, _ := strings.Cut(finding.Loss, " ")
		switch stated, err := strconv.Atoi(strings.ReplaceAll(first, ",", "")); {
		case !isSubject || first == "nothing:":
			require.Equal(t, before[table], after[table], table)
		case first == "every":
			require.Empty(t, after[table])
		case err != nil:
			require.Empty(t, without(before[table], after[table]), "deleted rows may come back, and no other goes")
		default:
			require.Empty(t, without(after[table], before[table]))
			// What is stated counts the rows that had been deleted, of which no table has more than ten.
			require.InDelta(t, stated-5, len(before[table])-len(after[table]), 5)
		}
	}
}

func without(rows, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool {
		_, found := slices.BinarySearch(sorted, row)
		return found
	})
}

// damageReadings flips a byte in the first block of the table's largest SSTable.
func damageReadings(t *testing.T) Config {
	fs, _ := sampleStore(t)
	config := Config{FS: fs, Dir: sampleDir}
	h := openAt(t, config)
	info, err := h.w.store.Describe(t.Context(), h.w.store.Catalog().Find(DefaultSchema, "readings").Id)
	require.NoError(t, err)
	require.NoError(t, h.w.Close())
	require.NoError(t, fs.Corrupt(filepath.Join(sampleDir, info.Files[0].Name), 13))
	return config
}

func TestOnlyTheDamagedBlockIsLost(t *testing.T) {
	config := damageReadings(t)
	h := openAt(t, config)
	cursor := h.w.store.Cursor(h.w.store.Snapshot().Seq())
	require.NoError(t, h.w.Close())

	outcome := discard(t, config)
	require.Len(t, outcome.Findings, 1)
	require.Equal(t, `stream "public.readings"`, outcome.Findings[0].Subject)
	require.Equal(t, "1,024 of the 6,000 rows that it stores, with ts from 2024-01-10 00:00:00 to 2024-01-10 02:50:30", outcome.Findings[0].Loss)
	require.Equal(t, []string{`materialized view "public.hourly"`}, outcome.Recomputed)
	require.Equal(t, []string{`stream "public.alarms"`}, outcome.Kept)
	kept := slices.Collect(maps.Keys(filesIn(t, config.FS, outcome.Aside)))
	require.True(t, slices.ContainsFunc(kept, func(name string) bool {
		return strings.HasPrefix(name, "lake/readings") && strings.HasSuffix(name, ".parquet")
	}),
		"the lake's copy of the lost rows is kept")

	h = openAt(t, config)
	h.expect("SELECT count(*), min(ts) FROM readings WHERE sid = 's0' AND ts IS NOT NULL", "975 2024-01-10 02:50:40")
	_, err := h.try(fmt.Sprintf("SELECT * FROM readings EMIT CHANGES FROM %d", cursor))
	requireError(t, err, sqlerr.InvalidParameterValue, "has expired")
	h.exec("INSERT INTO readings VALUES ('2024-01-11', 's1', 999)")
	h.expect("SELECT count(*) FROM alarms", "8")
}

func TestADiscardThatIsCutShortIsFinishedByTheNext(t *testing.T) {
	damaged := damageReadings(t)
	start := func() (*faultfs.FS, Config) {
		fs := faultfs.New(1)
		copyFolder(t, damaged.FS, sampleDir, fs, sampleDir)
		return fs, Config{FS: fs, Dir: sampleDir}
	}
	fs, config := start()
	copied := fs.Calls()
	findings(t, config)
	checked := fs.Calls() - copied
	_, err := repair.Discard(t.Context(), siteOf(t, config))
	require.NoError(t, err)
	changing := fs.Calls() - copied - 2*checked
	for call := checked; call < checked+changing; call += 1 + changing/20 {
		fs, config := start()
		fs.PowerOffAt(fs.Calls() + call)
		_, _ = repair.Discard(t.Context(), siteOf(t, config))
		config.FS = fs.Restart()
		if err := siteOf(t, config).CheckFinished(); err != nil {
			_, err = Open(config)
			requireError(t, err, sqlerr.Corrupt, "has not finished", "run it again")
		}
		discard(t, config)
		h := openAt(t, config)
		h.expect("SELECT count(*) FROM readings", "4974")
		h.requireCoherent()
		require.NoError(t, h.w.Close())
	}
}

func TestDamageInTheLogLosesOnlyLaterCommits(t *testing.T) {
	fs, _ := sampleStore(t)
	config := Config{FS: fs, Dir: sampleDir}
	h := openAt(t, config)
	h.exec(`INSERT INTO latest VALUES (5, 5, 'kept'); INSERT INTO latest VALUES (6, 6, 'the damaged record');
		CREATE TABLE lost AS SELECT 1; INSERT INTO readings VALUES ('2024-01-10', 'lost', 1); SELECT * FROM totals`)
	for _, name := range []string{"lost", "readings"} {
		require.NoError(t, h.w.tiers.CatchUp(t.Context(), h.w.store.Catalog().Find(DefaultSchema, name).Id, false))
	}
	cursor := h.w.store.Cursor(h.w.store.Snapshot().Seq())
	require.NoError(t, h.w.Close())
	for name, contents := range filesIn(t, fs, sampleDir) {
		if at := strings.Index(contents, "the damaged record"); at >= 0 && strings.HasSuffix(name, ".log") {
			require.NoError(t, fs.Corrupt(filepath.Join(sampleDir, name), int64(at)))
		}
	}

	outcome := discard(t, config)
	require.Len(t, outcome.Findings, 1)
	require.Contains(t, outcome.Findings[0].Loss, "every commit after the one of")
	h = openAt(t, config)
	h.expect("SELECT k FROM latest WHERE k > 4", "5")
	h.expect("SELECT * FROM readings WHERE sid = 'lost'")
	h.requireCoherent()
	_, err := h.try(fmt.Sprintf("SELECT * FROM readings EMIT CHANGES FROM %d", cursor))
	requireError(t, err, sqlerr.InvalidParameterValue, "has expired")
}

func TestDamageInTheLake(t *testing.T) {
	for pattern, lostRows := range map[string]int{
		"lake/sensors*/data/*.parquet": 0, "lake/sensors*/metadata/*-list.avro": 0, "lake/archive*/metadata/v*.json": 0,
		"lake/archive*/data/*-deletes.parquet": 0, "lake/archive*/data/*[0-9a-f].parquet": 8192 - 7,
	} {
		t.Run(pattern, func(t *testing.T) {
			fs, want := sampleStore(t)
			config := Config{FS: fs, Dir: sampleDir}
			for _, name := range namesIn(t, fs, pattern) {
				at := int64(0)
				if strings.HasSuffix(name, ".parquet") {
					at = damageableOffset(t, fs, name)
				}
				require.NoError(t, fs.Corrupt(filepath.Join(sampleDir, name), at))
			}
			require.Contains(t, discard(t, config).Findings[0].Subject, "the lake's copy of")
			h := openAt(t, config)
			require.Equal(t, want["sensors"], h.exec("SELECT * FROM sensors"))
			left := h.exec("SELECT * FROM archive")
			require.Empty(t, without(left, want["archive"]))
			require.Len(t, left, len(want["archive"])-lostRows)
			h.requireCoherent()
		})
	}
}

func TestEvictedRowsWhoseFileCannotBeOpened(t *testing.T) {
	for harm, do := range map[string]func(fs *faultfs.FS, path string, size int64) error{
		"missing":          func(fs *faultfs.FS, path string, _ int64) error { return fs.Remove(path) },
		"a damaged footer": func(fs *faultfs.FS, path string, size int64) error { return fs.Corrupt(path, size-1) },
	} {
		t.Run(harm, func(t *testing.T) {
			fs, want := sampleStore(t)
			config := Config{FS: fs, Dir: sampleDir}
			for _, name := range namesIn(t, fs, "lake/archive*/data/*[0-9a-f].parquet") {
				require.NoError(t, do(fs, filepath.Join(sampleDir, name), int64(len(filesIn(t, fs, sampleDir)[name]))))
			}
			lost := discard(t, config).Findings
			require.Equal(t, `stream "public.archive"`, lost[len(lost)-1].Subject)
			h := openAt(t, config)
			require.Equal(t, want["sensors"], h.exec("SELECT * FROM sensors"))
			h.expect("SELECT count(*) FROM archive", "0")
			h.requireCoherent()
		})
	}
}

// damageableOffset is within the first page of a Parquet file's last column.
func damageableOffset(t *testing.T, fs *faultfs.FS, name string) int64 {
	contents := filesIn(t, fs, sampleDir)[name]
	file, err := parquet.OpenFile(strings.NewReader(contents), int64(len(contents)))
	require.NoError(t, err)
	page := file.OffsetIndexes()[len(file.Metadata().RowGroups[0].Columns)-1].PageLocations[0]
	return page.Offset + int64(page.CompressedPageSize) - 1
}

func TestWhatDiscardingCannotMendIsLeftAlone(t *testing.T) {
	config := damageReadings(t)
	fs := config.FS.(*faultfs.FS)
	before := filesIn(t, fs, sampleDir)
	config.LakeURL = "/elsewhere"
	outcome, err := repair.Discard(t.Context(), siteOf(t, config))
	requireError(t, err, sqlerr.Corrupt, "nothing was discarded")
	require.ErrorContains(t, outcome.Findings[0].Cause, "the lake in /elsewhere lacks the folder archive-")
	require.Equal(t, before, filesIn(t, fs, sampleDir))

	require.NoError(t, fs.Corrupt(sampleDir+"/MANIFEST", 20))
	_, err = repair.Discard(t.Context(), siteOf(t, config))
	requireError(t, err, sqlerr.Corrupt, "MANIFEST is damaged", "restore a backup")
}
