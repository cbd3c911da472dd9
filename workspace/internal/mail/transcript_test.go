package mail_test

import (
	"testing"

	"github.com/awp/awp/workspace/internal/workspacetest"
)

func TestTranscripts(t *testing.T) { workspacetest.Transcripts(t) }
