package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"freshet/internal/connect"
	"freshet/lakehouse/filestore"
)

// bucket is a pattern in S3, where an object is whole as soon as it is listed.
type bucket struct {
	objects filestore.Objects
	// prefix is the pattern up to its first wildcard.
	pattern, prefix string
}

func newBucket(link connect.Link) (*bucket, error) {
	given := link.Options
	b := &bucket{pattern: given["path"], prefix: given["path"]}
	if at := strings.IndexAny(b.pattern, `*?[{\`); at >= 0 {
		b.prefix = b.pattern[:at]
	}
	switch name, _, hasKey := strings.Cut(strings.TrimPrefix(b.prefix, "s3://"), "/"); {
	case name == "" || !hasKey || strings.ContainsAny(name, "@:") || strings.HasSuffix(b.pattern, "/"):
		return nil, connect.Invalid("the option path must name a bucket and then files, as in 's3://bucket/folder/*.csv'")
	case !doublestar.ValidatePattern(b.pattern):
		return nil, errBadPattern
	case (given["access_key_id"] == "") != (given["secret_access_key"] == ""):
		return nil, connect.Invalid("the options access_key_id and secret_access_key go together")
	}
	config := filestore.S3ConfigFromEnvironment()
	// The server's own keys go to no other store than its own.
	if given["access_key_id"] != "" || given["endpoint"] != "" && given["endpoint"] != config.Endpoint {
		config.KeyID, config.Secret, config.SessionToken = given["access_key_id"], given["secret_access_key"], ""
	}
	config.Endpoint, config.Region = cmp.Or(given["endpoint"], config.Endpoint), cmp.Or(given["region"], config.Region)
	if (filestore.S3Config{Endpoint: given["endpoint"]}).Check() != nil {
		return nil, connect.Invalid("the option endpoint must be http://host or https://host, with no login or query")
	}
	b.objects = filestore.NewObjects(config)
	return b, config.Check()
}

func (b *bucket) list(ctx context.Context) (files []file, err error) {
	objects, err := b.objects.List(ctx, b.prefix)
	for _, object := range objects {
		if object.Size > 0 && doublestar.MatchUnvalidated(b.pattern, object.Path) && !isTemporary(object.Path, b.pattern) {
			files = append(files, file{name: object.Path, version: object.ETag, size: object.Size})
		}
	}
	return files, err
}

// open copies the object to a file with no name, since some formats are read twice or out of order.
func (b *bucket) open(ctx context.Context, f file) (*os.File, error) {
	copied, err := os.CreateTemp("", "freshet-source")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(copied.Name()); err == nil {
		err = b.objects.Copy(ctx, filestore.Object{Path: f.name, ETag: f.version, Size: f.size}, copied)
	}
	if err == nil {
		return copied, nil
	}
	// These two say that it has been removed or replaced since it was listed.
	if copied.Close(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil, errUnfinished
	}
	return nil, err
}

func (*bucket) verify(file) error { return nil }
