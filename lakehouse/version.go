package lakehouse

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/encoding/protojson"

	"freshet/internal/sqlerr"
	"freshet/lakehouse/tablefiles"
	"freshet/proto/catalogpb"
)

// The table properties that Freshet sets. They change in the same commit as the files.
const (
	// seqProperty is the commit as of which the table holds its source's rows.
	seqProperty = "freshet.seq"
	// producersProperty is each producer's committed offset at that point, as a JSON object.
	producersProperty = "freshet.producers"
	// positionsProperty is likewise each part of the position of each of its sources.
	positionsProperty = "freshet.positions"
	// sequencesProperty is the sequences that its defaults draw on, as a JSON array.
	sequencesProperty = "freshet.sequences"
	// definitionProperty is the table's record in Freshet's catalog, as JSON.
	definitionProperty = "freshet.definition"
	// formerNamesProperty is the other names, as a JSON array of [schema, table], by which an
	// outside catalog may still know the table.
	formerNamesProperty = "freshet.former-names"
)

// version is a table as one metadata file describes it. It never changes.
type version struct {
	home     folder
	number   int
	metadata table.Metadata
	// text is the metadata file's contents.
	text        []byte
	def         *catalogpb.Table
	formerNames []tableName
	seq         uint64
	manifests   []tablefiles.Manifest
	files       []dataFile
}

// tableName is a schema and a name in it.
type tableName [2]string

func nameOf(def *catalogpb.Table) tableName { return tableName{def.Schema, def.Name} }

// dataFile is a file of rows, with the one file that lists its deleted positions, or nil.
type dataFile struct {
	iceberg.DataFile
	deletes iceberg.DataFile
}

func (f dataFile) liveRows() int64 {
	if f.deletes == nil {
		return f.Count()
	}
	return f.Count() - f.deletes.Count()
}

// isOurs reports whether Freshet made a snapshot.
func isOurs(snapshot *table.Snapshot) bool {
	return snapshot != nil && snapshot.Summary != nil && snapshot.Summary.Properties[seqProperty] != ""
}

// loadVersion returns nil for a folder that holds no table. A crash in a table's first export or
// in its removal leaves one.
func loadVersion(ctx context.Context, home folder) (*version, error) {
	names, err := home.store.List(ctx, home.metadataDir())
	if err != nil {
		return nil, err
	}
	v := &version{home: home, number: tablefiles.VersionNumber(tablefiles.NewestVersion(names))}
	if slices.Contains(names, tablefiles.HintName) {
		hint, err := home.store.ReadAll(ctx, home.hintPath())
		if err != nil {
			return nil, err
		}
		// A hint may lag. One that is ahead shows that a version was lost, which reading it reports.
		hinted, _ := strconv.Atoi(string(hint))
		v.number = max(v.number, hinted)
	}
	if v.number == 0 {
		return nil, nil
	}
	if v.metadata, v.text, err = tablefiles.ReadMetadata(ctx, home.store, home.versionPath(v.number)); err != nil {
		return nil, err
	}
	if v.metadata.Version() != formatVersion {
		return nil, sqlerr.OtherFormat(home.versionPath(v.number), v.metadata.Version(), formatVersion)
	}
	snapshot := v.metadata.CurrentSnapshot()
	if !isOurs(snapshot) {
		return nil, sqlerr.New(sqlerr.Corrupt, "%s was not written by Freshet", home.versionPath(v.number))
	}
	if !v.isMoved() {
		if v.manifests, err = tablefiles.ReadSnapshot(ctx, home.store, snapshot); err != nil {
			return nil, err
		}
	}
	return v, v.index()
}

// isMoved reports whether the folder is not where the version was written. It then names other
// files, and only its properties can be trusted.
func (v *version) isMoved() bool { return v.metadata.Location() != v.home.path }

// index fills in what follows from the metadata and the manifests.
func (v *version) index() (err error) {
	deletes := map[string]iceberg.DataFile{}
	for _, m := range v.manifests {
		for _, entry := range m.Entries {
			if file := entry.DataFile(); file.ContentType() == iceberg.EntryContentData {
				v.files = append(v.files, dataFile{DataFile: file})
			} else if target := targetOf(file); target != "" {
				deletes[target] = file
			} else {
				return sqlerr.New(sqlerr.Corrupt, "%s was not written by Freshet", file.FilePath())
			}
		}
	}
	for i, file := range v.files {
		v.files[i].deletes = deletes[file.FilePath()]
	}
	properties := v.metadata.Properties()
	v.def = new(catalogpb.Table)
	v.seq, err = strconv.ParseUint(properties[seqProperty], 10, 64)
	err = errors.Join(err,
		protojson.Unmarshal([]byte(properties[definitionProperty]), v.def),
		json.Unmarshal([]byte(properties.Get(formerNamesProperty, "[]")), &v.formerNames))
	if err != nil {
		return sqlerr.New(sqlerr.Corrupt, "%s lacks Freshet's properties: %v", v.home.versionPath(v.number), err)
	}
	return nil
}

// paths returns the files of the current snapshot.
func (v *version) paths() map[string]bool { return pathsOf(v.metadata.CurrentSnapshot(), v.manifests) }

func pathsOf(snapshot *table.Snapshot, manifests []tablefiles.Manifest) map[string]bool {
	paths := map[string]bool{snapshot.ManifestList: true}
	for _, m := range manifests {
		paths[m.FilePath()] = true
		for _, entry := range m.Entries {
			paths[entry.DataFile().FilePath()] = true
		}
	}
	return paths
}
