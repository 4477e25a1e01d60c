package repair

import (
	"context"
	"slices"
	"strings"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/lakehouse"
	"freshet/tslsm"
)

// Report is what a check has found.
type Report struct {
	// Files counts those that were judged.
	Files    int
	Findings []Finding
	// LakeMissing says that the local folder which was given as the lake is not there.
	LakeMissing bool
}

// Finding is one damaged file.
type Finding struct {
	// Subject is what the file belongs to.
	Subject string
	Cause   error
	// Loss is what going on without it costs, and empty if discarding cannot help.
	Loss string
}

// examination is a check that still holds the folder.
type examination struct {
	Report
	site   Site
	store  *tslsm.Inspection
	tables map[uint64]*lakehouse.Stored
}

// Check reads every file that a server would, except the lake's Parquet files that are trusted, and
// changes nothing. It fails only if it cannot tell what is damaged.
func Check(ctx context.Context, site Site, trusted func(lakeFile string) bool) (Report, error) {
	if err := site.CheckFinished(); err != nil {
		return Report{}, err
	}
	e, err := examine(ctx, site, trusted)
	if err != nil {
		return Report{}, err
	}
	defer e.store.Close()
	if len(e.store.Damage) == 0 {
		err = e.store.Rehearse()
	}
	return e.Report, err
}

// TrustNothing has Check read all of the lake.
func TrustNothing(string) bool { return false }

func examine(ctx context.Context, site Site, trusted func(string) bool) (_ *examination, err error) {
	e := &examination{site: site, tables: map[uint64]*lakehouse.Stored{}}
	if e.store, err = tslsm.Inspect(site.Store); err != nil {
		return nil, err
	}
	if err = e.readLake(ctx, trusted); err == nil {
		err = e.readStore(ctx, trusted)
	}
	if err != nil {
		e.store.Close()
		return nil, err
	}
	return e, nil
}

func (e *examination) readLake(ctx context.Context, trusted func(string) bool) error {
	lake := e.site.Lake
	if lake.Owner = e.store.ID(); !lake.Store.Remote() {
		_, err := e.site.Store.FS.List(lake.Dir)
		e.LakeMissing = err != nil
	}
	tables, err := lake.Inspect(ctx)
	if err != nil {
		return err
	}
	for _, t := range tables {
		e.tables[t.ID] = t
		def := e.store.Table(t.ID)
		if def != nil {
			if err := t.ReadFiles(ctx, trusted); err != nil {
				return err
			}
		}
		e.Files += t.Files
		subject := "the lake's copy of " + e.subject(def)
		for _, cause := range t.Damage {
			e.Findings = append(e.Findings, Finding{subject, cause, "nothing by itself: the table is exported again"})
		}
		if t.Seq() > e.store.LastSeq() && !e.store.LacksCommits() {
			cause := sqlerr.New(sqlerr.Corrupt, "%s has commit %d, but the data folder ends at commit %d", t.Folder, t.Seq(), e.store.LastSeq()).
				WithHint("the data folder is an older copy, and needs the lake that was copied with it")
			e.Findings = append(e.Findings, Finding{Subject: subject, Cause: cause})
		}
	}
	return nil
}

func (e *examination) readStore(ctx context.Context, trusted func(string) bool) error {
	var lacking []uint64
	err := e.store.ReadFiles(ctx, func(id uint64, file scan.LakeFile) bool {
		if t := e.tables[id]; t != nil {
			return !t.IsWhole(file.Name) && !trusted(file.Name)
		}
		// A mistaken --lake must not pass for the loss of every evicted row.
		if folder, _, _ := strings.Cut(file.Name, "/"); !slices.Contains(lacking, id) {
			cause := sqlerr.New(sqlerr.NotReady, "the lake in %s lacks the folder %s, which holds evicted rows", e.site.Lake.Dir, folder).
				WithHint("pass the server's --lake; if the folder is lost, start the server and drop the table")
			lacking, e.Findings = append(lacking, id), append(e.Findings, Finding{Subject: e.subject(e.store.Table(id)), Cause: cause})
		}
		return false
	})
	e.Files += e.store.Files
	for _, damage := range e.store.Damage {
		finding := Finding{Subject: "the log", Cause: damage.Cause, Loss: lossOf(damage)}
		if damage.Table != nil {
			finding.Subject = e.subject(e.store.Table(damage.Table.Id))
		}
		e.Findings = append(e.Findings, finding)
	}
	return err
}
