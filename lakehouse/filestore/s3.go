package filestore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"freshet/internal/sqlerr"
	"freshet/internal/vfs"
)

const s3Scheme = "s3://"

const (
	// A call may take callTimeout, retries included, and a second more for each slowestRate bytes.
	callTimeout = 30 * time.Second
	slowestRate = 256 << 10
	maxBackoff  = 500 * time.Millisecond
	// idleConnections is enough for the ranged reads that one scan has in flight.
	idleConnections = 64
)

// S3 returns the store of every bucket that the configuration reaches.
func S3(config S3Config) Store {
	options := s3.Options{
		Region: config.Region,
		HTTPClient: awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConnsPerHost = idleConnections
		}),
		// With a quota on retries, the calls after an outage would report the quota and not the cause.
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) { o.MaxBackoff, o.RateLimiter = maxBackoff, ratelimit.None }),
		// Many stores refuse the trailing checksums that the client would otherwise send.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	if config.Endpoint != "" {
		options.BaseEndpoint, options.UsePathStyle = &config.Endpoint, true
	}
	if config.KeyID != "" {
		options.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: config.KeyID, SecretAccessKey: config.Secret, SessionToken: config.SessionToken}, nil
		})
	}
	return &s3Store{s3.New(options)}
}

type s3Store struct{ client *s3.Client }

// An object store has no folders, makes each write durable before it answers, and cannot tell
// that a lock's holder has died.
func (*s3Store) MakeDir(string) error           { return nil }
func (*s3Store) SyncDir(string) error           { return nil }
func (*s3Store) Lock(string) (io.Closer, error) { return vfs.NoLock, nil }
func (*s3Store) Remote() bool                   { return true }

func splitPath(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, s3Scheme), "/")
	return bucket, key
}

// call bounds the time of a request that moves about size bytes, and explains its failure.
func call(ctx context.Context, verb, path string, size int, do func(ctx context.Context, bucket, key *string) error) error {
	bucket, key := splitPath(path)
	limited, cancel := context.WithTimeout(ctx, callTimeout+time.Duration(size/slowestRate)*time.Second)
	defer cancel()
	err := do(limited, &bucket, &key)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok && answer.HTTPStatusCode() >= http.StatusInternalServerError {
		err, refused = errors.New(http.StatusText(answer.HTTPStatusCode())), false
	}
	if !refused {
		return sqlerr.New(sqlerr.ConnectionFailure, "the object store cannot be reached to %s %s: %v", verb, path, rootCause(err))
	}
	// Only the code of a refusal is passed on, since some stores quote the key in the message.
	cause := errors.New(refusal.ErrorCode())
	switch refusal.ErrorCode() {
	case "NoSuchKey":
		cause = fs.ErrNotExist
	case "PreconditionFailed":
		cause = fs.ErrExist
	}
	return sqlerr.New(sqlerr.IO, "the object store failed to %s %s: %w", verb, path, cause)
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (s *s3Store) Open(ctx context.Context, path string) (File, error) {
	return s3File{ctx, s, path}, nil
}

type s3File struct {
	ctx   context.Context
	store *s3Store
	path  string
}

func (s3File) Close() error { return nil }

func (f s3File) ReadAt(into []byte, offset int64) (n int, err error) {
	if len(into) == 0 {
		return 0, nil
	}
	span := "bytes=" + strconv.FormatInt(offset, 10) + "-" + strconv.FormatInt(offset+int64(len(into))-1, 10)
	err = call(f.ctx, "read", f.path, len(into), func(ctx context.Context, bucket, key *string) error {
		object, err := f.store.client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key, Range: &span})
		if err != nil {
			return err
		}
		defer object.Body.Close()
		if object.ContentRange == nil || object.ContentLength == nil {
			return &smithy.GenericAPIError{Code: "it does not serve ranges"}
		}
		n, err = io.ReadFull(object.Body, into[:min(int64(len(into)), *object.ContentLength)])
		return err
	})
	if err == nil && n < len(into) {
		err = io.EOF
	}
	return n, err
}

func (s *s3Store) ReadAll(ctx context.Context, path string) (contents []byte, err error) {
	err = call(ctx, "read", path, 0, func(ctx context.Context, bucket, key *string) error {
		object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key})
		if err != nil {
			return err
		}
		defer object.Body.Close()
		contents, err = io.ReadAll(object.Body)
		return err
	})
	return contents, err
}

func (s *s3Store) List(ctx context.Context, dir string) (names []string, err error) {
	err = eachPage(ctx, s.client, dir+"/", aws.String("/"), func(_, prefix string, page *s3.ListObjectsV2Output) {
		for _, object := range page.Contents {
			names = append(names, strings.TrimPrefix(aws.ToString(object.Key), prefix))
		}
		for _, folder := range page.CommonPrefixes {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), prefix), "/"))
		}
	})
	slices.Sort(names)
	// Some tools mark a folder with an object of the folder's own name.
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

// eachPage lists the objects whose paths start with a prefix. Each page is a call of its own.
func eachPage(ctx context.Context, client *s3.Client, path string, delimiter *string, use func(bucket, prefix string, page *s3.ListObjectsV2Output)) (err error) {
	bucket, prefix := splitPath(path)
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix, Delimiter: delimiter})
	for pages.HasMorePages() && err == nil {
		err = call(ctx, "list", path, 0, func(ctx context.Context, _, _ *string) error {
			page, err := pages.NextPage(ctx)
			if err == nil {
				use(bucket, prefix, page)
			}
			return err
		})
	}
	return err
}

// Write sends the file in one request, so that a crash leaves no unfinished upload to be paid for.
func (s *s3Store) Write(ctx context.Context, path string, fill func(io.Writer) error) (int64, error) {
	var contents bytes.Buffer
	if err := fill(&contents); err != nil {
		return 0, err
	}
	return int64(contents.Len()), s.Replace(ctx, path, contents.Bytes())
}

func (s *s3Store) Replace(ctx context.Context, path string, contents []byte) error {
	return s.put(ctx, path, contents, nil)
}

func (s *s3Store) Create(ctx context.Context, path string, contents []byte) error {
	return s.put(ctx, path, contents, aws.String("*"))
}

func (s *s3Store) put(ctx context.Context, path string, contents []byte, ifNoneMatch *string) error {
	return call(ctx, "write", path, len(contents), func(ctx context.Context, bucket, key *string) error {
		_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: bytes.NewReader(contents), IfNoneMatch: ifNoneMatch})
		return err
	})
}

func (s *s3Store) Remove(ctx context.Context, path string) error {
	return ignoreMissing(call(ctx, "remove", path, 0, func(ctx context.Context, bucket, key *string) error {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})
		return err
	}))
}

func (s *s3Store) RemoveAll(ctx context.Context, path string) error {
	if err := removeContents(ctx, s, path); err != nil {
		return err
	}
	return s.Remove(ctx, path)
}
