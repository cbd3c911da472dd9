package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/redaction"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

var eventCount = replica.Query("test.events", func(tx *replica.Txn, _ op.None) (uint64, error) { return tx.Store.End(), nil })

const lastLine = "the word is marzipan-otter"

// whileStoring returns a workspace whose daemon has begun to journal the chunks of logs/large.txt.
func whileStoring(t *testing.T) *op.Handle {
	w := workspacetest.New(t)
	var text strings.Builder
	for i := 0; text.Len() < 16<<20; i++ {
		fmt.Fprintln(&text, "line", i, "of a long log")
	}
	outside := filepath.Join(t.TempDir(), "large.txt")
	workspacetest.Succeed(t, os.WriteFile(outside, []byte(text.String()+lastLine+"\n"), 0o666))
	workspacetest.Succeed(t, os.Mkdir(filepath.Join(w.Root, "logs"), 0o777))
	_, err := files.AddOp.Call(t.Context(), w, files.FilesRequest{Paths: []string{"logs"}})
	workspacetest.Succeed(t, err)
	t.Cleanup(workspacetest.Serve(t, w))

	before, err := eventCount.Call(t.Context(), w, op.None{})
	workspacetest.Succeed(t, err)
	workspacetest.Succeed(t, os.Rename(outside, filepath.Join(w.Root, "logs/large.txt")))
	for now, deadline := before, time.Now().Add(2*time.Minute); now < before+2; {
		if now, err = eventCount.Call(t.Context(), w, op.None{}); err != nil || time.Now().After(deadline) {
			t.Fatalf("the daemon has stored no chunks: %v", err)
		}
	}
	return w
}

func TestUnfollowTakesInALargeFileThatIsBeingStored(t *testing.T) {
	result, err := files.UnfollowOp.Call(t.Context(), whileStoring(t), files.UnfollowRequest{Paths: []string{"logs"}})
	if err != nil || !slices.Equal(result.Paths, []string{"logs/large.txt"}) {
		t.Fatalf("it unfollowed %v: %v", result.Paths, err)
	}
}

func TestRedactionReachesTheEndOfALargeFileThatIsBeingStored(t *testing.T) {
	result, err := redaction.RedactOp.Call(t.Context(), whileStoring(t), redaction.RedactRequest{Text: lastLine})
	if err != nil || len(result.Redactions) == 0 {
		t.Fatalf("it made %d redactions: %v", len(result.Redactions), err)
	}
}
